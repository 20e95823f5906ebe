//! One step along a chain's arcs.

mod dense;
mod few;
mod grouped;

pub(super) use dense::{Dense, best_sum};
pub(super) use few::{Few, WideFew};
pub(super) use grouped::Grouped;

use super::arithmetic::Arithmetic;
use crate::Chain;
use crate::simd::*;

/// On Viterbi's way back, a source gains this much per state index. Paths that tie but for rounding
/// then go to the highest source, however the data was cut.
const TIE_BREAK: f64 = 1e-12;

#[allow(clippy::large_enum_variant)] // There are a few per model.
pub(super) enum Moves {
    Few(Few),
    Dense(Dense),
    Grouped(Grouped),
}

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

    /// How many quads it takes to count these moves.
    pub fn counts_len(&self) -> usize {
        match self {
            Self::Few(_) => 4,
            Self::Dense(dense) => dense.counts_len(),
            Self::Grouped(grouped) => grouped.counts_len(),
        }
    }

    /// Adds `counts` to `arcs`, which is in the chain's order.
    pub fn add_counts(&self, chain: &Chain, counts: &[Quad], arcs: &mut [f64]) {
        match self {
            Self::Few(_) | Self::Dense(_) => Dense::add_counts(chain, counts, arcs),
            Self::Grouped(grouped) => grouped.add_counts(counts, arcs),
        }
    }
}

/// The sum of no terms, or the best of none.
#[inline(always)]
fn nothing<S: Simd, const BEST: bool>(simd: S) -> f64x4<S> {
    splat(simd, if BEST { f64::NEG_INFINITY } else { 0.0 })
}
