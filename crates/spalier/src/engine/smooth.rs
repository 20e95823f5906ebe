//! The way back for sums: posteriors, and expected counts.
//!
//! `posterior[t][i] = row[t][i] · Σⱼ a[i][j] · posterior[t+1][j] / prior[t+1][j]`. This only shares
//! out probability, so it needs no emissions, no rescaling and no guard.

use std::ops::Range;

use super::advance::{LANES, multiply, with_size};
use super::arithmetic::{Arithmetic, TRUSTED};
use super::moves::{Dense, Grouped, Moves};
use super::scratch::Scratch;
use super::sink::{Part, Rows};
use super::sweep::{Keep, Sweep};
use crate::simd::*;

/// Smaller posteriors count as 0, before they become subnormal and slow.
const NEGLIGIBLE: f64 = two_to(-700);

/// Some steps on the way back. `ratios` and `posteriors` are one step longer than `rows`.
struct Span<'a> {
    rows: &'a [Quad],
    /// The priors on the way in.
    ratios: &'a mut [Quad],
    posteriors: &'a mut [Quad],
    steps: Range<usize>,
    /// The lanes that there is room for, and how many of them move.
    width: usize,
    lanes: usize,
}

impl Sweep<'_> {
    /// Hands over each own row as a distribution.
    pub fn filter(&mut self, part: &mut Part<'_>) {
        let (plan, level) = (self.pass.plan, self.pass.level);
        let ones = self.arithmetic.row(plan.quads, std::iter::repeat_n(1.0, plan.states()));
        self.scratch.posteriors.reset(self.chunk_len * plan.quads);
        for chunk in self.chunks() {
            for (index, lane) in
                self.lanes.iter().enumerate().filter(|(_, lane)| lane.own > chunk.start)
            {
                let (steps, first) =
                    (chunk.start..chunk.end.min(lane.own), self.row_at(chunk.start, index).start);
                let Scratch { rows, posteriors, .. } = self.scratch;
                for (row, out) in rows[first..]
                    .chunks(self.step_len)
                    .zip(posteriors.chunks_exact_mut(plan.quads))
                    .take(steps.len())
                {
                    self.arithmetic.distribution(&row[..self.row_len], &ones, out);
                }
                let rows = Rows { quads: posteriors, stride: plan.quads, count: steps.len() };
                part.write(level, plan.states(), lane.run.positions.start + steps.start, rows);
            }
        }
    }

    pub fn smooth(&mut self, mut part: Option<&mut Part<'_>>) {
        let (quads, width) = (self.pass.plan.quads, self.lanes.len());
        let (moves, posterior_step) =
            (&self.pass.plan.course(true, self.arithmetic).moves, width * quads);
        self.scratch.posteriors.reset((self.chunk_len + 1) * posterior_step);
        for chunk in self.chunks().rev() {
            self.scratch.posteriors.copy_within(..posterior_step, chunk.len() * posterior_step);
            let mut above = chunk.end;
            while above > chunk.start {
                above = self.step_back(&chunk, above, moves, part.as_deref_mut());
            }
            for (index, lane) in self.lanes.iter_mut().enumerate() {
                let at = |step: usize| {
                    self.scratch.posteriors[(step - chunk.start) * posterior_step + index * quads..]
                        [..quads]
                        .to_vec()
                };
                if lane.own < lane.len && chunk.contains(&lane.own) {
                    lane.outcome.tail = at(lane.own);
                }
                if chunk.start == 0 && lane.run.entering.is_some() {
                    lane.outcome.head = at(0);
                }
            }
            if let Some(part) = part.as_deref_mut() {
                self.deliver(&chunk, moves, part);
            }
        }
    }

    /// Goes back from `above` to the next step that ends something, and returns that step.
    fn step_back(
        &mut self,
        chunk: &Range<usize>,
        above: usize,
        moves: &Moves,
        part: Option<&mut Part<'_>>,
    ) -> usize {
        let (quads, width, lanes) =
            (self.pass.plan.quads, self.lanes.len(), self.active(above - 1));
        let next_end = self.scratch.ends.last().map_or(0, |end| end.0);
        let step = chunk.start.max(next_end).max(self.lanes.get(lanes).map_or(0, |lane| lane.len));
        let ending = self.scratch.ends.len()
            - self.scratch.ends.iter().rev().take_while(|end| end.0 == step).count();
        let (step_len, row_len) = (self.step_len, self.row_len);
        let row_at = |step: usize, lane: usize| {
            step * step_len + lane * row_len..step * step_len + (lane + 1) * row_len
        };
        let posterior_at = |step: usize, lane: usize| ((step - chunk.start) * width + lane) * quads;
        let Scratch { rows, priors, posteriors, ends, .. } = self.scratch;
        let mut tally = part.and_then(Part::tally);

        // Nothing flows back across an end: an infinite prior makes the ratio 0.
        for &(_, lane) in &ends[ending..] {
            priors[row_at(step + 1, lane)].fill([f64::INFINITY; 4]);
            if step + 1 == self.lanes[lane].len {
                posteriors[posterior_at(step + 1, lane)..][..quads].fill([0.0; 4]);
            }
        }
        let (ratios, span_posteriors) =
            (&mut priors[step * step_len..], &mut posteriors[posterior_at(step, 0)..]);
        let span = Span {
            rows: &rows[step * step_len..],
            ratios,
            posteriors: span_posteriors,
            steps: step..above,
            width,
            lanes,
        };
        dispatch!(self.pass.level, simd => match moves {
            Moves::Dense(dense) => with_size!(dense.states(), N => by_matrix::<_, N>(simd, dense, span)),
            Moves::Grouped(grouped) => {
                let owns = std::array::from_fn(|lane| self.lanes.get(lane).map_or(0, |lane| lane.own));
                let counts = tally.as_mut().map(|tally| tally.moves(self.arithmetic, moves));
                by_arcs(simd, grouped, self.arithmetic, span, owns, counts);
            }
        });
        for (_, index) in ends.drain(ending..) {
            let lane = &self.lanes[index];
            let posterior = &mut posteriors[posterior_at(step, index)..][..quads];
            match lane.given_at(step) {
                Some(given) => posterior.copy_from_slice(given),
                None => self.arithmetic.distribution(
                    &rows[row_at(step, index)],
                    lane.closing_at(step, self.course),
                    posterior,
                ),
            }
            if let Some(tally) = tally.as_mut().filter(|_| step < lane.own) {
                tally.add_end(posterior);
                if step + 1 < lane.own {
                    tally.add_start(&posteriors[posterior_at(step + 1, index)..][..quads]);
                }
            }
        }
        step
    }

    /// Hands over a chunk's posteriors, and counts its moves if they were not counted on the way.
    fn deliver(&mut self, chunk: &Range<usize>, moves: &Moves, part: &mut Part<'_>) {
        let (pass, quads) = (self.pass, self.pass.plan.quads);
        for (index, lane) in
            self.lanes.iter().enumerate().filter(|(_, lane)| lane.own > chunk.start)
        {
            let (first, block) =
                (lane.run.positions.start + chunk.start, self.block_at(chunk, index));
            let Scratch { posteriors, blocks, weights, .. } = self.scratch;
            let count = chunk.end.min(lane.own) - chunk.start;
            let rows = Rows {
                quads: &posteriors[index * quads..],
                stride: self.lanes.len() * quads,
                count,
            };
            let Some(tally) = part.tally() else {
                part.write(pass.level, pass.plan.states(), first, rows);
                continue;
            };
            if chunk.start == 0 && lane.run.entering.is_none() {
                tally.add_start(&rows.quads[..quads]);
            }
            tally.add_emissions(pass, first, rows, blocks.get_mut(block), weights);
        }

        let (Moves::Dense(dense), Some(tally)) = (moves, part.tally()) else {
            return;
        };
        debug_assert_eq!(self.keep, Keep::Counts);
        let last =
            self.lanes.iter().map(|lane| lane.own).fold(chunk.start, usize::max).min(chunk.end);
        for lane in 0..self.lanes.len() {
            for step in self.lanes[lane].own.max(chunk.start)..last {
                let (row, ratio) = (self.row_at(step, lane), self.row_at(step + 1, lane));
                self.scratch.rows[row].fill([0.0; 4]);
                self.scratch.priors[ratio].fill([0.0; 4]);
            }
        }
        if last > chunk.start {
            let (Scratch { rows, priors, packed, .. }, counts) =
                (&mut *self.scratch, tally.moves(self.arithmetic, moves));
            let steps = chunk.start * self.step_len..last * self.step_len;
            let (rows, ratios) = (&rows[steps.clone()], &priors[self.step_len..][steps]);
            dispatch!(pass.level, simd => with_size!(dense.states(), N => count::<_, N>(simd, dense, rows, ratios, counts, packed)));
        }
    }
}

#[simd]
fn count<S: Simd, const N: usize>(
    simd: S,
    dense: &Dense,
    rows: &[Quad],
    ratios: &[Quad],
    counts: &mut [Quad],
    packed: &mut Quads,
) {
    dense.count::<S, N>(simd, rows, ratios, counts, packed);
}

/// Replaces priors by `posteriors / priors`. A prior under `least` is 0, and so is its posterior.
#[inline(always)]
fn divide<S: Simd>(simd: S, posteriors: &[Quad], priors: &mut [Quad], least: f64) {
    for (prior, posterior) in priors.iter_mut().zip(posteriors) {
        let posterior = load(simd, posterior);
        let posterior = posterior.simd_gt(NEGLIGIBLE).select(posterior, splat(simd, 0.0));
        *prior = (posterior / load(simd, prior).max(least)).to_array();
    }
}

#[simd]
fn by_matrix<S: Simd, const N: usize>(simd: S, dense: &Dense, span: Span<'_>) {
    match span.lanes {
        LANES if N > 0 => matrix_steps::<S, N>(simd, dense, span, LANES),
        1 if N > 0 => matrix_steps::<S, N>(simd, dense, span, 1),
        lanes => matrix_steps::<S, N>(simd, dense, span, lanes),
    }
}

#[inline(always)]
fn matrix_steps<S: Simd, const N: usize>(simd: S, dense: &Dense, span: Span<'_>, lanes: usize) {
    let (matrix, quads) = (dense.matrix::<N>(), dense.quads::<N>());
    let (step_len, used) = (span.width * quads, lanes * quads);
    for step in (0..span.steps.len()).rev() {
        let (posteriors, later) = span.posteriors[step * step_len..].split_at_mut(step_len);
        let (posteriors, ratios) =
            (&mut posteriors[..used], &mut span.ratios[(step + 1) * step_len..][..used]);
        divide(simd, &later[..used], ratios, TRUSTED);
        matrix.apply::<S, false>(simd, lanes, ratios, posteriors);
        multiply(simd, posteriors, &span.rows[step * step_len..][..used]);
    }
}

#[simd]
fn by_arcs<S: Simd>(
    simd: S,
    grouped: &Grouped,
    arithmetic: Arithmetic,
    span: Span<'_>,
    owns: [usize; LANES],
    mut counts: Option<&mut [Quad]>,
) {
    let (quads, row_len) = (grouped.quads(), arithmetic.row_len(grouped.quads()));
    for step in (0..span.steps.len()).rev() {
        let (posteriors, later) =
            span.posteriors[step * span.width * quads..].split_at_mut(span.width * quads);
        let ratios = &mut span.ratios[(step + 1) * span.width * row_len..];
        for lane in 0..span.lanes {
            let (mantissas, exponents) = ratios[lane * row_len..][..row_len].split_at_mut(quads);
            divide(simd, &later[lane * quads..][..quads], mantissas, TRUSTED);
            for exponent in exponents {
                // No arc with weight enters a state without any, so this only avoids −∞ − −∞.
                *exponent = load(simd, exponent).max(f64::MIN).to_array();
            }
        }
        for (lane, &own) in owns[..span.lanes].iter().enumerate() {
            let row = &span.rows[(step * span.width + lane) * row_len..][..row_len];
            let (ratios, out) =
                (&ratios[lane * row_len..][..row_len], &mut posteriors[lane * quads..][..quads]);
            match (arithmetic, counts.as_deref_mut().filter(|_| span.steps.start + step < own)) {
                (Arithmetic::Wide, None) => {
                    grouped.share_back::<S, true>(simd, row, ratios, out, None)
                }
                (Arithmetic::Wide, counts) => {
                    grouped.share_back::<S, true>(simd, row, ratios, out, counts)
                }
                (_, counts) => grouped.share_back::<S, false>(simd, row, ratios, out, counts),
            }
        }
    }
}
