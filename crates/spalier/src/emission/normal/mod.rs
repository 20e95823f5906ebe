//! A set of multivariate normal distributions: the states of a Gaussian emission, or the
//! components of a mixture.

mod by_rows;
mod covariance;
mod density;
mod factor;
mod floor;
mod gaps;
mod moments;
mod slopes;
mod update;

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

pub use covariance::Covariance;
use factor::Factor;
pub(crate) use factor::cholesky;
pub(crate) use floor::raise_to_floor;
use gaps::Gaps;
pub(super) use moments::Observed;
use ndarray::{ArrayD, ArrayViewD};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::Columns;
use super::marginal::Normal;
use crate::simd::Quads;
use crate::{Error, Frozen, Result, check};

#[derive(Debug, Clone)]
pub(super) struct Normals {
    kind: Covariance,
    /// K×D, or K×M×D for mixtures.
    means: ArrayD<f64>,
    /// Shaped like the means if they are diagonal, and with one more axis if not.
    covariances: ArrayD<f64>,
    factors: Vec<Factor>,
    /// The parameters as two kernels want them.
    by_row: OnceLock<Arc<Quads>>,
    by_group: OnceLock<Arc<Quads>>,
    width: usize,
}

/// Columns that kernels need only while they run.
#[derive(Default)]
struct Scratch {
    gaps: Gaps,
    deviations: Columns,
    numbers: Vec<f64>,
    heavy: Vec<usize>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Normals {
    /// Without a `kind`, it follows from the shape of the covariances.
    pub fn new(
        kind: Option<Covariance>,
        means: ArrayD<f64>,
        covariances: ArrayD<f64>,
    ) -> Result<Self> {
        let means = check::filled("means", means)?;
        let (kind, covariances) = covariance::expand(kind, means.shape(), covariances)?;
        let width = means.shape()[means.ndim() - 1];
        let (factors, by_row, by_group) = Default::default();
        let mut normals = Self { kind, means, covariances, factors, by_row, by_group, width };
        for index in 0..normals.count() {
            let wrong = |name, problem: String| {
                let (state, component) = (index / normals.per_state(), index % normals.per_state());
                let place = if normals.means.ndim() > 2 {
                    format!("component {component}: ")
                } else {
                    String::new()
                };
                Error::parameter(name, state, place + &problem)
            };
            if let Some(mean) = normals.mean(index).iter().find(|mean| !mean.is_finite()) {
                return Err(wrong("means", format!("{mean} is not a finite number")));
            }
            let first_tied = normals.covariance(index - index % normals.group());
            let factor = kind
                .check(normals.covariance(index), first_tied)
                .and_then(|()| Factor::new(normals.mean(index), normals.covariance(index)))
                .map_err(|problem| wrong("covariances", problem))?;
            normals.factors.push(factor);
        }
        Ok(normals)
    }

    pub fn kind(&self) -> Covariance {
        self.kind
    }

    pub fn means(&self) -> ArrayViewD<'_, f64> {
        self.means.view()
    }

    pub fn covariances(&self) -> ArrayViewD<'_, f64> {
        self.covariances.view()
    }

    pub fn states(&self) -> usize {
        self.means.shape()[0]
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn count(&self) -> usize {
        self.means.len() / self.width
    }

    fn has_independent_columns(&self) -> bool {
        self.covariance_len() == self.width
    }

    fn per_state(&self) -> usize {
        self.count() / self.states()
    }

    /// How many neighbours share one covariance: all states, or one state's components.
    fn group(&self) -> usize {
        if self.kind == Covariance::Tied { self.means.shape()[self.means.ndim() - 2] } else { 1 }
    }

    fn mean(&self, index: usize) -> &[f64] {
        &check::entries(&self.means)[index * self.width..][..self.width]
    }

    /// The numbers that are stored for one covariance: D or D×D.
    fn covariance_len(&self) -> usize {
        if self.kind.is_diagonal() { self.width } else { self.width * self.width }
    }

    fn covariance(&self, index: usize) -> &[f64] {
        &check::entries(&self.covariances)[index * self.covariance_len()..][..self.covariance_len()]
    }

    /// `used` is the number of Gaussians that have any weight.
    pub fn parameter_count(&self, frozen: &Frozen, used: usize) -> usize {
        let each = match self.kind {
            Covariance::Spherical => 1,
            Covariance::Diagonal => self.width,
            Covariance::Full | Covariance::Tied => self.width * (self.width + 1) / 2,
        };
        let covariances = used.min(self.count() / self.group());
        frozen.count("means", used * self.width) + frozen.count("covariances", covariances * each)
    }

    pub fn marginal(&self, index: usize, column: usize) -> Normal {
        let stride = if self.kind.is_diagonal() { 1 } else { self.width + 1 };
        let deviation = self.covariance(index)[column * stride].sqrt();
        Normal { mean: self.mean(index)[column], deviation }
    }

    pub fn sample(&self, index: usize, rng: &mut dyn Rng, row: &mut [f64]) {
        row.fill_with(|| rng.sample(StandardNormal));
        self.factors[index].colour(row);
        for (x, mean) in row.iter_mut().zip(self.mean(index)) {
            *x += mean;
        }
    }
}
