//! What a fit reports, on its way and at its end.

use super::Method;
use super::search::Found;
use super::soundness::Soundness;
use super::source::Source;
use super::summary::Terms;
use crate::{Error, Hmm, Result};

/// Where a fit stands, after each update.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The start being worked on, counted from 0. Promising starts come up more than once.
    pub start: usize,
    /// The number of starts so far. It grows with each generation of split-and-merge moves.
    pub starts: usize,
    /// The updates that this start has had.
    pub iteration: usize,
    /// Its entry in [`Fit::history`]: that of a sample, while large data is being explored.
    pub log_likelihood: f64,
}

/// A fitted model, and how well it fits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The fitted model.
    pub model: Hmm,
    /// The log-likelihood of the data and its labels under `model`, without any prior.
    pub log_likelihood: f64,
    /// `2 · parameters - 2 · log_likelihood`.
    pub aic: f64,
    /// `ln(observations) · parameters - 2 · log_likelihood`.
    pub bic: f64,
    /// Whether the gain fell below the tolerance, as opposed to the iterations running out.
    pub converged: bool,
    /// The number of updates that led to `model`.
    pub iterations: usize,
    /// The passes over the data that those updates took: one each, one to begin with, and one for
    /// each leap that was turned down. A search takes one for each model that it tries.
    pub passes: usize,
    /// The log-likelihood before the first update and after each one. For [`Method::Viterbi`], the
    /// log-probability of the best path.
    pub history: Vec<f64>,
    /// The number of free parameters: neither frozen nor zero from the outset. Tied ones count once.
    pub parameters: usize,
    /// The number of steps that are not wholly missing, each with the weight of its sequence.
    pub observations: usize,
    /// Whether the start was held at the stationary distribution of the transitions.
    pub stationary: bool,
    /// The log-likelihood of held-out data, if [`Criterion::HeldOut`](super::Criterion::HeldOut)
    /// chose the number of states.
    pub held_out: Option<f64>,
    /// The starts that were tried, split-and-merge moves included.
    pub starts: usize,
    /// How many of them came within 0.01 of this optimum. Weak starts are dropped early, so more
    /// might have. If it is 1 of many, a better optimum may well exist.
    pub starts_agreed: usize,
    /// Whether every start collapsed, so that the variances were given a floor. The
    /// log-likelihood, AIC and BIC then depend on that floor.
    pub regularised: bool,
    /// What is wrong with the model, if it is regularised or a state rests on a handful of points.
    pub warning: Option<String>,
    /// After [`Training::choosing`](super::Training::choosing), the fit for each number of states,
    /// this one included.
    pub candidates: Vec<Fit>,
    /// The numbers of states that gave no candidate, each with the reason.
    pub skipped: Vec<(usize, Error)>,
    /// `model`, with every arc that the terms refer to.
    pub(super) trained: Hmm,
    pub(super) terms: Terms,
}

impl Fit {
    pub(super) fn new(
        found: Found,
        method: Method,
        source: &dyn Source,
        terms: Terms,
    ) -> Result<Self> {
        let Found { soundness, run, starts, agreed, regularised } = found;
        let warning = match &regularised {
            Some(cause) => {
                Some(format!("every start collapsed, so the variances were given a floor: {cause}"))
            }
            None => (soundness == Soundness::Doubtful)
                .then(|| format!("{}; use fewer states", soundness.complaint())),
        };
        let log_likelihood = match method {
            Method::Viterbi => source.log_likelihood(&run.model)?,
            _ => run.score(),
        };
        let (parameters, observations) = (run.parameters as f64, source.observations());
        Ok(Self {
            log_likelihood,
            aic: 2.0 * parameters - 2.0 * log_likelihood,
            bic: observations.ln() * parameters - 2.0 * log_likelihood,
            converged: run.converged,
            iterations: run.iterations(),
            passes: run.passes,
            parameters: run.parameters,
            observations: observations.round() as usize,
            stationary: run.stationary,
            held_out: None,
            history: run.history,
            model: run.model.without_unused_arcs()?,
            starts,
            starts_agreed: agreed,
            regularised: regularised.is_some(),
            warning,
            candidates: Vec::new(),
            skipped: Vec::new(),
            trained: run.model,
            terms,
        })
    }
}
