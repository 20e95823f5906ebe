//! Log-densities that were computed elsewhere.

use std::sync::Arc;

use rand::Rng;

use super::{Block, Columns, Emission};
use crate::{Error, Frozen, Priors, Result};

/// An emission without parameters: each observation is already a row of `ln p(step | state)`, one
/// column per state, as a neural network might give. −∞ rules a state out.
#[derive(Debug, Clone)]
pub struct LogDensities {
    states: usize,
}

impl LogDensities {
    /// For a chain of `states` states.
    pub fn new(states: usize) -> Self {
        Self { states }
    }
}

impl Emission for LogDensities {
    fn family(&self) -> &str {
        "log_densities"
    }

    fn states(&self) -> usize {
        self.states
    }

    fn width(&self) -> usize {
        self.states
    }

    fn parameter_count(&self, _: &Frozen) -> usize {
        0
    }

    fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
        logs.all_mut().copy_from_slice(block.data.all());
        let is_bad = |log: &f64| log.is_nan() || *log == f64::INFINITY;
        if block.data.all().as_flattened().iter().fold(false, |any, log| any | is_bad(log)) {
            for step in 0..block.steps() {
                if (0..self.states).any(|state| is_bad(&block.column(state)[step])) {
                    (0..self.states).for_each(|state| logs.column_mut(state)[step] = f64::NAN);
                }
            }
        }
    }

    fn check(&self, _: usize, value: f64) -> Result<(), String> {
        if value < f64::INFINITY { Ok(()) } else { Err(format!("{value} is not a log-density")) }
    }

    fn allows_partial_steps(&self) -> bool {
        false
    }

    fn sample(&self, _: usize, _: &mut dyn Rng, _: &mut [f64]) -> Result<()> {
        Err(Error::Option("a model without an emission has no observations to sample".into()))
    }

    fn statistics_len(&self) -> usize {
        0
    }

    fn accumulate(&self, _: &mut Block, _: &Columns, _: &mut [f64]) {}

    fn updated(&self, _: &[f64], _: &Priors, _: &Frozen) -> Result<Arc<dyn Emission>> {
        Ok(Arc::new(self.clone()))
    }
}
