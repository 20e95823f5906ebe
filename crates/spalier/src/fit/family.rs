//! The kinds of emission that can be fitted without an initial model.

use super::sample::Sample;
use super::starts::{Starts, placeholder};
use super::topology::Outline;
use crate::emission::Coding;
use crate::{Covariance, Error, Hmm, Result, Sequences};

/// A seeded start joins every pair of states, so its size grows with their square.
pub(super) const MOST_STATES: usize = 4096;
const MOST_EMISSION_PARAMETERS: usize = 1 << 27;

/// A kind of emission, without parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Family {
    /// One symbol at each step.
    Categorical {
        /// The names of the symbols, which the data indexes.
        symbols: Vec<String>,
    },
    /// Counts, one for each column, that share out a given total.
    Multinomial,
    /// Independent counts.
    Poisson,
    /// Real numbers.
    Gaussian {
        /// The form of each state's covariance.
        covariance: Covariance,
    },
    /// Real numbers, from one of several Gaussians in each state.
    GaussianMixture {
        /// The number of Gaussians in each state.
        components: usize,
        /// The form of their covariances.
        covariance: Covariance,
    },
}

impl Family {
    /// Returns an untrained model for `data`, with no zero probabilities: the first of the
    /// starts that [`Training`](super::Training) would try with this seed.
    ///
    /// # Errors
    /// If there are no states or too many, or if the data does not suit the family.
    pub fn initial_model(&self, states: usize, data: &Sequences<'_>, seed: u64) -> Result<Hmm> {
        let sample = self.sample(states, data, Outline::default())?;
        self.check(data)?;
        Starts::new(states, self, &sample, seed).model(0)
    }

    /// Checks the request, and takes and checks the part of the data on which starts are explored:
    /// whole sequences, if the outline needs them.
    pub(super) fn sample(
        &self,
        states: usize,
        data: &Sequences<'_>,
        outline: Outline,
    ) -> Result<Sample> {
        let problem = match self {
            _ if !(1..=MOST_STATES).contains(&states) => {
                format!("the number of states must be from 1 to {MOST_STATES}, not {states}")
            }
            Self::Categorical { symbols } if symbols.is_empty() => {
                "a categorical family needs at least one symbol".to_owned()
            }
            Self::GaussianMixture { components: 0, .. } => {
                "a mixture needs at least one component".to_owned()
            }
            _ => {
                let mut size = self.check_size(states, data.width())?;
                if let Self::Categorical { symbols } = self {
                    let coding = Coding { symbols: symbols.len(), order: outline.order };
                    coding.check(states)?;
                    size = states * coding.code_count();
                }
                let model = placeholder(self, data.width())?;
                model.check_shape(data)?;
                // Counting learns nothing from its start, however many parameters there are.
                let is_counting = self.is_counted_on(data);
                let parameters = if is_counting { 0 } else { size + states * states };
                let is_whole = outline.needs_whole_sequences() && !is_counting;
                let sample = Sample::new(data, states, parameters, is_whole);
                let is_bad = |((_, column), &x): ((usize, usize), &f64)| {
                    !x.is_nan() && model.emission().check(column, x).is_err()
                };
                if sample.rows.indexed_iter().any(is_bad) {
                    model.check(data)?;
                }
                return Ok(sample);
            }
        };
        Err(Error::Option(problem))
    }

    /// The number of parameters in so many distributions, unless it is over the limit.
    pub(super) fn check_size(&self, distributions: usize, width: usize) -> Result<usize> {
        let size = self.state_size(width).saturating_mul(distributions);
        if size <= MOST_EMISSION_PARAMETERS {
            return Ok(size);
        }
        Err(Error::Option(format!(
            "the emissions would need {size} parameters, over the limit of \
             {MOST_EMISSION_PARAMETERS}; use fewer states, components or columns"
        )))
    }

    /// Checks that every observation suits the family.
    pub(super) fn check(&self, data: &Sequences<'_>) -> Result<()> {
        placeholder(self, data.width())?.check(data)
    }

    /// Whether nothing is hidden, so that one pass of counting is the whole fit.
    pub(super) fn is_counted_on(&self, data: &Sequences<'_>) -> bool {
        data.known_path().is_some() && self.components() == 1
    }

    pub(super) fn components(&self) -> usize {
        match self {
            Self::GaussianMixture { components, .. } => *components,
            _ => 1,
        }
    }

    pub(super) fn covariance(&self) -> Option<Covariance> {
        match self {
            Self::Gaussian { covariance } | Self::GaussianMixture { covariance, .. } => {
                Some(*covariance)
            }
            _ => None,
        }
    }

    /// Roughly how many numbers describe one state's emission.
    pub(super) fn state_size(&self, width: usize) -> usize {
        let component = match (self, self.covariance()) {
            (Self::Categorical { symbols }, _) => symbols.len(),
            (_, Some(Covariance::Full | Covariance::Tied)) => width.saturating_mul(width + 1),
            (_, Some(_)) => 2 * width,
            (_, None) => width,
        };
        component.saturating_mul(self.components())
    }
}
