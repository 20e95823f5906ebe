//! Simple Good-Turing estimation, after Gale and Sampson (1995).

use std::collections::BTreeMap;

use super::Statistics;
use crate::{Categorical, Hmm, Multinomial};

/// Turing's own estimate is used while it is this many standard deviations from the smoothed one.
const SIGNIFICANT: f64 = 1.65;

/// Probabilities from counts, with some set aside for what was never seen.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GoodTuring {
    /// One for each count. Those of the zeros share `unseen`; without zeros they sum to `1 - unseen`.
    pub probs: Vec<f64>,
    /// The probability of everything that was never seen.
    pub unseen: f64,
    /// The slope of the fitted line, or `None` if Witten-Bell smoothing was used instead.
    pub slope: Option<f64>,
}

/// Estimates probabilities from how often each type was seen, by Simple Good-Turing.
///
/// The method needs a type that was seen once, another that was seen more often, and a slope below
/// −1 for the logarithm of the number of types against that of their count. Other tables get
/// Witten-Bell smoothing: with N observations of T types, a count r becomes `r / (N + T)`.
///
/// ```
/// let estimate = spalier::good_turing(&[1, 1, 1, 1, 2, 2, 4, 0]);
/// assert!(estimate.slope.is_some() && estimate.probs[7] == 4.0 / 12.0);
/// assert_eq!(spalier::good_turing(&[3, 3, 0]).probs, [0.375, 0.375, 0.25]);
/// ```
pub fn good_turing(counts: &[u64]) -> GoodTuring {
    let mut types = BTreeMap::new();
    counts.iter().for_each(|&count| *types.entry(count).or_insert(0.0) += 1.0);
    let zeros = types.remove(&0).unwrap_or(0.0);
    let table: Vec<(f64, f64)> = types.iter().map(|(&count, &n)| (count as f64, n)).collect();
    let total: f64 = table.iter().map(|(count, n)| count * n).sum();
    let slope = fitted_slope(&table);
    let (unseen, adjusted) = match slope {
        Some(slope) => (table[0].1 / total, adjusted_counts(&table, slope)),
        None if table.is_empty() => (1.0, Vec::new()),
        None => {
            let seen: f64 = types.values().sum();
            (seen / (total + seen), table.iter().map(|row| row.0).collect())
        }
    };
    let sum: f64 = adjusted.iter().zip(&table).map(|(count, (_, n))| count * n).sum();
    types.values_mut().zip(adjusted).for_each(|(p, count)| *p = (1.0 - unseen) * count / sum);
    let prob = |count| types.get(count).copied().unwrap_or(unseen / zeros);
    GoodTuring { probs: counts.iter().map(prob).collect(), unseen, slope }
}

/// `table` has each count, in increasing order, with its number of types.
fn fitted_slope(table: &[(f64, f64)]) -> Option<f64> {
    if table.len() < 2 || table[0].0 != 1.0 {
        return None;
    }
    // Each number of types is spread over the gap between the neighbouring counts.
    let point = |(row, &(count, n)): (usize, &(f64, f64))| {
        let below = if row == 0 { 0.0 } else { table[row - 1].0 };
        let above = table.get(row + 1).map_or(2.0 * count - below, |next| next.0);
        (count.ln(), (2.0 * n / (above - below)).ln())
    };
    let points: Vec<(f64, f64)> = table.iter().enumerate().map(point).collect();
    let centre = points.iter().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
    let rise: f64 = points.iter().map(|(x, y)| (x - centre) * y).sum();
    let run: f64 = points.iter().map(|(x, _)| (x - centre).powi(2)).sum();
    Some(rise / run).filter(|slope| slope.is_finite() && *slope < -1.0)
}

fn adjusted_counts(table: &[(f64, f64)], slope: f64) -> Vec<f64> {
    let smoothed = |count: f64| (count + 1.0) * (1.0 + 1.0 / count).powf(slope);
    let turing = |pair: &[(f64, f64)]| {
        let ((count, n), (next, next_n)) = (pair[0], pair[1]);
        let estimate = next * next_n / n;
        let deviation = next / n * (next_n * (1.0 + next_n / n)).sqrt();
        let differs = (estimate - smoothed(count)).abs() > SIGNIFICANT * deviation;
        (next == count + 1.0 && differs).then_some(estimate)
    };
    let mut adjusted: Vec<f64> = table.windows(2).map_while(turing).collect();
    adjusted.extend(table[adjusted.len()..].iter().map(|row| smoothed(row.0)));
    adjusted
}

/// Smooths the counts of one distribution, each given with the probability that it has now.
fn smooth<'a>(counts: impl Iterator<Item = &'a mut f64>, probs: impl Iterator<Item = f64>) {
    let possible: Vec<_> = counts.zip(probs).filter(|(_, p)| *p > 0.0).map(|pair| pair.0).collect();
    let whole: Vec<u64> = possible.iter().map(|count| count.round() as u64).collect();
    possible.into_iter().zip(good_turing(&whole).probs).for_each(|(count, p)| *count = p);
}

impl Statistics {
    /// Replaces the whole counts behind each distribution of `model` by Good-Turing estimates.
    pub(crate) fn with_good_turing(mut self, model: &Hmm) -> Self {
        let chain = model.chain();
        smooth(self.starts.iter_mut(), chain.start().iter().copied());
        for from in 0..chain.states() {
            let arcs = &mut self.arcs[chain.first_arc(from)..chain.first_arc(from + 1)];
            let probs =
                chain.arcs_from(from).map(|(_, p)| p).chain(chain.end().map(|end| end[from]));
            smooth(arcs.iter_mut().chain(self.ends.get_mut(from)), probs);
        }
        let counts = &mut self.emission;
        if let Some(categorical) = model.emission().downcast_ref::<Categorical>() {
            let stride = categorical.count_at(0, 1);
            for (state, probs) in categorical.probs().rows().into_iter().enumerate() {
                smooth(counts[state..].iter_mut().step_by(stride), probs.iter().copied());
            }
        } else if let Some(multinomial) = model.emission().downcast_ref::<Multinomial>() {
            for (state, probs) in multinomial.probs().rows().into_iter().enumerate() {
                let counts = counts[2 * state * probs.len()..].iter_mut().step_by(2);
                smooth(counts, probs.iter().copied());
            }
        }
        self
    }
}
