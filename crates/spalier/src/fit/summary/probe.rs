//! The objective's curvature, from its exact gradient one step to each side of the fit.

use super::super::source::Source;
use crate::train::{Direction, Entries, Parameters};
use crate::{Hmm, Priors, Result, Runtime, Statistics};

/// What a step in one direction shows. Curvatures are negated, and per squared step.
pub(super) struct Probe {
    /// The objective's slope.
    pub gain: f64,
    /// This direction's row of the observed information.
    pub observed: Vec<f64>,
    /// Its information if the path were known.
    pub complete: f64,
    /// Whether it moves a probability or rate whose best value is 0, or a covariance on its floor.
    pub is_boundary: bool,
    /// How it changes the numbers of [`Surface::values`], where it does.
    pub changes: Vec<(usize, f64)>,
}

/// The objective around a fitted model.
pub(super) struct Surface<'a> {
    pub model: &'a Hmm,
    pub statistics: &'a Statistics,
    pub source: &'a dyn Source,
    pub priors: &'a Priors,
    pub is_stationary: bool,
    pub has_floor: bool,
    pub entries: &'a Entries,
    pub directions: &'a [Direction],
}

impl Surface<'_> {
    /// Takes two passes over the data for each direction.
    pub fn probes(&self) -> Result<Vec<Probe>> {
        let (runtime, slopes) = (Runtime::current(), self.slopes(self.model, self.statistics));
        let alone = runtime.clone().threads(1);
        let probe = |index| alone.run(|| self.probe(index, &slopes));
        let probes = runtime.map(0..self.directions.len(), probe).into_iter();
        let mut probes = probes.collect::<Result<Vec<_>>>()?;
        if self.has_floor {
            self.hold_floored(&mut probes);
        }
        Ok(probes)
    }

    /// A covariance is on the floor if it would shrink by over a tenth of a standard error.
    fn hold_floored(&self, probes: &mut [Probe]) {
        let would_shrink = |probe: &Probe| probe.gain < -0.1 * probe.complete.abs().sqrt();
        let pressed = self.directions.iter().zip(&*probes).filter(|(_, probe)| would_shrink(probe));
        let floored: Vec<usize> =
            pressed.filter_map(|(direction, _)| direction.covariance).collect();
        for (direction, probe) in self.directions.iter().zip(probes) {
            probe.is_boundary |= direction.covariance.is_some_and(|own| floored.contains(&own));
        }
    }

    /// The entries, then if asked for and found the stationary distribution.
    pub fn values(&self, model: &Hmm, with_stationary: bool) -> Vec<f64> {
        let stationary = with_stationary.then(|| model.chain().stationary().ok()).flatten();
        [self.entries.values(model), stationary.unwrap_or_default()].concat()
    }

    fn slopes(&self, model: &Hmm, statistics: &Statistics) -> Parameters {
        match self.is_stationary {
            true => model.stationary_slopes(statistics, self.priors),
            false => model.slopes(statistics, self.priors),
        }
    }

    fn neighbour(&self, direction: &Direction, steps: f64) -> Result<Hmm> {
        let model = direction.followed(self.model, steps)?;
        if self.is_stationary { model.with_stationary_start() } else { Ok(model) }
    }

    fn probe(&self, index: usize, slopes: &Parameters) -> Result<Probe> {
        Runtime::current().go_on()?;
        let direction = &self.directions[index];
        let side = |steps: f64| -> Result<_> {
            let model = self.neighbour(direction, steps)?;
            let slopes = self.slopes(&model, &self.source.statistics(&model)?);
            let gains: Vec<f64> = self.directions.iter().map(|other| other.gain(&slopes)).collect();
            let known = direction.gain(&self.slopes(&model, self.statistics));
            Ok((gains, known, self.values(&model, direction.moves_chain_of(&model))))
        };
        let (ahead, behind) = (side(1.0)?, side(-1.0)?);
        let observed: Vec<f64> =
            behind.0.iter().zip(&ahead.0).map(|(b, a)| 0.5 * (b - a)).collect();
        let (gain, complete) = (direction.gain(slopes), 0.5 * (behind.1 - ahead.1));

        // Training only ever nears 0. A value is bound there if it rests on less than one
        // observation, and Newton's step along this direction would pass 0.
        let count = complete / Direction::STEP.powi(2);
        let is_boundary = direction.bounded.is_some_and(|value| {
            let passes_zero = gain * Direction::STEP + observed[index] < 0.0;
            value < 0.01 && count < 1.0 && passes_zero || value < 1e-8 && count < 1e-6
        });
        let pairs = ahead.2.iter().zip(&behind.2).enumerate();
        let moved = pairs.filter(|(_, (a, b))| (*a - *b).abs() > 4.0 * f64::EPSILON * a.abs());
        let changes = moved.map(|(value, (a, b))| (value, 0.5 * (a - b))).collect();
        Ok(Probe { gain, observed, complete, is_boundary, changes })
    }
}
