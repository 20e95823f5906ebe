//! Wide, complete data with diagonal covariances, read where it lies.
//!
//! With a dozen columns or more, a vector can span four columns instead of four steps, and nothing
//! needs to be transposed. A step then also belongs to only a few distributions, and the others can
//! skip it.

use super::Normals;
use super::moments::Moments;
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
    /// Scales and offsets for each pair of distributions, quad by quad; empty if rows do not suit.
    fn standardisers_by_row(&self) -> Quads {
        let (width, mut table) = (self.width, Vec::new());
        let all: Option<Vec<_>> =
            self.factors.iter().map(|factor| factor.standardisers.as_ref()).collect();
        for pair in all.unwrap_or_default().chunks(2) {
            for quad in 0..width.div_ceil(4) {
                for (standardisers, part) in
                    [pair[0], pair[pair.len() - 1]].into_iter().flat_map(|s| [(s, 0), (s, 1)])
                {
                    let columns = std::array::from_fn(|slot| quad_start(quad, width) + slot);
                    table.push(columns.map(|column| {
                        if column < 4 * quad { 0.0 } else { standardisers[column][part] }
                    }));
                }
            }
        }
        let mut aligned = Quads::filled(table.len(), 0.0);
        aligned.copy_from_slice(&table);
        aligned
    }

    /// Like [`Normals::log_densities`]. Returns false if rows do not suit, or one is incomplete.
    pub fn log_densities_of_rows(&self, rows: Rows<'_>, logs: &mut Columns) -> bool {
        if self.width < WIDE {
            return false;
        }
        let table = self.by_row.get_or_init(|| self.standardisers_by_row().into());
        !table.is_empty()
            && dispatch!(rows.level, simd => log_densities(simd, self, table, rows, logs))
    }
}

#[simd]
fn log_densities<S: Simd>(
    simd: S,
    normals: &Normals,
    table: &[Quad],
    rows: Rows<'_>,
    logs: &mut Columns,
) -> bool {
    let (width, quads, stride, logs) =
        (normals.width, normals.width.div_ceil(4), logs.stride(), logs.all_mut());
    let mut missing = splat(simd, 0.0).is_nan();
    for four in 0..stride {
        let row = |entry: usize| rows.row((4 * four + entry).min(rows.count() - 1));
        let steps = [row(0), row(1), row(2), row(3)];
        for step in steps {
            // A lane goes on with the steps that follow.
            prefetch(step, 2 * width as isize);
        }
        for (pair, table) in table.as_chunks::<4>().0.chunks_exact(quads).enumerate() {
            let mut sums = [[splat(simd, 0.0); 4]; 2];
            for (quad, [scale_a, offset_a, scale_b, offset_b]) in table.iter().enumerate() {
                let first = quad_start(quad, width);
                for entry in 0..4 {
                    let x = f64x4::from_slice(simd, &steps[entry][..width][first..first + 4]);
                    let a = x.mul_add(load(simd, scale_a), load(simd, offset_a));
                    let b = x.mul_add(load(simd, scale_b), load(simd, offset_b));
                    (sums[0][entry], sums[1][entry]) =
                        (a.mul_add(a, sums[0][entry]), b.mul_add(b, sums[1][entry]));
                }
            }
            for side in 0..2 {
                if let Some(factor) = normals.factors.get(2 * pair + side) {
                    let distances = totals(simd, sums[side]);
                    missing |= distances.is_nan();
                    logs[(2 * pair + side) * stride + four] =
                        distances.mul_add(-0.5, factor.peak).to_array();
                }
            }
        }
        if missing.any_true() {
            return false;
        }
    }
    true
}

/// Fills in the sums of `block`, for a distribution that has gathered `total` weight with it.
#[inline(always)]
pub(super) fn sums<S: Simd>(
    simd: S,
    rows: Rows<'_>,
    weights: &[Quad],
    total: f64,
    heavy: &mut Vec<usize>,
    block: &mut Moments<'_>,
) {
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
    // As many columns at a time as the registers hold. The last ones may overlap the others.
    let (width, weights) = (block.anchor.len(), weights.as_flattened());
    let at_once = if width >= 20 { 20 } else { WIDE };
    for first in (0..width).step_by(at_once).map(|first| first.min(width - at_once)) {
        match at_once {
            20 => sum_columns::<S, 5>(simd, rows, weights, heavy, first, block),
            _ => sum_columns::<S, 3>(simd, rows, weights, heavy, first, block),
        }
    }
}

#[inline(always)]
fn sum_columns<S: Simd, const QUADS: usize>(
    simd: S,
    rows: Rows<'_>,
    weights: &[f64],
    heavy: &[usize],
    first: usize,
    block: &mut Moments<'_>,
) {
    let columns = first..first + 4 * QUADS;
    let anchors = block.anchor[columns.clone()].as_chunks::<4>().0;
    let (mut firsts, mut seconds) = ([splat(simd, 0.0); QUADS], [splat(simd, 0.0); QUADS]);
    for &entry in heavy {
        let row = rows.row(entry)[columns.clone()].as_chunks::<4>().0;
        for i in 0..QUADS {
            let deviation = load(simd, &row[i]) - load(simd, &anchors[i]);
            let weighted = deviation * weights[entry];
            firsts[i] += weighted;
            seconds[i] = weighted.mul_add(deviation, seconds[i]);
        }
    }
    for i in 0..QUADS {
        firsts[i].store_slice(&mut block.first[first + 4 * i..][..4]);
        seconds[i].store_slice(&mut block.second[first + 4 * i..][..4]);
    }
}
