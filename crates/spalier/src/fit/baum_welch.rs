//! The expectation-maximisation loop.

use std::ops::ControlFlow;

use super::Progress;
use crate::{Error, Frozen, Hmm, Priors, Result, Sequences, Statistics};

/// All that training needs to know about data, wherever the data is kept.
pub(super) trait Source {
    fn statistics(&self, model: &Hmm) -> Result<Statistics>;

    /// The cheaper question, asked when no update will follow.
    fn log_likelihood(&self, model: &Hmm) -> Result<f64>;

    /// The number of steps that are not wholly missing.
    fn observations(&self) -> usize;
}

impl Source for Sequences<'_> {
    fn statistics(&self, model: &Hmm) -> Result<Statistics> {
        model.expected_statistics(self)
    }

    fn log_likelihood(&self, model: &Hmm) -> Result<f64> {
        model.log_likelihood(self)
    }

    fn observations(&self) -> usize {
        self.observed_steps()
    }
}

/// One start on its way up. It can be set aside and taken up again.
pub(super) struct Run {
    pub start: usize,
    pub model: Hmm,
    /// Counted at the outset, because a probability that training takes to zero was still free.
    pub parameters: usize,
    pub history: Vec<f64>,
    /// The log-likelihood plus the log-prior.
    pub objective: f64,
    pub converged: bool,
}

impl Run {
    pub fn new(start: usize, model: Hmm, frozen: &Frozen) -> Self {
        Self {
            start,
            parameters: model.parameter_count(frozen),
            model,
            history: Vec::new(),
            objective: f64::NEG_INFINITY,
            converged: false,
        }
    }

    /// Forgets the scores so far, in order to go on with other data.
    pub fn reset(&mut self) {
        self.history.clear();
        self.objective = f64::NEG_INFINITY;
        self.converged = false;
    }

    pub fn iterations(&self) -> usize {
        self.history.len().saturating_sub(1)
    }

    pub fn log_likelihood(&self) -> f64 {
        self.history.last().copied().unwrap_or(f64::NEG_INFINITY)
    }
}

pub(super) struct BaumWelch<'a> {
    pub priors: &'a Priors,
    pub frozen: &'a Frozen,
    pub max_iter: usize,
    pub tol: f64,
    pub starts: usize,
    pub on_progress: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>,
}

impl BaumWelch<'_> {
    /// Updates `run` until it converges or has had `limit` updates in all.
    ///
    /// The last entry of its history is then the log-likelihood of its model.
    pub fn advance(&mut self, run: &mut Run, source: &dyn Source, limit: usize) -> Result<()> {
        let limit = limit.min(self.max_iter);
        let least_gain = (self.tol > 0.0).then(|| self.tol * source.observations() as f64);
        let mut pending = None;
        while !run.converged && run.history.len() <= limit {
            if !run.history.is_empty() {
                let statistics =
                    pending.take().map_or_else(|| source.statistics(&run.model), Ok)?;
                run.model = run.model.updated(&statistics, self.priors, self.frozen)?;
            }
            let log_likelihood = if run.history.len() < limit {
                pending.insert(source.statistics(&run.model)?).log_likelihood()
            } else {
                final_log_likelihood(source, &run.model)?
            };
            let objective = log_likelihood + run.model.log_prior(self.priors);
            run.converged = least_gain.is_some_and(|least| objective - run.objective < least);
            run.objective = objective;
            run.history.push(log_likelihood);
            let progress = Progress {
                start: run.start,
                starts: self.starts,
                iteration: run.iterations(),
                log_likelihood,
            };
            if (self.on_progress)(&progress).is_break() {
                return Err(Error::Cancelled);
            }
        }
        Ok(())
    }
}

fn final_log_likelihood(source: &dyn Source, model: &Hmm) -> Result<f64> {
    match source.log_likelihood(model)? {
        // The statistics fail with an error that names the impossible step.
        f64::NEG_INFINITY => Ok(source.statistics(model)?.log_likelihood()),
        log_likelihood => Ok(log_likelihood),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::Family;

    struct Recorded<'a>(Sequences<'a>, RefCell<String>);

    impl Source for Recorded<'_> {
        fn statistics(&self, model: &Hmm) -> Result<Statistics> {
            self.1.borrow_mut().push('E');
            self.0.statistics(model)
        }

        fn log_likelihood(&self, model: &Hmm) -> Result<f64> {
            self.1.borrow_mut().push('L');
            self.0.log_likelihood(model)
        }

        fn observations(&self) -> usize {
            self.0.observations()
        }
    }

    #[test]
    fn n_updates_cost_n_expectations_and_one_score() -> Result<()> {
        let data = Sequences::numbers(vec![1.0, 0.0, 7.0, 9.0, 2.0], 1)?;
        let model = Family::Poisson.initial_model(2, &data, 0)?;
        let (source, frozen) = (Recorded(data, RefCell::default()), Frozen::default());
        for (max_iter, passes) in [(0, "L"), (1, "EL"), (3, "EEEL")] {
            let mut method = BaumWelch {
                priors: &Priors::default(),
                frozen: &frozen,
                max_iter,
                tol: 0.0,
                starts: 1,
                on_progress: &mut |_| ControlFlow::Continue(()),
            };
            method.advance(&mut Run::new(0, model.clone(), &frozen), &source, max_iter)?;
            assert_eq!(source.1.take(), passes);
        }
        Ok(())
    }
}
