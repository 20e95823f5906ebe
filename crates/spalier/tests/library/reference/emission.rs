//! The densities of the five families.

use spalier::ndarray::{Array2, Axis};
use spalier::{Categorical, Covariance, Gaussian, GaussianMixture, Hmm, Multinomial, Poisson};

use super::log_sum;
use super::normal::Normal;
use crate::support::emission;

#[derive(Clone)]
pub enum Family {
    Categorical(Array2<f64>),
    Multinomial(Array2<f64>),
    Poisson(Array2<f64>),
    /// A plain Gaussian is a mixture of one. `normals` are listed state by state, and each
    /// `sharing` consecutive ones have the same covariance.
    Mixture {
        kind: Covariance,
        weights: Array2<f64>,
        normals: Vec<Normal>,
        sharing: usize,
    },
}

/// The columns that are not missing, with their values.
pub fn observed(row: &[f64]) -> impl Iterator<Item = (usize, f64)> + Clone + '_ {
    row.iter().copied().enumerate().filter(|(_, x)| !x.is_nan())
}

/// `ln(base^n / n!)`.
fn log_term(base: f64, n: f64) -> f64 {
    if n == 0.0 { 0.0 } else { n * base.ln() - libm::lgamma(n + 1.0) }
}

impl Family {
    pub fn new(model: &Hmm) -> Self {
        let mixture = |kind, weights, normals, group| {
            let sharing = if kind == Covariance::Tied { group } else { 1 };
            Self::Mixture { kind, weights, normals, sharing }
        };
        match model.emission().family() {
            "categorical" => Self::Categorical(emission::<Categorical>(model).probs().to_owned()),
            "multinomial" => Self::Multinomial(emission::<Multinomial>(model).probs().to_owned()),
            "poisson" => Self::Poisson(emission::<Poisson>(model).rates().to_owned()),
            "gaussian" => {
                let (own, states) = (emission::<Gaussian>(model), model.emission().states());
                let normal =
                    |k| Normal::new(own.means().row(k), own.covariances().index_axis(Axis(0), k));
                mixture(
                    own.covariance(),
                    Array2::ones((states, 1)),
                    (0..states).map(normal).collect(),
                    states,
                )
            }
            _ => {
                let own = emission::<GaussianMixture>(model);
                let (weights, means, covariances) = (own.weights(), own.means(), own.covariances());
                let normal = |((k, m), _)| {
                    let covariance = covariances.index_axis(Axis(0), k).index_axis_move(Axis(0), m);
                    Normal::new(means.index_axis(Axis(0), k).row(m), covariance)
                };
                let normals = weights.indexed_iter().map(normal).collect();
                mixture(own.covariance(), weights.to_owned(), normals, weights.ncols())
            }
        }
    }

    pub fn log_density(&self, state: usize, row: &[f64]) -> f64 {
        let seen = observed(row);
        match self {
            Self::Categorical(probs) => seen.map(|(_, x)| probs[[state, x as usize]].ln()).sum(),
            Self::Poisson(rates) => {
                seen.map(|(d, n)| log_term(rates[[state, d]], n) - rates[[state, d]]).sum()
            }
            // The trials that were seen are shared among the categories that were seen.
            Self::Multinomial(probs) => {
                let trials: f64 = seen.clone().map(|(_, n)| n).sum();
                let share: f64 = seen.clone().map(|(d, _)| probs[[state, d]]).sum();
                let terms: f64 = seen.map(|(d, n)| log_term(probs[[state, d]], n)).sum();
                if share > 0.0 { terms - log_term(share, trials) } else { terms }
            }
            Self::Mixture { weights, normals, .. } => {
                let own = weights.row(state).into_iter().zip(&normals[state * weights.ncols()..]);
                log_sum(&Vec::from_iter(
                    own.map(|(weight, normal)| weight.ln() + normal.given(row).0),
                ))
            }
        }
    }

    pub fn may_collapse(&self) -> bool {
        matches!(self, Self::Mixture { normals, .. } if normals.iter().any(Normal::is_nearly_singular))
    }
}
