//! Normal log-densities, sixteen steps at a time.

use super::factor::{Factor, Form};
use super::{Normals, SCRATCH, Scratch};
use crate::check;
use crate::emission::Columns;
use crate::simd::*;

impl Normals {
    /// Fills one column of `logs` per distribution.
    pub fn log_densities(&self, level: Level, data: &Columns, complete: bool, logs: &mut Columns) {
        SCRATCH.with_borrow_mut(|scratch| {
            dispatch!(level, simd => log_densities(simd, self, data, complete, logs, scratch));
        });
    }
}

#[simd]
fn log_densities<S: Simd>(
    simd: S,
    normals: &Normals,
    data: &Columns,
    complete: bool,
    logs: &mut Columns,
    scratch: &mut Scratch,
) {
    let count = data.stride() / 4;
    scratch.deviations.reset(normals.width, 16);
    let deviations = tiles_mut(scratch.deviations.all_mut());
    if complete {
        // Tile by tile, so that wide data is read from the first-level cache.
        let (columns, logs) = (tiles(data.all()), tiles_mut(logs.all_mut()));
        for tile in 0..count {
            let means = check::entries(&normals.means).chunks_exact(normals.width);
            for (index, (factor, mean)) in normals.factors.iter().zip(means).enumerate() {
                let distances = distances(simd, factor, mean, &columns[tile..], count, deviations);
                for i in 0..4 {
                    logs[index * count + tile][i] =
                        distances[i].mul_add(-0.5, factor.peak).to_array();
                }
            }
        }
        return;
    }
    // Filling a gap with its conditional mean gives the marginal density, up to a constant.
    let gaps = normals.find_gaps(data, complete);
    for (index, factor) in normals.factors.iter().enumerate() {
        let logs = logs.quads_mut(index);
        logs.fill([factor.peak; 4]);
        normals.fill_gaps(simd, index, data, &gaps, &mut scratch.filled, logs);
        let (mean, columns) = (normals.mean(index), tiles(scratch.filled.all()));
        for (tile, logs) in tiles_mut(logs).iter_mut().enumerate() {
            let distances = distances(simd, factor, mean, &columns[tile..], count, deviations);
            for i in 0..4 {
                logs[i] = distances[i].mul_add(-0.5, load(simd, &logs[i])).to_array();
            }
        }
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
