//! Normally distributed vectors.

use std::sync::Arc;

use ndarray::{Array, Array2, ArrayView2, ArrayViewD, Dimension};
use rand::Rng;

use super::normal::{Normals, Observed};
use super::{Block, Columns, Covariance, Emission, Marginal, Rows};
use crate::{Frozen, Priors, Result};

/// Each state emits a normally distributed vector of D numbers.
///
/// The missing parts of a vector are integrated out, and in training they enter by their
/// conditional mean and covariance.
#[derive(Debug, Clone)]
pub struct Gaussian(Normals);

impl Gaussian {
    /// Takes K×D means, and K×D×D full covariances or K×D variances.
    ///
    /// # Errors
    /// If the shapes disagree, a number is not finite, or a covariance is not positive definite.
    pub fn new(means: Array2<f64>, covariances: Array<f64, impl Dimension>) -> Result<Self> {
        Normals::new(None, means.into_dyn(), covariances.into_dyn()).map(Self)
    }

    /// Like [`Gaussian::new`], with the kind of covariance stated. Spherical covariances may also
    /// be K numbers, and a tied one a single D×D matrix.
    ///
    /// # Errors
    /// As for [`Gaussian::new`], or if the covariances are not of that kind.
    pub fn with_covariance(
        kind: Covariance,
        means: Array2<f64>,
        covariances: Array<f64, impl Dimension>,
    ) -> Result<Self> {
        Normals::new(Some(kind), means.into_dyn(), covariances.into_dyn()).map(Self)
    }

    /// The means, K×D.
    pub fn means(&self) -> ArrayView2<'_, f64> {
        self.0.means().into_dimensionality().expect("the means were given as a matrix")
    }

    /// The kind of covariance.
    pub fn covariance(&self) -> Covariance {
        self.0.kind()
    }

    /// The covariances: K×D×D if full or tied, K×D if diagonal or spherical.
    pub fn covariances(&self) -> ArrayViewD<'_, f64> {
        self.0.covariances()
    }
}

impl Emission for Gaussian {
    fn family(&self) -> &str {
        "gaussian"
    }

    fn states(&self) -> usize {
        self.0.states()
    }

    fn width(&self) -> usize {
        self.0.width()
    }

    fn parameter_count(&self, frozen: &Frozen) -> usize {
        self.0.parameter_count(frozen, self.states())
    }

    fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
        self.0.log_densities(block.level, &block.data, block.is_complete(), logs);
    }

    fn sample(&self, state: usize, rng: &mut dyn Rng, row: &mut [f64]) -> Result<()> {
        self.0.sample(state, rng, row);
        Ok(())
    }

    fn marginal(&self, state: usize, column: usize) -> Result<Box<dyn Marginal + '_>> {
        Ok(Box::new(self.0.marginal(state, column)))
    }

    fn statistics_len(&self) -> usize {
        self.0.statistics_len()
    }

    fn accumulate(&self, block: &mut Block, weights: &Columns, statistics: &mut [f64]) {
        let data = Observed::Columns { data: &block.data, complete: block.is_complete() };
        self.0.accumulate(block.level, data, weights, statistics);
    }

    fn log_densities_of_rows(&self, rows: Rows<'_>, _: &mut Columns, logs: &mut Columns) -> bool {
        self.0.log_densities_of_rows(rows, logs)
    }

    fn accumulate_rows(
        &self,
        rows: Rows<'_>,
        _: &mut Columns,
        weights: &Columns,
        statistics: &mut [f64],
    ) {
        self.0.accumulate(rows.level, Observed::Rows(rows), weights, statistics);
    }

    fn merge(&self, statistics: &mut [f64], other: &[f64]) {
        self.0.merge(statistics, other);
    }

    fn scale(&self, statistics: &mut [f64], weight: f64) {
        self.0.scale(statistics, weight);
    }

    fn updated(
        &self,
        statistics: &[f64],
        priors: &Priors,
        frozen: &Frozen,
    ) -> Result<Arc<dyn Emission>> {
        Ok(Arc::new(Self(self.0.updated(statistics, priors, frozen)?)))
    }

    fn slopes(&self, statistics: &[f64], priors: &Priors) -> Vec<Vec<f64>> {
        self.0.slopes(statistics, priors).into()
    }

    fn log_prior(&self, priors: &Priors) -> f64 {
        self.0.log_prior(priors)
    }
}
