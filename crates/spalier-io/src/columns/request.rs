//! Which kind of model a user has asked to fit.

use spalier::{Covariance, Family, Hmm};

use super::{FamilyName, Target};

/// The options that describe a model to fit. Any may be left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct ModelRequest {
    /// The number of states.
    pub states: Option<usize>,
    /// The family.
    pub emission: Option<FamilyName>,
    /// The kind of covariance, which implies a Gaussian family.
    pub covariance: Option<Covariance>,
    /// The Gaussians per state, which implies a mixture.
    pub components: Option<usize>,
}

/// Options that contradict each other. Front ends spell the options their own way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contradiction {
    /// `option` belongs to the family `needed`, but `family` was asked for.
    #[allow(missing_docs)]
    Inapplicable { option: &'static str, family: FamilyName, needed: FamilyName },
    /// The initial model has other states or another family than were asked for.
    #[allow(missing_docs)]
    WithInitialModel { states: usize, family: String },
}

impl ModelRequest {
    /// The Gaussians per state of a mixture, unless asked otherwise.
    pub const DEFAULT_COMPONENTS: usize = 2;

    /// What to prepare the data for.
    pub fn target<'a>(&self, initial: Option<&'a Hmm>) -> Result<Target<'a>, Contradiction> {
        if let Some(model) = initial {
            let target = Target::Model(model);
            let agrees = self.states.is_none_or(|states| states == model.states())
                && self.emission.is_none_or(|family| Some(family) == target.family());
            let (states, family) = (model.states(), model.emission().family().to_owned());
            return if agrees {
                Ok(target)
            } else {
                Err(Contradiction::WithInitialModel { states, family })
            };
        }
        let mixture = self.components.map(|_| ("components", FamilyName::GaussianMixture));
        let implied = mixture.or(self.covariance.map(|_| ("covariance", FamilyName::Gaussian)));
        match (self.emission, implied) {
            (Some(family), Some((option, needed)))
                if ![needed, FamilyName::GaussianMixture].contains(&family) =>
            {
                Err(Contradiction::Inapplicable { option, family, needed })
            }
            (family, implied) => Ok(family
                .or(implied.map(|(_, needed)| needed))
                .map_or(Target::Inferred, Target::Family)),
        }
    }

    /// The family that the data turned out to have, with the settings that apply to it.
    pub fn family(&self, name: FamilyName, symbols: &[String]) -> Family {
        let covariance = self.covariance.unwrap_or_default();
        let components = self.components.unwrap_or(Self::DEFAULT_COMPONENTS);
        match name {
            FamilyName::Categorical => Family::Categorical { symbols: symbols.to_vec() },
            FamilyName::Multinomial => Family::Multinomial,
            FamilyName::Poisson => Family::Poisson,
            FamilyName::Gaussian => Family::Gaussian { covariance },
            FamilyName::GaussianMixture => Family::GaussianMixture { components, covariance },
        }
    }
}
