//! A pass over the arcs of a model that emits on them, restated for its states.

use super::arithmetic::Arithmetic;
use super::sink::Rows;
use crate::simd::Quad;
use crate::{Sequences, UNLABELLED};

/// The states that an arc leaves and enters.
pub(crate) type Ends = (u32, u32);

/// Adds up the probabilities of the arcs that enter each state, into rows of `quads` quads.
pub(super) fn sum_by_target(arcs: &[Ends], rows: Rows<'_>, quads: usize) -> Vec<Quad> {
    let mut sums = vec![[0.0; 4]; rows.count * quads];
    for (index, sums) in sums.chunks_exact_mut(quads).enumerate() {
        let (sums, row) = (sums.as_flattened_mut(), rows.row(index, arcs.len().div_ceil(4)));
        arcs.iter().zip(row.as_flattened()).for_each(|(&(_, to), p)| sums[to as usize] += p);
    }
    sums
}

/// Gives weight zero to the arcs that disagree with the labels of the picked steps.
pub(super) fn mask(
    arithmetic: Arithmetic,
    arcs: &[Ends],
    data: &Sequences<'_>,
    picks: &[usize],
    rows: &mut [Quad],
) {
    let row_len = arithmetic.row_len(arcs.len().div_ceil(4));
    let differs = |label: u32, state: u32| label != UNLABELLED && label != state;
    for (&step, row) in picks.iter().zip(rows.chunks_exact_mut(row_len)) {
        let [left, entered] = [data.states_left(), data.labels()]
            .map(|labels| labels.map_or(UNLABELLED, |labels| labels[step]));
        for (arc, &(from, to)) in arcs.iter().enumerate() {
            if differs(left, from) || differs(entered, to) {
                arithmetic.set(row, arc, 0.0);
            }
        }
    }
}
