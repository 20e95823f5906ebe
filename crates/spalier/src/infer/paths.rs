//! One state for each step.

use super::check_room;
use crate::engine::{Pass, Sink};
use crate::{Error, Hmm, Result, Sequences, StateIndex};

/// A state for each step of the data.
#[derive(Debug, Clone, PartialEq)]
pub struct Path {
    /// The states, with the sequences end to end like the data.
    pub states: Vec<u32>,
    /// If the model emits on transitions, the state before each sequence's first step.
    pub initial_states: Option<Vec<u32>>,
    /// `ln p(path, data)`: the sum of `log_probs`.
    pub log_prob: f64,
    /// `ln p(path, sequence)` for each sequence.
    pub log_probs: Vec<f64>,
}

impl Hmm {
    /// Completes the states of a path through `data`.
    pub(crate) fn path_of(
        &self,
        data: &Sequences<'_>,
        states: Vec<u32>,
        log_probs: Vec<f64>,
    ) -> Result<Path> {
        let initial_states = self.initial_states(data, &states)?;
        Ok(Path { states, initial_states, log_prob: log_probs.iter().sum(), log_probs })
    }

    /// Returns the most probable path through each sequence.
    ///
    /// Where paths tie, the last step takes the lowest state, and each step before it the highest.
    ///
    /// # Errors
    /// If the data does not fit the model, or [`Error::Impossible`].
    pub fn viterbi(&self, data: &Sequences<'_>) -> Result<Path> {
        let mut states = crate::memory::zeros(data.steps());
        let log_probs = self.viterbi_into(data, &mut states)?;
        self.path_of(data, states, log_probs)
    }

    /// Writes the [`Hmm::viterbi`] path into the caller's buffer, which may be as small as a byte
    /// per step, and returns its log-probability for each sequence.
    ///
    /// # Errors
    /// As for [`Hmm::viterbi`], or if `states` has the wrong length or too small a type.
    pub fn viterbi_into<T: StateIndex>(
        &self,
        data: &Sequences<'_>,
        states: &mut [T],
    ) -> Result<Vec<f64>> {
        self.check_path_room(data, states)?;
        Ok(Pass::maximising(self, data)?.solve(Sink::best_path(states))?.0)
    }

    /// Returns the state with the highest posterior at each step. It gets the most steps right, but
    /// may take a move that the chain forbids; its log-probability is then −∞.
    ///
    /// # Errors
    /// If the data does not fit the model, or [`Error::Impossible`].
    pub fn posterior_path(&self, data: &Sequences<'_>) -> Result<Path> {
        let mut states = crate::memory::zeros(data.steps());
        self.posterior_path_into(data, &mut states)?;
        let log_probs = self.path_log_probs(data, &states)?;
        self.path_of(data, states, log_probs)
    }

    /// Writes the [`Hmm::posterior_path`] into the caller's buffer.
    ///
    /// # Errors
    /// As for [`Hmm::posterior_path`], or if `states` has the wrong length or too small a type.
    pub fn posterior_path_into<T: StateIndex>(
        &self,
        data: &Sequences<'_>,
        states: &mut [T],
    ) -> Result<()> {
        self.check_path_room(data, states)?;
        Pass::summing(self, data)?.solve(Sink::likeliest(states)).map(drop)
    }

    fn check_path_room<T: StateIndex>(&self, data: &Sequences<'_>, states: &[T]) -> Result<()> {
        if self.states() as u64 > T::STATES {
            let (states, index) = (self.states(), std::any::type_name::<T>());
            return Err(Error::Shape(format!("{index} cannot tell {states} states apart")));
        }
        check_room("the path", states.len(), data.steps())
    }
}
