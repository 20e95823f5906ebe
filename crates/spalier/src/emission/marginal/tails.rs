//! The probability on either side of a value, however far out it lies.

use std::f64::consts::{SQRT_2, TAU};

use statrs::function::erf::erfc_inv;

/// A smaller probability is close to underflow, and is worked out by its logarithm.
const DEEP: f64 = 1e-280;
/// A little short of the standard deviations at which a normal tail is that small.
const DEEP_SCORE: f64 = 35.0;
const BELOW: usize = 0;
const ABOVE: usize = 1;

/// `P(X ≤ x)` and `P(X > x)`. Build it from the smaller of the two, which keeps its digits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tails {
    probs: [f64; 2],
    /// The logarithm of the smaller, where it may have underflowed.
    deep_log: Option<f64>,
}

impl Tails {
    /// From both probabilities.
    #[inline]
    pub fn new(below: f64, above: f64) -> Self {
        Self { probs: [below, above], deep_log: None }
    }

    /// From `ln P(X ≤ x)`.
    pub fn from_log_below(log: f64) -> Self {
        let below = log.exp();
        Self { probs: [below, -log.exp_m1()], deep_log: (below < DEEP).then_some(log) }
    }

    /// From `ln P(X > x)`.
    pub fn from_log_above(log: f64) -> Self {
        Self::from_log_below(log).mirrored()
    }

    /// Those of the standard normal distribution at `z`.
    #[inline]
    pub fn normal(z: f64) -> Self {
        let far = z.abs();
        let lower = if far > DEEP_SCORE {
            Self::from_log_below(log_normal_rest(far) - 0.5 * far * far)
        } else {
            let below = 0.5 * libm::erfc(far / SQRT_2);
            Self::new(below, 1.0 - below)
        };
        if z > 0.0 { lower.mirrored() } else { lower }
    }

    /// The value at which the standard normal distribution has these tails. It is always finite: a
    /// tail of 0 counts as the smallest normal `f64`.
    pub fn normal_score(self) -> f64 {
        let side = self.smaller();
        let far = if self.probs[side] >= DEEP {
            SQRT_2 * erfc_inv(2.0 * self.probs[side])
        } else {
            let log = Some(self.log(side)).filter(|log| log.is_finite());
            let log = log.unwrap_or(f64::MIN_POSITIVE.ln());
            // Each round gains three digits.
            (0..6).fold(DEEP_SCORE, |far, _| SQRT_2 * (log_normal_rest(far) - log).sqrt())
        };
        if side == BELOW { 0.0 - far } else { far }
    }

    /// Those of a mixture. Where `weights` may have underflowed, `log_weight` still knows them.
    #[inline]
    pub(crate) fn mixed(
        weights: &[f64],
        log_weight: impl Fn(usize) -> f64,
        tails: impl Fn(usize) -> Self,
    ) -> Self {
        let mut mixed = Self::new(0.0, 0.0);
        for (part, weight) in weights.iter().enumerate().filter(|&(_, &weight)| weight > 0.0) {
            let [below, above] = tails(part).probs;
            mixed.probs[BELOW] += weight * below;
            mixed.probs[ABOVE] += weight * above;
        }
        let side = mixed.smaller();
        if mixed.probs[side] < DEEP {
            let mut log = f64::NEG_INFINITY;
            for part in 0..weights.len() {
                crate::arcs::add_log(&mut log, log_weight(part) + tails(part).log(side));
            }
            mixed.deep_log = Some(log);
        }
        mixed
    }

    #[inline]
    fn mirrored(self) -> Self {
        Self { probs: [self.probs[ABOVE], self.probs[BELOW]], ..self }
    }

    #[inline]
    fn smaller(self) -> usize {
        if self.probs[BELOW] <= self.probs[ABOVE] { BELOW } else { ABOVE }
    }

    fn log(self, side: usize) -> f64 {
        self.deep_log.filter(|_| side == self.smaller()).unwrap_or_else(|| self.probs[side].ln())
    }
}

/// `ln P(Z > z) + z²/2` by the asymptotic series, to full precision from [`DEEP_SCORE`] on.
fn log_normal_rest(z: f64) -> f64 {
    let series = (1..=6).rev().fold(1.0, |rest, n| 1.0 - f64::from(2 * n - 1) / (z * z) * rest);
    series.ln() - z.ln() - 0.5 * TAU.ln()
}
