//! A step as a small matrix product: one row per lane, times the transitions.
//!
//! `N` is the number of states, rounded up, where that is known at compile time, and 0 where not.

use super::{TIE_BREAK, gather, nothing};
use crate::Chain;
use crate::engine::arithmetic::Arithmetic;
use crate::simd::*;

pub(in crate::engine) struct Dense {
    states: usize,
    quads: usize,
    /// The matrix in strips of up to three quads of targets, each strip source by source, so that
    /// a strip stays in the first-level cache while every lane uses it.
    strips: Quads,
    /// For Viterbi's way back: a row of sources per target or, for up to four states, the reverse.
    into: Quads,
}

/// The width of the strip that starts at a quad. Two or three quads by four lanes fill the
/// registers and keep both multipliers busy.
#[inline(always)]
fn strip_width(first: usize, quads: usize) -> usize {
    if quads - first <= 3 { quads - first } else { 2 }
}

/// Evaluates `$body` for each strip, with its first quad and its width as a constant.
macro_rules! for_each_strip {
    ($quads:expr, |$first:ident, $width:ident| $body:expr) => {
        let mut $first = 0;
        while $first < $quads {
            match strip_width($first, $quads) {
                1 => {
                    const $width: usize = 1;
                    $body
                }
                2 => {
                    const $width: usize = 2;
                    $body
                }
                _ => {
                    const $width: usize = 3;
                    $body
                }
            }
            $first += strip_width($first, $quads);
        }
    };
}

impl Dense {
    pub fn new(
        states: usize,
        arcs: impl Iterator<Item = (usize, usize, f64)>,
        arithmetic: Arithmetic,
    ) -> Self {
        let (quads, none, best) =
            (states.div_ceil(4), arithmetic.encode(0.0).0, arithmetic == Arithmetic::Best);
        let mut strips = Quads::filled(4 * quads * quads, none);
        let mut into = if best { Quads::filled(4 * quads * quads, none) } else { Quads::default() };
        let last_strip = quads.saturating_sub(2) & !1;
        let entries = &mut *strips;
        arcs.for_each(|(from, to, p)| {
            let (weight, first) = (arithmetic.encode(p).0, ((to / 4) & !1).min(last_strip));
            entries[first * 4 * quads + from * strip_width(first, quads) + (to / 4 - first)]
                [to % 4] = weight;
            if best {
                let (row, column) = if quads == 1 { (from, to) } else { (to, from) };
                into[row * quads + column / 4][column % 4] = weight + TIE_BREAK * from as f64;
            }
        });
        Self { states, quads, strips, into }
    }

    pub fn states(&self) -> usize {
        self.states
    }

    #[inline(always)]
    pub fn quads<const N: usize>(&self) -> usize {
        if N > 0 { N.div_ceil(4) } else { self.quads }
    }

    /// What [`best_source`] needs.
    #[inline(always)]
    pub fn rows_into(&self) -> &[Quad] {
        &self.into
    }

    /// The matrix in a form that can be kept in registers through a loop.
    #[inline(always)]
    pub fn matrix<const N: usize>(&self) -> Matrix<'_> {
        let quads = self.quads::<N>();
        Matrix {
            strips: &self.strips[..4 * quads * quads],
            quads,
            depth: if N > 0 { N } else { self.states },
        }
    }

    pub fn counts_len(&self) -> usize {
        4 * self.quads * self.quads
    }

    /// Adds `Σ source[i] · ratio[j]` over all rows to `counts[i][j]`. Times the probability of the
    /// move, that is its expected count.
    #[inline(always)]
    pub fn count<S: Simd, const N: usize>(
        &self,
        simd: S,
        sources: &[Quad],
        ratios: &[Quad],
        counts: &mut [Quad],
        packed: &mut Quads,
    ) {
        let quads = self.quads::<N>();
        if quads < 16 {
            for_each_strip!(quads, |first, WIDTH| for source in 0..quads {
                let rows = sources.chunks_exact(quads).zip(ratios.chunks_exact(quads));
                let rows = rows
                    .map(|(sources, ratios)| (&sources[source], &ratios[first..].as_chunks().0[0]));
                add_outer::<S, WIDTH>(simd, rows, &mut counts[4 * source * quads + first..], quads);
            });
            return;
        }
        // Long rows put a column's entries into a few cache sets, so columns are copied out first.
        let rows = sources.len() / quads;
        packed.reset(rows * (quads + 3));
        let (columns, strip) = packed.split_at_mut(rows * quads);
        for (row, source) in sources.chunks_exact(quads).enumerate() {
            for (quad, value) in source.iter().enumerate() {
                columns[quad * rows + row] = *value;
            }
        }
        for_each_strip!(quads, |first, WIDTH| {
            let strip = &mut strip.as_chunks_mut::<WIDTH>().0[..rows];
            for (copy, row) in strip.iter_mut().zip(ratios.chunks_exact(quads)) {
                copy.copy_from_slice(&row[first..][..WIDTH]);
            }
            for (source, column) in columns.chunks_exact(rows).enumerate() {
                add_outer::<S, WIDTH>(
                    simd,
                    column.iter().zip(&*strip),
                    &mut counts[4 * source * quads + first..],
                    quads,
                );
            }
        });
    }

    pub fn add_counts(chain: &Chain, counts: &[Quad], arcs: &mut [f64]) {
        let (row_len, counts) = (chain.states().next_multiple_of(4), counts.as_flattened());
        chain
            .arcs()
            .enumerate()
            .for_each(|(arc, (from, to, p))| arcs[arc] += p * counts[from * row_len + to]);
    }
}

#[derive(Clone, Copy)]
pub(in crate::engine) struct Matrix<'a> {
    strips: &'a [Quad],
    quads: usize,
    /// The number of sources to visit.
    depth: usize,
}

impl Matrix<'_> {
    /// Moves the first `lanes` rows one step.
    #[inline(always)]
    pub fn apply<S: Simd, const BEST: bool>(
        self,
        simd: S,
        lanes: usize,
        rows: &[Quad],
        out: &mut [Quad],
    ) {
        let quads = self.quads;
        for_each_strip!(quads, |first, WIDTH| {
            let strip =
                self.strips[first * 4 * quads..][..WIDTH * 4 * quads].as_chunks::<WIDTH>().0;
            for four in 0..lanes / 4 {
                let (rows, out) = (
                    &rows[4 * four * quads..][..4 * quads],
                    &mut out[4 * four * quads..][..4 * quads],
                );
                let sums =
                    four_lanes::<S, BEST, WIDTH>(simd, rows.as_flattened(), &strip[..self.depth]);
                for lane in 0..4 {
                    store(sums[lane], &mut out[lane * quads + first..]);
                }
            }
            for lane in lanes & !3..lanes {
                let sums = one_lane::<S, BEST, WIDTH>(
                    simd,
                    &rows[lane * quads..][..quads],
                    strip,
                    self.depth,
                );
                store(sums, &mut out[lane * quads + first..]);
            }
        });
    }
}

#[inline(always)]
fn store<S: Simd, const WIDTH: usize>(sums: [f64x4<S>; WIDTH], out: &mut [Quad]) {
    let out = &mut out[..WIDTH];
    for quad in 0..WIDTH {
        out[quad] = sums[quad].to_array();
    }
}

#[inline(always)]
fn four_lanes<S: Simd, const BEST: bool, const WIDTH: usize>(
    simd: S,
    rows: &[f64],
    strip: &[[Quad; WIDTH]],
) -> [[f64x4<S>; WIDTH]; 4] {
    let (row_len, depth) = (rows.len() / 4, strip.len());
    let rows = [
        &rows[..depth],
        &rows[row_len..][..depth],
        &rows[2 * row_len..][..depth],
        &rows[3 * row_len..][..depth],
    ];
    let mut sums = [[nothing::<S, BEST>(simd); WIDTH]; 4];
    for source in 0..depth {
        for lane in 0..4 {
            let weight = splat(simd, rows[lane][source]);
            for quad in 0..WIDTH {
                sums[lane][quad] =
                    gather::<S, BEST>(sums[lane][quad], weight, load(simd, &strip[source][quad]));
            }
        }
    }
    sums
}

/// A lane alone would wait for each of its sums, so it keeps four partial ones.
#[inline(always)]
fn one_lane<S: Simd, const BEST: bool, const WIDTH: usize>(
    simd: S,
    row: &[Quad],
    strip: &[[Quad; WIDTH]],
    depth: usize,
) -> [f64x4<S>; WIDTH] {
    let (parts, mut sums) =
        (if depth <= 2 { 2 } else { 4 }, [[nothing::<S, BEST>(simd); WIDTH]; 4]);
    for (weights, arcs) in row.iter().zip(strip.as_chunks::<4>().0) {
        for part in 0..parts {
            for quad in 0..WIDTH {
                sums[part][quad] = gather::<S, BEST>(
                    sums[part][quad],
                    splat(simd, weights[part]),
                    load(simd, &arcs[part][quad]),
                );
            }
        }
    }
    let [mut a, b, c, d] = sums;
    for quad in 0..WIDTH {
        a[quad] = match (BEST, parts) {
            (true, 2) => a[quad].max(b[quad]),
            (false, 2) => a[quad] + b[quad],
            (true, _) => a[quad].max(b[quad]).max(c[quad].max(d[quad])),
            (false, _) => (a[quad] + b[quad]) + (c[quad] + d[quad]),
        };
    }
    a
}

/// Adds the outer products of `rows` to four rows of `counts`.
#[inline(always)]
fn add_outer<'a, S: Simd, const WIDTH: usize>(
    simd: S,
    rows: impl Iterator<Item = (&'a Quad, &'a [Quad; WIDTH])>,
    counts: &mut [Quad],
    quads: usize,
) {
    let mut sums = [[splat(simd, 0.0); WIDTH]; 4];
    for (sources, ratios) in rows {
        for source in 0..4 {
            for quad in 0..WIDTH {
                sums[source][quad] = splat(simd, sources[source])
                    .mul_add(load(simd, &ratios[quad]), sums[source][quad]);
            }
        }
    }
    for source in 0..4 {
        for quad in 0..WIDTH {
            let count = &mut counts[source * quads + quad];
            *count = (load(simd, count) + sums[source][quad]).to_array();
        }
    }
}

/// The first state at which `a + b` is largest.
#[inline(always)]
pub(in crate::engine) fn best_sum<S: Simd>(simd: S, a: &[Quad], b: &[Quad]) -> usize {
    let b = &b[..a.len()];
    let mut top = load(simd, &a[0]) + load(simd, &b[0]);
    for (a, b) in a[1..].iter().zip(&b[1..]) {
        top = top.max(load(simd, a) + load(simd, b));
    }
    top = top.max(top.reverse());
    top = top.max(top.slide_within_blocks::<1>(top));
    // A branch per 64 states instead of one per quad, which would be mispredicted.
    for (index, (a, b)) in a.chunks(16).zip(b.chunks(16)).enumerate() {
        let mut found = 0;
        for (quad, (a, b)) in a.iter().zip(b).enumerate() {
            found |= (load(simd, a) + load(simd, b)).simd_eq(top).to_bitmask() << (4 * quad);
        }
        if found != 0 {
            return 64 * index + found.trailing_zeros() as usize;
        }
    }
    0
}

/// The state from which the best path enters `state`.
#[inline(always)]
pub(in crate::engine) fn best_source<S: Simd, const N: usize>(
    simd: S,
    into: &[Quad],
    row: &[Quad],
    state: usize,
) -> usize {
    if N != 2 && N != 4 {
        return best_sum(simd, row, &into[state * row.len()..][..row.len()]);
    }
    // All targets at once, so that the step need not wait to learn which one is wanted.
    let mut via = [splat(simd, 0.0); 4];
    for source in 0..N.min(4) {
        via[source] = load(simd, &into[source]) + row[0][source];
    }
    let first_odd = via[1].simd_gt(via[0]);
    if N == 2 {
        return (first_odd.to_bitmask() >> state & 1) as usize;
    }
    let second_pair = via[2].max(via[3]).simd_gt(via[0].max(via[1]));
    let odd = second_pair.select(via[3].simd_gt(via[2]), first_odd);
    (2 * (second_pair.to_bitmask() >> state & 1) + (odd.to_bitmask() >> state & 1)) as usize
}
