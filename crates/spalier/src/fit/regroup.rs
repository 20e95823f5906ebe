//! Split and merge: new starts near a good model.
//!
//! A poor optimum typically spends two states on one regime and one state on two. A move dissolves
//! one state into the others, and gives it part of the steps of another.

use ndarray::{Array2, Axis};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_chacha::ChaCha8Rng;

use super::groups::{self, Labels};
use super::starts::Starts;
use crate::{Hmm, Result};

/// What tells the two parts of a split state apart.
#[derive(Clone, Copy)]
enum Split {
    Level,
    Spread,
    /// Nearness to the value of one step.
    Value,
    /// Nearness to one step in time.
    Time,
    StepBefore,
    StepAfter,
    Chance,
}

const SPLITS: [Split; 7] = [
    Split::Level,
    Split::Spread,
    Split::Value,
    Split::Time,
    Split::StepBefore,
    Split::StepAfter,
    Split::Chance,
];

/// The imaginary observations behind each estimate. A move is meant to keep what is sharp.
const PULL: f64 = 0.15;

pub(super) struct Regrouping<'a> {
    starts: &'a Starts<'a>,
    /// Of the sample, under the good model.
    posteriors: Array2<f64>,
    /// For each state, the inverse of what dissolving it would cost in log-likelihood, roughly.
    spareness: Vec<f64>,
}

impl<'a> Regrouping<'a> {
    pub fn new(starts: &'a Starts<'a>, posteriors: Array2<f64>) -> Self {
        let costs =
            posteriors.fold_axis(Axis(0), 1.0, |cost, p| cost - (1.0 + 1e-6 - p).ln().min(0.0));
        Self { starts, posteriors, spareness: costs.iter().map(|cost| cost.recip()).collect() }
    }

    /// The move with this index among all starts.
    pub fn model(&self, index: usize) -> Result<Hmm> {
        let (rng, states) = (&mut self.starts.rng(index), self.spareness.len());
        let freed = match WeightedIndex::new(&self.spareness) {
            Ok(by_spareness) if rng.random() => rng.sample(by_spareness),
            _ => rng.random_range(0..states),
        };
        let split = (freed + rng.random_range(1..states)) % states;
        let mut labels = self.without(freed, rng);
        let steps = groups::members(&labels, states).swap_remove(split);
        if !steps.is_empty() {
            let (keys, share) = (self.keys(index, &steps, rng), rng.random_range(0.1..0.5));
            let parts = groups::by_rank(&keys, &[share, 1.0 - share]);
            for (&step, part) in steps.iter().zip(parts) {
                labels[step] = [freed, split][part];
            }
        }
        self.starts.fitted_to(&labels, PULL, rng)
    }

    /// A state other than `freed` for each step: drawn by the posteriors, which keeps overlaps, or
    /// the likeliest, which keeps runs.
    fn without(&self, freed: usize, rng: &mut ChaCha8Rng) -> Labels {
        let others = || (0..self.spareness.len()).filter(|&state| state != freed);
        let highest = |weights: &dyn Fn(usize) -> f64| {
            others()
                .max_by(|&a, &b| weights(a).total_cmp(&weights(b)))
                .expect("there are other states")
        };
        let overlaps = self.posteriors.column(freed).dot(&self.posteriors);
        let (heir, draws) = (highest(&|state| overlaps[state]), rng.random_ratio(2, 3));
        let label = |row: ndarray::ArrayView1<'_, f64>| {
            let weight = |state: usize| row[state] + if state == heir { 1e-9 } else { 0.0 };
            if !draws {
                return highest(&weight);
            }
            let mut rest = rng.random::<f64>() * others().map(weight).sum::<f64>();
            let passes = |&state: &usize| {
                rest -= weight(state);
                rest < 0.0
            };
            others().find(passes).unwrap_or(heir)
        };
        self.posteriors.rows().into_iter().map(label).collect()
    }

    /// A number for each of `steps`. Those with the lowest go to the freed state.
    fn keys(&self, index: usize, steps: &[usize], rng: &mut ChaCha8Rng) -> Vec<f64> {
        let mut values = self.starts.feature(rng);
        let (split, chosen) =
            (SPLITS[index % SPLITS.len()], steps[rng.random_range(0..steps.len())]);
        let mean = steps.iter().map(|&step| values[step]).sum::<f64>() / steps.len() as f64;
        if let Some(centre) = match split {
            Split::Spread => Some(mean),
            Split::Value => Some(values[chosen]),
            _ => None,
        } {
            values.iter_mut().for_each(|value| *value = (*value - centre).abs());
        }
        let is_local = matches!(split, Split::Level | Split::Spread) && rng.random();
        let values = self.starts.local_means(&values, is_local.then_some(&mut *rng));
        let (sign, last) = (if rng.random() { 1.0 } else { -1.0 }, values.len() - 1);
        let key = |&step: &usize| match split {
            Split::Level | Split::Spread => sign * values[step],
            Split::Value => values[step],
            Split::Time => step.abs_diff(chosen) as f64,
            Split::StepBefore => sign * values[step.saturating_sub(1)],
            Split::StepAfter => sign * values[last.min(step + 1)],
            Split::Chance => rng.random(),
        };
        steps.iter().map(key).collect()
    }
}
