//! What states emit: the [`Emission`] trait, and one file per family.

mod block;
mod categorical;
mod coding;
mod contexts;
mod counts;
mod gaussian;
mod given;
mod marginal;
mod mixture;
mod multinomial;
mod normal;
mod poisson;
mod select;

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

pub(crate) use block::Rows;
pub use block::{Block, Columns};
pub use categorical::Categorical;
pub(crate) use coding::{Coding, KeptCodes};
pub(crate) use contexts::require_order_0;
pub use gaussian::Gaussian;
pub use given::LogDensities;
pub use marginal::{Marginal, Tails};
pub(crate) use marginal::{marginals, mixed_moments};
pub use mixture::GaussianMixture;
pub use multinomial::Multinomial;
pub use normal::Covariance;
pub(crate) use normal::{cholesky, raise_to_floor};
pub use poisson::Poisson;
use rand::{Rng, RngExt};
pub(crate) use select::{select, select_built_in};

use crate::{Error, Frozen, Priors, Result};

/// A family of distributions, one per state. Implement it to add your own; every kind of inference
/// and Baum-Welch then work with it, on all threads.
///
/// The engine hands over observations a [`Block`] at a time. It deals with wholly missing steps
/// itself, so only a family with several columns meets NaN.
///
/// # Example
///
/// ```
/// use std::sync::Arc;
/// use spalier::rand::{Rng, RngExt};
/// use spalier::{Block, Chain, Columns, Emission, Frozen, Hmm, Priors, Sequences};
///
/// #[derive(Debug)]
/// struct Exponential { rates: Vec<f64> }
///
/// impl Emission for Exponential {
///     fn family(&self) -> &str { "exponential" }
///     fn states(&self) -> usize { self.rates.len() }
///     fn width(&self) -> usize { 1 }
///     fn parameter_count(&self, frozen: &Frozen) -> usize { frozen.count("rates", self.states()) }
///
///     fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
///         for (state, rate) in self.rates.iter().enumerate() {
///             for (log, &x) in logs.column_mut(state).iter_mut().zip(block.column(0)) {
///                 *log = if x < 0.0 { f64::NEG_INFINITY } else { rate.ln() - rate * x };
///             }
///         }
///     }
///
///     fn sample(&self, state: usize, rng: &mut dyn Rng, row: &mut [f64]) -> spalier::Result<()> {
///         row[0] = -(1.0 - rng.random::<f64>()).ln() / self.rates[state];
///         Ok(())
///     }
///
///     // For each state: its weight, and its weighted sum.
///     fn statistics_len(&self) -> usize { 2 * self.states() }
///
///     fn accumulate(&self, block: &mut Block, weights: &Columns, statistics: &mut [f64]) {
///         for (state, sums) in statistics.chunks_mut(2).enumerate() {
///             for (weight, x) in weights.column(state).iter().zip(block.column(0)) {
///                 sums[0] += weight;
///                 sums[1] += weight * x;
///             }
///         }
///     }
///
///     fn updated(&self, sums: &[f64], _: &Priors, _: &Frozen) -> spalier::Result<Arc<dyn Emission>> {
///         let rate = |(sums, &old): (&[f64], &f64)| if sums[1] > 0.0 { sums[0] / sums[1] } else { old };
///         Ok(Arc::new(Self { rates: sums.chunks(2).zip(&self.rates).map(rate).collect() }))
///     }
/// }
///
/// let chain = Chain::new(vec![1.0], spalier::ndarray::array![[1.0]])?;
/// let model = Hmm::new(chain, Exponential { rates: vec![2.0] })?;
/// let waits = Sequences::numbers(vec![0.5, f64::NAN], 1)?;
/// assert!((model.log_likelihood(&waits)? - (2_f64.ln() - 1.0)).abs() < 1e-12);
/// # Ok::<(), spalier::Error>(())
/// ```
pub trait Emission: Any + Debug + Send + Sync {
    /// The family's name, in lower case.
    fn family(&self) -> &str;

    /// The number of states.
    fn states(&self) -> usize;

    /// The number of columns in an observation.
    fn width(&self) -> usize;

    /// The number of parameters that training is free to change.
    fn parameter_count(&self, frozen: &Frozen) -> usize;

    /// Fills column `state` of `logs` with `ln p(observation | state)` for each step of the block.
    ///
    /// A value that [`Emission::check`] refuses must get −∞ or NaN in every state: the engine looks
    /// for bad values only in sequences that turn out impossible.
    fn log_densities(&self, block: &mut Block, logs: &mut Columns);

    /// Says what is wrong with a value that no model of this family can emit in that column.
    ///
    /// # Errors
    /// The problem, in words. By default only infinities are refused.
    fn check(&self, column: usize, value: f64) -> Result<(), String> {
        let _ = column;
        if value.is_finite() { Ok(()) } else { Err(format!("{value} is not a finite number")) }
    }

    /// Whether a step may have some of its columns missing. If not, such a step counts as a value
    /// that [`Emission::check`] refuses.
    fn allows_partial_steps(&self) -> bool {
        true
    }

    /// Draws one observation from a state into `row`.
    ///
    /// # Errors
    /// If the parameters do not say enough to draw from.
    fn sample(&self, state: usize, rng: &mut dyn Rng, row: &mut [f64]) -> Result<()>;

    /// The distribution of one column in one state, for forecasts and residuals.
    ///
    /// # Errors
    /// By default, that the family has none.
    fn marginal(&self, state: usize, column: usize) -> Result<Box<dyn Marginal + '_>> {
        let _ = (state, column);
        Err(Error::Option(format!(
            "forecasts and residuals need a distribution function, but the family {:?} gives only \
             densities",
            self.family()
        )))
    }

    /// How many numbers the sufficient statistics take. They start as zeros.
    fn statistics_len(&self) -> usize;

    /// Adds a block to the statistics. Column `state` of `weights` holds that state's posterior
    /// at each step, and the block is as [`Emission::log_densities`] left it.
    fn accumulate(&self, block: &mut Block, weights: &Columns, statistics: &mut [f64]);

    /// A short cut of built-in families: [`Emission::log_densities`] without gathering the steps
    /// into columns. False means that it does not apply.
    #[doc(hidden)]
    fn log_densities_of_rows(
        &self,
        _: Rows<'_>,
        _notes: &mut Columns,
        _logs: &mut Columns,
    ) -> bool {
        false
    }

    /// [`Emission::accumulate`] for steps that took that short cut.
    #[doc(hidden)]
    fn accumulate_rows(
        &self,
        _: Rows<'_>,
        _notes: &mut Columns,
        _weights: &Columns,
        _: &mut [f64],
    ) {
    }

    /// Adds statistics of other data to `statistics`. By default entry by entry.
    fn merge(&self, statistics: &mut [f64], other: &[f64]) {
        for (sum, other) in statistics.iter_mut().zip(other) {
            *sum += other;
        }
    }

    /// Makes the statistics those of the same data seen `weight` times. By default every entry is
    /// multiplied, so a family with its own [`Emission::merge`] needs its own of this too.
    fn scale(&self, statistics: &mut [f64], weight: f64) {
        statistics.iter_mut().for_each(|sum| *sum *= weight);
    }

    /// The parameters that best explain the statistics. A state without weight keeps its own.
    ///
    /// # Errors
    /// If the priors do not fit, or a state has collapsed.
    fn updated(
        &self,
        statistics: &[f64],
        priors: &Priors,
        frozen: &Frozen,
    ) -> Result<Arc<dyn Emission>>;

    /// The log-density of the parameters under the priors that [`Emission::updated`] applies, up
    /// to a constant.
    fn log_prior(&self, priors: &Priors) -> f64 {
        let _ = priors;
        0.0
    }

    /// For the standard errors of built-in families: the gradient of what [`Emission::updated`]
    /// maximises, as one table for each array in the model file. A distribution's slopes may all
    /// be off by one constant.
    #[doc(hidden)]
    fn slopes(&self, _statistics: &[f64], _: &Priors) -> Vec<Vec<f64>> {
        Vec::new()
    }
}

impl dyn Emission {
    /// The emission as its own type, if it is a `T`.
    pub fn downcast_ref<T: Emission>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

/// The running sums of each row of `width` probabilities, for [`draw`].
pub(crate) fn running_sums(probs: &[f64], width: usize) -> Vec<f64> {
    let mut sums = probs.to_vec();
    for row in sums.chunks_exact_mut(width) {
        for entry in 1..width {
            row[entry] += row[entry - 1];
        }
    }
    sums
}

/// Draws an entry from the running sums of a distribution; never one of probability 0.
pub(crate) fn draw(sums: &[f64], rng: &mut dyn Rng) -> usize {
    let point = (1.0 - rng.random::<f64>()) * sums[sums.len() - 1];
    sums.partition_point(|&sum| sum < point)
}
