//! The way back for Viterbi. No pointers are stored: each step finds its best source again, which
//! costs one row where the way forward cost a matrix.

use std::ops::Range;

use super::advance::LANES;
use super::by_symbol::Choices;
use super::moves::{Dense, Few, Moves, best_sum, chosen};
use super::scratch::Scratch;
use super::sink::Part;
use super::smooth::fetch_earlier;
use super::sweep::Sweep;
use crate::simd::*;

/// Steps at which every moving lane follows its path back.
struct Span<'a> {
    rows: &'a [Quad],
    step_len: usize,
    steps: Range<usize>,
    /// The state of each lane, at the step above on the way in.
    states: &'a mut [u32; LANES],
    lanes: usize,
    /// Lane by lane, `path_len` apart.
    paths: &'a mut [u32],
    path_len: usize,
}

impl Sweep<'_> {
    pub fn trace(&mut self, mut part: Option<&mut Part<'_>>) {
        let (quads, level, mut states) = (self.pass.plan.quads, self.pass.level, [0; LANES]);
        // An odd number of cache lines apart, so that the lanes use different cache sets.
        let (mut above, path_len) = (self.lanes[0].len, 16 * (self.lanes[0].len.div_ceil(16) | 1));
        self.scratch.paths.resize((self.lanes.len() * path_len).max(self.scratch.paths.len()), 0);
        while above > 0 {
            let ((lanes, step), step_len) = (self.next_stop(above), self.step_len);
            let Scratch { rows, ends, paths, choices, .. } = self.scratch;
            let span = Span {
                rows,
                step_len,
                steps: step..above,
                states: &mut states,
                lanes,
                paths,
                path_len,
            };
            dispatch!(level, simd => match &self.course.moves {
                Moves::Few(few) if few.is_pair() => among_few::<_, true>(simd, few, span),
                Moves::Few(few) => among_few::<_, false>(simd, few, span),
                Moves::Dense(dense) if dense.is_small() => by_matrix::<_, 8>(simd, dense, span),
                Moves::Dense(dense) => by_matrix::<_, 0>(simd, dense, span),
                Moves::Grouped(grouped) => span.run(quads, lanes, false, |_, row, state| grouped.best_source(row, state)),
                Moves::BySymbol(all) => by_symbol(simd, all, choices, span),
            });
            while let Some((_, index)) = ends.pop_if(|end| end.0 == step) {
                let (lane, row) =
                    (&self.lanes[index], &rows[step * step_len + index * quads..][..quads]);
                let (row, closing) = lane
                    .given_at(step)
                    .map_or((row, lane.closing_at(step, self.course)), |given| (given, given));
                states[index] = dispatch!(level, simd => best_sum(simd, row, closing)) as u32;
                paths[index * path_len + step] = states[index];
            }
            above = step;
        }

        for (lane, path) in self.lanes.iter_mut().zip(self.scratch.paths.chunks_mut(path_len)) {
            let certain = |step: usize| {
                let mut posteriors = vec![[0.0; 4]; quads];
                posteriors.as_flattened_mut()[path[step] as usize] = 1.0;
                posteriors
            };
            if lane.run.entering.is_some() {
                lane.outcome.head = certain(0);
            }
            if lane.own < lane.len {
                lane.outcome.tail = certain(lane.own);
            }
            if let Some(arcs) = self.pass.arcs {
                path[..lane.own].iter_mut().for_each(|state| *state = arcs[*state as usize].1);
            }
            if let Some(part) = &mut part {
                part.write_states(level, lane.run.positions.start, &path[..lane.own]);
            }
        }
    }
}

#[simd]
fn among_few<S: Simd, const PAIR: bool>(simd: S, few: &Few, span: Span<'_>) {
    let few = *few;
    span.run_unrolled(
        1,
        #[inline(always)]
        |_, row, state| few.best_source::<S, PAIR>(simd, &row[0], state),
    );
}

#[simd]
fn by_matrix<S: Simd, const N: usize>(simd: S, dense: &Dense, span: Span<'_>) {
    let (quads, into) = (dense.quads::<N>(), dense.rows_into());
    span.run_unrolled(
        quads,
        #[inline(always)]
        |_, row, state| best_sum(simd, row, &into[state * quads..][..quads]),
    );
}

#[simd]
fn by_symbol<S: Simd>(simd: S, all: &[Moves], choices: &[Choices], span: Span<'_>) {
    let lanes = span.lanes;
    match &all[0] {
        Moves::Few(few) if few.is_pair() => span.run(
            1,
            lanes,
            true,
            #[inline(always)]
            |(step, lane), row, state| {
                chosen!(Few, all, choices[step][lane]).best_source::<S, true>(simd, &row[0], state)
            },
        ),
        Moves::Few(_) => span.run(
            1,
            lanes,
            true,
            #[inline(always)]
            |(step, lane), row, state| {
                chosen!(Few, all, choices[step][lane]).best_source::<S, false>(simd, &row[0], state)
            },
        ),
        Moves::Dense(dense) if dense.is_small() => matrix_by_symbol(simd, all, choices, span, 2),
        Moves::Dense(dense) => matrix_by_symbol(simd, all, choices, span, dense.quads::<0>()),
        _ => span.run(
            chosen!(Grouped, all, 0_u8).quads(),
            lanes,
            false,
            |(step, lane), row, state| {
                chosen!(Grouped, all, choices[step][lane]).best_source(row, state)
            },
        ),
    }
}

#[inline(always)]
fn matrix_by_symbol<S: Simd>(
    simd: S,
    all: &[Moves],
    choices: &[Choices],
    span: Span<'_>,
    quads: usize,
) {
    let lanes = span.lanes;
    span.run(
        quads,
        lanes,
        true,
        #[inline(always)]
        |(step, lane), row, state| {
            let into = chosen!(Dense, all, choices[step][lane]).rows_into();
            best_sum(simd, row, &into[state * quads..][..quads])
        },
    );
}

impl Span<'_> {
    #[inline(always)]
    fn run_unrolled(
        self,
        quads: usize,
        best_source: impl Fn((usize, usize), &[Quad], usize) -> usize,
    ) {
        match self.lanes {
            LANES => self.run(quads, LANES, true, best_source),
            1 => self.run(quads, 1, true, best_source),
            lanes => self.run(quads, lanes, true, best_source),
        }
    }

    #[inline(always)]
    fn run(
        self,
        quads: usize,
        lanes: usize,
        reads_whole_rows: bool,
        best_source: impl Fn((usize, usize), &[Quad], usize) -> usize,
    ) {
        let mut states = *self.states;
        for step in self.steps.rev() {
            let rows = &self.rows[step * self.step_len..][..lanes * quads];
            if reads_whole_rows {
                fetch_earlier(rows, LANES * quads);
            }
            let paths = &mut self.paths[step..][..=(lanes - 1) * self.path_len];
            for lane in 0..lanes.min(LANES) {
                states[lane] = best_source(
                    (step, lane),
                    &rows[lane * quads..][..quads],
                    states[lane] as usize,
                ) as u32;
                paths[lane * self.path_len] = states[lane];
            }
        }
        *self.states = states;
    }
}
