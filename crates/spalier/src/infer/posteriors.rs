//! How probable each state and each move is, given the data.
//!
//! Probabilities are accurate in absolute terms, to about 1e-12. One below 1e-190 may come out as 0.

use std::ops::ControlFlow;

use ndarray::{Array2, Array3};

use super::{check_room, table};
use crate::engine::{Pass, Sink, Wide};
use crate::{Hmm, Result, Sequences};

impl Hmm {
    /// Returns `p(state at t | the whole sequence)`, T×K.
    ///
    /// # Errors
    /// If the data does not fit the model, or [`Error::Impossible`](crate::Error::Impossible).
    pub fn posteriors(&self, data: &Sequences<'_>) -> Result<Array2<f64>> {
        table((data.steps(), self.states()), |out| self.posteriors_into(data, out).map(drop))
    }

    /// Writes the [`Hmm::posteriors`] into the caller's buffer, row after row, and returns each
    /// sequence's log-likelihood.
    ///
    /// # Errors
    /// As for [`Hmm::posteriors`], or if `out` has the wrong length.
    pub fn posteriors_into(&self, data: &Sequences<'_>, out: &mut [f64]) -> Result<Vec<f64>> {
        check_room("the table", out.len(), data.steps() * self.states())?;
        Ok(Pass::summing(self, data)?.solve(Sink::Posteriors(out))?.0)
    }

    /// Calls `take(first_step, rows)` with the [`Hmm::posteriors`] of consecutive steps, in order,
    /// until it breaks. The whole table is never in memory.
    ///
    /// # Errors
    /// As for [`Hmm::posteriors`], before the first call.
    pub fn for_each_posterior_block(
        &self,
        data: &Sequences<'_>,
        mut take: impl FnMut(usize, &[f64]) -> ControlFlow<()>,
    ) -> Result<()> {
        Pass::summing(self, data)?.stream_posteriors(&mut take)
    }

    /// Returns `p(state at t | the sequence up to t)`, T×K.
    ///
    /// # Errors
    /// As for [`Hmm::posteriors`].
    pub fn filter(&self, data: &Sequences<'_>) -> Result<Array2<f64>> {
        table((data.steps(), self.states()), |out| self.filter_into(data, out).map(drop))
    }

    /// Writes the [`Hmm::filter`] into the caller's buffer, row after row, and returns each
    /// sequence's log-likelihood.
    ///
    /// # Errors
    /// As for [`Hmm::posteriors_into`].
    pub fn filter_into(&self, data: &Sequences<'_>, out: &mut [f64]) -> Result<Vec<f64>> {
        check_room("the table", out.len(), data.steps() * self.states())?;
        Ok(Pass::summing(self, data)?.solve(Sink::Filter(out))?.0)
    }

    /// Returns `p(state i at t, state j at t + 1 | the whole sequence)`, T×K×K, with zeros at the
    /// last step of each sequence. For the sums over time, [`Hmm::transition_counts`] needs no table.
    ///
    /// # Errors
    /// As for [`Hmm::posteriors`].
    pub fn transition_posteriors(&self, data: &Sequences<'_>) -> Result<Array3<f64>> {
        if self.emits_on_transitions() {
            return self.transition_posteriors_by_arcs(data);
        }
        let (states, posteriors) = (self.states(), self.posteriors(data)?);
        let arcs: Vec<_> =
            self.chain().arcs().map(|(from, to, p)| (from, to, Wide::new(p))).collect();
        table((data.steps(), states, states), |out| {
            self.fill_table(data, false, out, |exact, first, out| {
                let Some(next) = exact.next else { return };
                let moves = &mut out[(exact.step - first) * states * states..];
                for &(from, to, p) in &arcs {
                    let share = Wide::at(exact.row, from).times(p).over(Wide::at(next, to));
                    moves[from * states + to] = share * posteriors[[exact.step + 1, to]];
                }
            })
        })
    }

    /// Returns how often each arc is expected to be taken, in the order of
    /// [`Chain::arcs`](crate::Chain::arcs).
    ///
    /// # Errors
    /// As for [`Hmm::posteriors`].
    pub fn transition_counts(&self, data: &Sequences<'_>) -> Result<Vec<f64>> {
        Ok(self.expected_statistics(data)?.arcs)
    }
}
