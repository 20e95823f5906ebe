//! Expectation-maximisation, with leaps ahead where they pay.

use super::leap::Leaps;
use super::method::{Goal, Improver};
use crate::{Error, Hmm, Result, Statistics};

pub(super) struct BaumWelch {
    /// Under the model that was scored last, unless that score was the last for a while.
    statistics: Option<Statistics>,
    leaps: Option<Leaps>,
}

impl BaumWelch {
    pub fn new(model: &Hmm, accelerate: bool) -> Self {
        Self { statistics: None, leaps: accelerate.then(|| Leaps::new(model)).flatten() }
    }
}

impl Improver for BaumWelch {
    fn score(&mut self, goal: &Goal<'_>, model: &Hmm, is_last: bool) -> Result<f64> {
        if is_last {
            return goal.pass().log_likelihood(model);
        }
        Ok(self.statistics.insert(goal.pass().statistics(model)?).log_likelihood())
    }

    fn improve(
        &mut self,
        goal: &Goal<'_>,
        model: &Hmm,
        objective: f64,
        is_last: bool,
    ) -> Result<(Hmm, f64)> {
        let statistics =
            self.statistics.take().map_or_else(|| goal.pass().statistics(model), Ok)?;
        let plain = goal.updated(model, &statistics)?;
        let leap = self.leaps.as_mut().and_then(|leaps| leaps.next(model, &plain, &statistics));
        if let Some(leap) = leap.map(|leap| goal.settings.started(leap)).transpose()? {
            // Only a plain update can show that little is left to gain, so a leap must gain more.
            let least = objective + goal.least_gain.unwrap_or(0.0);
            match self.score(goal, &leap, is_last) {
                Ok(score) if goal.objective(&leap, score) > least => return Ok((leap, score)),
                Ok(_) | Err(Error::Impossible { .. }) => {
                    self.leaps.iter_mut().for_each(Leaps::missed);
                }
                Err(error) => return Err(error),
            }
        }
        let score = self.score(goal, &plain, is_last)?;
        Ok((plain, score))
    }
}
