//! Wide data with diagonal covariances, read where it lies.
//!
//! With a dozen columns or more, a vector can span four columns instead of four steps, and nothing
//! needs to be transposed. A step then also belongs to only a few distributions, and the others can
//! skip it.

use super::Normals;
use super::moments::{Expected, Moments, add_values};
use crate::emission::block::is_absent;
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
    /// Scales and offsets for each pair of distributions, quad by quad, and after them all the
    /// log-scales; empty if rows do not suit.
    fn standardisers_by_row(&self) -> Quads {
        let (width, mut table, mut log_scales) = (self.width, Vec::new(), Vec::new());
        for pair in self.factors.chunks(2) {
            for quad in 0..width.div_ceil(4) {
                let columns = std::array::from_fn(|slot| quad_start(quad, width) + slot);
                let gather = |number: &dyn Fn(usize) -> f64| {
                    columns.map(|column| if column < 4 * quad { 0.0 } else { number(column) })
                };
                for factor in [&pair[0], &pair[pair.len() - 1]] {
                    let Some(standardisers) = &factor.standardisers else {
                        return Quads::default();
                    };
                    table.extend([0, 1].map(|part| gather(&|column| standardisers[column][part])));
                    log_scales.push(gather(&|column| factor.log_scales()[column]));
                }
            }
        }
        table.append(&mut log_scales);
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

/// Without `GAPS`, it gives up and returns false at the first step that is partly missing.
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
    let (table, log_scales) = table.split_at(table.len() / 3 * 2);
    let zero = splat(simd, 0.0);
    for four in 0..stride {
        let row = |entry: usize| rows.row((4 * four + entry).min(rows.count() - 1));
        let steps = [row(0), row(1), row(2), row(3)];
        for step in steps {
            // A lane goes on with the steps that follow.
            prefetch(step, 2 * width as isize);
        }
        for (pair, table) in table.as_chunks::<4>().0.chunks_exact(quads).enumerate() {
            let mut sums = [[zero; 4]; 2];
            for (quad, table) in table.iter().enumerate() {
                let first = quad_start(quad, width);
                for entry in 0..4 {
                    let x = quad_at(simd, &steps[entry][..width], first);
                    for (side, sums) in sums.iter_mut().enumerate() {
                        let (scale, offset) = (&table[2 * side], &table[2 * side + 1]);
                        let standard = x.mul_add(load(simd, scale), load(simd, offset));
                        sums[entry] = if GAPS {
                            let log_scale = &log_scales[2 * (pair * quads + quad) + side];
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
                    logs[(2 * pair + side) * stride + four] =
                        distances.mul_add(-0.5, if GAPS { 0.0 } else { factor.peak }).to_array();
                }
            }
        }
        // A missing value spoils every distribution, so the first one tells.
        let mut suspects = if GAPS { 0 } else { load(simd, &logs[four]).is_nan().to_bitmask() };
        while suspects != 0 {
            if !is_absent(steps[suspects.trailing_zeros() as usize]) {
                return false;
            }
            suspects &= suspects - 1;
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
    // As many quads at a time as the registers hold.
    let (quads, weights) = (block.anchor.len().div_ceil(4), weights.as_flattened());
    let at_once = quads.div_ceil(quads.div_ceil(5));
    for first in (0..quads).step_by(at_once) {
        match at_once {
            5 => sum_columns::<S, 5, GAPS>(simd, rows, weights, heavy, expected, first, block),
            4 => sum_columns::<S, 4, GAPS>(simd, rows, weights, heavy, expected, first, block),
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
    let (width, zeros) = (block.anchor.len(), [splat(simd, 0.0); QUADS]);
    let starts: [usize; QUADS] = std::array::from_fn(|i| quad_start(first + i, width));
    let [mut firsts, mut seconds, mut anchors, mut means, mut variances] = [zeros; 5];
    for (i, &start) in starts.iter().enumerate() {
        anchors[i] = quad_at(simd, block.anchor, start);
        means[i] = quad_at(simd, expected.means, start);
        variances[i] = quad_at(simd, expected.variances, start);
    }
    for &entry in heavy {
        let (row, weight) = (rows.row(entry), splat(simd, weights[entry]));
        for i in 0..QUADS {
            let (x, sums) = (quad_at(simd, row, starts[i]), (&mut firsts[i], &mut seconds[i]));
            let expected = Expected { means: means[i], variances: variances[i] };
            add_values::<S, GAPS>(x, weight, anchors[i], expected, sums);
        }
    }
    for (i, &start) in starts.iter().enumerate() {
        firsts[i].store_slice(&mut block.first[start..][..4]);
        seconds[i].store_slice(&mut block.second[start..][..4]);
    }
}

#[inline(always)]
fn quad_at<S: Simd>(simd: S, numbers: &[f64], start: usize) -> f64x4<S> {
    f64x4::from_slice(simd, &numbers[start..start + 4])
}
