//! The ways to improve a model. Each is an [`Improver`] in a file of its own.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;

use super::anneal::Anneal;
use super::baum_welch::BaumWelch;
use super::genetic::Genetic;
use super::landscape::Explorer;
use super::run::Settings;
use super::source::Source;
use super::viterbi::Viterbi;
use crate::{Error, Hmm, Result, Smoothing, Statistics};

/// How a model is improved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Expectation-maximisation, which raises the likelihood summed over all paths.
    #[default]
    BaumWelch,
    /// Counting along the most probable path, which raises the probability of that path.
    Viterbi,
    /// Monte Carlo search by simulated annealing. An iteration is one temperature.
    Anneal,
    /// A genetic algorithm. An iteration is one generation.
    Genetic,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 4] = [Self::BaumWelch, Self::Viterbi, Self::Anneal, Self::Genetic];

    /// The name in options.
    pub fn name(self) -> &'static str {
        match self {
            Self::BaumWelch => "baum-welch",
            Self::Viterbi => "viterbi",
            Self::Anneal => "anneal",
            Self::Genetic => "genetic",
        }
    }

    /// Whether the method tries out parameters, instead of estimating them from counts.
    pub(super) fn is_search(self) -> bool {
        matches!(self, Self::Anneal | Self::Genetic)
    }

    /// What improves the run with the index `start`, which begins at `model`.
    pub(super) fn improver(
        self,
        start: usize,
        model: &Hmm,
        settings: Settings<'_>,
    ) -> Result<Box<dyn Improver>> {
        let has_floor = !settings.priors.variance_floor.is_zero();
        if has_floor && self.is_search() {
            return Err(Error::Option(format!(
                "variance_floor does not apply to the method {self}"
            )));
        }
        Ok(match self {
            Self::BaumWelch => Box::new(BaumWelch::new(model, settings.accelerate && !has_floor)),
            Self::Viterbi => Box::<Viterbi>::default(),
            Self::Anneal => Box::new(Explorer::<Anneal>::new(start, model, settings)?),
            Self::Genetic => Box::new(Explorer::<Genetic>::new(start, model, settings)?),
        })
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
            let [others @ .., last] = Self::ALL.map(Self::name);
            Error::Option(format!(
                "method {name:?} is unknown: choose {} or {last}",
                others.join(", ")
            ))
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

    /// For a search, roughly how far the objective varies among the models that it is trying. While
    /// that is large, an iteration without gain does not end the run.
    fn unrest(&self) -> f64 {
        0.0
    }
}

/// What a method works towards.
pub(super) struct Goal<'a> {
    pub source: &'a dyn Source,
    pub settings: Settings<'a>,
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
        score + model.log_prior(self.settings.priors)
    }

    pub fn updated(&self, model: &Hmm, statistics: &Statistics) -> Result<Hmm> {
        let Settings { priors, frozen, ties, smoothing, stationary, .. } = self.settings;
        match smoothing {
            Some(Smoothing::GoodTuring) => {
                model.updated(&statistics.clone().with_good_turing(model), priors, frozen)
            }
            None if stationary => {
                model.updated_stationary(&ties.pooled(model, statistics), priors, frozen, ties)
            }
            None => model.updated(&ties.pooled(model, statistics), priors, frozen),
        }
    }
}
