//! Labels, as weights of zero for every state but the known one.

use super::arithmetic::Arithmetic;
use crate::UNLABELLED;
use crate::simd::Quad;

/// Masks the weights of the picked steps, which lie row after row in `rows`.
pub(super) fn apply(
    arithmetic: Arithmetic,
    quads: usize,
    labels: &[u32],
    picks: &[usize],
    rows: &mut [Quad],
) {
    let zeros = arithmetic.row(quads, []);
    for (&step, row) in picks.iter().zip(rows.chunks_exact_mut(zeros.len())) {
        if labels[step] != UNLABELLED {
            let (quad, slot) = (labels[step] as usize / 4, labels[step] as usize % 4);
            // A wide row has two parts: mantissas and exponents.
            for (part, zeros) in row.chunks_exact_mut(quads).zip(zeros.chunks_exact(quads)) {
                let kept = part[quad][slot];
                part.copy_from_slice(zeros);
                part[quad][slot] = kept;
            }
        }
    }
}
