//! Normal log-densities of a block in columns.

use std::ops::Range;

use super::factor::{Factor, Form};
use super::gaps::condition;
use super::{Normals, SCRATCH, Scratch};
use crate::check;
use crate::emission::Columns;
use crate::simd::*;

impl Normals {
    /// Fills one column of `logs` per distribution.
    pub fn log_densities(&self, level: Level, data: &Columns, complete: bool, logs: &mut Columns) {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.deviations.reset(self.width, 16);
            dispatch!(level, simd => if complete {
                of_complete(simd, self, 0..self.count(), data, logs, &mut scratch.deviations);
            } else if self.has_independent_columns() {
                of_independent_parts(simd, self, data, logs);
            } else {
                of_correlated_parts(simd, self, data, logs, scratch);
            });
        });
    }
}

#[simd]
fn of_complete<S: Simd>(
    simd: S,
    normals: &Normals,
    indices: Range<usize>,
    data: &Columns,
    logs: &mut Columns,
    deviations: &mut Columns,
) {
    match (normals.width, normals.has_independent_columns()) {
        (1, _) => of_narrow::<S, 1>(simd, normals, indices, data, logs),
        (2, false) => of_narrow::<S, 2>(simd, normals, indices, data, logs),
        (3, false) => of_narrow::<S, 3>(simd, normals, indices, data, logs),
        (4, false) => of_narrow::<S, 4>(simd, normals, indices, data, logs),
        (5, false) => of_narrow::<S, 5>(simd, normals, indices, data, logs),
        (6, false) => of_narrow::<S, 6>(simd, normals, indices, data, logs),
        (7, false) => of_narrow::<S, 7>(simd, normals, indices, data, logs),
        (8, false) => of_narrow::<S, 8>(simd, normals, indices, data, logs),
        _ => of_wide(simd, normals, indices, data, logs, tiles_mut(deviations.all_mut())),
    }
}

/// With the width known, a step's deviations stay in registers.
#[inline(always)]
fn of_narrow<S: Simd, const WIDTH: usize>(
    simd: S,
    normals: &Normals,
    indices: Range<usize>,
    data: &Columns,
    logs: &mut Columns,
) {
    let columns: [&[Quad]; WIDTH] = std::array::from_fn(|column| data.quads(column));
    for index in indices {
        let (factor, mut whitener) = (&normals.factors[index], [[0.0; WIDTH]; WIDTH]);
        match &factor.form {
            Form::Diagonal(precisions) => whitener[0][0] = precisions[0].sqrt(),
            Form::Full(full) => whitener.as_flattened_mut().copy_from_slice(&full.whitener),
        }
        let (mut mean, peak) = ([0.0; WIDTH], factor.peak);
        mean.copy_from_slice(normals.mean(index));
        for (quad, log) in logs.quads_mut(index)[..data.stride()].iter_mut().enumerate() {
            let mut white = [splat(simd, 0.0); WIDTH];
            for c in 0..WIDTH {
                let deviation = load(simd, &columns[c][quad]) - mean[c];
                for r in 0..WIDTH {
                    if c == 0 {
                        white[r] = deviation * whitener[r][c];
                    } else if c <= r {
                        white[r] = deviation.mul_add(whitener[r][c], white[r]);
                    }
                }
            }
            let mut distance = white[0] * white[0];
            for white in &white[1..] {
                distance = white.mul_add(*white, distance);
            }
            *log = distance.mul_add(-0.5, peak).to_array();
        }
    }
}

/// Tile by tile, so that the data is read from the first-level cache.
#[inline(always)]
fn of_wide<S: Simd>(
    simd: S,
    normals: &Normals,
    indices: Range<usize>,
    data: &Columns,
    logs: &mut Columns,
    deviations: &mut [Tile],
) {
    let (count, columns, logs) = (data.stride() / 4, tiles(data.all()), tiles_mut(logs.all_mut()));
    let (means, width) = (check::entries(&normals.means), normals.width);
    for tile in 0..count {
        for index in indices.clone() {
            let (factor, mean) = (&normals.factors[index], &means[index * width..][..width]);
            let distances = distances(simd, factor, mean, &columns[tile..], count, deviations);
            for i in 0..4 {
                logs[index * count + tile][i] = distances[i].mul_add(-0.5, factor.peak).to_array();
            }
        }
    }
}

/// Each observed column adds its own term.
#[simd]
fn of_independent_parts<S: Simd>(simd: S, normals: &Normals, data: &Columns, logs: &mut Columns) {
    let (count, columns, zero) = (data.stride() / 4, tiles(data.all()), splat(simd, 0.0));
    for (index, factor) in normals.factors.iter().enumerate() {
        let Form::Diagonal(precisions) = &factor.form else { continue };
        let parts = normals.mean(index).iter().zip(precisions).zip(factor.log_scales());
        for (tile, logs) in tiles_mut(logs.quads_mut(index)).iter_mut().enumerate() {
            let mut sums = [zero; 4];
            for (column, ((&mean, &precision), &log_scale)) in parts.clone().enumerate() {
                for i in 0..4 {
                    let x = load(simd, &columns[column * count + tile][i]);
                    let term = ((x - mean) * precision).mul_add(x - mean, log_scale);
                    sums[i] += x.is_nan().select(zero, term);
                }
            }
            for i in 0..4 {
                logs[i] = (sums[i] * -0.5).to_array();
            }
        }
    }
}

#[simd]
fn of_correlated_parts<S: Simd>(
    simd: S,
    normals: &Normals,
    data: &Columns,
    logs: &mut Columns,
    scratch: &mut Scratch,
) {
    let Scratch { gaps, deviations, .. } = scratch;
    gaps.find(data, normals.width);
    for group in 0..normals.count().div_ceil(4) {
        let indices = 4 * group..normals.count().min(4 * group + 4);
        condition(simd, gaps, normals, group, data, None);
        for index in indices.clone() {
            of_complete(simd, normals, index..index + 1, gaps.filled(index % 4), logs, deviations);
        }
        gaps.marginalise(simd, indices, logs);
    }
}

/// The squared Mahalanobis distances of the steps whose columns are every `stride`-th tile.
#[inline(always)]
fn distances<S: Simd>(
    simd: S,
    factor: &Factor,
    mean: &[f64],
    tiles: &[Tile],
    stride: usize,
    deviations: &mut [Tile],
) -> [f64x4<S>; 4] {
    match (&factor.form, &factor.standardisers) {
        (_, Some(standardisers)) => standard_distances(simd, tiles, stride, standardisers),
        (Form::Diagonal(precisions), None) => {
            diagonal_distances(simd, tiles, stride, mean, precisions)
        }
        (Form::Full(triangles), None) => {
            let columns = (0..mean.len()).map(|column| &tiles[column * stride]);
            for ((deviation, x), &mean) in deviations.iter_mut().zip(columns).zip(mean) {
                for i in 0..4 {
                    deviation[i] = (load(simd, &x[i]) - mean).to_array();
                }
            }
            full_distances(simd, deviations, &triangles.whitener)
        }
    }
}

/// `Σ (x − mean)² / variance`. Subtracting first keeps the digits of data far from zero.
#[inline(always)]
fn diagonal_distances<S: Simd>(
    simd: S,
    tiles: &[Tile],
    stride: usize,
    mean: &[f64],
    precisions: &[f64],
) -> Four<S> {
    let mut sums = [splat(simd, 0.0); 4];
    for (column, (&mean, &precision)) in mean.iter().zip(precisions).enumerate() {
        for i in 0..4 {
            let deviation = load(simd, &tiles[column * stride][i]) - mean;
            sums[i] = (deviation * precision).mul_add(deviation, sums[i]);
        }
    }
    sums
}

/// The same in two operations instead of three. Columns go in pairs, so that no sum waits.
#[inline(always)]
fn standard_distances<S: Simd>(
    simd: S,
    tiles: &[Tile],
    stride: usize,
    standardisers: &[[f64; 2]],
) -> Four<S> {
    let (pairs, last) = standardisers.as_chunks::<2>();
    let (mut even, mut odd) = ([splat(simd, 0.0); 4], [splat(simd, 0.0); 4]);
    if let [last] = last {
        add_squares(simd, &mut odd, &tiles[2 * pairs.len() * stride], last);
        if pairs.is_empty() {
            return odd;
        }
    }
    let mut first = 0;
    for pair in pairs {
        add_squares(simd, &mut even, &tiles[first], &pair[0]);
        add_squares(simd, &mut odd, &tiles[first + stride], &pair[1]);
        first += 2 * stride;
    }
    [even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], even[3] + odd[3]]
}

#[inline(always)]
fn add_squares<S: Simd>(simd: S, sums: &mut Four<S>, x: &Tile, &[scale, offset]: &[f64; 2]) {
    for i in 0..4 {
        let standard = load(simd, &x[i]).mul_add(scale, offset);
        sums[i] = standard.mul_add(standard, sums[i]);
    }
}

/// `|W · deviation|²` for a lower triangle `W`, two rows at a time so that they share loads.
#[inline(always)]
fn full_distances<S: Simd>(simd: S, deviations: &[Tile], whitener: &[f64]) -> [f64x4<S>; 4] {
    let (width, zero) = (deviations.len(), splat(simd, 0.0));
    let mut sums = [zero; 4];
    if width % 2 == 1 {
        for i in 0..4 {
            let white = load(simd, &deviations[0][i]) * whitener[0];
            sums[i] = white * white;
        }
    }
    let mut row = width % 2;
    while row < width {
        let (upper, lower) =
            (&whitener[row * width..][..row + 2], &whitener[(row + 1) * width..][..row + 2]);
        let (mut first, mut second) = ([zero; 4], [zero; 4]);
        for ((&upper, &lower), deviation) in upper.iter().zip(lower).zip(deviations) {
            for i in 0..4 {
                let deviation = load(simd, &deviation[i]);
                first[i] = deviation.mul_add(upper, first[i]);
                second[i] = deviation.mul_add(lower, second[i]);
            }
        }
        for i in 0..4 {
            sums[i] = second[i].mul_add(second[i], first[i].mul_add(first[i], sums[i]));
        }
        row += 2;
    }
    sums
}
