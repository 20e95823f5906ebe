//! The forward and backward tables, as logarithms that neither underflow nor lose small entries.

use ndarray::Array2;

use super::table;
use crate::engine::{Exact, Pass, Wide};
use crate::{Hmm, Result, Runtime, Sequences};

impl Hmm {
    /// Returns `ln p(the sequence up to t, state at t)`, T×K.
    ///
    /// `α[0][j] = start[j] · e[0][j]`, then `α[t][j] = e[t][j] · Σᵢ α[t-1][i] · a[i][j]`.
    ///
    /// # Errors
    /// If the data does not fit the model.
    pub fn log_forward(&self, data: &Sequences<'_>) -> Result<Array2<f64>> {
        if self.emits_on_transitions() {
            return self.log_forward_by_arcs(data);
        }
        self.check(data)?;
        let states = self.states();
        table((data.steps(), states), |out| {
            self.fill_table(data, false, out, |exact, first, out| {
                for (state, log) in
                    out[(exact.step - first) * states..][..states].iter_mut().enumerate()
                {
                    *log = exact.offset + Wide::at(exact.row, state).ln();
                }
            })
        })
    }

    /// Returns `ln p(the sequence after t | state at t)`, T×K.
    ///
    /// `β[T-1][i]` is 1, or `end[i]`; then `β[t][i] = Σⱼ a[i][j] · e[t+1][j] · β[t+1][j]`.
    ///
    /// # Errors
    /// If the data does not fit the model.
    pub fn log_backward(&self, data: &Sequences<'_>) -> Result<Array2<f64>> {
        if self.emits_on_transitions() {
            return self.log_backward_by_arcs(data);
        }
        self.check(data)?;
        let states = self.states();
        table((data.steps(), states), |out| {
            for (steps, end) in data.ranges().zip(self.chain().end().into_iter().cycle()) {
                out[(steps.end - 1) * states..]
                    .iter_mut()
                    .zip(end)
                    .for_each(|(log, p)| *log = p.ln());
            }
            self.fill_table(data, true, out, |exact, first, out| {
                let Some(earlier) = exact.next else { return };
                for (state, log) in
                    out[(exact.step - 1 - first) * states..][..states].iter_mut().enumerate()
                {
                    *log = exact.offset + Wide::at(earlier, state).ln();
                }
            })
        })
    }

    /// Calls `fill(step, first, part)` for every step, where `part` is the share of `out` that
    /// starts at the step `first` and holds the step's whole sequence.
    pub(super) fn fill_table(
        &self,
        data: &Sequences<'_>,
        reversed: bool,
        mut out: &mut [f64],
        fill: impl Fn(Exact<'_>, usize, &mut [f64]) + Sync,
    ) -> Result<()> {
        const TASK: usize = 1 << 12;
        let pass = Pass::summing(self, data)?;
        let pass = if reversed { pass.reverse() } else { pass };
        let (per_step, mut first, mut tasks) = (out.len() / data.steps(), 0, Vec::new());
        while first < data.steps() {
            let steps = first..data.range(data.locate((first + TASK).min(data.steps()) - 1).0).end;
            let part;
            (part, out) = out.split_at_mut(steps.len() * per_step);
            first = steps.end;
            tasks.push((steps, part));
        }
        let visit = |(steps, part): (std::ops::Range<usize>, &mut [f64])| {
            pass.visit(steps.clone(), &mut |exact| fill(exact, steps.start, part))
        };
        Runtime::current().map(tasks, visit).into_iter().collect()
    }
}
