//! Columns of numbers, sixteen at a time.

use super::{Four, Quad, Simd, f64x4, load, splat};
use fearless_simd::prelude::*;

/// Sixteen consecutive entries of a column: what a kernel keeps in registers.
pub(crate) type Tile = [Quad; 4];

#[inline(always)]
pub(crate) fn tiles(column: &[Quad]) -> &[Tile] {
    column.as_chunks().0
}

#[inline(always)]
pub(crate) fn tiles_mut(column: &mut [Quad]) -> &mut [Tile] {
    column.as_chunks_mut().0
}

#[inline(always)]
pub(crate) fn load_tile<S: Simd>(simd: S, [a, b, c, d]: &Tile) -> Four<S> {
    [load(simd, a), load(simd, b), load(simd, c), load(simd, d)]
}

#[inline(always)]
pub(crate) fn to_tile<S: Simd>([a, b, c, d]: Four<S>) -> Tile {
    [a.to_array(), b.to_array(), c.to_array(), d.to_array()]
}

/// `Σ a·b` over two columns.
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[Quad], b: &[Quad]) -> f64 {
    let mut sums = [splat(simd, 0.0); 4];
    for (a, b) in tiles(a).iter().zip(tiles(b)) {
        for i in 0..4 {
            sums[i] = load(simd, &a[i]).mul_add(load(simd, &b[i]), sums[i]);
        }
    }
    total(sums)
}

/// The sum of a column.
#[inline(always)]
pub(crate) fn sum<S: Simd>(simd: S, column: &[Quad]) -> f64 {
    let mut sums = [splat(simd, 0.0); 4];
    for tile in tiles(column) {
        for i in 0..4 {
            sums[i] += load(simd, &tile[i]);
        }
    }
    total(sums)
}

#[inline(always)]
pub(crate) fn total<S: Simd>([a, b, c, d]: Four<S>) -> f64 {
    ((a + b) + (c + d)).reduce_sum()
}

/// The sum of each of four vectors.
#[inline(always)]
pub(crate) fn totals<S: Simd>(simd: S, [a, b, c, d]: Four<S>) -> f64x4<S> {
    let ab = load(simd, &[a[0], b[0], a[2], b[2]]) + load(simd, &[a[1], b[1], a[3], b[3]]);
    let cd = load(simd, &[c[0], d[0], c[2], d[2]]) + load(simd, &[c[1], d[1], c[3], d[3]]);
    let ((ab_low, ab_high), (cd_low, cd_high)) = (ab.split(), cd.split());
    ab_low.combine(cd_low) + ab_high.combine(cd_high)
}
