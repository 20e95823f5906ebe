//! A normal distribution, and a mixture of them.

use super::{Marginal, Tails, mixed_moments};
use crate::Result;

pub(crate) struct Normal {
    pub mean: f64,
    pub deviation: f64,
}

impl Marginal for Normal {
    fn moments(&self) -> Result<(f64, f64)> {
        Ok((self.mean, self.deviation.powi(2)))
    }

    fn tails(&self, x: f64) -> Tails {
        Tails::normal((x - self.mean) / self.deviation)
    }
}

pub(crate) struct NormalMixture {
    pub weights: Vec<f64>,
    pub parts: Vec<Normal>,
}

impl Marginal for NormalMixture {
    fn moments(&self) -> Result<(f64, f64)> {
        let parts: Result<Vec<_>> = self.parts.iter().map(Normal::moments).collect();
        Ok(mixed_moments(&self.weights, &parts?))
    }

    fn tails(&self, x: f64) -> Tails {
        Tails::mixed(
            &self.weights,
            |part| self.weights[part].ln(),
            |part| self.parts[part].tails(x),
        )
    }
}
