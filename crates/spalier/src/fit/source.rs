//! All that training needs to know about data, wherever the data is kept.

use crate::{Hmm, Result, Sequences, Statistics};

/// Every answer counts only the paths that agree with the data's labels.
pub(super) trait Source: Sync {
    /// Statistics over all paths, each weighted by its posterior.
    fn statistics(&self, model: &Hmm) -> Result<Statistics>;

    /// Statistics along the most probable path, with that path's log-probability.
    fn best_path_statistics(&self, model: &Hmm) -> Result<Statistics>;

    /// The cheaper question, asked when no update will follow.
    fn log_likelihood(&self, model: &Hmm) -> Result<f64>;

    /// The number of steps that are not wholly missing, each with the weight of its sequence.
    fn observations(&self) -> f64;
}

impl Source for Sequences<'_> {
    fn statistics(&self, model: &Hmm) -> Result<Statistics> {
        if let Some(path) = self.known_path() {
            let statistics = model.path_statistics(self, path)?;
            if statistics.log_likelihood().is_finite() {
                return Ok(statistics);
            }
        }
        // Where a known path is impossible, the engine finds the step to blame.
        model.expected_statistics(self)
    }

    fn best_path_statistics(&self, model: &Hmm) -> Result<Statistics> {
        match self.known_path() {
            Some(_) => self.statistics(model),
            None => model.path_statistics(self, &model.viterbi(self)?.states),
        }
    }

    fn log_likelihood(&self, model: &Hmm) -> Result<f64> {
        let log_likelihood = match self.known_path() {
            Some(path) => model.path_score(self, path)?,
            None => model.log_likelihood(self)?,
        };
        if log_likelihood.is_finite() {
            return Ok(log_likelihood);
        }
        // The statistics fail with an error that names the impossible step.
        Ok(self.statistics(model)?.log_likelihood())
    }

    fn observations(&self) -> f64 {
        self.observed_steps() as f64
    }
}
