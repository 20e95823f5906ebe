//! Choosing the number of states.

use std::fmt;
use std::str::FromStr;

use super::family::MOST_STATES;
use super::soundness::Soundness;
use super::source::Source;
use super::{Family, OnProgress, Training};
use crate::{Error, Fit, Result, Sequences};

/// What decides between fits with different numbers of states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// The lowest [`Fit::bic`].
    #[default]
    Bic,
    /// The lowest [`Fit::aic`], which tends to choose more states.
    Aic,
    /// The highest [`Fit::held_out`], from five-fold cross-validation. It takes six times the work.
    HeldOut,
}

impl Training<'_> {
    /// `source` is `data`, with any weights.
    pub(super) fn choose(
        &self,
        counts: &[usize],
        family: &Family,
        data: &Sequences<'_>,
        source: &dyn Source,
        report: &mut OnProgress<'_>,
    ) -> Result<Fit> {
        self.criterion.choose(counts, |states| {
            let (soundness, mut fit) = self.search(states, family, data, source, report)?;
            if self.criterion == Criterion::HeldOut {
                fit.held_out = Some(self.held_out(states, family, data, source, report)?);
            }
            Ok((soundness, fit))
        })
    }
}

impl Criterion {
    /// The lower, the better.
    fn of(self, fit: &Fit) -> f64 {
        match self {
            Self::Bic => fit.bic,
            Self::Aic => fit.aic,
            Self::HeldOut => fit.held_out.map_or(f64::INFINITY, |score| -score),
        }
    }

    /// Fits each of `counts`, which are sorted. A tie goes to the fewest states.
    fn choose(
        self,
        counts: &[usize],
        mut fit: impl FnMut(usize) -> Result<(Soundness, Fit)>,
    ) -> Result<Fit> {
        if counts.is_empty() || counts.iter().any(|count| !(1..=MOST_STATES).contains(count)) {
            let problem = format!("states must hold one or more numbers, from 1 to {MOST_STATES}");
            return Err(Error::Option(problem));
        }
        let (mut fits, mut skipped) = (Vec::new(), Vec::new());
        for &states in counts {
            match fit(states) {
                Ok(fit) => fits.push(fit),
                // The data may be too little for some of the numbers.
                Err(error @ (Error::Option(_) | Error::EveryStartCollapsed(_))) => {
                    skipped.push((states, error))
                }
                Err(error) => return Err(error),
            }
        }
        let ranking = fits.iter().min_by(|(a_soundness, a), (b_soundness, b)| {
            a_soundness.cmp(b_soundness).then(self.of(a).total_cmp(&self.of(b)))
        });
        let Some((_, best)) = ranking.cloned() else { return Err(skipped.swap_remove(0).1) };
        let mut candidates = Vec::new();
        for (soundness, fit) in fits {
            if self.of(&fit) < self.of(&best) {
                let reason = soundness.complaint().to_owned();
                skipped.push((fit.model.states(), Error::Option(reason)));
            } else {
                candidates.push(fit);
            }
        }
        skipped.sort_by_key(|&(states, _)| states);
        Ok(Fit { candidates, skipped, ..best })
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bic => "bic",
            Self::Aic => "aic",
            Self::HeldOut => "held-out",
        })
    }
}

impl FromStr for Criterion {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.replace(['-', '_', ' '], "").to_lowercase().as_str() {
            "bic" => Ok(Self::Bic),
            "aic" => Ok(Self::Aic),
            "heldout" => Ok(Self::HeldOut),
            _ => Err(Error::Option(format!(
                "criterion {name:?} is unknown: choose bic, aic or held-out"
            ))),
        }
    }
}
