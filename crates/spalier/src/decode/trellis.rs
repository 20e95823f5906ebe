//! The tables behind the three classical answers, for people to read.

use std::fmt;
use std::str::FromStr;

use ndarray::Array2;

use super::best::{Scores, best_choice};
use super::lattice::{Graph, Lattice};
use crate::{Categorical, Error, Hmm, LogDensities, Result, Sequences};

/// What a [`Trellis`] holds for each step and state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TrellisKind {
    /// The probability of the best path into the state, with the observations so far.
    #[default]
    Viterbi,
    /// The probability of the state, with the observations so far.
    Forward,
    /// The probability of the remaining observations, given the state.
    Backward,
    /// The probability of the state, given all observations.
    Posterior,
}

impl fmt::Display for TrellisKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for TrellisKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut kinds = [Self::Viterbi, Self::Forward, Self::Backward, Self::Posterior].into_iter();
        kinds.find(|kind| kind.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::Option(format!(
                "unknown trellis {name:?}; the kinds are viterbi, forward, backward and posterior"
            ))
        })
    }
}

/// A table with a row for each step of one sequence, and a column for each state.
#[derive(Debug, Clone, PartialEq)]
pub struct Trellis {
    /// What the table holds.
    pub kind: TrellisKind,
    /// The names of the columns.
    pub state_names: Vec<String>,
    /// Each step's observation, as text.
    pub observations: Vec<String>,
    /// Whether a row precedes the first step, as it does for a model that emits on transitions.
    pub has_start_row: bool,
    /// The natural logarithms of the probabilities.
    pub logs: Array2<f64>,
    /// In Viterbi's trellis, the state from which the best path enters each cell, if one does.
    pub back_pointers: Option<Array2<Option<u32>>>,
    /// The state of the most probable path in each row.
    pub path: Vec<u32>,
    /// `ln p(path, sequence)`.
    pub log_prob: f64,
    /// `ln p(sequence)`.
    pub log_likelihood: f64,
}

impl Hmm {
    /// Returns a trellis of one sequence, with its most probable path.
    ///
    /// # Errors
    /// As for [`Hmm::viterbi`], or if there are several sequences, or more than a million cells.
    pub fn explain(&self, sequence: &Sequences<'_>, kind: TrellisKind) -> Result<Trellis> {
        const MOST_CELLS: usize = 1_000_000;
        let (count, steps, most) = (sequence.count(), sequence.steps(), MOST_CELLS / self.states());
        if count > 1 {
            return Err(Error::Option(format!("a trellis shows one sequence, not {count}")));
        }
        if steps > most {
            return Err(Error::Option(format!(
                "a trellis of this model shows at most {most} steps, not {steps}; take a part of \
                 the sequence, or decode it"
            )));
        }
        let graph = Graph::new(self, sequence)?;
        let lattice = Lattice::new(&graph, sequence);
        let (logs, back_pointers) = match kind {
            TrellisKind::Viterbi => lattice.viterbi_table()?,
            TrellisKind::Forward => (lattice.log_forward()?, None),
            TrellisKind::Backward => (lattice.log_backward()?, None),
            TrellisKind::Posterior => (lattice.log_posteriors()?, None),
        };
        let best = lattice.best_walks(1)?.swap_remove(0);
        Ok(Trellis {
            kind,
            state_names: self.state_names(),
            observations: self.spell(sequence),
            has_start_row: graph.lead == 1,
            logs,
            back_pointers,
            path: best.states,
            log_prob: best.log_prob,
            log_likelihood: self.log_likelihood(sequence)?,
        })
    }

    fn spell(&self, sequence: &Sequences<'_>) -> Vec<String> {
        if self.emission().downcast_ref::<LogDensities>().is_some() {
            return vec![String::new(); sequence.steps()];
        }
        let symbols = self.emission().downcast_ref().map(Categorical::symbols);
        let word = |value: &f64| match &symbols {
            _ if value.is_nan() => "NA".to_owned(),
            Some(symbols) => symbols[*value as usize].clone(),
            None => value.to_string(),
        };
        let mut row = vec![0.0; sequence.width()];
        let spell_step = |step| {
            sequence.read_row(step, &mut row);
            row.iter().map(word).collect::<Vec<_>>().join(",")
        };
        (0..sequence.steps()).map(spell_step).collect()
    }
}

type BackPointers = Option<Array2<Option<u32>>>;

impl Lattice<'_> {
    fn viterbi_table(&self) -> Result<(Array2<f64>, BackPointers)> {
        let Scores { relative, offsets } = self.scores(|_, _, weight| weight)?;
        let source = |(row, state): (usize, usize)| {
            let before = relative.row(row.checked_sub(1)?);
            let via = self.arcs_into(row, state).map(|(from, log)| (from, before[from] + log));
            Some(best_choice(&via.collect::<Vec<_>>(), false)?.0 as u32)
        };
        let log = |(row, state): (usize, usize)| relative[[row, state]] + offsets[row];
        let shape = relative.dim();
        Ok((Array2::from_shape_fn(shape, log), Some(Array2::from_shape_fn(shape, source))))
    }
}
