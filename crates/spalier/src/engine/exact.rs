//! Every row in full range, one after another: for tables of logarithms, and to find where a
//! sequence becomes impossible.

use std::ops::{ControlFlow, Range};

use super::arithmetic::{Arithmetic, Vector, Wide};
use super::lane::Run;
use super::pass::Pass;
use super::scratch::Scratch;
use super::sweep::{Keep, Sweep};
use crate::Result;
use crate::simd::Quad;

/// One step of a pass. Read its rows with [`Wide::at`].
pub(crate) struct Exact<'a> {
    /// The step of the data.
    pub step: usize,
    /// What the logarithms of both rows are short of.
    pub offset: f64,
    /// The weights after the step's emission.
    pub row: &'a [Quad],
    /// Those weights after the next move, if the sequence goes on.
    pub next: Option<&'a [Quad]>,
}

impl Pass<'_> {
    /// Shows `visit` each step of some whole sequences, in the order of this pass.
    pub fn visit(&self, steps: Range<usize>, visit: &mut dyn FnMut(Exact<'_>)) -> Result<()> {
        let first = self.step_at(steps.start).min(self.step_at(steps.end - 1));
        self.visit_from(first..first + steps.len(), None, &mut |exact| {
            visit(exact);
            ControlFlow::Continue(())
        })
    }

    /// The first of `steps` that no path can emit, or else the last.
    pub(super) fn first_dead_step(
        &self,
        steps: Range<usize>,
        entering: Option<&Vector>,
    ) -> Result<usize> {
        // Only the zeros matter, and those of Viterbi's vectors are the same.
        let entering = entering.map(|vector| match self.arithmetic {
            Arithmetic::Best => Arithmetic::Wide.row(
                vector.len(),
                vector.as_flattened().iter().map(|log| f64::from(log.is_finite())),
            ),
            _ => vector.clone(),
        });
        let mut last = steps.start;
        self.visit_from(steps, entering, &mut |exact| {
            last = exact.step;
            let dead = (0..self.plan.states()).all(|state| Wide::at(exact.row, state).is_zero());
            if dead { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(last)
    }

    pub(super) fn visit_from(
        &self,
        positions: Range<usize>,
        mut entering: Option<Vector>,
        visit: &mut dyn FnMut(Exact<'_>) -> ControlFlow<()>,
    ) -> Result<()> {
        let window = self.runtime.forced_block_length().unwrap_or((4096 / self.plan.quads).max(16));
        let (mut sequence, mut before) = (self.sequence_at(positions.start), 0.0);
        Scratch::with(|scratch| {
            for first in positions.clone().step_by(window) {
                let run = Run::new(first..positions.end.min(first + window), entering.as_ref());
                let mut sweep = Sweep::new(
                    self,
                    Arithmetic::Wide,
                    Keep::Everything,
                    std::iter::once(&run),
                    scratch,
                );
                sweep.forward()?;
                for (index, position) in run.positions.clone().enumerate() {
                    let goes_on = position + 1 < self.bounds[sequence + 1];
                    let exact = Exact {
                        step: self.step_at(position),
                        offset: before + sweep.offsets[index],
                        row: &sweep.scratch.rows[sweep.row_at(index, 0)],
                        next: goes_on.then(|| &sweep.scratch.priors[sweep.prior_at(index + 1, 0)]),
                    };
                    if visit(exact).is_break() {
                        return Ok(());
                    }
                    if !goes_on {
                        (sequence, before) = (sequence + 1, 0.0);
                    }
                }
                let outcome = sweep.lanes.swap_remove(0).outcome;
                before += outcome.logs.last().filter(|_| outcome.leaving.is_some()).unwrap_or(&0.0);
                entering = outcome.leaving;
            }
            Ok(())
        })
    }
}
