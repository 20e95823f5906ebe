//! Diagonal moments of wide data, from only the steps that have weight.
//!
//! In many dimensions a step belongs to a few distributions, and the others' weights are far below
//! rounding. So here a vector spans four columns, not four steps, and such steps are skipped.

use super::moments::Moments;
use crate::emission::Columns;
use crate::simd::*;

/// From this many columns on, it pays.
pub(super) const WIDE: usize = 12;
/// A step with less than this share of a distribution's weight so far is skipped.
const UNSEEN: f64 = two_to(-80);

/// A block step by step, each row padded to whole quads.
#[derive(Default)]
pub(super) struct Rows {
    quads: Quads,
    row_len: usize,
    /// The steps that count, as the start of their row and their weight.
    heavy: Vec<(usize, f64)>,
}

impl Rows {
    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, data: &Columns, width: usize) {
        self.row_len = width.div_ceil(4);
        self.quads.reset(4 * data.stride() * self.row_len);
        let rows = &mut *self.quads;
        for quad in 0..self.row_len {
            let column = |slot: usize| data.quads((4 * quad + slot).min(width - 1));
            let [a, b, c, d] = [column(0), column(1), column(2), column(3)];
            for (four, rows) in rows.chunks_exact_mut(4 * self.row_len).enumerate() {
                for (step, row) in transpose(simd, [&a[four], &b[four], &c[four], &d[four]])
                    .into_iter()
                    .enumerate()
                {
                    rows[step * self.row_len + quad] = row.to_array();
                }
            }
        }
    }

    /// Fills in the sums of `block`, for a distribution that has gathered `total` weight with it.
    #[inline(always)]
    pub fn sums<S: Simd>(
        &mut self,
        simd: S,
        weights: &[Quad],
        total: f64,
        block: &mut Moments<'_>,
    ) {
        self.heavy.clear();
        for (sixteen, quads) in weights.chunks(16).enumerate() {
            let mut bits = 0;
            for (index, quad) in quads.iter().enumerate() {
                bits |= load(simd, quad).simd_gt(UNSEEN * total).to_bitmask() << (4 * index);
            }
            while bits != 0 {
                let step = 64 * sixteen + bits.trailing_zeros() as usize;
                self.heavy.push((step * self.row_len, weights.as_flattened()[step]));
                bits &= bits - 1;
            }
        }
        // As many quads at a time as the registers hold. The last ones may overlap the others.
        let at_once = if self.row_len.is_multiple_of(5) { 5 } else { 3 };
        for first in
            (0..self.row_len).step_by(at_once).map(|first| first.min(self.row_len - at_once))
        {
            match at_once {
                5 => self.sum_quads::<S, 5>(simd, first, block),
                _ => self.sum_quads::<S, 3>(simd, first, block),
            }
        }
    }

    #[inline(always)]
    fn sum_quads<S: Simd, const QUADS: usize>(
        &self,
        simd: S,
        first: usize,
        block: &mut Moments<'_>,
    ) {
        let (columns, mut anchors) =
            (4 * first..block.anchor.len().min(4 * (first + QUADS)), [[0.0; 4]; QUADS]);
        anchors.as_flattened_mut()[..columns.len()].copy_from_slice(&block.anchor[columns.clone()]);
        let (rows, mut firsts, mut seconds) =
            (&self.quads[first..], [splat(simd, 0.0); QUADS], [splat(simd, 0.0); QUADS]);
        for &(row, weight) in &self.heavy {
            let row = &rows[row..row + QUADS];
            for i in 0..QUADS {
                let deviation = load(simd, &row[i]) - load(simd, &anchors[i]);
                let weighted = deviation * weight;
                firsts[i] += weighted;
                seconds[i] = weighted.mul_add(deviation, seconds[i]);
            }
        }
        let mut sums = [anchors; 2];
        for i in 0..QUADS {
            (sums[0][i], sums[1][i]) = (firsts[i].to_array(), seconds[i].to_array());
        }
        block.first[columns.clone()].copy_from_slice(&sums[0].as_flattened()[..columns.len()]);
        block.second[columns.clone()].copy_from_slice(&sums[1].as_flattened()[..columns.len()]);
    }
}
