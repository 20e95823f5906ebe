//! Vectors with some of their parts missing.
//!
//! With `P` the inverse covariance, `m` the missing columns and `o` the others, the missing parts
//! have the covariance `P_mm⁻¹` and the mean `μ_m − P_mm⁻¹ P_mo (x_o − μ_o)`. Few parts are missing
//! at once, so `P_mm` is small.

use std::f64::consts::TAU;

use super::Normals;
use super::factor::{Form, cholesky, invert_triangle, square_triangle};
use crate::emission::Columns;
use crate::simd::*;

/// The incomplete steps of a block, grouped by the columns that they lack.
pub(super) type Gaps = Vec<Pattern>;

pub(super) struct Pattern {
    columns: Vec<usize>,
    steps: Vec<usize>,
}

impl Pattern {
    /// Writes the inverse Cholesky factor of `P_mm` to `inverse`.
    fn factor(&self, precision: &[f64], width: usize, inverse: &mut Vec<f64>, work: &mut Vec<f64>) {
        let n = self.columns.len();
        work.clear();
        for row in &self.columns {
            work.extend(self.columns.iter().map(|column| precision[row * width + column]));
        }
        cholesky(work, n);
        inverse.resize(n * n, 0.0);
        invert_triangle(work, n, inverse);
    }
}

impl Normals {
    /// Empty where the columns are independent: each gap then stands alone.
    pub(super) fn find_gaps(&self, data: &Columns, complete: bool) -> Gaps {
        if complete || self.kind.is_diagonal() {
            return Vec::new();
        }
        let mut missing: Vec<(Vec<usize>, usize)> =
            (0..data.steps()).map(|step| (Vec::new(), step)).collect();
        for column in 0..self.width {
            for ((columns, _), x) in missing.iter_mut().zip(data.column(column)) {
                if x.is_nan() {
                    columns.push(column);
                }
            }
        }
        missing.retain(|(columns, _)| !columns.is_empty());
        missing.sort_unstable();
        let pattern = |same: &mut [(Vec<usize>, usize)]| Pattern {
            columns: std::mem::take(&mut same[0].0),
            steps: same.iter().map(|&(_, step)| step).collect(),
        };
        missing.chunk_by_mut(|a, b| a.0 == b.0).map(pattern).collect()
    }

    /// Copies `data` to `filled` with conditional means in the gaps, and adds to `logs` what turns
    /// the density of a filled vector into that of its observed parts.
    #[inline(always)]
    pub(super) fn fill_gaps<S: Simd>(
        &self,
        simd: S,
        index: usize,
        data: &Columns,
        gaps: &Gaps,
        filled: &mut Columns,
        logs: &mut [Quad],
    ) {
        let (mean, form) = (self.mean(index), &self.factors[index].form);
        filled.reset(self.width, data.steps());
        for (column, &mean) in mean.iter().enumerate() {
            let correction = match form {
                Form::Diagonal(_) => self.factors[index].marginal_corrections()[column],
                Form::Full(_) => 0.0,
            };
            for ((filled, x), log) in
                filled.quads_mut(column).iter_mut().zip(data.quads(column)).zip(&mut *logs)
            {
                let (x, before) = (load(simd, x), load(simd, log));
                *filled = x.is_nan().select(splat(simd, mean), x).to_array();
                *log = (before + x.is_nan().select(splat(simd, correction), splat(simd, 0.0)))
                    .to_array();
            }
        }
        if let Form::Full(triangles) = form {
            condition(triangles.precision(), mean, gaps, filled, logs.as_flattened_mut());
        }
    }

    /// Adds the weighted conditional covariances of the gaps to `scatter`, which is laid out like
    /// a covariance.
    #[inline(always)]
    pub(super) fn add_gap_scatter(
        &self,
        index: usize,
        data: &Columns,
        gaps: &Gaps,
        weights: &[f64],
        scatter: &mut [f64],
    ) {
        let Form::Full(triangles) = &self.factors[index].form else {
            for (column, (sum, variance)) in
                scatter.iter_mut().zip(self.covariance(index)).enumerate()
            {
                let missing = data
                    .column(column)
                    .iter()
                    .zip(weights)
                    .map(|(x, &w)| if x.is_nan() { w } else { 0.0 });
                *sum += variance * missing.sum::<f64>();
            }
            return;
        };
        let (mut inverse, mut covariance) = (Vec::new(), Vec::new());
        for pattern in gaps {
            let (n, weight) = (
                pattern.columns.len(),
                pattern.steps.iter().map(|&step| weights[step]).sum::<f64>(),
            );
            pattern.factor(triangles.precision(), self.width, &mut inverse, &mut covariance);
            square_triangle(&inverse, n, &mut covariance);
            for (row, entries) in pattern.columns.iter().zip(covariance.chunks_exact(n)) {
                for (column, entry) in pattern.columns.iter().zip(entries) {
                    scatter[row * self.width + column] += weight * entry;
                }
            }
        }
    }
}

/// Moves the gaps of `filled` from their means to their conditional means.
fn condition(precision: &[f64], mean: &[f64], gaps: &Gaps, filled: &mut Columns, logs: &mut [f64]) {
    let (width, stride) = (mean.len(), 4 * filled.stride());
    let values = filled.all_mut().as_flattened_mut();
    let (mut inverse, mut work, mut deviation) = (Vec::new(), Vec::new(), vec![0.0; width]);
    for pattern in gaps {
        let n = pattern.columns.len();
        pattern.factor(precision, width, &mut inverse, &mut work);
        let correction: f64 =
            inverse.iter().step_by(n + 1).map(|root| 0.5 * TAU.ln() + root.ln()).sum();
        for &step in &pattern.steps {
            logs[step] += correction;
            for (column, (deviation, mean)) in deviation.iter_mut().zip(mean).enumerate() {
                *deviation = values[column * stride + step] - mean;
            }
            work.clear();
            work.extend(
                pattern
                    .columns
                    .iter()
                    .map(|row| dot(&precision[row * width..][..width], &deviation)),
            );
            for (r, row) in inverse.chunks_exact(n).enumerate() {
                let white = dot(&row[..=r], &work);
                for (column, entry) in pattern.columns.iter().zip(&row[..=r]) {
                    values[column * stride + step] -= entry * white;
                }
            }
        }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
