//! One step along a chain's arcs.

mod dense;
mod few;
mod grouped;

pub(super) use dense::{Dense, best_sum};
pub(super) use few::{Few, WideFew};
pub(super) use grouped::Grouped;

use super::arithmetic::Arithmetic;
use crate::simd::*;

/// On Viterbi's way back, a source gains this much per state index. Paths that tie but for rounding
/// then go to the highest source, however the data was cut.
const TIE_BREAK: f64 = 1e-12;

#[allow(clippy::large_enum_variant)] // There are a few per model.
pub(super) enum Moves {
    Few(Few),
    Dense(Dense),
    Grouped(Grouped),
    /// Moves of one kind and shape for each symbol, where it is the arcs that emit.
    BySymbol(Vec<Moves>),
}

/// The moves of the kind `$kind` that a lane has chosen among `$all`.
macro_rules! chosen {
    ($kind:ident, $all:expr, $choice:expr) => {
        match &$all[usize::from($choice)] {
            Moves::$kind(moves) => moves,
            _ => unreachable!("all symbols have one kind of moves"),
        }
    };
}
pub(super) use chosen;

impl Moves {
    pub fn dense(
        states: usize,
        arcs: impl Iterator<Item = (usize, usize, f64)>,
        arithmetic: Arithmetic,
    ) -> Self {
        match states {
            ..=4 => Self::Few(Few::new(states, arcs, arithmetic)),
            _ => Self::Dense(Dense::new(states, arcs, arithmetic)),
        }
    }

    pub fn grouped(
        states: usize,
        arcs: impl Iterator<Item = (usize, usize, f64)>,
        arithmetic: Arithmetic,
    ) -> Self {
        Self::Grouped(Grouped::new(states, arcs, arithmetic))
    }

    /// The moves of one symbol, which are these unless they differ by symbol.
    #[inline(always)]
    pub fn of(&self, symbol: usize) -> &Self {
        if let Self::BySymbol(all) = self { &all[symbol] } else { self }
    }

    /// How many quads it takes to count these moves.
    pub fn counts_len(&self) -> usize {
        match self {
            Self::Few(_) => 4,
            Self::Dense(dense) => dense.counts_len(),
            Self::Grouped(grouped) => grouped.counts_len(),
            Self::BySymbol(all) => all.len() * all[0].counts_len(),
        }
    }

    /// Adds one symbol's `counts` to `sums`, in the order of the `arcs` that were counted.
    pub fn add_counts(
        &self,
        states: usize,
        arcs: impl Iterator<Item = (usize, usize, f64)>,
        counts: &[Quad],
        sums: &mut [f64],
    ) {
        match self {
            Self::Grouped(grouped) => grouped.add_counts(counts, sums),
            _ => Dense::add_counts(states, arcs, counts, sums),
        }
    }
}

/// The sum of no terms, or the best of none.
#[inline(always)]
fn nothing<S: Simd, const BEST: bool>(simd: S) -> f64x4<S> {
    splat(simd, if BEST { f64::NEG_INFINITY } else { 0.0 })
}
