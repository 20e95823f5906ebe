//! The ways to improve a model. Each is an [`Improver`] in a file of its own.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;

use super::baum_welch::BaumWelch;
use super::source::Source;
use super::viterbi::Viterbi;
use crate::{Error, Frozen, Hmm, Priors, Result, Statistics};

/// How a model is improved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Expectation-maximisation, which raises the likelihood summed over all paths.
    #[default]
    BaumWelch,
    /// Counting along the most probable path, which raises the probability of that path.
    Viterbi,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 2] = [Self::BaumWelch, Self::Viterbi];

    /// The name in options.
    pub fn name(self) -> &'static str {
        match self {
            Self::BaumWelch => "baum-welch",
            Self::Viterbi => "viterbi",
        }
    }

    /// What improves one run, which starts from `model`.
    pub(super) fn improver(self, model: &Hmm, accelerate: bool) -> Box<dyn Improver> {
        match self {
            Self::BaumWelch => Box::new(BaumWelch::new(model, accelerate)),
            Self::Viterbi => Box::<Viterbi>::default(),
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let spelled = name.replace(['_', ' '], "-");
        let found = Self::ALL.into_iter().find(|one| one.name().eq_ignore_ascii_case(&spelled));
        found.ok_or_else(|| {
            let choices = Self::ALL.map(Self::name).join(" or ");
            Error::Option(format!("method {name:?} is unknown: choose {choices}"))
        })
    }
}

/// A method at work on one run. Its *score* is the log-probability that it raises, and its
/// *objective* is the score plus the log-prior.
///
/// `is_last` says that no update follows for now, so that nothing need be prepared for one.
pub(super) trait Improver: Send {
    /// Scores the model that the run starts from.
    fn score(&mut self, goal: &Goal<'_>, model: &Hmm, is_last: bool) -> Result<f64>;

    /// Returns a model whose objective is no lower than that of `model`, and its score.
    fn improve(
        &mut self,
        goal: &Goal<'_>,
        model: &Hmm,
        objective: f64,
        is_last: bool,
    ) -> Result<(Hmm, f64)>;
}

/// What a method works towards.
pub(super) struct Goal<'a> {
    pub source: &'a dyn Source,
    pub priors: &'a Priors,
    pub frozen: &'a Frozen,
    /// An update that gains less than this ends the run.
    pub least_gain: Option<f64>,
    pub passes: Cell<usize>,
}

impl Goal<'_> {
    /// The data, for one pass over it.
    pub fn pass(&self) -> &dyn Source {
        self.passes.update(|passes| passes + 1);
        self.source
    }

    pub fn objective(&self, model: &Hmm, score: f64) -> f64 {
        score + model.log_prior(self.priors)
    }

    pub fn updated(&self, model: &Hmm, statistics: &Statistics) -> Result<Hmm> {
        model.updated(statistics, self.priors, self.frozen)
    }
}
