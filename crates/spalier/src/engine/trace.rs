//! The way back for Viterbi. No pointers are stored: each step finds its best source again, which
//! costs one row where the way forward cost a matrix.

use std::ops::Range;

use super::advance::{LANES, with_size};
use super::moves::{Dense, Moves, best_sum};
use super::scratch::Scratch;
use super::sink::Part;
use super::sweep::Sweep;
use crate::simd::*;

/// Steps at which every moving lane follows its path back.
struct Span<'a> {
    rows: &'a [Quad],
    step_len: usize,
    steps: Range<usize>,
    /// The state of each moving lane, at the step above on the way in.
    states: &'a mut [usize],
    /// Step by step, one entry per possible lane.
    path: &'a mut [[u32; LANES]],
}

impl Sweep<'_> {
    pub fn trace(&mut self, mut part: Option<&mut Part<'_>>) {
        let (quads, level, mut states) = (self.pass.plan.quads, self.pass.level, [0; LANES]);
        let mut above = self.lanes[0].len;
        self.scratch.path.resize(above.max(self.scratch.path.len()), [0; LANES]);
        while above > 0 {
            let lanes = self.active(above - 1);
            let Scratch { rows, ends, path, .. } = self.scratch;
            let step = ends
                .last()
                .map_or(0, |end| end.0)
                .max(self.lanes.get(lanes).map_or(0, |lane| lane.len));
            let span = Span {
                rows,
                step_len: self.step_len,
                steps: step..above,
                states: &mut states[..lanes],
                path,
            };
            dispatch!(level, simd => match &self.course.moves {
                Moves::Dense(dense) => with_size!(dense.states(), N => by_matrix::<_, N>(simd, dense, span)),
                Moves::Grouped(grouped) => span.run(quads, |row, state| grouped.best_source(row, state)),
            });
            while let Some((_, index)) = ends.pop_if(|end| end.0 == step) {
                let (lane, row) =
                    (&self.lanes[index], &rows[step * self.step_len + index * quads..][..quads]);
                let (row, closing) = lane
                    .given_at(step)
                    .map_or((row, lane.closing_at(step, self.course)), |given| (given, given));
                states[index] = dispatch!(level, simd => best_sum(simd, row, closing));
                path[step][index] = states[index] as u32;
            }
            above = step;
        }

        for (index, lane) in self.lanes.iter_mut().enumerate() {
            let certain = |step: usize| {
                let mut posteriors = vec![[0.0; 4]; quads];
                posteriors.as_flattened_mut()[self.scratch.path[step][index] as usize] = 1.0;
                posteriors
            };
            if lane.run.entering.is_some() {
                lane.outcome.head = certain(0);
            }
            if lane.own < lane.len {
                lane.outcome.tail = certain(lane.own);
            }
            if let Some(part) = &mut part {
                part.write_states(
                    lane.run.positions.start,
                    self.scratch.path[..lane.own].iter().map(|step| step[index]),
                );
            }
        }
    }
}

#[simd]
fn by_matrix<S: Simd, const N: usize>(simd: S, dense: &Dense, span: Span<'_>) {
    let (quads, into) = (dense.quads::<N>(), dense.rows_into());
    span.run(
        quads,
        #[inline(always)]
        |row, state| best_sum(simd, row, &into[state * quads..][..quads]),
    );
}

impl Span<'_> {
    #[inline(always)]
    fn run(self, quads: usize, best_source: impl Fn(&[Quad], usize) -> usize) {
        for step in self.steps.rev() {
            let rows = &self.rows[step * self.step_len..][..self.states.len() * quads];
            for (lane, (state, entry)) in
                self.states.iter_mut().zip(&mut self.path[step]).enumerate()
            {
                *state = best_source(&rows[lane * quads..][..quads], *state);
                *entry = *state as u32;
            }
        }
    }
}
