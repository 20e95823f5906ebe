//! Wide data with diagonal covariances, read where it lies.
//!
//! With a dozen columns or more, a vector can span four columns instead of four steps, and nothing
//! needs to be transposed. A step then also belongs to only a few distributions, and the others can
//! skip it.

use super::Normals;
use super::factor::Factor;
use super::moments::{Expected, Moments, add_values};
use crate::emission::{Columns, Rows};
use crate::memory::prefetch;
use crate::simd::*;

const WIDE: usize = 12;
/// A step with less than this share of a distribution's weight so far is far below rounding.
const UNSEEN: f64 = two_to(-80);

/// Where the quads of a row start. The last may overlap the one before.
#[inline(always)]
fn quad_start(quad: usize, width: usize) -> usize {
    (4 * quad).min(width - 4)
}

impl Normals {
    /// For each pair of distributions and each quad of columns, the scales, offsets and log-scales
    /// of one and then the other; empty if rows do not suit.
    fn standardisers_by_row(&self) -> Quads {
        let (width, mut table) = (self.width, Vec::new());
        let parts = |factor: &Factor| {
            let parts = factor.standardisers.as_ref()?.iter().zip(factor.log_scales());
            Some(parts.map(|(&[scale, offset], &log)| [scale, offset, log]).collect::<Vec<_>>())
        };
        let all: Option<Vec<_>> = self.factors.iter().map(parts).collect();
        for pair in all.unwrap_or_default().chunks(2) {
            for quad in 0..width.div_ceil(4) {
                let columns = std::array::from_fn(|slot| quad_start(quad, width) + slot);
                for parts in [&pair[0], &pair[pair.len() - 1]] {
                    table.extend((0..3).map(|part| {
                        columns
                            .map(|column| if column < 4 * quad { 0.0 } else { parts[column][part] })
                    }));
                }
            }
        }
        let mut aligned = Quads::filled(table.len(), 0.0);
        aligned.copy_from_slice(&table);
        aligned
    }

    /// Like [`Normals::log_densities`]. Returns false if rows do not suit.
    pub fn log_densities_of_rows(&self, rows: Rows<'_>, logs: &mut Columns) -> bool {
        if self.width < WIDE {
            return false;
        }
        let table = self.by_row.get_or_init(|| self.standardisers_by_row().into());
        !table.is_empty()
            && dispatch!(rows.level, simd => {
                log_densities::<_, false>(simd, self, table, rows, logs)
                    || log_densities::<_, true>(simd, self, table, rows, logs)
            })
    }
}

/// Without `GAPS`, it gives up and returns false at the first missing value.
#[simd]
fn log_densities<S: Simd, const GAPS: bool>(
    simd: S,
    normals: &Normals,
    table: &[Quad],
    rows: Rows<'_>,
    logs: &mut Columns,
) -> bool {
    let (width, quads, stride, logs) =
        (normals.width, normals.width.div_ceil(4), logs.stride(), logs.all_mut());
    let zero = splat(simd, 0.0);
    let mut missing = zero.is_nan();
    for four in 0..stride {
        let row = |entry: usize| rows.row((4 * four + entry).min(rows.count() - 1));
        let steps = [row(0), row(1), row(2), row(3)];
        for step in steps {
            // A lane goes on with the steps that follow.
            prefetch(step, 2 * width as isize);
        }
        for (pair, table) in table.as_chunks::<6>().0.chunks_exact(quads).enumerate() {
            let mut sums = [[zero; 4]; 2];
            for (quad, table) in table.iter().enumerate() {
                let first = quad_start(quad, width);
                for entry in 0..4 {
                    let x = f64x4::from_slice(simd, &steps[entry][..width][first..first + 4]);
                    for (sums, [scale, offset, log_scale]) in
                        sums.iter_mut().zip(table.as_chunks().0)
                    {
                        let standard = x.mul_add(load(simd, scale), load(simd, offset));
                        sums[entry] = if GAPS {
                            let term = standard.mul_add(standard, load(simd, log_scale));
                            sums[entry] + x.is_nan().select(zero, term)
                        } else {
                            standard.mul_add(standard, sums[entry])
                        };
                    }
                }
            }
            for side in 0..2 {
                if let Some(factor) = normals.factors.get(2 * pair + side) {
                    let distances = totals(simd, sums[side]);
                    missing |= distances.is_nan();
                    logs[(2 * pair + side) * stride + four] =
                        distances.mul_add(-0.5, if GAPS { 0.0 } else { factor.peak }).to_array();
                }
            }
        }
        if !GAPS && missing.any_true() {
            return false;
        }
    }
    true
}

/// Lists the steps that matter to a distribution which has gathered `total` weight with them.
#[inline(always)]
pub(super) fn find_heavy<S: Simd>(simd: S, weights: &[Quad], total: f64, heavy: &mut Vec<usize>) {
    heavy.clear();
    for (sixteen, quads) in weights.chunks(16).enumerate() {
        let mut bits = 0;
        for (index, quad) in quads.iter().enumerate() {
            bits |= load(simd, quad).simd_gt(UNSEEN * total).to_bitmask() << (4 * index);
        }
        while bits != 0 {
            heavy.push(64 * sixteen + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
}

/// Fills in the sums of `block` over the `heavy` steps. Without `GAPS`, a missing value spoils them,
/// and the result is false.
#[inline(always)]
pub(super) fn sums<S: Simd, const GAPS: bool>(
    simd: S,
    rows: Rows<'_>,
    weights: &[Quad],
    heavy: &[usize],
    expected: Expected<&[f64]>,
    block: &mut Moments<'_>,
) -> bool {
    // As many columns at a time as the registers hold. The last ones may overlap the others.
    let (width, weights) = (block.anchor.len(), weights.as_flattened());
    let at_once = if width >= 20 { 20 } else { WIDE };
    for first in (0..width).step_by(at_once).map(|first| first.min(width - at_once)) {
        match at_once {
            20 => sum_columns::<S, 5, GAPS>(simd, rows, weights, heavy, expected, first, block),
            _ => sum_columns::<S, 3, GAPS>(simd, rows, weights, heavy, expected, first, block),
        }
    }
    !block.first.iter().fold(false, |any, sum| any | sum.is_nan())
}

#[inline(always)]
fn sum_columns<S: Simd, const QUADS: usize, const GAPS: bool>(
    simd: S,
    rows: Rows<'_>,
    weights: &[f64],
    heavy: &[usize],
    expected: Expected<&[f64]>,
    first: usize,
    block: &mut Moments<'_>,
) {
    let columns = first..first + 4 * QUADS;
    let anchors = block.anchor[columns.clone()].as_chunks::<4>().0;
    let means = expected.means[columns.clone()].as_chunks::<4>().0;
    let variances = expected.variances[columns.clone()].as_chunks::<4>().0;
    let (mut firsts, mut seconds) = ([splat(simd, 0.0); QUADS], [splat(simd, 0.0); QUADS]);
    for &entry in heavy {
        let row = rows.row(entry)[columns.clone()].as_chunks::<4>().0;
        let weight = splat(simd, weights[entry]);
        for i in 0..QUADS {
            let (x, anchors) = (load(simd, &row[i]), load(simd, &anchors[i]));
            let expected =
                Expected { means: load(simd, &means[i]), variances: load(simd, &variances[i]) };
            add_values::<S, GAPS>(x, weight, anchors, expected, (&mut firsts[i], &mut seconds[i]));
        }
    }
    for i in 0..QUADS {
        firsts[i].store_slice(&mut block.first[first + 4 * i..][..4]);
        seconds[i].store_slice(&mut block.second[first + 4 * i..][..4]);
    }
}
