//! The forward recurrence, over steps at which no lane starts or ends:
//! `row[t] = prior[t] ⊗ weights[t]`, then `prior[t + 1] = row[t]` moved along the arcs.

use super::arithmetic::{Arithmetic, TRUSTED, UNIT};
use super::by_symbol::Choices;
use super::moves::{Dense, Few, Grouped, Moves, WideFew, chosen};
use crate::simd::*;

/// Runs that advance together. Eight hide the latency of a step even with two states.
pub(super) const LANES: usize = 8;

/// Steps between rescalings, a power of two.
pub(super) const RESCALE_EVERY: usize = 16;

/// Some steps of a sweep. A step holds one row per lane.
pub(super) struct Span<'a> {
    /// One step longer than `rows`.
    pub priors: &'a mut [Quad],
    /// The emission weights on the way in.
    pub rows: &'a mut [Quad],
    /// Which moves leave each step, if they differ by symbol.
    pub choices: &'a [Choices],
    pub steps: std::ops::Range<usize>,
    pub step_len: usize,
    /// How many of the first lanes move.
    pub lanes: usize,
    pub rescale_every: usize,
    /// Per lane, what rescaling has taken out.
    pub scales: &'a mut [f64; LANES],
    /// Per state, the lowest scaled prior so far.
    pub lowest: &'a mut [Quad],
}

pub(super) fn advance(level: Level, arithmetic: Arithmetic, moves: &Moves, span: Span<'_>) {
    dispatch!(level, simd => match (moves, arithmetic == Arithmetic::Best) {
        (Moves::Few(few), true) if few.is_pair() => in_registers::<_, true, true>(simd, few, span),
        (Moves::Few(few), true) => in_registers::<_, true, false>(simd, few, span),
        (Moves::Few(few), false) if few.is_pair() => in_registers::<_, false, true>(simd, few, span),
        (Moves::Few(few), false) => in_registers::<_, false, false>(simd, few, span),
        (Moves::Dense(dense), true) if dense.size() == 6 => by_matrix::<_, true, 6>(simd, dense, span),
        (Moves::Dense(dense), true) if dense.is_small() => by_matrix::<_, true, 8>(simd, dense, span),
        (Moves::Dense(dense), true) => by_matrix::<_, true, 0>(simd, dense, span),
        (Moves::Dense(dense), false) if dense.size() == 6 => by_matrix::<_, false, 6>(simd, dense, span),
        (Moves::Dense(dense), false) if dense.is_small() => by_matrix::<_, false, 8>(simd, dense, span),
        (Moves::Dense(dense), false) => by_matrix::<_, false, 0>(simd, dense, span),
        (Moves::Grouped(Grouped { few: Some(few), .. }), _) if few.is_pair => wide_in_registers::<_, true>(simd, few, span),
        (Moves::Grouped(Grouped { few: Some(few), .. }), _) => wide_in_registers::<_, false>(simd, few, span),
        (Moves::Grouped(grouped), _) => by_arcs(simd, grouped, arithmetic, span),
        (Moves::BySymbol(all), true) => by_symbol::<_, true>(simd, all, arithmetic, span),
        (Moves::BySymbol(all), false) => by_symbol::<_, false>(simd, all, arithmetic, span),
    });
}

#[simd]
fn in_registers<S: Simd, const BEST: bool, const PAIR: bool>(simd: S, few: &Few, span: Span<'_>) {
    let (arithmetic, few) = (if BEST { Arithmetic::Best } else { Arithmetic::Scaled }, *few);
    match span.lanes {
        LANES => span.run_in_registers(
            simd,
            arithmetic,
            LANES,
            #[inline(always)]
            |_, [row]| [few.apply::<S, BEST, PAIR>(row)],
        ),
        1 => span.run_in_registers(
            simd,
            arithmetic,
            1,
            #[inline(always)]
            |_, [row]| [few.apply::<S, BEST, PAIR>(row)],
        ),
        lanes => span.run_in_registers(
            simd,
            arithmetic,
            lanes,
            #[inline(always)]
            |_, [row]| [few.apply::<S, BEST, PAIR>(row)],
        ),
    }
}

#[simd]
fn wide_in_registers<S: Simd, const PAIR: bool>(simd: S, few: &WideFew, span: Span<'_>) {
    match span.lanes {
        1 => span.run_in_registers(
            simd,
            Arithmetic::Wide,
            1,
            #[inline(always)]
            |_, row| few.apply::<S, PAIR>(row),
        ),
        lanes => span.run_in_registers(
            simd,
            Arithmetic::Wide,
            lanes,
            #[inline(always)]
            |_, row| few.apply::<S, PAIR>(row),
        ),
    }
}

#[simd]
fn by_matrix<S: Simd, const BEST: bool, const N: usize>(simd: S, dense: &Dense, span: Span<'_>) {
    let arithmetic = if BEST { Arithmetic::Best } else { Arithmetic::Scaled };
    let (matrix, quads) = (dense.matrix::<S, N>(simd), dense.quads::<N>());
    // With few states, looping over lanes costs as much as the step, unless their number is known.
    match span.lanes {
        LANES => span.run(
            simd,
            arithmetic,
            quads,
            LANES,
            #[inline(always)]
            |_, rows, out| matrix.apply::<BEST>(LANES, rows, out),
        ),
        1 if N > 0 => span.run_in_registers(
            simd,
            arithmetic,
            1,
            #[inline(always)]
            |_, row| matrix.apply_to_small::<BEST, 2>(row),
        ),
        1 if quads == 3 => span.run_in_registers(
            simd,
            arithmetic,
            1,
            #[inline(always)]
            |_, row| matrix.apply_to_small::<BEST, 3>(row),
        ),
        1 if quads == 4 => span.run_in_registers(
            simd,
            arithmetic,
            1,
            #[inline(always)]
            |_, row| matrix.apply_to_small::<BEST, 4>(row),
        ),
        lanes => span.run(
            simd,
            arithmetic,
            quads,
            lanes,
            #[inline(always)]
            |_, rows, out| matrix.apply::<BEST>(lanes, rows, out),
        ),
    }
}

#[simd]
fn by_arcs<S: Simd>(simd: S, grouped: &Grouped, arithmetic: Arithmetic, span: Span<'_>) {
    match span.lanes {
        1 => arc_steps(simd, grouped, arithmetic, span, 1),
        lanes => arc_steps(simd, grouped, arithmetic, span, lanes),
    }
}

#[inline(always)]
fn arc_steps<S: Simd>(
    simd: S,
    grouped: &Grouped,
    arithmetic: Arithmetic,
    span: Span<'_>,
    lanes: usize,
) {
    span.run(
        simd,
        arithmetic,
        grouped.quads(),
        lanes,
        #[inline(always)]
        |_, rows, out| match arithmetic {
            Arithmetic::Scaled => grouped.apply::<S, false>(simd, lanes, rows, out),
            Arithmetic::Wide => grouped.apply_wide(simd, lanes, rows, out),
            Arithmetic::Best => grouped.apply::<S, true>(simd, lanes, rows, out),
        },
    );
}

/// The same steps, where each lane takes the moves of its own symbol.
#[simd]
fn by_symbol<S: Simd, const BEST: bool>(
    simd: S,
    all: &[Moves],
    arithmetic: Arithmetic,
    span: Span<'_>,
) {
    let (choices, lanes) = (span.choices, span.lanes);
    let plain = if BEST { Arithmetic::Best } else { Arithmetic::Scaled };
    match &all[0] {
        Moves::Few(few) if few.is_pair() && lanes == LANES => {
            few_by_symbol::<S, BEST, true>(simd, all, span, LANES)
        }
        Moves::Few(_) if lanes == LANES => few_by_symbol::<S, BEST, false>(simd, all, span, LANES),
        Moves::Few(_) if lanes == 1 => few_by_symbol::<S, BEST, false>(simd, all, span, 1),
        Moves::Few(_) => few_by_symbol::<S, BEST, false>(simd, all, span, lanes),
        Moves::Dense(dense) if dense.is_small() && lanes == 1 => {
            let first = dense.matrix::<S, 8>(simd);
            span.run_in_registers(
                simd,
                plain,
                1,
                #[inline(always)]
                |(step, lane), row| {
                    first.of(all, choices[step][lane]).apply_to_small::<BEST, 2>(row)
                },
            );
        }
        Moves::Dense(dense) => match (dense.size(), lanes) {
            (6, LANES) => matrix_by_symbol::<S, BEST, 6>(simd, all, span, LANES),
            (8, LANES) => matrix_by_symbol::<S, BEST, 8>(simd, all, span, LANES),
            (0, _) => matrix_by_symbol::<S, BEST, 0>(simd, all, span, lanes),
            _ => matrix_by_symbol::<S, BEST, 8>(simd, all, span, lanes),
        },
        Moves::Grouped(Grouped { few: Some(_), .. }) if !BEST => {
            span.run_in_registers(
                simd,
                Arithmetic::Wide,
                lanes,
                #[inline(always)]
                |(step, lane), row| {
                    let few = chosen!(Grouped, all, choices[step][lane]).few.as_ref();
                    few.expect("all symbols have the same states").apply::<S, false>(row)
                },
            );
        }
        _ => {
            let quads = chosen!(Grouped, all, 0_u8).quads();
            let row_len = arithmetic.row_len(quads);
            span.run(
                simd,
                arithmetic,
                quads,
                lanes,
                #[inline(always)]
                |step, rows, out| {
                    for (lane, &choice) in choices[step][..lanes].iter().enumerate() {
                        let (row, out) = (&rows[lane * row_len..], &mut out[lane * row_len..]);
                        match arithmetic {
                            Arithmetic::Wide if !BEST => {
                                chosen!(Grouped, all, choice).apply_wide(simd, 1, row, out)
                            }
                            _ => chosen!(Grouped, all, choice).apply::<S, BEST>(simd, 1, row, out),
                        }
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn few_by_symbol<S: Simd, const BEST: bool, const PAIR: bool>(
    simd: S,
    all: &[Moves],
    span: Span<'_>,
    lanes: usize,
) {
    let (arithmetic, choices) =
        (if BEST { Arithmetic::Best } else { Arithmetic::Scaled }, span.choices);
    span.run_in_registers(
        simd,
        arithmetic,
        lanes,
        #[inline(always)]
        |(step, lane), [row]| [chosen!(Few, all, choices[step][lane]).apply::<S, BEST, PAIR>(row)],
    );
}

#[inline(always)]
fn matrix_by_symbol<S: Simd, const BEST: bool, const N: usize>(
    simd: S,
    all: &[Moves],
    span: Span<'_>,
    lanes: usize,
) {
    let arithmetic = if BEST { Arithmetic::Best } else { Arithmetic::Scaled };
    let (dense, choices) = (chosen!(Dense, all, 0_u8), span.choices);
    let first = dense.matrix::<S, N>(simd);
    span.run(
        simd,
        arithmetic,
        dense.quads::<N>(),
        lanes,
        #[inline(always)]
        |step, rows, out| first.apply_chosen::<BEST>(all, &choices[step], rows, out),
    );
}

impl Span<'_> {
    /// Like [`Span::run`] for rows of `LEN` quads, but no step waits for the one before to pass
    /// through memory. `apply` is told the step, counted within the span, and the lane.
    #[inline(always)]
    fn run_in_registers<S: Simd, const LEN: usize>(
        self,
        simd: S,
        arithmetic: Arithmetic,
        lanes: usize,
        apply: impl Fn((usize, usize), [f64x4<S>; LEN]) -> [f64x4<S>; LEN],
    ) {
        let (mut lowest, mut priors) =
            ([splat(simd, f64::INFINITY); LEN], [[splat(simd, 0.0); LEN]; LANES]);
        for lane in 0..LANES {
            for quad in 0..LEN {
                priors[lane][quad] = load(simd, &self.priors[lane.min(lanes - 1) * LEN + quad]);
            }
        }
        for (index, step) in self.steps.enumerate() {
            let rows = self.rows[index * self.step_len..][..lanes * LEN].as_chunks_mut::<LEN>().0;
            let next =
                self.priors[(index + 1) * self.step_len..][..lanes * LEN].as_chunks_mut::<LEN>().0;
            let rescales = (step + 1) & (self.rescale_every - 1) == 0;
            for lane in 0..LANES {
                if lane < lanes {
                    let (mut prior, mut row) = (rows[lane], rows[lane]);
                    for quad in 0..LEN {
                        prior[quad] = priors[lane][quad].to_array();
                    }
                    weigh(simd, arithmetic, LEN / 2, 1, &prior, &mut row);
                    if rescales {
                        self.scales[lane] += rescale(simd, arithmetic, &prior, &mut row);
                    }
                    for quad in 0..LEN {
                        priors[lane][quad] = load(simd, &row[quad]);
                    }
                    (rows[lane], priors[lane]) = (row, apply((index, lane), priors[lane]));
                    for quad in 0..LEN {
                        next[lane][quad] = priors[lane][quad].to_array();
                        if arithmetic == Arithmetic::Scaled {
                            lowest[quad] = lowest[quad].min(priors[lane][quad]);
                        }
                    }
                }
            }
        }
        for (so_far, lowest) in self.lowest.iter_mut().zip(lowest) {
            *so_far = lowest.min(load(simd, so_far)).to_array();
        }
    }

    #[inline(always)]
    fn run<S: Simd>(
        self,
        simd: S,
        arithmetic: Arithmetic,
        quads: usize,
        lanes: usize,
        apply: impl Fn(usize, &[Quad], &mut [Quad]),
    ) {
        let (row_len, lowest) = (arithmetic.row_len(quads), self.lowest);
        let (mut priors, mut rows_left, used) = (self.priors, self.rows, lanes * row_len);
        for (index, step) in self.steps.enumerate() {
            let (prior, rows);
            (prior, priors) = priors.split_at_mut(self.step_len);
            (rows, rows_left) = rows_left.split_at_mut(self.step_len);
            let (prior, rows, next) = (&prior[..used], &mut rows[..used], &mut priors[..used]);
            weigh(simd, arithmetic, quads, lanes, prior, rows);
            if (step + 1) & (self.rescale_every - 1) == 0 {
                for (lane, scale) in self.scales[..lanes].iter_mut().enumerate() {
                    *scale += rescale(
                        simd,
                        arithmetic,
                        &prior[lane * row_len..][..row_len],
                        &mut rows[lane * row_len..][..row_len],
                    );
                }
            }
            apply(index, rows, next);
            if arithmetic == Arithmetic::Scaled {
                for (quad, lowest) in (0..quads).zip(&mut *lowest) {
                    let mut least = load(simd, &next[quad]);
                    for lane in 1..lanes {
                        least = least.min(load(simd, &next[lane * quads + quad]));
                    }
                    *lowest = least.min(load(simd, lowest)).to_array();
                }
            }
        }
    }
}

#[inline(always)]
fn weigh<S: Simd>(
    simd: S,
    arithmetic: Arithmetic,
    quads: usize,
    lanes: usize,
    priors: &[Quad],
    rows: &mut [Quad],
) {
    match arithmetic {
        Arithmetic::Scaled => multiply(simd, rows, priors),
        Arithmetic::Best => add(simd, rows, priors),
        Arithmetic::Wide => {
            for lane in 0..lanes {
                let (mantissas, exponents) =
                    rows[2 * lane * quads..][..2 * quads].split_at_mut(quads);
                let prior = priors[2 * lane * quads..][..2 * quads].split_at(quads);
                multiply(simd, mantissas, prior.0);
                add(simd, exponents, prior.1);
            }
        }
    }
}

#[inline(always)]
pub(super) fn multiply<S: Simd>(simd: S, row: &mut [Quad], other: &[Quad]) {
    for (x, y) in row.iter_mut().zip(other) {
        *x = (load(simd, x) * load(simd, y)).to_array();
    }
}

#[inline(always)]
pub(super) fn add<S: Simd>(simd: S, row: &mut [Quad], other: &[Quad]) {
    for (x, y) in row.iter_mut().zip(other) {
        *x = (load(simd, x) + load(simd, y)).to_array();
    }
}

/// Brings a row back into range, and returns what was taken out of it.
#[inline(always)]
fn rescale<S: Simd>(simd: S, arithmetic: Arithmetic, prior: &[Quad], row: &mut [Quad]) -> f64 {
    if arithmetic == Arithmetic::Scaled {
        // By the prior, because the row's own size would magnify the weights that were dropped.
        // A power of two, so that nothing is rounded.
        let top = row_max(simd, prior);
        let exponent = (if top > TRUSTED { top } else { TRUSTED }.to_bits() >> 52) as i32
            - (UNIT.to_bits() >> 52) as i32;
        for x in row {
            *x = (load(simd, x) * two_to(-exponent)).to_array();
        }
        return exponent.into();
    }
    let (mantissas, exponents) =
        row.split_at_mut(if arithmetic == Arithmetic::Wide { row.len() / 2 } else { 0 });
    let top = row_max(simd, exponents);
    let top = if top == f64::NEG_INFINITY { 0.0 } else { top };
    for x in &mut *exponents {
        *x = (load(simd, x) - top).to_array();
    }
    for (mantissa, exponent) in mantissas.iter_mut().zip(exponents) {
        let (reduced, carry) = split_mantissa(simd, load(simd, mantissa));
        (*mantissa, *exponent) = (reduced.to_array(), (load(simd, exponent) + carry).to_array());
    }
    top
}

/// Whether every weight in the first `row_len` quads of each step is trusted or zero.
#[simd]
pub(super) fn trusted_or_zero<S: Simd>(
    simd: S,
    steps: &[Quad],
    count: usize,
    step_len: usize,
    row_len: usize,
) -> bool {
    let mut doubtful = splat(simd, 0.0).is_nan();
    for step in 0..count {
        for quad in &steps[step * step_len..][..row_len] {
            doubtful |= load(simd, quad).simd_lt(TRUSTED) & load(simd, quad).simd_gt(0.0);
        }
    }
    !doubtful.any_true()
}
