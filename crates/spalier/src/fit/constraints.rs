//! The options that limit what a fit may change, or say how its data counts.

use std::str::FromStr;

use super::{Origin, Topology, Training};
use crate::train::Ties;
use crate::{Error, Hmm, Result};

/// A way to smooth a counted fit, other than pseudocounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Smoothing {
    /// [`good_turing`](crate::good_turing), for each distribution on its own.
    GoodTuring,
}

impl Smoothing {
    pub(super) fn needs_counts() -> Error {
        Error::Option(
            "good-turing smoothing needs plain counts: a label on every step, no mixture and no \
             partly missing step; use pseudocounts"
                .into(),
        )
    }
}

impl FromStr for Smoothing {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.replace(['_', ' '], "-").eq_ignore_ascii_case("good-turing") {
            true => Ok(Self::GoodTuring),
            false => {
                Err(Error::Option(format!("smoothing {name:?} is unknown: choose good-turing")))
            }
        }
    }
}

impl<'a> Training<'a> {
    /// Sets which transitions a new model has. Unless that is all, its states are not reordered.
    pub fn topology(mut self, topology: Topology) -> Self {
        self.outline.topology = topology;
        self
    }

    /// Sets whether a new model has end probabilities, and so learns where sequences stop.
    pub fn end(mut self, has_end: bool) -> Self {
        self.outline.has_end = has_end;
        self
    }

    /// Makes a group of states share one emission. Call it once for each group.
    ///
    /// States go by name or by position from 0, and arcs that emit by [`Hmm::emitter_names`]. All
    /// begin with the parameters of the earliest, and get the mean of their priors.
    pub fn tie_emissions(mut self, states: impl IntoIterator<Item = impl ToString>) -> Self {
        self.tied_emissions.push(states.into_iter().map(|state| state.to_string()).collect());
        self
    }

    /// Like [`Training::tie_emissions`], for a row of transitions and its end probability.
    pub fn tie_transitions(mut self, states: impl IntoIterator<Item = impl ToString>) -> Self {
        self.tied_transitions.push(states.into_iter().map(|state| state.to_string()).collect());
        self
    }

    /// Gives each sequence a weight, from 0 up. A whole number counts as that many copies.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Sets how a fit with a label on every step is smoothed, in the place of pseudocounts.
    pub fn smoothing(self, smoothing: Smoothing) -> Self {
        Self { smoothing: Some(smoothing), ..self }
    }

    pub(super) fn has_ties(&self) -> bool {
        !self.tied_emissions.is_empty() || !self.tied_transitions.is_empty()
    }

    pub(super) fn ties(&self, model: &Hmm) -> Result<Ties> {
        match self.has_ties() {
            true => Ties::new(&self.tied_emissions, &self.tied_transitions, model),
            false => Ok(Ties::default()),
        }
    }

    /// Refuses options that contradict each other.
    pub(super) fn check_constraints(&self) -> Result<()> {
        let is_new = !matches!(self.origin, Origin::Model(_));
        let has_fractions =
            || self.weights.into_iter().flatten().any(|weight| weight.fract() > 0.0);
        let problem = if !is_new && self.outline != Default::default() {
            "topology and end shape a new model; an initial model keeps its own zeros"
        } else if is_new && self.frozen.has_parts() {
            "freezing part of a block needs an initial model, to take the values from"
        } else if self.smoothing.is_none() {
            return Ok(());
        } else if self.priors.is_some() {
            "give either smoothing or pseudocounts, not both"
        } else if self.has_ties() || has_fractions() {
            "good-turing smoothing needs whole counts, so it takes neither ties nor weights with \
             fractions; use pseudocounts"
        } else {
            return Ok(());
        };
        Err(Error::Option(problem.into()))
    }
}
