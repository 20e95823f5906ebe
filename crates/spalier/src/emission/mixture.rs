//! Mixtures of normal distributions.

use std::sync::Arc;

use ndarray::{Array, Array2, Array3, ArrayD, ArrayView2, ArrayView3, ArrayViewD, Dimension};
use rand::Rng;

use super::normal::Normals;
use super::{Block, Columns, Covariance, Emission, draw, running_sums};
use crate::simd::*;
use crate::train::{dirichlet_log_density, reestimate_rows};
use crate::{Error, Frozen, Priors, Result, check};

/// Each state picks one of its M components by `weights`, and emits a normally distributed vector
/// from it. Missing parts of a vector are treated as by [`Gaussian`](crate::Gaussian).
#[derive(Debug, Clone)]
pub struct GaussianMixture {
    weights: Array2<f64>,
    log_weights: Vec<f64>,
    running_sums: Vec<f64>,
    normals: Normals,
}

impl GaussianMixture {
    /// Takes K×M weights, K×M×D means, and K×M×D×D full covariances or K×M×D variances.
    ///
    /// # Errors
    /// If the shapes disagree, a row of weights is not a distribution, a number is not finite, or
    /// a covariance is not positive definite.
    pub fn new(
        weights: Array2<f64>,
        means: Array3<f64>,
        covariances: Array<f64, impl Dimension>,
    ) -> Result<Self> {
        Self::build(None, weights, means, covariances.into_dyn())
    }

    /// Like [`GaussianMixture::new`], with the kind of covariance stated. Spherical covariances
    /// may also be K×M, and tied ones, which a state's components share, K×D×D.
    ///
    /// # Errors
    /// As for [`GaussianMixture::new`], or if the covariances are not of that kind.
    pub fn with_covariance(
        kind: Covariance,
        weights: Array2<f64>,
        means: Array3<f64>,
        covariances: Array<f64, impl Dimension>,
    ) -> Result<Self> {
        Self::build(Some(kind), weights, means, covariances.into_dyn())
    }

    fn build(
        kind: Option<Covariance>,
        weights: Array2<f64>,
        means: Array3<f64>,
        covariances: ArrayD<f64>,
    ) -> Result<Self> {
        if weights.shape() != &means.shape()[..2] {
            let (weights, means) = (check::shape(weights.shape()), check::shape(means.shape()));
            return Err(Error::Shape(format!(
                "weights is {weights}, so means must be {weights}×D, not {means}"
            )));
        }
        let weights = check::distributions("weights", weights)?;
        Ok(Self::join(weights, Normals::new(kind, means.into_dyn(), covariances)?))
    }

    fn join(weights: Array2<f64>, normals: Normals) -> Self {
        let log_weights = weights.iter().map(|weight| weight.ln()).collect();
        let running_sums = running_sums(check::entries(&weights), weights.ncols());
        Self { weights, log_weights, running_sums, normals }
    }

    /// The components' weights, K×M.
    pub fn weights(&self) -> ArrayView2<'_, f64> {
        self.weights.view()
    }

    /// The means, K×M×D.
    pub fn means(&self) -> ArrayView3<'_, f64> {
        self.normals.means().into_dimensionality().expect("the means were given with three axes")
    }

    /// The kind of covariance.
    pub fn covariance(&self) -> Covariance {
        self.normals.kind()
    }

    /// The covariances: K×M×D×D if full or tied, K×M×D if diagonal or spherical.
    pub fn covariances(&self) -> ArrayViewD<'_, f64> {
        self.normals.covariances()
    }

    fn components(&self) -> usize {
        self.weights.ncols()
    }
}

/// Sums one state's components into `logs`, and replaces their log-densities by their shares.
#[simd]
fn mix<S: Simd>(
    simd: S,
    log_weights: &[f64],
    components: &mut [Quad],
    logs: &mut [Quad],
    sums: &mut [Quad],
) {
    logs.fill([f64::MIN; 4]);
    for (column, &log_weight) in components.chunks_exact_mut(logs.len()).zip(log_weights) {
        for (log, top) in column.iter_mut().zip(&mut *logs) {
            let weighted = load(simd, log) + log_weight;
            *log = weighted.to_array();
            *top = weighted.simd_gt(load(simd, top)).select(weighted, load(simd, top)).to_array();
        }
    }
    sums.fill([0.0; 4]);
    for column in components.chunks_exact_mut(logs.len()) {
        for ((share, top), sum) in column.iter_mut().zip(&*logs).zip(&mut *sums) {
            let relative = exp_above(simd, load(simd, share) - load(simd, top), -200.0);
            (*share, *sum) = (relative.to_array(), (load(simd, sum) + relative).to_array());
        }
    }
    for (log, sum) in logs.iter_mut().zip(&mut *sums) {
        let (total, nothing) = (load(simd, sum), splat(simd, f64::NEG_INFINITY));
        *log = total.simd_gt(0.0).select(load(simd, log) + ln(simd, total), nothing).to_array();
        *sum = (splat(simd, 1.0) / total.max(1.0)).to_array();
    }
    scale_columns(simd, components, sums);
}

#[simd]
fn scale_columns<S: Simd>(simd: S, columns: &mut [Quad], factors: &[Quad]) {
    for column in columns.chunks_exact_mut(factors.len()) {
        for (x, factor) in column.iter_mut().zip(factors) {
            *x = (load(simd, x) * load(simd, factor)).to_array();
        }
    }
}

impl Emission for GaussianMixture {
    fn family(&self) -> &str {
        "gaussian_mixture"
    }

    fn states(&self) -> usize {
        self.weights.nrows()
    }

    fn width(&self) -> usize {
        self.normals.width()
    }

    fn parameter_count(&self, frozen: &Frozen) -> usize {
        let weights = self.weights.iter().filter(|&&weight| weight > 0.0).count() - self.states();
        frozen.count("weights", weights) + self.normals.parameter_count(frozen)
    }

    fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
        let (level, complete, stride) = (block.level, block.is_complete(), logs.stride());
        block.notes.reset(self.weights.len() + 1, block.data.steps());
        self.normals.log_densities(level, &block.data, complete, &mut block.notes);
        let (components, sums) = block.notes.all_mut().split_at_mut(self.weights.len() * stride);
        let states = components.chunks_exact_mut(self.components() * stride);
        for (state, (components, log_weights)) in
            states.zip(self.log_weights.chunks_exact(self.components())).enumerate()
        {
            dispatch!(level, simd => mix(simd, log_weights, components, logs.quads_mut(state), sums));
        }
    }

    fn sample(&self, state: usize, rng: &mut dyn Rng, row: &mut [f64]) -> Result<()> {
        let first = state * self.components();
        let component = draw(&self.running_sums[first..][..self.components()], rng);
        self.normals.sample(first + component, rng, row);
        Ok(())
    }

    fn statistics_len(&self) -> usize {
        self.normals.statistics_len()
    }

    fn accumulate(&self, block: &mut Block, weights: &Columns, statistics: &mut [f64]) {
        let states = block.notes.all_mut().chunks_exact_mut(self.components() * weights.stride());
        for (state, shares) in states.take(self.states()).enumerate() {
            dispatch!(block.level, simd => scale_columns(simd, shares, weights.quads(state)));
        }
        self.normals.accumulate(
            block.level,
            &block.data,
            block.is_complete(),
            &block.notes,
            statistics,
        );
    }

    fn merge(&self, statistics: &mut [f64], other: &[f64]) {
        self.normals.merge(statistics, other);
    }

    fn updated(
        &self,
        statistics: &[f64],
        priors: &Priors,
        frozen: &Frozen,
    ) -> Result<Arc<dyn Emission>> {
        let count = |state, component| {
            self.normals.weight(statistics, state * self.components() + component)
        };
        let weights = if frozen.contains("weights") {
            self.weights.clone()
        } else {
            reestimate_rows("weights", &self.weights, &priors.weights, count)?
        };
        Ok(Arc::new(Self::join(weights, self.normals.updated(statistics, priors, frozen)?)))
    }

    fn log_prior(&self, priors: &Priors) -> f64 {
        dirichlet_log_density(&priors.weights, check::entries(&self.weights))
            + self.normals.log_prior(priors)
    }
}
