//! Poisson and binomial counts. Their tails are summed here, because the incomplete gamma and beta
//! functions of libraries underflow far out and lose digits for large counts.

use std::sync::OnceLock;

use super::{Marginal, Tails};
use crate::emission::poisson::log_probability;
use crate::{Error, Result};

/// From this variance on, a tail near the mean has a thousand terms, and the saddlepoint
/// approximation gives its normal score to seven decimals.
const WIDE: f64 = 1e4;

/// A Poisson count.
pub(crate) struct Events {
    rate: f64,
    /// The tails at small counts, which data repeats.
    known: Vec<OnceLock<Tails>>,
}

impl Events {
    /// One of `count` that are in memory together.
    pub fn new(rate: f64, count: usize) -> Self {
        let len = ((2.0 * rate + 1024.0) as usize).min((1 << 16) / count);
        Self { rate, known: vec![OnceLock::new(); len] }
    }
}

impl Marginal for Events {
    fn moments(&self) -> Result<(f64, f64)> {
        Ok((self.rate, self.rate))
    }

    fn tails(&self, x: f64) -> Tails {
        let count = Count { trials: f64::INFINITY, hits: self.rate, misses: f64::INFINITY };
        match self.known.get((x + 1.0) as usize) {
            Some(known) => *known.get_or_init(|| count.tails(x)),
            None => count.tails(x),
        }
    }

    fn is_whole(&self) -> bool {
        true
    }
}

/// The count of one category of a multinomial.
pub(crate) struct Category<'a> {
    pub probs: &'a [f64],
    pub column: usize,
    pub trials: Option<u64>,
}

impl Category<'_> {
    /// The count when `trials` fall into the categories that are `seen`.
    fn among(&self, trials: f64, seen: impl Fn(usize) -> bool) -> Count {
        let others = (0..self.probs.len()).filter(|&other| other != self.column && seen(other));
        let (hit, miss): (_, f64) = (self.probs[self.column], others.map(|i| self.probs[i]).sum());
        let share = if hit > 0.0 { [hit, miss].map(|p| p / (hit + miss)) } else { [0.0, 1.0] };
        Count { trials, hits: trials * share[0], misses: trials * share[1] }
    }
}

impl Marginal for Category<'_> {
    fn moments(&self) -> Result<(f64, f64)> {
        let problem = "forecasting a multinomial needs the number of trials";
        let trials = self.trials.ok_or_else(|| Error::parameter("trials", None, problem))?;
        let count = self.among(trials as f64, |_| true);
        Ok((count.hits, count.variance()))
    }

    fn tails(&self, x: f64) -> Tails {
        self.among(self.trials.unwrap_or_default() as f64, |_| true).tails(x)
    }

    fn is_whole(&self) -> bool {
        true
    }

    fn tails_in_step(&self, x: f64, step: &[f64]) -> Tails {
        let trials = step.iter().filter(|count| !count.is_nan()).sum();
        self.among(trials, |column| !step[column].is_nan()).tails(x)
    }
}

/// A binomial count, by its expected hits and misses. With infinitely many trials it is Poisson.
struct Count {
    trials: f64,
    hits: f64,
    misses: f64,
}

impl Count {
    fn variance(&self) -> f64 {
        (self.hits.recip() + self.misses.recip()).recip()
    }

    fn tails(&self, x: f64) -> Tails {
        if x < 0.0 {
            return Tails::new(0.0, 1.0);
        } else if x >= self.trials {
            return Tails::new(1.0, 0.0);
        }
        let gap = x - self.hits + 0.5;
        if self.variance() > WIDE.max(10.0 * gap.abs()) {
            Tails::normal(self.saddlepoint_score(gap))
        } else if gap < 0.0 {
            let falls = (1..=x as u64).map(|back| self.rise(x - back as f64).recip());
            Tails::from_log_below(self.log_sum_from(x, falls))
        } else {
            let rises = (1..(self.trials - x) as u64).map(|on| self.rise(x + on as f64));
            Tails::from_log_above(self.log_sum_from(x + 1.0, rises))
        }
    }

    /// `p(n + 1) / p(n)`.
    fn rise(&self, n: f64) -> f64 {
        self.hits / (n + 1.0) * (1.0 - (n - self.hits) / self.misses)
    }

    /// The logarithm of `p(n)` plus the terms that follow from it by shrinking `ratios`.
    fn log_sum_from(&self, n: f64, ratios: impl Iterator<Item = f64>) -> f64 {
        let mut first = log_probability(n, self.hits);
        if self.trials.is_finite() {
            // Two Poisson counts, given their total.
            first += log_probability(self.trials - n, self.misses)
                - log_probability(self.trials, self.trials);
        }
        if first == f64::NEG_INFINITY {
            return first;
        }
        let terms = ratios.scan(1.0, |term, ratio| {
            *term *= ratio;
            (*term > 1e-17).then_some(*term)
        });
        (first + terms.sum::<f64>().ln_1p()).min(0.0)
    }

    /// Barndorff-Nielsen's r* with Daniels' second continuity correction, for a cut that lies
    /// `gap` above the mean, by at most a tenth of the variance.
    fn saddlepoint_score(&self, gap: f64) -> f64 {
        // 2((1 + d) ln(1 + d) − d) / d², by a series that does not cancel.
        let deviance =
            |d: f64| (1..=16).rev().fold(0.0, |rest, n| 2.0 / f64::from(n * (n + 1)) - d * rest);
        let (more, fewer) = (gap / self.hits, -gap / self.misses);
        let root = gap * (deviance(more) / self.hits + deviance(fewer) / self.misses).sqrt();
        if root.abs() < 1e-4 {
            let skew = (self.hits.recip() - self.misses.recip()) * self.variance().sqrt();
            return root + skew / 6.0;
        }
        let tilted = Self { hits: self.hits + gap, misses: self.misses - gap, ..*self };
        let tilt = more.ln_1p() - fewer.ln_1p();
        root + (2.0 * (0.5 * tilt).sinh() * tilted.variance().sqrt() / root).ln() / root
    }
}
