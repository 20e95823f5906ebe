//! Normal log-densities, sixteen steps at a time.

use super::factor::Form;
use super::{Normals, SCRATCH, Scratch};
use crate::emission::block::{Columns, Tile, tiles, tiles_mut};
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
    let gaps = normals.find_gaps(data, complete);
    scratch.deviations.reset(normals.width, 16);
    for (index, (factor, out)) in
        normals.factors.iter().zip(logs.all_mut().chunks_exact_mut(data.stride())).enumerate()
    {
        // Filling a gap with its conditional mean gives the marginal density, up to a constant.
        out.fill([factor.peak; 4]);
        if !complete {
            normals.fill_gaps(simd, index, data, &gaps, &mut scratch.filled, out);
        }
        let columns = if complete { data } else { &scratch.filled };
        let (mean, count) = (normals.mean(index), data.stride() / 4);
        let columns = tiles(columns.all());
        for (tile, out) in tiles_mut(out).iter_mut().enumerate() {
            let steps = columns[tile..].iter().step_by(count);
            let distances = match &factor.form {
                Form::Diagonal(precisions) => diagonal_distances(simd, steps, mean, precisions),
                Form::Full(triangles) => {
                    let deviations = tiles_mut(scratch.deviations.all_mut());
                    for ((deviation, x), &mean) in deviations.iter_mut().zip(steps).zip(mean) {
                        for i in 0..4 {
                            deviation[i] = (load(simd, &x[i]) - mean).to_array();
                        }
                    }
                    full_distances(simd, deviations, &triangles.whitener)
                }
            };
            for i in 0..4 {
                out[i] = distances[i].mul_add(-0.5, load(simd, &out[i])).to_array();
            }
        }
    }
}

/// `Σ (x − mean)² / variance`. Subtracting first keeps the digits of data far from zero.
#[inline(always)]
fn diagonal_distances<'a, S: Simd>(
    simd: S,
    columns: impl Iterator<Item = &'a Tile>,
    mean: &[f64],
    precisions: &[f64],
) -> [f64x4<S>; 4] {
    let mut sums = [splat(simd, 0.0); 4];
    for ((&mean, &precision), x) in mean.iter().zip(precisions).zip(columns) {
        for i in 0..4 {
            let deviation = load(simd, &x[i]) - mean;
            sums[i] = (deviation * precision).mul_add(deviation, sums[i]);
        }
    }
    sums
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
