//! What can go wrong, in terms that a front end can place in a file.

use std::fmt;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A mistake in a model, in data or in options. Indices count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to work on.
    #[error("there are no observations")]
    NoData,

    /// A parameter has a value that it cannot have.
    #[error("{name}{}: {problem}", state.as_ref().map(|s| format!(" of state {s}")).unwrap_or_default())]
    Parameter {
        /// The parameter, as the model file names it.
        name: &'static str,
        /// The state that it belongs to, if any.
        state: Option<StateName>,
        /// What is wrong.
        problem: String,
    },

    /// Two sizes that must agree do not.
    #[error("{0}")]
    Shape(String),

    /// An option has a value that it cannot have.
    #[error("{0}")]
    Option(String),

    /// A model file cannot be read or written.
    #[error("{0}")]
    File(String),

    /// An observation is not of the kind that the model emits.
    #[error("sequence {sequence}, step {step}, column {column}: {problem}")]
    Observation {
        /// The sequence that holds it.
        sequence: usize,
        /// Its place in that sequence.
        step: usize,
        /// Its column.
        column: usize,
        /// What is wrong.
        problem: String,
    },

    /// A label names no state, or one that the model cannot be in at that step.
    #[error("sequence {sequence}, step {step}: {problem}")]
    Label {
        /// The sequence that holds it.
        sequence: usize,
        /// Its place in that sequence.
        step: usize,
        /// What is wrong.
        problem: String,
    },

    /// No path can emit a sequence, so it has neither a best path nor posteriors.
    #[error("sequence {sequence} is impossible under the model: no path gets past step {step}")]
    Impossible {
        /// The first such sequence.
        sequence: usize,
        /// The first step that no path can emit, or the last one if no path can end there.
        step: usize,
    },

    /// Training shrank a state's covariance to nothing, where the likelihood has no maximum.
    #[error(
        "state {state} collapsed onto tied values or too few points: its covariance is singular"
    )]
    Collapsed {
        /// The state.
        state: StateName,
    },

    /// Every seeded start collapsed, even with a floor on variances. The text gives the likely cause.
    #[error("every start collapsed: {0}")]
    EveryStartCollapsed(String),

    /// The caller asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn parameter(
        name: &'static str,
        state: impl Into<Option<usize>>,
        problem: impl Into<String>,
    ) -> Self {
        Self::Parameter { name, state: state.into().map(StateName::from), problem: problem.into() }
    }

    /// Names the state that the error is about. Chains and emissions know states only by number.
    #[must_use]
    pub fn with_state_names(mut self, names: &[String]) -> Self {
        if let Self::Parameter { state: Some(state), .. } | Self::Collapsed { state } = &mut self {
            state.name = names.get(state.index).cloned();
        }
        self
    }
}

/// A state as an error refers to it: by name if it has one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateName {
    /// Its position among the states.
    pub index: usize,
    /// Its name.
    pub name: Option<String>,
}

impl From<usize> for StateName {
    fn from(index: usize) -> Self {
        Self { index, name: None }
    }
}

impl fmt::Display for StateName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name:?}"),
            None => write!(f, "{}", self.index),
        }
    }
}
