//! Means and covariances from moments and priors.

use std::f64::consts::TAU;

use ndarray::ArrayD;

use super::moments::{Moments, entries};
use super::{Covariance, Normals, raise_to_floor};
use crate::{Error, Frozen, Priors, Pseudo, Result, check};

/// With less weight than this, the moments describe the nearest outlier and not a distribution.
const NEGLIGIBLE: f64 = 1e-9;

impl Normals {
    pub fn updated(&self, statistics: &[f64], priors: &Priors, frozen: &Frozen) -> Result<Self> {
        priors.means.check("means", self.means.len(), f64::MIN)?;
        priors.means_weight.check("the means' weight", self.count(), 0.0)?;
        let least = if matches!(priors.scatter, Pseudo::Same(_)) { 0.0 } else { f64::MIN };
        priors.scatter.check("scatter", self.covariances.len(), least)?;
        priors.scatter_weight.check("the scatter's weight", self.count(), f64::MIN)?;

        let floor = self.floor(&priors.variance_floor)?;

        let (width, len, group) = (self.width, self.covariance_len(), self.group());
        let mut statistics = statistics.to_vec();
        let mut moments = statistics
            .chunks_exact_mut(self.moments_len())
            .map(|numbers| Moments::new(numbers, width));
        let mut means = check::entries(&self.means).to_vec();
        let mut covariances = check::entries(&self.covariances).to_vec();
        let mut scatter = vec![0.0; len];
        for first in (0..self.count()).step_by(group) {
            let mut weight = priors.scatter_weight.at(first);
            for (r, c, entry) in entries(width, len) {
                scatter[entry] = self.prior_scatter(priors, first, r, c, entry);
            }
            for (index, mut moments) in (first..first + group).zip(&mut moments) {
                let mean = &mut means[index * width..][..width];
                weight += *moments.weight;
                fit_mean(mean, &mut moments, index, priors, frozen);
                scatter.iter_mut().zip(&*moments.second).for_each(|(sum, second)| *sum += second);
            }
            let unseen = weight - priors.scatter_weight.at(first) < NEGLIGIBLE
                && scatter[0] < NEGLIGIBLE * self.covariance(first)[0];
            let is_held = |entry: &usize| frozen.holds("covariances", first * len + entry);
            if weight < NEGLIGIBLE || unseen || (0..len).all(|entry| is_held(&entry)) {
                continue;
            }
            self.shape_covariance(&mut scatter, weight);
            if let Some(floor) = &floor {
                raise_to_floor(&mut scatter, floor);
            }
            (0..len)
                .filter(is_held)
                .for_each(|entry| scatter[entry] = self.covariance(first)[entry]);
            if floor.is_none() && is_noise(&scatter, &means[first * width..][..width]) {
                return Err(Error::Collapsed { state: (first / self.per_state()).into() });
            }
            for covariance in covariances[first * len..].chunks_exact_mut(len).take(group) {
                covariance.copy_from_slice(&scatter);
            }
        }
        let like = |old: &ArrayD<f64>, new| {
            ArrayD::from_shape_vec(old.raw_dim(), new).expect("the old shape")
        };
        Self::new(Some(self.kind), like(&self.means, means), like(&self.covariances, covariances))
            .map_err(|error| match error {
                Error::Parameter { state: Some(state), .. } => Error::Collapsed { state },
                other => other,
            })
    }

    /// The least variance of each column, if there is one.
    fn floor(&self, given: &Pseudo) -> Result<Option<Vec<f64>>> {
        if given.is_zero() {
            return Ok(None);
        }
        given.check("variance_floor", self.width, f64::MIN_POSITIVE)?;
        let mut floor: Vec<f64> = (0..self.width).map(|column| given.at(column)).collect();
        if self.kind == Covariance::Spherical {
            floor = vec![floor.into_iter().fold(0.0, f64::max); self.width];
        }
        Ok(Some(floor))
    }

    pub(super) fn prior_scatter(
        &self,
        priors: &Priors,
        index: usize,
        r: usize,
        c: usize,
        entry: usize,
    ) -> f64 {
        match priors.scatter {
            Pseudo::Same(_) if r != c => 0.0,
            _ => priors.scatter.at(index * self.covariance_len() + entry),
        }
    }

    /// Turns the entries that count of a scatter into a whole covariance of this kind.
    fn shape_covariance(&self, scatter: &mut [f64], weight: f64) {
        let (width, len) = (self.width, scatter.len());
        for (r, c, entry) in entries(width, len) {
            scatter[entry] /= weight;
            if r != c {
                scatter[c * width + r] = scatter[entry];
            }
        }
        if self.kind == Covariance::Spherical {
            scatter.fill(scatter.iter().sum::<f64>() / width as f64);
        }
    }

    pub fn log_prior(&self, priors: &Priors) -> f64 {
        if priors.means_weight.is_zero()
            && priors.scatter.is_zero()
            && priors.scatter_weight.is_zero()
        {
            return 0.0;
        }
        let (width, mut total) = (self.width, 0.0);
        for (index, factor) in self.factors.iter().enumerate() {
            let own = index % self.group() == 0;
            let pull = |d: usize| self.mean(index)[d] - priors.means.at(index * width + d);
            for (r, c, entry) in entries(width, self.covariance_len()) {
                let scatter =
                    if own { self.prior_scatter(priors, index, r, c, entry) } else { 0.0 };
                let spread = scatter + priors.means_weight.at(index) * pull(r) * pull(c);
                total -= if r == c { 0.5 } else { 1.0 } * spread * factor.precision(r, c);
            }
            if own {
                total +=
                    priors.scatter_weight.at(index) * (factor.peak + 0.5 * width as f64 * TAU.ln());
            }
        }
        total
    }
}

/// Updates `mean`, and leaves the scatter about it in `moments.second`, the prior's pull included.
fn fit_mean(
    mean: &mut [f64],
    moments: &mut Moments<'_>,
    index: usize,
    priors: &Priors,
    frozen: &Frozen,
) {
    let (width, weight, pull) = (mean.len(), *moments.weight, priors.means_weight.at(index));
    let target = |d: usize| priors.means.at(index * width + d);
    let moves = |d: usize| weight + pull >= NEGLIGIBLE && !frozen.holds("means", index * width + d);
    // As offsets from the anchor, which keep digits that the rounded mean loses.
    let offset = |d: usize| match moves(d) {
        true if pull > 0.0 => {
            (moments.first[d] + pull * (target(d) - moments.anchor[d])) / (weight + pull)
        }
        true => moments.first[d] / weight,
        false => mean[d] - moments.anchor[d],
    };
    for (r, c, entry) in entries(width, moments.second.len()) {
        let moved = moments.first[r] - weight * offset(r);
        moments.second[entry] -= offset(r) * moments.first[c] + moved * offset(c);
        if pull > 0.0 {
            let gap = |d: usize| (moments.anchor[d] - target(d)) + offset(d);
            moments.second[entry] += pull * gap(r) * gap(c);
        }
    }
    for d in 0..width {
        if moves(d) {
            moments.first[d] =
                (moments.first[d] + pull * (target(d) - moments.anchor[d])) / (weight + pull);
            mean[d] = moments.anchor[d] + moments.first[d];
        }
    }
}

/// Whether some variance is no larger than the rounding error of its mean.
fn is_noise(covariance: &[f64], mean: &[f64]) -> bool {
    let stride = if covariance.len() == mean.len() { 1 } else { mean.len() + 1 };
    let mut variances = covariance.iter().step_by(stride).zip(mean);
    variances.any(|(variance, mean)| variance.sqrt() <= 0.25 * f64::EPSILON * mean.abs())
}
