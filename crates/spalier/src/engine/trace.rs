//! The way back for Viterbi. No pointers are stored: each step finds its best source again, which
//! costs one row where the way forward cost a matrix.

use std::ops::Range;

use super::advance::{LANES, with_size};
use super::moves::{Dense, Moves, best_source, best_sum};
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
    states: &'a mut [u32; LANES],
    lanes: usize,
    /// Step by step, one entry per possible lane.
    path: &'a mut [[u32; LANES]],
}

impl Sweep<'_> {
    pub fn trace(&mut self, mut part: Option<&mut Part<'_>>) {
        let (quads, level, mut states) = (self.pass.plan.quads, self.pass.level, [0; LANES]);
        let mut above = self.lanes[0].len;
        self.scratch.path.resize(above.max(self.scratch.path.len()), [0; LANES]);
        while above > 0 {
            let (lanes, step) = self.next_stop(above);
            let Scratch { rows, ends, path, .. } = self.scratch;
            let span = Span {
                rows,
                step_len: self.step_len,
                steps: step..above,
                states: &mut states,
                lanes,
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
                states[index] = dispatch!(level, simd => best_sum(simd, row, closing)) as u32;
                path[step][index] = states[index];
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
    let quads = dense.quads::<N>();
    let into = &dense.rows_into()[..4 * quads * quads];
    span.run(
        quads,
        #[inline(always)]
        |row, state| best_source::<S, N>(simd, into, row, state),
    );
}

impl Span<'_> {
    #[inline(always)]
    fn run(self, quads: usize, best_source: impl Fn(&[Quad], usize) -> usize) {
        let (mut states, lanes) = (*self.states, self.lanes.min(LANES));
        for step in self.steps.rev() {
            let (rows, path) =
                (&self.rows[step * self.step_len..][..lanes * quads], &mut self.path[step]);
            for lane in 0..lanes {
                states[lane] =
                    best_source(&rows[lane * quads..][..quads], states[lane] as usize) as u32;
                path[lane] = states[lane];
            }
        }
        *self.states = states;
    }
}
