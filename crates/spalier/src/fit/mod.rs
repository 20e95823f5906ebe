//! Fitting a model to data: Baum-Welch from a given model, or from the best of many starts.

mod baum_welch;
mod family;
mod groups;
mod order;
mod sample;
mod search;
mod soundness;
mod starts;

use std::ops::ControlFlow;

use crate::{Error, Frozen, Hmm, Priors, Result, Sequences};
use baum_welch::{BaumWelch, Run, Source};
pub use family::Family;
use search::Search;

/// The settings of a fit.
///
/// ```
/// use spalier::{Family, Sequences, Training};
///
/// let counts = [2.0, 1.0, 3.0, 2.0, 0.0, 21.0, 18.0, 25.0, 19.0, 22.0, 1.0, 2.0];
/// let fit = Training::new(2, Family::Poisson).fit(&Sequences::numbers(&counts[..], 1)?)?;
/// assert!(fit.converged);
/// # Ok::<(), spalier::Error>(())
/// ```
#[must_use]
pub struct Training<'a> {
    origin: Origin,
    max_iter: usize,
    tol: f64,
    seed: u64,
    starts: Option<usize>,
    priors: Priors,
    frozen: Frozen,
    on_progress: Box<OnProgress<'a>>,
}

type OnProgress<'a> = dyn FnMut(&Progress) -> ControlFlow<()> + 'a;

enum Origin {
    Model(Hmm),
    Seeded { states: usize, family: Family },
}

/// Where a fit stands, after each pass over the data.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The start being worked on, counted from 0. Promising starts come up more than once.
    pub start: usize,
    /// The number of starts.
    pub starts: usize,
    /// The updates that this start has had.
    pub iteration: usize,
    /// Its log-likelihood: that of a sample, while large data is being explored.
    pub log_likelihood: f64,
}

/// A fitted model, and how well it fits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The fitted model.
    pub model: Hmm,
    /// The log-likelihood of the data under `model`, without any prior.
    pub log_likelihood: f64,
    /// `2 · parameters - 2 · log_likelihood`.
    pub aic: f64,
    /// `ln(observations) · parameters - 2 · log_likelihood`.
    pub bic: f64,
    /// Whether the gain fell below the tolerance, as opposed to the iterations running out.
    pub converged: bool,
    /// The number of updates that led to `model`.
    pub iterations: usize,
    /// The log-likelihood before the first update and after each one.
    pub history: Vec<f64>,
    /// The number of free parameters: neither frozen nor zero from the outset.
    pub parameters: usize,
    /// The number of steps that are not wholly missing.
    pub observations: usize,
}

impl<'a> Training<'a> {
    /// The default of [`Training::max_iter`].
    pub const DEFAULT_MAX_ITER: usize = 10_000;
    /// The default of [`Training::tol`].
    pub const DEFAULT_TOL: f64 = 1e-9;
    /// The default of [`Training::seed`].
    pub const DEFAULT_SEED: u64 = 0;

    /// Fits `states` states of `family`, from the best of several seeded starts.
    ///
    /// States come out in increasing order of their mean, for symbols of their mean position in
    /// the alphabet, unless the priors tell the states apart.
    pub fn new(states: usize, family: Family) -> Self {
        Self::with_origin(Origin::Seeded { states, family })
    }

    /// Improves `model` in one run, which keeps its order of states, its names and its zeros.
    pub fn from_model(model: &Hmm) -> Self {
        Self::with_origin(Origin::Model(model.clone()))
    }

    fn with_origin(origin: Origin) -> Self {
        Self {
            origin,
            max_iter: Self::DEFAULT_MAX_ITER,
            tol: Self::DEFAULT_TOL,
            seed: Self::DEFAULT_SEED,
            starts: None,
            priors: Priors::default(),
            frozen: Frozen::default(),
            on_progress: Box::new(|_| ControlFlow::Continue(())),
        }
    }

    /// Sets the most updates that a run may make.
    pub fn max_iter(self, max_iter: usize) -> Self {
        Self { max_iter, ..self }
    }

    /// Stops once an update gains less than `tol` per observation; 0 turns this off.
    ///
    /// The gain is that of the log-likelihood plus the log-prior.
    pub fn tol(self, tol: f64) -> Self {
        Self { tol, ..self }
    }

    /// Sets the seed of the starts. A seed gives the same bits on any number of threads.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the number of starts, which otherwise follows from the size of the model and data.
    pub fn starts(self, starts: usize) -> Self {
        let starts = Some(starts);
        Self { starts, ..self }
    }

    /// Sets conjugate priors, so that the fit maximises the posterior density.
    pub fn priors(self, priors: Priors) -> Self {
        Self { priors, ..self }
    }

    /// Keeps blocks of parameters at their initial values.
    pub fn freeze(self, frozen: Frozen) -> Self {
        Self { frozen, ..self }
    }

    /// Calls `callback` after each pass over the data. `Break` ends with [`Error::Cancelled`].
    pub fn on_progress(self, callback: impl FnMut(&Progress) -> ControlFlow<()> + 'a) -> Self {
        let on_progress = Box::new(callback);
        Self { on_progress, ..self }
    }

    /// Fits the model to `data`.
    ///
    /// # Errors
    /// If an option or an observation is invalid, if the given model makes a sequence
    /// impossible, or if a covariance collapses: in a run from a given model, or in every start.
    pub fn fit(mut self, data: &Sequences<'_>) -> Result<Fit> {
        if !(self.tol >= 0.0 && self.tol.is_finite()) {
            return Err(Error::Option(format!("tol must be 0 or more, not {}", self.tol)));
        }
        let observations = data.observations();
        if observations == 0 {
            return Err(Error::NoData);
        }
        let mut method = BaumWelch {
            priors: &self.priors,
            frozen: &self.frozen,
            max_iter: self.max_iter,
            tol: self.tol,
            starts: 1,
            on_progress: &mut *self.on_progress,
        };
        let run = match &self.origin {
            Origin::Model(model) => {
                let mut run = Run::new(0, model.clone(), &self.frozen);
                method.advance(&mut run, data, self.max_iter)?;
                run
            }
            Origin::Seeded { states, family } => {
                Search::new(*states, family, data, self.seed, self.starts)?.best(&mut method)?
            }
        };
        let (log_likelihood, parameters) = (run.log_likelihood(), run.parameters as f64);
        Ok(Fit {
            log_likelihood,
            aic: 2.0 * parameters - 2.0 * log_likelihood,
            bic: (observations as f64).ln() * parameters - 2.0 * log_likelihood,
            converged: run.converged,
            iterations: run.iterations(),
            parameters: run.parameters,
            observations,
            history: run.history,
            model: run.model,
        })
    }
}
