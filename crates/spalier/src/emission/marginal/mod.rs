//! What one state emits in one column: all that forecasts and residuals need of a family.

mod count;
mod normal;
mod symbol;
mod tails;

pub(super) use count::{Category, Events};
pub(super) use normal::{Normal, NormalMixture};
pub(super) use symbol::SymbolIndex;
pub use tails::Tails;

use super::Emission;
use crate::Result;

/// The distribution of one column in one state, whatever the other columns hold.
///
/// ```
/// use spalier::{Marginal, Tails};
///
/// struct Exponential { rate: f64 }
///
/// impl Marginal for Exponential {
///     fn moments(&self) -> spalier::Result<(f64, f64)> { Ok((1.0 / self.rate, self.rate.powi(-2))) }
///     fn tails(&self, x: f64) -> Tails { Tails::from_log_above(-self.rate * x.max(0.0)) }
/// }
///
/// assert!(Exponential { rate: 1.0 }.tails(2_f64.ln()).normal_score().abs() < 1e-12);
/// ```
pub trait Marginal: Send + Sync {
    /// The mean and the variance.
    ///
    /// # Errors
    /// If the parameters do not say enough to forecast from.
    fn moments(&self) -> Result<(f64, f64)>;

    /// `P(X ≤ x)` and `P(X > x)`, for any finite `x`. It is a whole number if the values are.
    fn tails(&self, x: f64) -> Tails;

    /// Whether the values are whole numbers.
    fn is_whole(&self) -> bool {
        false
    }

    /// [`Marginal::tails`] at an observed step, for a family whose densities take something in the
    /// step as given, such as its number of trials.
    fn tails_in_step(&self, x: f64, step: &[f64]) -> Tails {
        let _ = step;
        self.tails(x)
    }
}

/// For each column, the marginal of each state.
pub(crate) fn marginals(emission: &dyn Emission) -> Result<Vec<Vec<Box<dyn Marginal + '_>>>> {
    let of_column =
        |column| (0..emission.states()).map(|state| emission.marginal(state, column)).collect();
    (0..emission.width()).map(of_column).collect()
}

/// The mean and variance of a mixture, from each part's weight, mean and variance.
pub(crate) fn mixed_moments(weights: &[f64], parts: &[(f64, f64)]) -> (f64, f64) {
    let parts = weights.iter().zip(parts).filter(|&(&weight, _)| weight > 0.0);
    let mean: f64 = parts.clone().map(|(weight, (mean, _))| weight * mean).sum();
    (mean, parts.map(|(weight, (own, variance))| weight * (variance + (own - mean).powi(2))).sum())
}
