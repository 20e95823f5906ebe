//! The way back for sums: posteriors, and expected counts.
//!
//! `posterior[t][i] = row[t][i] · Σⱼ a[i][j] · posterior[t+1][j] / prior[t+1][j]`. This only shares
//! out probability, so it needs no emissions, no rescaling and no guard.

use std::ops::Range;

use super::advance::{LANES, multiply};
use super::arcs::sum_by_target;
use super::arithmetic::{Arithmetic, TRUSTED};
use super::by_symbol::Choices;
use super::lane::Lane;
use super::moves::{Dense, Few, Moves, chosen};
use super::sink::{Part, Rows};
use super::sweep::{Chunk, Sweep};
use super::tally::Tally;
use crate::memory::prefetch;
use crate::simd::*;

/// Smaller posteriors count as 0, before they become subnormal and slow.
const NEGLIGIBLE: f64 = two_to(-700);

/// Some steps on the way back. `ratios` and `posteriors` are one step longer than `rows`.
struct Span<'a> {
    rows: &'a [Quad],
    /// The priors on the way in.
    ratios: &'a mut [Quad],
    posteriors: &'a mut [Quad],
    /// Which moves leave each step, if they differ by symbol.
    choices: &'a [Choices],
    steps: Range<usize>,
    /// The lanes that there is room for, and how many of them move.
    width: usize,
    lanes: usize,
}

impl Sweep<'_> {
    /// Hands over each own row as a distribution.
    pub fn filter(&mut self, part: &mut Part<'_>) {
        let (quads, ones) = (self.pass.plan.quads, self.pass.plan.ones(self.arithmetic));
        self.scratch.posteriors.reset(self.chunk_len * self.lanes.len() * quads);
        for index in 0..self.chunk_count() {
            let chunk = self.chunk(index);
            let rows =
                self.row_at(chunk.steps.start, 0).start..self.row_at(chunk.steps.end, 0).start;
            let rows = self.scratch.rows[rows].chunks_exact(self.row_len);
            for (row, out) in rows.zip(self.scratch.posteriors.chunks_exact_mut(quads)) {
                self.arithmetic.distribution(row, &ones, out);
            }
            self.write(&chunk, part);
        }
    }

    pub fn smooth(&mut self, mut part: Option<&mut Part<'_>>) {
        let moves = &self.pass.plan.course(true, self.arithmetic).moves;
        let step_len = self.lanes.len() * self.pass.plan.quads;
        self.scratch.posteriors.reset((self.chunk_len + 1) * step_len);
        for index in (0..self.chunk_count()).rev() {
            let chunk = self.chunk(index);
            let mut above = chunk.steps.end;
            while above > chunk.steps.start {
                above =
                    self.step_back(&chunk, above, moves, part.as_deref_mut().and_then(Part::tally));
            }
            // The chunk before this one starts from here.
            self.scratch.posteriors.copy_within(..step_len, self.chunk_len * step_len);
            self.note_ends(&chunk);
            let Some(part) = part.as_deref_mut() else { continue };
            match part.tally() {
                Some(tally) => self.count(&chunk, moves, tally),
                None => self.write(&chunk, part),
            }
        }
    }

    pub fn posterior_at(&self, chunk: &Chunk, step: usize, lane: usize) -> Range<usize> {
        let quads = self.pass.plan.quads;
        let first = ((step - chunk.steps.start) * self.lanes.len() + lane) * quads;
        first..first + quads
    }

    /// Goes back from `above` to the next step that ends something, and returns that step.
    fn step_back(
        &mut self,
        chunk: &Chunk,
        above: usize,
        moves: &Moves,
        mut tally: Option<&mut Tally>,
    ) -> usize {
        let (lanes, stop) = self.next_stop(above);
        let step = stop.max(chunk.steps.start);
        // Nothing flows back across an end: an infinite prior makes the ratio 0.
        for &(_, lane) in self.scratch.ends.iter().rev().take_while(|end| end.0 == step) {
            let (prior, later) =
                (self.prior_at(step + 1, lane), self.posterior_at(chunk, step + 1, lane));
            self.scratch.priors[prior].fill([f64::INFINITY; 4]);
            if step + 1 == self.lanes[lane].len {
                self.scratch.posteriors[later].fill([0.0; 4]);
            }
        }
        let (row, posterior) =
            (self.row_at(step, 0).start, self.posterior_at(chunk, step, 0).start);
        let choices = self.choices_from(step);
        let span = Span {
            choices: &self.scratch.choices[choices],
            rows: &self.scratch.rows[row..],
            ratios: &mut self.scratch.priors[row..],
            posteriors: &mut self.scratch.posteriors[posterior..],
            steps: step..above,
            width: self.lanes.len(),
            lanes,
        };
        dispatch!(self.pass.level, simd => match (moves, moves.of(0)) {
            (_, Moves::Grouped(_)) => {
                let counts = tally.as_mut().map(|tally| tally.moves(self.arithmetic, moves));
                self.scratch.packed.reset(self.step_len);
                let (ratios, counts) = (&mut self.scratch.packed, counts.unwrap_or_default());
                by_arcs(simd, moves, self.arithmetic, span, &self.lanes, ratios, counts);
            }
            (Moves::Few(few), _) if few.is_pair() => in_registers::<_, true>(simd, few, span),
            (Moves::Few(few), _) => in_registers::<_, false>(simd, few, span),
            (Moves::Dense(dense), _) if dense.size() == 6 => by_matrix::<_, 6>(simd, dense, span),
            (Moves::Dense(dense), _) if dense.is_small() => by_matrix::<_, 8>(simd, dense, span),
            (Moves::Dense(dense), _) => by_matrix::<_, 0>(simd, dense, span),
            (Moves::BySymbol(all), _) => by_symbol(simd, all, span),
            (Moves::Grouped(_), _) => unreachable!("the first case takes these"),
        });
        while let Some((_, index)) = self.scratch.ends.pop_if(|end| end.0 == step) {
            let (lane, row) = (&self.lanes[index], &self.scratch.rows[self.row_at(step, index)]);
            let (own, later) =
                (self.posterior_at(chunk, step, index), self.posterior_at(chunk, step + 1, index));
            let posterior = &mut self.scratch.posteriors[own];
            match lane.given_at(step) {
                Some(given) => posterior.copy_from_slice(given),
                None => {
                    self.arithmetic.distribution(row, lane.closing_at(step, self.course), posterior)
                }
            }
            if let Some(tally) = tally.as_mut().filter(|_| step < lane.own) {
                tally.add_end(posterior);
                if step + 1 < lane.own {
                    tally.add_start(
                        self.opening_at(step + 1, index),
                        &self.scratch.posteriors[later],
                    );
                }
            }
        }
        step
    }

    /// Keeps the posteriors by which seams are checked.
    fn note_ends(&mut self, chunk: &Chunk) {
        for index in 0..chunk.lanes {
            let at = |step| self.scratch.posteriors[self.posterior_at(chunk, step, index)].to_vec();
            let lane = &self.lanes[index];
            let tail =
                (lane.own < lane.len && chunk.steps.contains(&lane.own)).then(|| at(lane.own));
            if chunk.steps.start == 0 && lane.run.entering.is_some() {
                self.lanes[index].outcome.head = at(0);
            }
            if let Some(tail) = tail {
                self.lanes[index].outcome.tail = tail;
            }
        }
    }

    fn write(&self, chunk: &Chunk, part: &mut Part<'_>) {
        let (plan, first) = (self.pass.plan, chunk.steps.start);
        for (index, lane) in self.lanes.iter().enumerate().filter(|(_, lane)| lane.own > first) {
            let rows = Rows {
                quads: &self.scratch.posteriors[index * plan.quads..],
                stride: self.lanes.len() * plan.quads,
                count: chunk.steps.end.min(lane.own) - first,
            };
            let (states, step) = (self.pass.model.states(), lane.run.positions.start + first);
            let stride = states.div_ceil(4);
            let sums = self.pass.arcs.map(|arcs| sum_by_target(arcs, rows, stride));
            let rows = sums.as_deref().map_or(rows, |quads| Rows { quads, stride, ..rows });
            part.write(self.pass.level, states, step, rows);
        }
    }
}

/// Fetches the rows that the way back will reach a little after `rows`.
#[inline(always)]
pub(super) fn fetch_earlier(rows: &[Quad], step_len: usize) {
    prefetch(rows, -((step_len * (64 / step_len).max(1)) as isize));
}

/// `posterior / prior`. A prior under [`TRUSTED`] is 0, and so is its posterior.
#[inline(always)]
fn ratio<S: Simd>(posterior: f64x4<S>, prior: f64x4<S>) -> f64x4<S> {
    // By the reciprocal, which need not wait for the posterior.
    let (zero, one) = (splat(prior.simd, 0.0), splat(prior.simd, 1.0));
    posterior.simd_gt(NEGLIGIBLE).select(posterior, zero) * (one / prior.max(TRUSTED))
}

/// Replaces priors by their [`ratio`].
#[inline(always)]
fn divide<S: Simd>(simd: S, posteriors: &[Quad], priors: &mut [Quad]) {
    for (prior, posterior) in priors.iter_mut().zip(posteriors) {
        *prior = ratio(load(simd, posterior), load(simd, prior)).to_array();
    }
}

#[simd]
fn in_registers<S: Simd, const PAIR: bool>(simd: S, few: &Few, span: Span<'_>) {
    match span.lanes {
        LANES => register_steps::<S, PAIR>(simd, *few, span, LANES),
        1 => register_steps::<S, PAIR>(simd, *few, span, 1),
        lanes => register_steps::<S, PAIR>(simd, *few, span, lanes),
    }
}

#[inline(always)]
fn register_steps<S: Simd, const PAIR: bool>(simd: S, few: Few, span: Span<'_>, lanes: usize) {
    run_in_registers(
        simd,
        span,
        lanes,
        #[inline(always)]
        |_, _, row| few.apply::<S, false, PAIR>(row),
    );
}

/// `apply` moves the ratios of one step of the span and one lane.
#[inline(always)]
fn run_in_registers<S: Simd>(
    simd: S,
    span: Span<'_>,
    lanes: usize,
    apply: impl Fn(usize, usize, f64x4<S>) -> f64x4<S>,
) {
    let mut later = [splat(simd, 0.0); LANES];
    for lane in 0..LANES {
        later[lane] =
            load(simd, &span.posteriors[span.steps.len() * span.width + lane.min(lanes - 1)]);
    }
    for step in (0..span.steps.len()).rev() {
        let first = step * span.width;
        let (rows, posteriors) =
            (&span.rows[first..][..lanes], &mut span.posteriors[first..][..lanes]);
        let ratios = &mut span.ratios[first + span.width..][..lanes];
        fetch_earlier(rows, LANES);
        fetch_earlier(ratios, LANES);
        for lane in 0..LANES {
            if lane < lanes {
                let ratio = ratio(later[lane], load(simd, &ratios[lane]));
                later[lane] = apply(step, lane, ratio) * load(simd, &rows[lane]);
                (ratios[lane], posteriors[lane]) = (ratio.to_array(), later[lane].to_array());
            }
        }
    }
}

#[simd]
fn by_matrix<S: Simd, const N: usize>(simd: S, dense: &Dense, span: Span<'_>) {
    match span.lanes {
        LANES => matrix_steps::<S, N>(simd, dense, span, LANES),
        1 if N > 0 => matrix_steps::<S, N>(simd, dense, span, 1),
        lanes => matrix_steps::<S, N>(simd, dense, span, lanes),
    }
}

#[inline(always)]
fn matrix_steps<S: Simd, const N: usize>(simd: S, dense: &Dense, span: Span<'_>, lanes: usize) {
    let (matrix, quads) = (dense.matrix::<S, N>(simd), dense.quads::<N>());
    run(
        simd,
        span,
        quads,
        lanes,
        #[inline(always)]
        |_, ratios, out| matrix.apply::<false>(lanes, ratios, out),
    );
}

/// The same steps, where each lane takes the moves of its own symbol.
#[simd]
fn by_symbol<S: Simd>(simd: S, all: &[Moves], span: Span<'_>) {
    let lanes = span.lanes;
    match &all[0] {
        Moves::Few(few) if few.is_pair() && lanes == LANES => {
            few_by_symbol::<S, true>(simd, all, span, LANES)
        }
        Moves::Few(_) if lanes == LANES => few_by_symbol::<S, false>(simd, all, span, LANES),
        Moves::Few(_) => few_by_symbol::<S, false>(simd, all, span, lanes),
        Moves::Dense(dense) if dense.is_small() => matrix_by_symbol::<S, 8>(simd, all, span, 2),
        _ => matrix_by_symbol::<S, 0>(simd, all, span, chosen!(Dense, all, 0_u8).quads::<0>()),
    }
}

#[inline(always)]
fn few_by_symbol<S: Simd, const PAIR: bool>(simd: S, all: &[Moves], span: Span<'_>, lanes: usize) {
    let choices = span.choices;
    run_in_registers(
        simd,
        span,
        lanes,
        #[inline(always)]
        |step, lane, row| chosen!(Few, all, choices[step][lane]).apply::<S, false, PAIR>(row),
    );
}

#[inline(always)]
fn matrix_by_symbol<S: Simd, const N: usize>(simd: S, all: &[Moves], span: Span<'_>, quads: usize) {
    let (choices, lanes) = (span.choices, span.lanes);
    let first = chosen!(Dense, all, 0_u8).matrix::<S, N>(simd);
    run(
        simd,
        span,
        quads,
        lanes,
        #[inline(always)]
        |step, ratios, out| first.apply_chosen::<false>(all, &choices[step], ratios, out),
    );
}

/// `apply` moves the ratios of one step of the span.
#[inline(always)]
fn run<S: Simd>(
    simd: S,
    span: Span<'_>,
    quads: usize,
    lanes: usize,
    apply: impl Fn(usize, &[Quad], &mut [Quad]),
) {
    let (step_len, used) = (span.width * quads, lanes * quads);
    for step in (0..span.steps.len()).rev() {
        let (posteriors, later) = span.posteriors[step * step_len..].split_at_mut(step_len);
        let (posteriors, ratios) =
            (&mut posteriors[..used], &mut span.ratios[(step + 1) * step_len..][..used]);
        let rows = &span.rows[step * step_len..][..used];
        divide(simd, &later[..used], ratios);
        fetch_earlier(ratios, LANES * quads);
        fetch_earlier(rows, LANES * quads);
        apply(step, ratios, posteriors);
        multiply(simd, posteriors, rows);
    }
}

#[simd]
fn by_arcs<S: Simd>(
    simd: S,
    moves: &Moves,
    arithmetic: Arithmetic,
    span: Span<'_>,
    lanes: &[Lane<'_>],
    ratios: &mut [Quad],
    counts: &mut [Quad],
) {
    let Moves::Grouped(grouped) = moves.of(0) else { return };
    let by_symbol = matches!(moves, Moves::BySymbol(_));
    let (quads, row_len) = (grouped.quads(), arithmetic.row_len(grouped.quads()));
    let (lanes, step_len) = (&lanes[..span.lanes], span.width * row_len);
    for step in (0..span.steps.len()).rev() {
        let (posteriors, later) =
            span.posteriors[step * span.width * quads..].split_at_mut(span.width * quads);
        let rows = &span.rows[step * step_len..][..lanes.len() * row_len];
        let (priors, mut counted) =
            (&span.ratios[(step + 1) * step_len..][..lanes.len() * row_len], 0);
        for (index, lane) in lanes.iter().enumerate() {
            let (mantissas, exponents) = ratios[index * row_len..][..row_len].split_at_mut(quads);
            let prior = priors[index * row_len..][..row_len].split_at(quads);
            for (quad, (mantissa, posterior)) in
                mantissas.iter_mut().zip(&later[index * quads..]).enumerate()
            {
                // Far from the path, a long chain's rows need not even be read.
                let posterior = load(simd, posterior);
                let is_empty = lanes.len() == 1 && !posterior.simd_gt(NEGLIGIBLE).any_true();
                *mantissa = if is_empty {
                    [0.0; 4]
                } else {
                    ratio(posterior, load(simd, &prior.0[quad])).to_array()
                };
                if let Some(exponent) = exponents.get_mut(quad) {
                    // No arc with weight enters a state without any, so this only avoids −∞ − −∞.
                    *exponent = if is_empty {
                        [f64::MAX; 4]
                    } else {
                        load(simd, &prior.1[quad]).max(f64::MIN).to_array()
                    };
                }
            }
            counted |= u32::from(!counts.is_empty() && span.steps.start + step < lane.own) << index;
        }
        if lanes.len() > 1 {
            fetch_earlier(rows, step_len);
            fetch_earlier(priors, step_len);
        }
        // All lanes at once, or each by the moves of its own symbol.
        let (together, turns) = if by_symbol { (1, lanes.len()) } else { (lanes.len(), 1) };
        for turn in 0..turns {
            let choice = if by_symbol { usize::from(span.choices[step][turn]) } else { 0 };
            let Moves::Grouped(grouped) = moves.of(choice) else { return };
            let rows = (&rows[turn * row_len..], &ratios[turn * row_len..]);
            let (posteriors, counted) = (&mut posteriors[turn * quads..], counted >> turn);
            let counts = counts.get_mut(choice * grouped.counts_len()..).unwrap_or_default();
            match (arithmetic, together, counted & 1) {
                (Arithmetic::Wide, 1, 0) => {
                    grouped.share_back::<S, true>(simd, 1, rows, posteriors, (0, counts))
                }
                (Arithmetic::Wide, 1, _) => {
                    grouped.share_back::<S, true>(simd, 1, rows, posteriors, (1, counts))
                }
                (Arithmetic::Wide, lanes, _) => {
                    grouped.share_back::<S, true>(simd, lanes, rows, posteriors, (counted, counts))
                }
                (_, lanes, _) => {
                    grouped.share_back::<S, false>(simd, lanes, rows, posteriors, (counted, counts))
                }
            }
        }
    }
}
