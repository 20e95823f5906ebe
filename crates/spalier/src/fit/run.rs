//! The training loop, which is the same for every method.

use std::cell::Cell;

use super::method::{Goal, Improver};
use super::source::Source;
use super::{Method, OnProgress, Progress, Smoothing, labels};
use crate::train::Ties;
use crate::{Error, Frozen, Hmm, Priors, Result, Sequences};

/// What all runs of a fit share.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub method: Method,
    pub accelerate: bool,
    pub polish: bool,
    pub seed: u64,
    pub smoothing: Option<Smoothing>,
    pub stationary: bool,
    pub ties: &'a Ties,
    pub priors: &'a Priors,
    pub frozen: &'a Frozen,
    pub max_iter: usize,
    pub tol: f64,
    pub starts: usize,
}

impl<'a> Settings<'a> {
    fn goal(self, source: &'a dyn Source) -> Goal<'a> {
        let least_gain = (self.tol > 0.0).then(|| self.tol * source.observations());
        Goal { source, settings: self, least_gain, passes: Cell::new(0) }
    }
}

/// One start on its way up. It can be set aside and taken up again.
pub(super) struct Run {
    start: usize,
    improver: Box<dyn Improver>,
    /// Whether a search is under way that Baum-Welch will finish.
    awaits_polish: bool,
    /// The iterations of that search, once it is over. They do not count towards `max_iter` again.
    searched: usize,
    pub model: Hmm,
    /// Counted at the outset, because a probability that training takes to zero was still free.
    pub parameters: usize,
    pub stationary: bool,
    /// The score of each model so far.
    pub history: Vec<f64>,
    /// The last score plus the log-prior.
    pub objective: f64,
    pub converged: bool,
    pub passes: usize,
}

impl Run {
    pub fn new(start: usize, model: Hmm, settings: Settings<'_>) -> Result<Self> {
        let (model, unfree) = (settings.started(model)?, settings.unfree());
        Ok(Self {
            start,
            improver: settings.method.improver(start, &model, settings)?,
            awaits_polish: settings.polish && settings.method.is_search(),
            searched: 0,
            parameters: match settings.ties.is_empty() {
                true => model.parameter_count(&unfree),
                false => model.constrained_count(&unfree, settings.ties),
            },
            stationary: settings.stationary,
            model,
            history: Vec::new(),
            objective: f64::NEG_INFINITY,
            converged: false,
            passes: 0,
        })
    }

    /// The only run of a fit, finished.
    pub fn to_the_end(
        model: Hmm,
        settings: Settings<'_>,
        data: &Sequences<'_>,
        source: &dyn Source,
        report: &mut OnProgress<'_>,
    ) -> Result<Self> {
        let is_counting = labels::one_update_is_enough(&model, data);
        let (limit, tol) = if is_counting { (1, 0.0) } else { (usize::MAX, settings.tol) };
        if settings.smoothing.is_some() && !is_counting {
            return Err(Smoothing::needs_counts());
        }
        let method = if is_counting { Method::BaumWelch } else { settings.method };
        let settings = Settings { method, tol, ..settings };
        let mut run = Self::new(0, model, settings)?;
        run.advance(settings, source, limit, report)?;
        run.converged |= is_counting && run.iterations() == 1;
        Ok(run)
    }

    /// Forgets all but the model, in order to go on with other data.
    pub fn start_over(&mut self, settings: Settings<'_>) -> Result<()> {
        // A second search on all the data would cost thousands of passes, and Baum-Welch a few.
        let is_polishing = settings.polish && settings.method.is_search();
        let method = if is_polishing { Method::BaumWelch } else { settings.method };
        let fresh = Self::new(self.start, self.model.clone(), Settings { method, ..settings })?;
        *self = Self { parameters: self.parameters, ..fresh };
        Ok(())
    }

    /// Ends with the same model in another order, whose sums round differently.
    pub fn replace_model(
        &mut self,
        model: Hmm,
        settings: Settings<'_>,
        source: &dyn Source,
    ) -> Result<()> {
        self.history.pop();
        self.history.push(self.improver.score(&settings.goal(source), &model, true)?);
        self.model = model;
        Ok(())
    }

    pub fn iterations(&self) -> usize {
        self.history.len().saturating_sub(1)
    }

    pub fn score(&self) -> f64 {
        self.history.last().copied().unwrap_or(f64::NEG_INFINITY)
    }

    /// Updates the model until it converges or has had `limit` updates in all.
    pub fn advance(
        &mut self,
        settings: Settings<'_>,
        source: &dyn Source,
        limit: usize,
        report: &mut OnProgress<'_>,
    ) -> Result<()> {
        let goal = settings.goal(source);
        let last = |run: &Self| limit.min(settings.max_iter.saturating_add(run.searched));
        while !self.converged && self.history.len() <= last(self) {
            let is_last = self.history.len() == last(self);
            let score = if self.history.is_empty() {
                self.improver.score(&goal, &self.model, is_last)?
            } else {
                let (model, score) =
                    self.improver.improve(&goal, &self.model, self.objective, is_last)?;
                self.model = model;
                score
            };
            let objective = goal.objective(&self.model, score);
            let unrest = self.improver.unrest();
            // Smoothing towards shorter contexts can lose likelihood on the way to its fixed point.
            let may_lose = self.model.order() > 0 && settings.method == Method::BaumWelch;
            let gain = objective - self.objective;
            let change = if may_lose { gain.abs() } else { gain };
            let is_calm = |least| change < least && unrest < least;
            self.converged = goal.least_gain.is_some_and(is_calm);
            // A start may be under the floor, so that the first update has to lose.
            self.converged &= self.iterations() > 0 || settings.priors.variance_floor.is_zero();
            self.objective = objective;
            self.history.push(score);
            self.passes += goal.passes.take();
            if self.awaits_polish && (self.converged || self.iterations() == settings.max_iter) {
                self.improver = Method::BaumWelch.improver(self.start, &self.model, settings)?;
                (self.awaits_polish, self.converged) = (false, false);
                self.searched = self.iterations();
            }
            let progress = Progress {
                start: self.start,
                starts: settings.starts,
                iteration: self.iterations(),
                log_likelihood: score,
            };
            if report(&progress).is_break() {
                return Err(Error::Cancelled);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;
    use std::sync::Mutex;

    use super::*;
    use crate::{Family, Statistics};

    struct Recorded<'a>(Sequences<'a>, Mutex<String>);

    impl Source for Recorded<'_> {
        fn statistics(&self, model: &Hmm) -> Result<Statistics> {
            self.1.lock().unwrap().push('E');
            self.0.statistics(model)
        }

        fn best_path_statistics(&self, model: &Hmm) -> Result<Statistics> {
            self.1.lock().unwrap().push('V');
            self.0.best_path_statistics(model)
        }

        fn log_likelihood(&self, model: &Hmm) -> Result<f64> {
            self.1.lock().unwrap().push('L');
            self.0.log_likelihood(model)
        }

        fn observations(&self) -> f64 {
            self.0.observations()
        }
    }

    #[test]
    fn n_plain_updates_cost_n_expectations_and_one_score() -> Result<()> {
        let data = Sequences::numbers(vec![1.0, 0.0, 7.0, 9.0, 2.0], 1)?;
        let model = Family::Poisson.initial_model(2, &data, 0)?;
        let source = Recorded(data, Mutex::default());
        for (max_iter, passes) in [(0, "L"), (1, "EL"), (3, "EEEL")] {
            let settings = Settings {
                method: Method::BaumWelch,
                accelerate: false,
                polish: false,
                seed: 0,
                smoothing: None,
                stationary: false,
                ties: &Ties::default(),
                priors: &Priors::default(),
                frozen: &Frozen::default(),
                max_iter,
                tol: 0.0,
                starts: 1,
            };
            let mut run = Run::new(0, model.clone(), settings)?;
            run.advance(settings, &source, max_iter, &mut |_| ControlFlow::Continue(()))?;
            let asked = std::mem::take(&mut *source.1.lock().unwrap());
            assert_eq!((asked.as_str(), run.passes), (passes, passes.len()));
        }
        Ok(())
    }
}
