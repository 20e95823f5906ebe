//! One Gaussian, always with a full covariance matrix.

use std::f64::consts::TAU;

use spalier::ndarray::{Array1, Array2, ArrayView1, ArrayViewD, Axis};

#[derive(Clone)]
pub struct Normal {
    pub mean: Array1<f64>,
    pub covariance: Array2<f64>,
}

pub fn outer(vector: &Array1<f64>) -> Array2<f64> {
    &vector.view().insert_axis(Axis(1)) * vector
}

impl Normal {
    /// From a matrix, or from variances.
    pub fn new(mean: ArrayView1<'_, f64>, covariance: ArrayViewD<'_, f64>) -> Self {
        let matrix = covariance.to_owned().into_dimensionality();
        let diagonal = |_| Array2::from_diag(&Array1::from_iter(covariance.iter().copied()));
        Self { mean: mean.to_owned(), covariance: matrix.unwrap_or_else(diagonal) }
    }

    /// Learns the observed columns one by one. Returns their log-density, and the distribution of
    /// the whole vector given them.
    pub fn given(&self, row: &[f64]) -> (f64, Self) {
        let (mut log_density, mut known) = (0.0, self.clone());
        for (column, x) in row.iter().enumerate().filter(|(_, x)| !x.is_nan()) {
            let shared = known.covariance.column(column).to_owned();
            let (variance, surprise) = (shared[column], x - known.mean[column]);
            log_density -= 0.5 * ((TAU * variance).ln() + surprise * surprise / variance);
            known.mean.scaled_add(surprise / variance, &shared);
            known.covariance.scaled_add(-1.0 / variance, &outer(&shared));
        }
        (log_density, known)
    }

    /// Whether the determinant is tiny, zero or unknown.
    pub fn is_nearly_singular(&self) -> bool {
        let centred = Self { mean: Array1::zeros(self.mean.len()), ..self.clone() };
        let peak = centred.given(&centred.mean.to_vec()).0;
        peak.is_nan() || peak > 4.0
    }
}
