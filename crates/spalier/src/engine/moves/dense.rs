//! A step as a small matrix product: one row per lane, times the transitions.
//!
//! `N` is 6 or 8 for up to that many states, so that loops unroll, and 0 for more.

use super::{Moves, TIE_BREAK, chosen, nothing};
use crate::engine::arithmetic::Arithmetic;
use crate::memory::prefetch;
use crate::simd::*;

pub(in crate::engine) struct Dense {
    states: usize,
    quads: usize,
    /// The matrix in strips of two quads of targets, and perhaps a last one of one. Each lies source
    /// by source, and stays in the first-level cache while every lane uses it.
    strips: Quads,
    /// For Viterbi's way back: a row of sources per target.
    into: Quads,
}

impl Dense {
    pub fn new(
        states: usize,
        arcs: impl Iterator<Item = (usize, usize, f64)>,
        arithmetic: Arithmetic,
    ) -> Self {
        let (quads, none) = (states.div_ceil(4), arithmetic.encode(0.0).0);
        let mut strips = Quads::filled(4 * quads * quads, none);
        let mut into =
            Quads::filled(if arithmetic == Arithmetic::Best { states * quads } else { 0 }, none);
        let (entries, rows) = (&mut *strips, &mut *into);
        arcs.for_each(|(from, to, p)| {
            let (weight, first) = (arithmetic.encode(p).0, to / 8 * 2);
            let width = (quads - first).min(2);
            entries[first * 4 * quads + from * width + (to / 4 - first)][to % 4] = weight;
            if let Some(quad) = rows.get_mut(to * quads + from / 4) {
                quad[from % 4] = weight + TIE_BREAK * from as f64;
            }
        });
        Self { states, quads, strips, into }
    }

    /// Like [`Dense::new`] for scaled sums, from a whole matrix or its transpose. Training builds
    /// both for every update, which on little data takes longer than the sweeps.
    pub fn full(states: usize, matrix: &[f64], transposed: bool) -> Self {
        /// Sources that are dealt to the strips together, so that reads and writes both run on.
        const TOGETHER: usize = 32;
        let (quads, weight) = (states.div_ceil(4), |p: &f64| Arithmetic::Scaled.encode(*p).0);
        let mut strips = Quads::filled(4 * quads * quads, 0.0);
        let together = if transposed { states } else { TOGETHER };
        for first in (0..states).step_by(together) {
            for (index, strip) in strips.chunks_mut(8 * quads).enumerate() {
                let (width, targets) = (strip.len() / quads, 8 * index..states.min(8 * index + 8));
                let lines = strip.as_flattened_mut().chunks_exact_mut(width).skip(first);
                for (from, line) in (first..states.min(first + together)).zip(lines) {
                    if transposed {
                        let column = targets.clone().map(|to| &matrix[to * states + from]);
                        line.iter_mut().zip(column).for_each(|(entry, p)| *entry = weight(p));
                    } else {
                        let row = &matrix[from * states..][targets.clone()];
                        line.iter_mut().zip(row).for_each(|(entry, p)| *entry = weight(p));
                    }
                }
            }
        }
        Self { states, quads, strips, into: Quads::default() }
    }

    /// The `N` that suits.
    pub fn size(&self) -> usize {
        if self.is_small() { self.states.next_multiple_of(2) } else { 0 }
    }

    pub fn is_small(&self) -> bool {
        self.quads == 2
    }

    #[inline(always)]
    pub fn quads<const N: usize>(&self) -> usize {
        if N > 0 { 2 } else { self.quads }
    }

    /// The logarithms of the moves into each state.
    #[inline(always)]
    pub fn rows_into(&self) -> &[Quad] {
        &self.into
    }

    /// The matrix in a form that can be kept in registers through a loop.
    #[inline(always)]
    pub fn matrix<S: Simd, const N: usize>(&self, simd: S) -> Matrix<'_, S> {
        let quads = self.quads::<N>();
        Matrix {
            strips: &self.strips[..4 * quads * quads],
            quads,
            depth: if N > 0 { N } else { self.states },
            one: splat(simd, std::hint::black_box(1.0)),
        }
    }

    pub fn counts_len(&self) -> usize {
        4 * self.quads * self.quads
    }

    /// Adds `Σ source[i] · ratio[j]` over all rows to `counts[i][j]`. Times the probability of the
    /// move, that is its expected count.
    #[inline(always)]
    pub fn count<S: Simd>(
        &self,
        simd: S,
        sources: &[Quad],
        ratios: &[Quad],
        counts: &mut [Quad],
        packed: &mut Quads,
    ) {
        if self.is_small() {
            return count_strip::<S, 2>(simd, 2, 0, sources, ratios, counts, &mut []);
        }
        // In long rows, a column's entries would share a few cache sets, so they are copied out.
        let (quads, rows) = (self.quads, sources.len() / self.quads);
        packed.reset(if quads < 16 { 0 } else { rows * (quads + 3) });
        let columns = &mut **packed;
        for (row, source) in sources.chunks_exact(quads).enumerate().take_while(|_| quads >= 16) {
            for (quad, value) in source.iter().enumerate() {
                columns[quad * rows + row] = *value;
            }
        }
        for first in (0..quads - 1).step_by(2) {
            match quads - first {
                3 => count_strip::<S, 3>(simd, quads, first, sources, ratios, counts, columns),
                _ => count_strip::<S, 2>(simd, quads, first, sources, ratios, counts, columns),
            }
        }
    }

    pub fn add_counts(
        states: usize,
        arcs: impl Iterator<Item = (usize, usize, f64)>,
        counts: &[Quad],
        sums: &mut [f64],
    ) {
        let (row_len, counts) = (states.next_multiple_of(4), counts.as_flattened());
        arcs.enumerate()
            .for_each(|(arc, (from, to, p))| sums[arc] += p * counts[from * row_len + to]);
    }

    /// Like [`Dense::add_counts`], where the arcs are a whole matrix. The sums take the counts' place.
    pub fn full_counts(states: usize, matrix: &[f64], counts: Quads) -> Vec<f64> {
        let (mut sums, first) = counts.into_storage();
        for (from, probs) in matrix.chunks_exact(states).enumerate() {
            let row = first + from * states.next_multiple_of(4);
            sums.copy_within(row..row + states, from * states);
            sums[from * states..].iter_mut().zip(probs).for_each(|(sum, p)| *sum *= p);
        }
        sums.truncate(matrix.len());
        sums
    }
}

#[derive(Clone, Copy)]
pub(in crate::engine) struct Matrix<'a, S: Simd> {
    strips: &'a [Quad],
    quads: usize,
    /// The number of sources to visit.
    depth: usize,
    /// Hidden from the compiler. Maxima run on the adders, so Viterbi's sums go to the idle
    /// multipliers as `x · 1 + y`, which takes 40% off a step.
    one: f64x4<S>,
}

impl<'a, S: Simd> Matrix<'a, S> {
    /// The matrix of another symbol.
    #[inline(always)]
    pub fn of(self, all: &'a [Moves], choice: u8) -> Self {
        Self { strips: &chosen!(Dense, all, choice).strips[..self.strips.len()], ..self }
    }

    /// Moves each of `rows` one step by the matrix of its own choice.
    #[inline(always)]
    pub fn apply_chosen<const BEST: bool>(
        self,
        all: &'a [Moves],
        choices: &[u8],
        rows: &[Quad],
        out: &mut [Quad],
    ) {
        let lanes = rows.chunks_exact(self.quads).zip(out.chunks_exact_mut(self.quads));
        for ((row, out), &choice) in lanes.zip(choices) {
            if self.quads == 2 {
                self.of(all, choice).tile::<BEST, 1, 2>(0, row, out);
            } else {
                self.of(all, choice).apply::<BEST>(1, row, out);
            }
        }
    }

    /// Moves the first `lanes` rows one step. Each tile keeps eight sums in registers, which is
    /// what it takes to keep the processor busy.
    #[inline(always)]
    pub fn apply<const BEST: bool>(self, lanes: usize, rows: &[Quad], out: &mut [Quad]) {
        let quads = self.quads;
        for pair in 0..quads / 2 {
            self.strip::<BEST, 2>(2 * pair, lanes, rows, out);
        }
        if quads % 2 == 1 && lanes == 8 {
            self.tile::<BEST, 8, 1>(quads - 1, rows, out);
        } else if quads % 2 == 1 {
            self.strip::<BEST, 1>(quads - 1, lanes, rows, out);
        }
    }

    /// Moves one row of `LEN` quads, which must be all that the matrix has.
    #[inline(always)]
    pub fn apply_to_small<const BEST: bool, const LEN: usize>(
        self,
        mut row: [f64x4<S>; LEN],
    ) -> [f64x4<S>; LEN] {
        let matrix = Self { strips: &self.strips[..4 * LEN * LEN], quads: LEN, ..self };
        let (mut sources, mut out) = ([[0.0; 4]; LEN], [[0.0; 4]; LEN]);
        for quad in 0..LEN {
            sources[quad] = row[quad].to_array();
        }
        matrix.apply::<BEST>(1, &sources, &mut out);
        for quad in 0..LEN {
            row[quad] = load(self.one.simd, &out[quad]);
        }
        row
    }

    #[inline(always)]
    fn strip<const BEST: bool, const WIDTH: usize>(
        self,
        first: usize,
        lanes: usize,
        rows: &[Quad],
        out: &mut [Quad],
    ) {
        let quads = self.quads;
        for four in 0..lanes / 4 {
            self.tile::<BEST, 4, WIDTH>(
                first,
                &rows[4 * four * quads..],
                &mut out[4 * four * quads..],
            );
        }
        for lane in lanes & !3..lanes {
            self.lone::<BEST, WIDTH>(
                first,
                &rows[lane * quads..][..quads],
                &mut out[lane * quads..],
            );
        }
    }

    #[inline(always)]
    fn strip_at<const WIDTH: usize>(&self, first: usize) -> &[[Quad; WIDTH]] {
        self.strips[first * 4 * self.quads..][..WIDTH * 4 * self.quads].as_chunks().0
    }

    #[inline(always)]
    fn gather<const BEST: bool>(&self, so_far: f64x4<S>, source: f64, arcs: &Quad) -> f64x4<S> {
        let (source, arcs) = (splat(self.one.simd, source), load(self.one.simd, arcs));
        if BEST { so_far.max(source.mul_add(self.one, arcs)) } else { source.mul_add(arcs, so_far) }
    }

    #[inline(always)]
    fn tile<const BEST: bool, const LANES: usize, const WIDTH: usize>(
        self,
        first: usize,
        rows: &[Quad],
        out: &mut [Quad],
    ) {
        let (quads, strip) = (self.quads, &self.strip_at::<WIDTH>(first)[..self.depth]);
        let (mut sources, out) = ([&[][..]; LANES], &mut out[..LANES * quads]);
        for lane in 0..LANES {
            sources[lane] = &rows.as_flattened()[4 * lane * quads..][..strip.len()];
        }
        let mut sums = [[nothing::<S, BEST>(self.one.simd); WIDTH]; LANES];
        for source in 0..strip.len() {
            for lane in 0..LANES {
                for quad in 0..WIDTH {
                    sums[lane][quad] = self.gather::<BEST>(
                        sums[lane][quad],
                        sources[lane][source],
                        &strip[source][quad],
                    );
                }
            }
        }
        for lane in 0..LANES {
            for quad in 0..WIDTH {
                out[lane * quads + first + quad] = sums[lane][quad].to_array();
            }
        }
    }

    /// A lane alone keeps four partial sums.
    #[inline(always)]
    fn lone<const BEST: bool, const WIDTH: usize>(
        self,
        first: usize,
        row: &[Quad],
        out: &mut [Quad],
    ) {
        let mut sums = [[nothing::<S, BEST>(self.one.simd); 4]; WIDTH];
        for (sources, arcs) in row.iter().zip(self.strip_at::<WIDTH>(first).as_chunks::<4>().0) {
            for part in 0..4 {
                for quad in 0..WIDTH {
                    sums[quad][part] =
                        self.gather::<BEST>(sums[quad][part], sources[part], &arcs[part][quad]);
                }
            }
        }
        for (quad, [a, b, c, d]) in sums.into_iter().enumerate() {
            out[first + quad] =
                if BEST { a.max(b).max(c.max(d)) } else { (a + b) + (c + d) }.to_array();
        }
    }
}

/// Counts the moves into the `WIDTH` quads from `first` on. Unless `packed` is empty, it holds the
/// sources column by column, and room for this strip.
#[inline(always)]
fn count_strip<S: Simd, const WIDTH: usize>(
    simd: S,
    quads: usize,
    first: usize,
    sources: &[Quad],
    ratios: &[Quad],
    counts: &mut [Quad],
    packed: &mut [Quad],
) {
    let strip = ratios.chunks_exact(quads).map(|row| &row[first..].as_chunks::<WIDTH>().0[0]);
    if packed.is_empty() {
        for quad in 0..quads {
            let column = sources.chunks_exact(quads).map(|row| &row[quad]);
            add_outer(
                simd,
                column.zip(strip.clone()),
                &mut counts[4 * quad * quads + first..],
                quads,
            );
        }
        return;
    }
    let (columns, copy) = packed.split_at_mut(sources.len());
    let copy = &mut copy.as_chunks_mut::<WIDTH>().0[..strip.len()];
    for (copy, row) in copy.iter_mut().zip(strip) {
        *copy = *row;
    }
    for (quad, column) in columns.chunks_exact(copy.len()).enumerate() {
        // A large matrix of counts is walked down its columns, which no processor foresees.
        for row in (4 * quad..4 * quad + 4).take_while(|_| quads >= 64) {
            prefetch(&counts[..1], ((row + 8) * quads + first) as isize);
        }
        add_outer(simd, column.iter().zip(&*copy), &mut counts[4 * quad * quads + first..], quads);
    }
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
    top = top.max(swap_halves(top));
    top = top.max(swap_neighbours(top));
    // A branch per 64 states instead of one per quad, which would be mispredicted.
    for first in (0..a.len()).step_by(16) {
        let mut found = 0;
        for quad in first..a.len().min(first + 16) {
            let is_top = (load(simd, &a[quad]) + load(simd, &b[quad])).simd_eq(top);
            found |= is_top.to_bitmask() << (4 * (quad - first));
        }
        if found != 0 {
            return 4 * first + found.trailing_zeros() as usize;
        }
    }
    0
}
