//! What the data says about a model's parameters.

use crate::engine::{Pass, Sink};
use crate::{Hmm, Result, Sequences};

/// Expected counts and sufficient statistics, gathered under one model. Those of different data
/// [merge](Statistics::merge).
#[derive(Debug, Clone, PartialEq)]
pub struct Statistics {
    pub(crate) log_likelihood: f64,
    pub(crate) starts: Vec<f64>,
    /// In the order of [`Chain::arcs`](crate::Chain::arcs).
    pub(crate) arcs: Vec<f64>,
    /// Empty if the chain has no end probabilities.
    pub(crate) ends: Vec<f64>,
    pub(crate) emission: Vec<f64>,
}

impl Statistics {
    /// The log-likelihood of the data under the model.
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// The expected number of steps in each state of `model`.
    pub fn occupancy(&self, model: &Hmm) -> Vec<f64> {
        let mut visits = self.starts.clone();
        for ((_, to, _), count) in model.chain().arcs().zip(&self.arcs) {
            visits[to] += count;
        }
        visits
    }

    /// As if the data had been seen `weight` times.
    pub(crate) fn scaled(mut self, weight: f64, model: &Hmm) -> Self {
        self.log_likelihood *= weight;
        let counts = self.starts.iter_mut().chain(&mut self.arcs).chain(&mut self.ends);
        counts.for_each(|count| *count *= weight);
        model.emission().scale(&mut self.emission, weight);
        self
    }

    /// Adds what was gathered from other data under the same `model`.
    pub fn merge(&mut self, other: &Self, model: &Hmm) {
        self.log_likelihood += other.log_likelihood;
        for (ours, theirs) in [
            (&mut self.starts, &other.starts),
            (&mut self.arcs, &other.arcs),
            (&mut self.ends, &other.ends),
        ] {
            ours.iter_mut().zip(theirs).for_each(|(a, b)| *a += b);
        }
        model.emission().merge(&mut self.emission, &other.emission);
    }
}

impl Hmm {
    /// The expectation step of Baum-Welch: statistics over all paths, each weighted by its posterior.
    ///
    /// # Errors
    /// If the data does not fit the model, or a sequence is impossible.
    pub fn expected_statistics(&self, data: &Sequences<'_>) -> Result<Statistics> {
        let pass = Pass::summing(self, data)?;
        pass.plan.prepare_both_ways();
        let (logs, parts) = pass.solve(Sink::Counts(None))?;
        let tallies = parts.into_iter().filter_map(|part| match part {
            Sink::Counts(tally) => tally,
            _ => None,
        });
        let tally = tallies.reduce(|all, part| all.merged(part, pass.plan));
        let all = Statistics {
            log_likelihood: logs.iter().sum(),
            ..tally.expect("data is never empty").into_statistics(pass.plan)
        };
        Ok(if pass.arcs.is_some() { self.statistics_from_arcs(all) } else { all })
    }
}
