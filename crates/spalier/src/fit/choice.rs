//! Choosing the number of states.

use std::fmt;
use std::str::FromStr;

use super::family::MOST_STATES;
use super::soundness::Soundness;
use crate::{Error, Fit, Result};

/// What decides between fits with different numbers of states. The lowest value wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// [`Fit::bic`].
    #[default]
    Bic,
    /// [`Fit::aic`], which tends to choose more states.
    Aic,
}

impl Criterion {
    fn of(self, fit: &Fit) -> f64 {
        match self {
            Self::Bic => fit.bic,
            Self::Aic => fit.aic,
        }
    }

    /// Fits each of `counts`, which are sorted. A tie goes to the fewest states.
    pub(super) fn choose(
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
        for (_, fit) in fits {
            if self.of(&fit) < self.of(&best) {
                let reason = "in every start, some state rests on a handful of points".to_owned();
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
        })
    }
}

impl FromStr for Criterion {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown = || Error::Option(format!("criterion {name:?} is unknown: choose bic or aic"));
        let is_named = |criterion: &Self| criterion.to_string().eq_ignore_ascii_case(name);
        [Self::Bic, Self::Aic].into_iter().find(is_named).ok_or_else(unknown)
    }
}
