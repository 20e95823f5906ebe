//! Fitting a model to data: one run from a given model, or the best of many starts.

mod anneal;
mod baum_welch;
mod chart;
mod choice;
mod constraints;
mod contexts;
mod family;
mod genetic;
mod groups;
mod held_out;
mod labels;
mod landscape;
mod leap;
mod method;
mod on_arcs;
mod order;
mod outcome;
mod regroup;
mod run;
mod sample;
mod search;
mod soundness;
mod source;
mod starts;
mod stationary;
mod summary;
mod topology;
mod tournament;
mod viterbi;
mod weights;

use std::ops::ControlFlow;

use crate::train::Ties;
use crate::{EmitOn, Error, Frozen, Hmm, Priors, Result, Sequences};
pub use choice::Criterion;
pub use constraints::Smoothing;
pub use family::Family;
use family::MOST_STATES;
pub use method::Method;
pub use outcome::{Fit, Progress};
use run::{Run, Settings};
use search::{Found, Search};
use soundness::Soundness;
use source::Source;
use summary::Terms;
pub use summary::{Estimate, Status, Summary, TrainingData};
use topology::Outline;
pub use topology::Topology;
use weights::Weighted;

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
    method: Method,
    accelerate: bool,
    polish: bool,
    criterion: Criterion,
    labels: Option<&'a [u32]>,
    states_left: Option<&'a [u32]>,
    emit_on: Option<EmitOn>,
    state_names: Option<Vec<String>>,
    priors: Option<Priors>,
    frozen: Frozen,
    outline: Outline,
    stationary: bool,
    tied_emissions: Vec<Vec<String>>,
    tied_transitions: Vec<Vec<String>>,
    weights: Option<&'a [f64]>,
    smoothing: Option<Smoothing>,
    on_progress: Box<OnProgress<'a>>,
}

type OnProgress<'a> = dyn FnMut(&Progress) -> ControlFlow<()> + 'a;

enum Origin {
    Model(Hmm),
    Seeded { states: usize, family: Family },
    Choice { states: Vec<usize>, family: Family },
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
    /// the alphabet, unless labels, priors, ties or a topology tell the states apart.
    pub fn new(states: usize, family: Family) -> Self {
        Self::with_origin(Origin::Seeded { states, family })
    }

    /// Fits each of several numbers of states, and returns the best by [`Training::criterion`].
    /// [`Fit::candidates`] has them all.
    pub fn choosing(states: impl IntoIterator<Item = usize>, family: Family) -> Self {
        // One too many is enough for an endless range to be refused.
        let mut states: Vec<usize> = states.into_iter().take(MOST_STATES + 1).collect();
        states.sort_unstable();
        states.dedup();
        Self::with_origin(Origin::Choice { states, family })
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
            method: Method::default(),
            accelerate: true,
            polish: true,
            criterion: Criterion::default(),
            labels: None,
            states_left: None,
            emit_on: None,
            state_names: None,
            priors: None,
            frozen: Frozen::default(),
            outline: Outline::default(),
            stationary: false,
            tied_emissions: Vec::new(),
            tied_transitions: Vec::new(),
            weights: None,
            smoothing: None,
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

    /// Sets the seed of the starts and searches. A seed gives the same bits on any number of threads.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the number of starts, which otherwise follows from the size of the model and data. Each
    /// generation of split-and-merge moves has two thirds as many.
    pub fn starts(self, starts: usize) -> Self {
        let starts = Some(starts);
        Self { starts, ..self }
    }

    /// Sets how the model is improved.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets whether Baum-Welch may leap ahead of its plain update, as it does by default. A leap is
    /// kept only if it raises the objective. A family of your own always takes plain updates.
    pub fn accelerate(self, accelerate: bool) -> Self {
        Self { accelerate, ..self }
    }

    /// Sets whether Baum-Welch finishes what [`Method::Anneal`] or [`Method::Genetic`] found, as it
    /// does by default. It may then make another [`Training::max_iter`] updates.
    pub fn polish(self, polish: bool) -> Self {
        Self { polish, ..self }
    }

    /// Sets what [`Training::choosing`] chooses by.
    pub fn criterion(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// Gives the state of each step, or [`UNLABELLED`](crate::UNLABELLED). Only paths that agree
    /// count, so with every step labelled the fit is plain counting.
    ///
    /// Unless it has priors or starts from a model, such a fit is smoothed: every distribution gets
    /// one imaginary observation, spread evenly, and a Poisson rate without events gets half of one.
    /// `priors(Priors::default())` gives maximum likelihood.
    ///
    /// ```
    /// use spalier::{Family, Priors, Sequences, Training};
    ///
    /// let counts = Sequences::numbers(vec![1.0, 3.0, 20.0, 22.0], 1)?;
    /// let training = Training::new(2, Family::Poisson).labels(&[0, 0, 1, 1]);
    /// let fit = training.priors(Priors::default()).fit(&counts)?;
    /// assert_eq!(fit.model.chain().transition(0, 1), 0.5);
    /// # Ok::<(), spalier::Error>(())
    /// ```
    pub fn labels(self, labels: &'a [u32]) -> Self {
        Self { labels: Some(labels), ..self }
    }

    /// Names the first states of a new model. Any others are named by numbers.
    pub fn state_names(self, names: Vec<String>) -> Self {
        Self { state_names: Some(names), ..self }
    }

    /// Sets conjugate priors, so that the fit maximises the posterior density.
    pub fn priors(self, priors: Priors) -> Self {
        Self { priors: Some(priors), ..self }
    }

    /// Keeps parameters at their initial values.
    pub fn freeze(self, frozen: Frozen) -> Self {
        Self { frozen, ..self }
    }

    /// Calls `callback` for each update, on the calling thread. `Break` ends with
    /// [`Error::Cancelled`]. On small data, starts run side by side and are reported in batches.
    pub fn on_progress(self, callback: impl FnMut(&Progress) -> ControlFlow<()> + 'a) -> Self {
        let on_progress = Box::new(callback);
        Self { on_progress, ..self }
    }

    /// Fits the model to `data`.
    ///
    /// # Errors
    /// If an option, a label or an observation is invalid, if the given model makes a sequence
    /// impossible, or if a covariance collapses in a run from a given model.
    pub fn fit(mut self, data: &Sequences<'_>) -> Result<Fit> {
        if !(self.tol >= 0.0 && self.tol.is_finite()) {
            return Err(Error::Option(format!("tol must be 0 or more, not {}", self.tol)));
        }
        self.check_order()?;
        self.check_constraints()?;
        self.check_stationary()?;
        let report =
            &mut *std::mem::replace(&mut self.on_progress, Box::new(|_| ControlFlow::Continue(())));
        self.with_source(data, |data, source| self.run(data, source, report))
    }

    /// Calls `work` with the data that counts and its labels, then the same with any weights.
    fn with_source<T>(
        &self,
        data: &Sequences<'_>,
        work: impl FnOnce(&Sequences<'_>, &dyn Source) -> Result<T>,
    ) -> Result<T> {
        let labelled = self.labels.map(|labels| labels::attach(data, labels)).transpose()?;
        let labelled = self.label_arcs(labelled)?;
        let data = labelled.as_ref().unwrap_or(data);
        let Some(weights) = self.weights else { return work(data, data) };
        let counted = weights::counted(data, weights)?;
        let fewer = (counted.len() < data.count()).then(|| data.select(&counted)).transpose()?;
        let data = fewer.as_ref().unwrap_or(data);
        let source = Weighted::new(data, counted.iter().map(|&sequence| weights[sequence]))?;
        work(data, &source).map_err(|error| weights::renumbered(error, &counted))
    }

    /// `source` is `data`, with any weights.
    fn run(
        &self,
        data: &Sequences<'_>,
        source: &dyn Source,
        report: &mut OnProgress<'_>,
    ) -> Result<Fit> {
        if data.observed_steps() == 0 {
            return Err(Error::NoData);
        }
        match &self.origin {
            Origin::Model(model) => self.improve(model, data, source, report),
            Origin::Seeded { states, family } => {
                Ok(self.search(*states, family, data, source, report)?.1)
            }
            Origin::Choice { states, family } => self.choose(states, family, data, source, report),
        }
    }

    fn settings<'s>(&'s self, priors: &'s Priors, ties: &'s Ties) -> Settings<'s> {
        let Self { method, accelerate, polish, seed, smoothing, max_iter, tol, ref frozen, .. } =
            *self;
        let starts = 1;
        Settings {
            method,
            accelerate,
            polish,
            seed,
            smoothing,
            stationary: self.stationary,
            ties,
            priors,
            frozen,
            max_iter,
            tol,
            starts,
        }
    }

    fn improve(
        &self,
        model: &Hmm,
        data: &Sequences<'_>,
        source: &dyn Source,
        report: &mut OnProgress<'_>,
    ) -> Result<Fit> {
        labels::check(data, model.states())?;
        let ties = self.ties(model)?;
        let priors = ties.pooled_priors(self.priors.clone().unwrap_or_default());
        let frozen = &*self.frozen.looked_up(model, &ties)?;
        let settings = Settings { frozen, ..self.settings(&priors, &ties) };
        let run = Run::to_the_end(ties.imposed(model.clone())?, settings, data, source, report);
        let terms = Terms { outset: Some(model.clone()), priors, frozen: frozen.clone(), ties };
        let run = run.map_err(|error| labels::explain(error, model, data))?;
        Fit::new(Found::alone(run), self.method, source, terms)
    }

    fn search(
        &self,
        states: usize,
        family: &Family,
        data: &Sequences<'_>,
        source: &dyn Source,
        report: &mut OnProgress<'_>,
    ) -> Result<(Soundness, Fit)> {
        let names = self.state_names.as_deref();
        labels::check_new_model(data, states, names)?;
        let emit_on = self.emit_on.unwrap_or_default();
        let starts = self.starts.or(self.method.is_search().then_some(search::SEARCH_STARTS));
        let search = Search::new(states, family, self.outline, data, source, self.seed, starts)?
            .emitting_on(emit_on)?;
        let names = names.map(|names| labels::state_names(names, states));
        let named = |model| names.iter().cloned().try_fold(model, Hmm::with_state_names);
        // Any start shows the names and the zeros, to which ties and errors refer.
        let pattern = || named(search.first_start()?);
        let ties = if self.has_ties() { self.ties(&pattern()?)? } else { Ties::default() };
        let priors = ties.pooled_priors(match (&self.priors, self.smoothing) {
            (Some(priors), _) => priors.clone(),
            (None, smoothing) => {
                let slight =
                    labels::smoothing(data, states, family, emit_on, self.outline.topology);
                if smoothing.is_some() { labels::for_rates_alone(slight) } else { slight }
            }
        });
        let mut found = match search.best(self.settings(&priors, &ties), report) {
            Err(error @ Error::Impossible { .. }) => Err(labels::explain(error, &pattern()?, data)),
            Err(error @ Error::Collapsed { .. }) => Err(pattern()?.name_states(error)),
            other => other,
        }?;
        found.run.model = named(found.run.model)?;
        let outset = (self.outline != Outline::default()).then(pattern).transpose()?;
        let terms = Terms { outset, priors, frozen: self.frozen.clone(), ties };
        Ok((found.soundness.class(), Fit::new(found, self.method, source, terms)?))
    }
}
