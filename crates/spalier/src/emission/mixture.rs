//! Mixtures of normal distributions.

use std::sync::Arc;

use ndarray::{Array, Array2, Array3, ArrayD, ArrayView2, ArrayView3, ArrayViewD, Dimension};
use rand::Rng;

use super::marginal::NormalMixture;
use super::normal::{Normals, Observed};
use super::{Block, Columns, Covariance, Emission, Marginal, Rows, draw, running_sums};
use crate::simd::*;
use crate::train::{dirichlet_log_density, dirichlet_slopes, reestimate_rows};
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

    fn mix(&self, level: Level, notes: &mut Columns, logs: &mut Columns) {
        for (state, (components, sums)) in self.notes_by_state(notes).enumerate() {
            let log_weights = &self.log_weights[state * self.components()..][..self.components()];
            let (components, logs) = (tiles_mut(components), tiles_mut(logs.quads_mut(state)));
            dispatch!(level, simd => mix(simd, log_weights, components, logs, tiles_mut(sums)));
        }
    }

    fn share_out(&self, level: Level, posteriors: &Columns, notes: &mut Columns) {
        for (state, (components, sums)) in self.notes_by_state(notes).enumerate() {
            dispatch!(level, simd => share_out(simd, posteriors.quads(state), components, sums));
        }
    }

    /// A block's notes are a column for each component, then one for each state.
    fn notes_by_state<'a>(
        &self,
        notes: &'a mut Columns,
    ) -> impl Iterator<Item = (&'a mut [Quad], &'a mut [Quad])> + use<'a> {
        let stride = notes.stride();
        let (components, sums) = notes.all_mut().split_at_mut(self.weights.len() * stride);
        components.chunks_exact_mut(self.components() * stride).zip(sums.chunks_exact_mut(stride))
    }
}

/// Sums one state's components into `logs`. Their log-densities are replaced by numbers in
/// proportion to their shares, whose totals go to `sums`.
#[simd]
fn mix<S: Simd>(
    simd: S,
    log_weights: &[f64],
    components: &mut [Tile],
    logs: &mut [Tile],
    sums: &mut [Tile],
) {
    let stride = logs.len();
    for (tile, (log, total)) in logs.iter_mut().zip(sums).enumerate() {
        // A NaN never becomes the top, and gets no share.
        let (mut top, mut sums) = ([splat(simd, f64::MIN); 4], [splat(simd, 0.0); 4]);
        for (component, &log_weight) in log_weights.iter().enumerate() {
            for (top, quad) in top.iter_mut().zip(&components[component * stride + tile]) {
                let weighted = load(simd, quad) + log_weight;
                *top = weighted.simd_gt(*top).select(weighted, *top);
            }
        }
        for (component, &log_weight) in log_weights.iter().enumerate() {
            let shares = &mut components[component * stride + tile];
            let mut relative = load_tile(simd, shares);
            for i in 0..4 {
                relative[i] = relative[i] + log_weight - top[i];
            }
            relative = exp_above(simd, relative, -200.0);
            *shares = to_tile(relative);
            for i in 0..4 {
                sums[i] += relative[i];
            }
        }
        let (log_sums, nothing) = (ln(simd, sums), splat(simd, f64::NEG_INFINITY));
        for i in 0..4 {
            log[i] = sums[i].simd_gt(0.0).select(top[i] + log_sums[i], nothing).to_array();
        }
        *total = to_tile(sums);
    }
}

/// Shares a state's posteriors out among its components, as [`mix`] left them.
#[simd]
fn share_out<S: Simd>(simd: S, posteriors: &[Quad], components: &mut [Quad], sums: &mut [Quad]) {
    for (sum, posterior) in sums.iter_mut().zip(posteriors) {
        *sum = (load(simd, posterior) / load(simd, sum).max(1.0)).to_array();
    }
    for column in components.chunks_exact_mut(sums.len()) {
        for (share, factor) in column.iter_mut().zip(&*sums) {
            *share = (load(simd, share) * load(simd, factor)).to_array();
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
        let used = self.weights.iter().filter(|&&weight| weight > 0.0).count();
        frozen.count("weights", used - self.states()) + self.normals.parameter_count(frozen, used)
    }

    fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
        block.notes.reset(self.weights.len() + self.states(), logs.steps());
        self.normals.log_densities(block.level, &block.data, block.is_complete(), &mut block.notes);
        self.mix(block.level, &mut block.notes, logs);
    }

    fn log_densities_of_rows(
        &self,
        rows: Rows<'_>,
        notes: &mut Columns,
        logs: &mut Columns,
    ) -> bool {
        notes.reset(self.weights.len() + self.states(), logs.steps());
        self.normals
            .log_densities_of_rows(rows, notes)
            .then(|| self.mix(rows.level, notes, logs))
            .is_some()
    }

    fn sample(&self, state: usize, rng: &mut dyn Rng, row: &mut [f64]) -> Result<()> {
        let first = state * self.components();
        let component = draw(&self.running_sums[first..][..self.components()], rng);
        self.normals.sample(first + component, rng, row);
        Ok(())
    }

    fn marginal(&self, state: usize, column: usize) -> Result<Box<dyn Marginal + '_>> {
        let components = state * self.components()..(state + 1) * self.components();
        let parts = components.map(|index| self.normals.marginal(index, column)).collect();
        Ok(Box::new(NormalMixture { weights: self.weights.row(state).to_vec(), parts }))
    }

    fn statistics_len(&self) -> usize {
        self.normals.statistics_len()
    }

    fn accumulate(&self, block: &mut Block, weights: &Columns, statistics: &mut [f64]) {
        self.share_out(block.level, weights, &mut block.notes);
        let data = Observed::Columns { data: &block.data, complete: block.is_complete() };
        self.normals.accumulate(block.level, data, &block.notes, statistics);
    }

    fn accumulate_rows(
        &self,
        rows: Rows<'_>,
        notes: &mut Columns,
        weights: &Columns,
        statistics: &mut [f64],
    ) {
        self.share_out(rows.level, weights, notes);
        self.normals.accumulate(rows.level, Observed::Rows(rows), notes, statistics);
    }

    fn merge(&self, statistics: &mut [f64], other: &[f64]) {
        self.normals.merge(statistics, other);
    }

    fn scale(&self, statistics: &mut [f64], weight: f64) {
        self.normals.scale(statistics, weight);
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
        let weights = reestimate_rows("weights", &self.weights, &priors.weights, frozen, count)?;
        Ok(Arc::new(Self::join(weights, self.normals.updated(statistics, priors, frozen)?)))
    }

    fn slopes(&self, statistics: &[f64], priors: &Priors) -> Vec<Vec<f64>> {
        let count = |state, component| {
            self.normals.weight(statistics, state * self.components() + component)
        };
        let [means, covariances] = self.normals.slopes(statistics, priors);
        vec![dirichlet_slopes(&self.weights, &priors.weights, count), means, covariances]
    }

    fn log_prior(&self, priors: &Priors) -> f64 {
        dirichlet_log_density(&priors.weights, check::entries(&self.weights))
            + self.normals.log_prior(priors)
    }
}
