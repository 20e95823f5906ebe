//! Questions about whole paths that need a table of every step: runners-up, draws from the
//! posterior and the trellis itself. Also how well a path agrees with known states.

mod assignment;
mod best;
mod draws;
mod evaluation;
mod lattice;
mod possible;
mod trellis;

use std::str::FromStr;

pub use evaluation::{Difference, Evaluation};
pub use trellis::{Trellis, TrellisKind};

use crate::{Error, Hmm, Path, Result, Sequences};

/// A way to choose one state for each step.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Decoder {
    /// [`Hmm::viterbi`].
    #[default]
    Viterbi,
    /// [`Hmm::posterior_path`].
    Posterior,
    /// [`Hmm::possible_posterior_path`].
    Possible,
}

impl FromStr for Decoder {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "viterbi" => Ok(Self::Viterbi),
            "posterior" => Ok(Self::Posterior),
            "possible" => Ok(Self::Possible),
            _ => Err(Error::Option(format!(
                "unknown method {name:?}; the methods are viterbi, posterior and possible"
            ))),
        }
    }
}

impl Hmm {
    /// Returns the path that `decoder` chooses.
    ///
    /// # Errors
    /// As for the method that it stands for.
    pub fn decode(&self, data: &Sequences<'_>, decoder: Decoder) -> Result<Path> {
        match decoder {
            Decoder::Viterbi => self.viterbi(data),
            Decoder::Posterior => self.posterior_path(data),
            Decoder::Possible => self.possible_posterior_path(data),
        }
    }
}

/// Checks that `count` paths through the data are few enough to be held.
fn check_path_count(count: usize, data: &Sequences<'_>) -> Result<()> {
    const MOST_PATHS: usize = 1_000_000;
    const MOST_STATES: usize = 500_000_000;
    let most = (MOST_STATES / data.steps()).clamp(1, MOST_PATHS);
    if (1..=most).contains(&count) {
        return Ok(());
    }
    Err(Error::Option(format!(
        "the number of paths must be from 1 to {most} for data of this length, not {count}"
    )))
}
