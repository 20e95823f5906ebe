//! Counts of independent events.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2};
use rand::Rng;
use rand_distr::Distribution;

use super::counts::{add_linear, add_weighted_sums, check_count, ln_factorial, stirling_rest};
use super::marginal::Events;
use super::{Block, Columns, Emission, Marginal};
use crate::simd::dispatch;
use crate::{Error, Frozen, Priors, Result, check};

/// From here on, `n ln λ − λ − ln n!` cancels too many digits.
const LARGE_COUNT: f64 = 65_536.0;

/// In state `k`, column `d` is a Poisson count with mean `rates[[k, d]]`, independent of the others.
#[derive(Debug, Clone)]
pub struct Poisson {
    rates: Array2<f64>,
    log_rates: Vec<f64>,
}

impl Poisson {
    /// Takes one row of rates per state. A rate of 0 always gives the count 0.
    ///
    /// # Errors
    /// If a rate is negative or not finite.
    pub fn new(rates: Array2<f64>) -> Result<Self> {
        let rates = check::filled("rates", rates)?;
        if let Some(((state, _), rate)) =
            rates.indexed_iter().find(|(_, r)| !(0.0..=f64::MAX).contains(*r))
        {
            return Err(Error::parameter(
                "rates",
                state,
                format!("{rate} is not a finite number from 0 up"),
            ));
        }
        let log_rates = check::entries(&rates).iter().map(|rate| rate.ln()).collect();
        Ok(Self { rates, log_rates })
    }

    /// The rates, K×D.
    pub fn rates(&self) -> ArrayView2<'_, f64> {
        self.rates.view()
    }
}

/// `ln p(n | rate)` without cancellation, for any `n` that is not missing.
pub(super) fn log_probability(n: f64, rate: f64) -> f64 {
    if n >= LARGE_COUNT && check_count(n).is_ok() {
        let log_ratio = if rate > 0.5 * n { ((rate - n) / n).ln_1p() } else { rate.ln() - n.ln() };
        n * log_ratio - (rate - n) - stirling_rest(n)
    } else {
        (if n == 0.0 { 0.0 } else { n * rate.ln() }) - rate - ln_factorial(n)
    }
}

impl Emission for Poisson {
    fn family(&self) -> &str {
        "poisson"
    }

    fn states(&self) -> usize {
        self.rates.nrows()
    }

    fn width(&self) -> usize {
        self.rates.ncols()
    }

    fn parameter_count(&self, frozen: &Frozen) -> usize {
        frozen.count("rates", self.rates.iter().filter(|&&rate| rate > 0.0).count())
    }

    fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
        let (width, data, level) = (self.width(), &block.data, block.level);
        let large = |column: &usize| {
            data.column(*column).iter().fold(false, |any, &n| any | (n >= LARGE_COUNT))
        };
        let (large, small): (Vec<usize>, Vec<usize>) = (0..width).partition(large);

        logs.quads_mut(0).fill([0.0; 4]);
        for &column in &small {
            for (log, &n) in logs.column_mut(0).iter_mut().zip(data.column(column)) {
                *log -= ln_factorial(n);
            }
        }
        let stride = logs.stride();
        // Backwards, because every state starts from the factorials in column 0.
        for (state, rates) in check::rows_of(&self.rates).enumerate().rev() {
            logs.all_mut().copy_within(..stride, state * stride);
            for &column in &small {
                let (logs, slope) = (logs.quads_mut(state), self.log_rates[state * width + column]);
                dispatch!(level, simd => add_linear(simd, logs, data.quads(column), slope, -rates[column]));
            }
            for &column in &large {
                for (log, &n) in logs.column_mut(state).iter_mut().zip(data.column(column)) {
                    *log += if n.is_nan() { 0.0 } else { log_probability(n, rates[column]) };
                }
            }
        }
    }

    fn check(&self, _: usize, value: f64) -> Result<(), String> {
        check_count(value)
    }

    fn sample(&self, state: usize, rng: &mut dyn Rng, row: &mut [f64]) -> Result<()> {
        for (count, &rate) in row.iter_mut().zip(self.rates.row(state)) {
            *count = match rand_distr::Poisson::new(rate) {
                Ok(poisson) => poisson.sample(rng),
                Err(_) if rate == 0.0 => 0.0,
                Err(_) => {
                    return Err(Error::parameter(
                        "rates",
                        state,
                        format!("{rate} is too large to sample"),
                    ));
                }
            };
        }
        Ok(())
    }

    fn marginal(&self, state: usize, column: usize) -> Result<Box<dyn Marginal + '_>> {
        Ok(Box::new(Events::new(self.rates[[state, column]], self.rates.len())))
    }

    fn statistics_len(&self) -> usize {
        2 * self.rates.len()
    }

    fn accumulate(&self, block: &mut Block, weights: &Columns, statistics: &mut [f64]) {
        let sums = statistics.as_chunks_mut().0;
        dispatch!(block.level, simd => add_weighted_sums(simd, &block.data, self.width(), weights, &mut block.notes, sums));
    }

    fn updated(
        &self,
        statistics: &[f64],
        priors: &Priors,
        frozen: &Frozen,
    ) -> Result<Arc<dyn Emission>> {
        priors.rate_counts.check_counts("rate counts", self.rates.len())?;
        priors.rate_exposure.check("rate exposure", self.rates.len(), 0.0)?;
        let mut rates = self.rates.clone();
        for (entry, (rate, [events, steps])) in
            rates.iter_mut().zip(statistics.as_chunks().0).enumerate()
        {
            let steps = steps + priors.rate_exposure.at(entry);
            let new = (events + priors.rate_counts.at(entry)).max(0.0) / steps;
            if *rate > 0.0 && new.is_finite() && !frozen.holds("rates", entry) {
                *rate = new;
            }
        }
        Ok(Arc::new(Self::new(rates)?))
    }

    fn slopes(&self, statistics: &[f64], priors: &Priors) -> Vec<Vec<f64>> {
        let slope = |(entry, (rate, [events, steps])): (usize, (&f64, &[f64; 2]))| {
            (events + priors.rate_counts.at(entry)) / rate
                - (steps + priors.rate_exposure.at(entry))
        };
        vec![self.rates.iter().zip(statistics.as_chunks().0).enumerate().map(slope).collect()]
    }

    fn log_prior(&self, priors: &Priors) -> f64 {
        let positive = self.rates.iter().enumerate().filter(|&(_, &rate)| rate > 0.0);
        let term = |(entry, rate): (usize, &f64)| {
            priors.rate_counts.at(entry) * self.log_rates[entry]
                - priors.rate_exposure.at(entry) * rate
        };
        positive.map(term).sum()
    }
}
