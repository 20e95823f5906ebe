//! Sequences that count more or less than once.
//!
//! Those of one weight are gathered and pass through the engine together.

use std::collections::BTreeMap;

use super::source::Source;
use crate::{Error, Hmm, Result, Runtime, Sequences, Statistics};

/// With more different weights than this, threads take whole groups, in this many tasks.
const MOST_TASKS: usize = 32;

/// Some weight must reach this, or the update would take every Gaussian for one without data.
const LEAST_LARGEST: f64 = 1e-6;

/// Checks the weights, and returns the sequences that count at all.
pub(super) fn counted(data: &Sequences<'_>, weights: &[f64]) -> Result<Vec<usize>> {
    let (found, sequences) = (weights.len(), data.count());
    if found != sequences {
        return Err(Error::Shape(format!(
            "weights needs one number for each sequence: {sequences}, not {found}"
        )));
    }
    let is_bad = |weight: &f64| *weight != 0.0 && !(1e-100..=1e100).contains(weight);
    if let Some(sequence) = weights.iter().position(is_bad) {
        return Err(Error::Option(format!(
            "the weight of sequence {sequence} is {:?}, but must be 0 or from 1e-100 to 1e100",
            weights[sequence]
        )));
    }
    if weights.iter().all(|&weight| weight < LEAST_LARGEST) {
        return Err(Error::Option(format!(
            "every weight is below {LEAST_LARGEST}, but a weight is a number of copies; scale them up"
        )));
    }
    Ok((0..sequences).filter(|&sequence| weights[sequence] > 0.0).collect())
}

/// Restates an error about the `chosen` sequences in terms of all.
pub(super) fn renumbered(mut error: Error, chosen: &[usize]) -> Error {
    if let Error::Observation { sequence, .. }
    | Error::Label { sequence, .. }
    | Error::Impossible { sequence, .. } = &mut error
    {
        *sequence = chosen[*sequence];
    }
    error
}

pub(super) struct Weighted {
    groups: Vec<Group>,
    observations: f64,
}

struct Group {
    weight: f64,
    members: Vec<usize>,
    data: Sequences<'static>,
}

impl Weighted {
    pub fn new(data: &Sequences<'_>, weights: impl Iterator<Item = f64>) -> Result<Self> {
        let mut by_weight = BTreeMap::<u64, Vec<usize>>::new();
        for (sequence, weight) in weights.enumerate() {
            by_weight.entry(weight.to_bits()).or_default().push(sequence);
        }
        let group = |(bits, members): (u64, Vec<usize>)| {
            Ok(Group { weight: f64::from_bits(bits), data: data.select(&members)?, members })
        };
        let groups: Vec<Group> = by_weight.into_iter().map(group).collect::<Result<_>>()?;
        let observations =
            groups.iter().map(|group| group.weight * group.data.observations()).sum();
        Ok(Self { groups, observations })
    }

    /// Asks each group, and adds up the answers in a fixed order.
    fn total<T: Send>(
        &self,
        ask: impl Fn(&Group) -> Result<T> + Sync,
        add: impl Fn(T, T) -> T + Sync,
    ) -> Result<T> {
        let sum = |answers: &mut dyn Iterator<Item = Result<T>>| {
            answers.reduce(|all, next| Ok(add(all?, next?))).expect("some sequence has weight")
        };
        let ask = |group: &Group| ask(group).map_err(|error| renumbered(error, &group.members));
        if self.groups.len() <= MOST_TASKS {
            return sum(&mut self.groups.iter().map(ask));
        }
        let (runtime, alone) = (Runtime::current(), Runtime::current().threads(1));
        let tasks = self.groups.chunks(self.groups.len().div_ceil(MOST_TASKS));
        let parts = runtime.map(tasks, |groups| alone.run(|| sum(&mut groups.iter().map(ask))));
        sum(&mut parts.into_iter())
    }

    fn gather(
        &self,
        model: &Hmm,
        ask: impl Fn(&Sequences<'_>) -> Result<Statistics> + Sync,
    ) -> Result<Statistics> {
        let merged = |mut all: Statistics, part: Statistics| {
            all.merge(&part, model);
            all
        };
        self.total(|group| Ok(ask(&group.data)?.scaled(group.weight, model)), merged)
    }
}

impl Source for Weighted {
    fn statistics(&self, model: &Hmm) -> Result<Statistics> {
        self.gather(model, |data| data.statistics(model))
    }

    fn best_path_statistics(&self, model: &Hmm) -> Result<Statistics> {
        self.gather(model, |data| data.best_path_statistics(model))
    }

    fn log_likelihood(&self, model: &Hmm) -> Result<f64> {
        self.total(|group| Ok(group.weight * group.data.log_likelihood(model)?), |a, b| a + b)
    }

    fn observations(&self) -> f64 {
        self.observations
    }
}
