//! A step among up to four states. A row is one vector, and never leaves its register.
//!
//! `PAIR` says that there are at most two states, which halves the work.

use super::TIE_BREAK;

use crate::engine::arithmetic::Arithmetic;
use crate::simd::*;

#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(in crate::engine) struct Few {
    /// Slot `s` of entry `e` is the move from state `s ^ (e & 1)` to state `s ^ (e & 2)`, so two
    /// swaps bring every source to every target.
    diagonals: [Quad; 4],
    /// For Viterbi's way back: a row of targets per source.
    rows: [Quad; 4],
    states: usize,
}

impl Few {
    pub fn new(
        states: usize,
        arcs: impl Iterator<Item = (usize, usize, f64)>,
        arithmetic: Arithmetic,
    ) -> Self {
        let none = [[arithmetic.encode(0.0).0; 4]; 4];
        let mut few = Self { states, diagonals: none, rows: none };
        arcs.for_each(|(from, to, p)| {
            let (weight, entry) = (arithmetic.encode(p).0, from ^ to);
            few.diagonals[entry][to ^ (entry & 2)] = weight;
            few.rows[from][to] = weight + TIE_BREAK * from as f64;
        });
        few
    }

    pub fn is_pair(&self) -> bool {
        self.states <= 2
    }

    /// Moves a row one step.
    #[inline(always)]
    pub fn apply<S: Simd, const BEST: bool, const PAIR: bool>(&self, row: f64x4<S>) -> f64x4<S> {
        let (simd, swapped, mut halves) = (row.simd, swap_neighbours(row), [row; 2]);
        for half in 0..if PAIR { 1 } else { 2 } {
            let (straight, crossed) =
                (load(simd, &self.diagonals[2 * half]), load(simd, &self.diagonals[2 * half + 1]));
            halves[half] = if BEST {
                (row + straight).max(swapped + crossed)
            } else {
                swapped.mul_add(crossed, row * straight)
            };
        }
        match (PAIR, BEST) {
            (true, _) => halves[0],
            (false, true) => halves[0].max(swap_halves(halves[1])),
            (false, false) => halves[0] + swap_halves(halves[1]),
        }
    }

    /// Like [`Dense::count`](super::Dense::count), for `SOURCES` states. It takes `ROWS` rows at a time,
    /// so that eight sums are under way.
    #[inline(always)]
    pub fn count<S: Simd, const SOURCES: usize, const ROWS: usize>(
        simd: S,
        sources: &[Quad],
        ratios: &[Quad],
        counts: &mut [Quad],
    ) {
        let ((sources, last_sources), (ratios, last_ratios)) =
            (sources.as_chunks::<ROWS>(), ratios.as_chunks::<ROWS>());
        let mut sums = [[splat(simd, 0.0); ROWS]; SOURCES];
        for (sources, ratios) in sources.iter().zip(ratios) {
            for row in 0..ROWS {
                for source in 0..SOURCES {
                    sums[source][row] =
                        load(simd, &ratios[row]).mul_add(sources[row][source], sums[source][row]);
                }
            }
        }
        for source in 0..SOURCES {
            let mut total = load(simd, &counts[source]);
            for row in 0..ROWS {
                total += sums[source][row];
            }
            for (sources, ratios) in last_sources.iter().zip(last_ratios) {
                total = load(simd, ratios).mul_add(sources[source], total);
            }
            counts[source] = total.to_array();
        }
    }

    /// The state from which the best path enters `state`. All targets are worked out at once, so
    /// that the step need not wait to learn which one is wanted.
    #[inline(always)]
    pub fn best_source<S: Simd, const PAIR: bool>(
        &self,
        simd: S,
        row: &Quad,
        state: usize,
    ) -> usize {
        let mut via = [splat(simd, 0.0); 4];
        for source in 0..if PAIR { 2 } else { 4 } {
            via[source] = load(simd, &self.rows[source]) + row[source];
        }
        let first_odd = via[1].simd_gt(via[0]);
        if PAIR {
            return (first_odd.to_bitmask() >> state & 1) as usize;
        }
        let second_pair = via[2].max(via[3]).simd_gt(via[0].max(via[1]));
        let odd = second_pair.select(via[3].simd_gt(via[2]), first_odd);
        (2 * (second_pair.to_bitmask() >> state & 1) + (odd.to_bitmask() >> state & 1)) as usize
    }
}

/// [`Few`] in wide arithmetic.
#[derive(Clone, Copy)]
pub(in crate::engine) struct WideFew {
    pub is_pair: bool,
    /// Slot `s` of entry `e` is the move from state `s ^ e` to state `s`.
    weights: [Quad; 4],
    exponents: [Quad; 4],
}

impl WideFew {
    pub fn new(states: usize, arcs: impl Iterator<Item = (usize, usize, f64)>) -> Self {
        let (weight, exponent) = Arithmetic::Wide.encode(0.0);
        let mut few =
            Self { is_pair: states <= 2, weights: [[weight; 4]; 4], exponents: [[exponent; 4]; 4] };
        for (from, to, p) in arcs {
            (few.weights[from ^ to][to], few.exponents[from ^ to][to]) = Arithmetic::Wide.encode(p);
        }
        few
    }

    /// Moves a row of mantissas and exponents one step.
    #[inline(always)]
    pub fn apply<S: Simd, const PAIR: bool>(
        &self,
        [mantissas, exponents]: [f64x4<S>; 2],
    ) -> [f64x4<S>; 2] {
        let (simd, count) = (mantissas.simd, if PAIR { 2 } else { 4 });
        let (mantissas, mut exponents) = (swaps(mantissas), swaps(exponents));
        for entry in 0..count {
            exponents[entry] += load(simd, &self.exponents[entry]);
        }
        let top = exponents[0].max(exponents[1]);
        let top = if PAIR { top } else { top.max(exponents[2].max(exponents[3])) };
        let mut terms = mantissas;
        for entry in 0..count {
            terms[entry] *=
                load(simd, &self.weights[entry]) * pow2(simd, exponents[entry] - top.max(f64::MIN));
        }
        [
            if PAIR { terms[0] + terms[1] } else { (terms[0] + terms[1]) + (terms[2] + terms[3]) },
            top,
        ]
    }
}

#[inline(always)]
fn swaps<S: Simd>(row: f64x4<S>) -> Four<S> {
    [row, swap_neighbours(row), swap_halves(row), swap_neighbours(swap_halves(row))]
}
