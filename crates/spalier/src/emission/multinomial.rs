//! Counts of categories in a number of trials.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};
use rand::Rng;
use rand_distr::{Binomial, Distribution};

use super::counts::{add_linear, add_weighted_sums, check_count, ln_factorial};
use super::marginal::Category;
use super::{Block, Columns, Emission, Marginal};
use crate::simd::dispatch;
use crate::train::{dirichlet_log_density, dirichlet_slopes, reestimate_rows};
use crate::{Error, Frozen, Priors, Result, check};

/// A step counts how often each of M categories came up. In state `k`, each trial gives category
/// `m` with probability `probs[[k, m]]`.
///
/// The number of trials is the step's own total, and may differ between steps. If some counts are
/// missing, the step is scored among the categories that are not.
#[derive(Debug, Clone)]
pub struct Multinomial {
    probs: Array2<f64>,
    log_probs: Array2<f64>,
    trials: Option<u64>,
}

impl Multinomial {
    /// Takes one row of probabilities per state.
    ///
    /// # Errors
    /// If a row is not a distribution.
    pub fn new(probs: Array2<f64>) -> Result<Self> {
        let probs = check::distributions("probs", probs)?;
        Ok(Self { log_probs: probs.mapv(f64::ln), probs, trials: None })
    }

    /// Sets the number of trials in a sampled step. Only sampling needs it.
    #[must_use]
    pub fn with_trials(self, trials: u64) -> Self {
        Self { trials: Some(trials), ..self }
    }

    /// The probabilities, K×M.
    pub fn probs(&self) -> ArrayView2<'_, f64> {
        self.probs.view()
    }

    /// The number of trials in a sampled step.
    pub fn trials(&self) -> Option<u64> {
        self.trials
    }

    /// The trials that the statistics ascribe to a state.
    pub(crate) fn trials_seen(&self, statistics: &[f64], state: usize) -> f64 {
        statistics[2 * state * self.width()..][..2 * self.width()].iter().step_by(2).sum()
    }

    /// Calls `visit(step, state, trials, share)` for each step with missing counts, where `share`
    /// is the state's probability of the categories that are not missing.
    fn for_each_partial_step(&self, block: &Block, mut visit: impl FnMut(usize, usize, f64, f64)) {
        if block.is_complete() {
            return;
        }
        let mut seen = Vec::new();
        for step in 0..block.steps() {
            seen.clear();
            seen.extend((0..self.width()).filter(|&column| !block.column(column)[step].is_nan()));
            let trials: f64 = seen.iter().map(|&column| block.column(column)[step]).sum();
            if seen.len() < self.width() && trials > 0.0 {
                for (state, probs) in check::rows_of(&self.probs).enumerate() {
                    let share: f64 = seen.iter().map(|&column| probs[column]).sum();
                    if share > 0.0 {
                        visit(step, state, trials, share);
                    }
                }
            }
        }
    }
}

impl Emission for Multinomial {
    fn family(&self) -> &str {
        "multinomial"
    }

    fn states(&self) -> usize {
        self.probs.nrows()
    }

    fn width(&self) -> usize {
        self.probs.ncols()
    }

    fn parameter_count(&self, frozen: &Frozen) -> usize {
        frozen.count("probs", self.probs.iter().filter(|&&p| p > 0.0).count() - self.states())
    }

    fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
        let (data, stride) = (&block.data, logs.stride());
        block.notes.reset(1, data.steps());
        let trials = block.notes.column_mut(0);
        trials.fill(0.0);
        logs.quads_mut(0).fill([0.0; 4]);
        for column in 0..self.width() {
            for ((log, trials), &n) in
                logs.column_mut(0).iter_mut().zip(&mut *trials).zip(data.column(column))
            {
                *log -= ln_factorial(n);
                *trials += n.max(0.0);
            }
        }
        for (log, &trials) in logs.column_mut(0).iter_mut().zip(&*trials) {
            *log += ln_factorial(trials);
        }
        // Backwards, because every state starts from the coefficient in column 0.
        for (state, log_probs) in check::rows_of(&self.log_probs).enumerate().rev() {
            logs.all_mut().copy_within(..stride, state * stride);
            for (column, &slope) in log_probs.iter().enumerate() {
                dispatch!(block.level, simd => add_linear(simd, logs.quads_mut(state), data.quads(column), slope, 0.0));
            }
        }
        self.for_each_partial_step(block, |step, state, trials, share| {
            logs.column_mut(state)[step] -= trials * share.ln();
        });
    }

    fn check(&self, _: usize, value: f64) -> Result<(), String> {
        check_count(value)
    }

    fn sample(&self, state: usize, rng: &mut dyn Rng, row: &mut [f64]) -> Result<()> {
        let unset = || {
            Error::parameter("trials", None, "sampling a multinomial needs the number of trials")
        };
        let mut left = self.trials.ok_or_else(unset)?;
        let probs = self.probs.row(state);
        // Each category takes its share of what the later ones have left.
        for (count, total) in row.iter_mut().zip(super::running_sums(&probs.to_vec(), probs.len()))
        {
            *count = total;
        }
        for (count, p) in row.iter_mut().zip(probs).rev() {
            let drawn = Binomial::new(left, p / *count).map_or(0, |binomial| binomial.sample(rng));
            (*count, left) = (drawn as f64, left - drawn);
        }
        Ok(())
    }

    fn marginal(&self, state: usize, column: usize) -> Result<Box<dyn Marginal + '_>> {
        let probs = &check::entries(&self.probs)[state * self.width()..][..self.width()];
        Ok(Box::new(Category { probs, column, trials: self.trials }))
    }

    fn statistics_len(&self) -> usize {
        2 * self.probs.len()
    }

    fn accumulate(&self, block: &mut Block, weights: &Columns, statistics: &mut [f64]) {
        let (width, sums) = (self.width(), statistics.as_chunks_mut().0);
        dispatch!(block.level, simd => add_weighted_sums(simd, &block.data, width, weights, &mut block.notes, sums));
        // A missing count enters by its expectation, given the trials that were seen.
        self.for_each_partial_step(block, |step, state, trials, share| {
            let weight = weights.column(state)[step] * trials;
            for column in (0..width).filter(|&column| block.column(column)[step].is_nan()) {
                sums[state * width + column][0] += weight * self.probs[[state, column]] / share;
            }
        });
    }

    fn updated(
        &self,
        statistics: &[f64],
        priors: &Priors,
        frozen: &Frozen,
    ) -> Result<Arc<dyn Emission>> {
        if frozen.contains("probs") {
            return Ok(Arc::new(self.clone()));
        }
        let count = |state, column| statistics[2 * (state * self.width() + column)];
        let probs = reestimate_rows("probs", &self.probs, &priors.probs, frozen, count)?;
        Ok(Arc::new(Self { trials: self.trials, ..Self::new(probs)? }))
    }

    fn slopes(&self, statistics: &[f64], priors: &Priors) -> Vec<Vec<f64>> {
        let count = |state, column| statistics[2 * (state * self.width() + column)];
        vec![dirichlet_slopes(&self.probs, &priors.probs, count)]
    }

    fn log_prior(&self, priors: &Priors) -> f64 {
        dirichlet_log_density(&priors.probs, check::entries(&self.probs))
    }
}
