//! Viterbi training: find the best path, count along it, and repeat.
//!
//! Counting raises the probability of the old path, and the new best path is at least as probable.

use super::method::{Goal, Improver};
use crate::{Hmm, Result, Statistics};

#[derive(Default)]
pub(super) struct Viterbi {
    /// Along the best path of the model that was scored last.
    statistics: Option<Statistics>,
}

impl Improver for Viterbi {
    fn score(&mut self, goal: &Goal<'_>, model: &Hmm, _: bool) -> Result<f64> {
        Ok(self.statistics.insert(goal.pass().best_path_statistics(model)?).log_likelihood())
    }

    fn improve(&mut self, goal: &Goal<'_>, model: &Hmm, _: f64, last: bool) -> Result<(Hmm, f64)> {
        let statistics = self.statistics.take().expect("a run begins with a score");
        let next = goal.updated(model, &statistics)?;
        let score = self.score(goal, &next, last)?;
        Ok((next, score))
    }
}
