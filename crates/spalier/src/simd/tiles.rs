//! Columns of numbers, sixteen at a time.

use super::{Four, Quad, Simd, load, splat};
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
