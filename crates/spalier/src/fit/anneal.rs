//! Monte Carlo search by simulated annealing.
//!
//! A walker changes one parameter at a time. It takes every move that gains, and one that loses
//! `d` with probability `exp(-d / temperature)`. Each iteration is cooler than the last.

use rand::RngExt;

use super::landscape::{Landscape, Strategy};
use super::method::Goal;
use crate::Result;

/// Per observation, because hills and valleys grow with the data.
const FIRST_TEMPERATURE: f64 = 0.005;
const COOLING: f64 = 0.85;
/// The moves of each parameter at one temperature.
const SWEEPS: usize = 8;
const FIRST_STRIDE: f64 = 0.5;
const LONGEST_STRIDE: f64 = 4.0;
/// Strides adapt so that about this share of the moves is taken.
const TAKEN: f64 = 0.4;

#[derive(Default)]
pub(super) struct Anneal {
    temperature: f64,
    /// Where the walker is, and its objective.
    walker: (Vec<f64>, f64),
    strides: Vec<f64>,
}

impl Strategy for Anneal {
    fn explore(&mut self, landscape: &mut Landscape, goal: &Goal<'_>) -> Result<()> {
        if self.strides.is_empty() {
            self.temperature = FIRST_TEMPERATURE * goal.source.observations();
            self.strides = vec![FIRST_STRIDE; landscape.best.0.len()];
            self.walker = landscape.best.clone();
        }
        // Further below the best than the heat explains, the walker is on a lesser hill.
        if self.walker.1 < landscape.best.1 - 2.0 * self.unrest() {
            self.walker = landscape.best.clone();
        }
        let (point, height) = &mut self.walker;
        for _ in 0..SWEEPS {
            for (axis, stride) in self.strides.iter_mut().enumerate() {
                let before = point[axis];
                point[axis] += *stride * landscape.rng.random_range(-1.0..1.0);
                let bearable = -self.temperature * (1.0 - landscape.rng.random::<f64>()).ln();
                let tried = landscape.height(goal, point)?;
                let is_taken = tried >= *height - bearable;
                if is_taken {
                    *height = tried;
                } else {
                    point[axis] = before;
                }
                let growth = (0.5 * (f64::from(is_taken) - TAKEN)).exp();
                *stride = (*stride * growth).min(LONGEST_STRIDE);
            }
        }
        self.temperature *= COOLING;
        Ok(())
    }

    fn unrest(&self) -> f64 {
        self.temperature * self.strides.len() as f64
    }
}
