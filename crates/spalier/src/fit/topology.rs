//! Which moves a new model allows.

use std::fmt;
use std::str::FromStr;

use ndarray::{Array2, Axis};

use crate::{Chain, EmitOn, Error, Result, Sequences};

/// The transitions of a new model. All others are zero, and stay so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// Any state may follow any other.
    #[default]
    Full,
    /// Sequences begin in the first state, and stay or go forward by at most this many states.
    /// With end probabilities, they stop in the last. Spelled `left_right`, or `left_right:2`.
    LeftRight(usize),
    /// A move goes at most this many states either way. Spelled `banded`, or `banded:2`.
    Banded(usize),
}

impl Topology {
    pub(super) fn allows(self, from: usize, to: usize) -> bool {
        match self {
            Self::Full => true,
            Self::LeftRight(reach) => to >= from && to - from <= reach,
            Self::Banded(reach) => from.abs_diff(to) <= reach,
        }
    }
}

impl fmt::Display for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => write!(f, "full"),
            Self::LeftRight(reach) => write!(f, "left_right:{reach}"),
            Self::Banded(reach) => write!(f, "banded:{reach}"),
        }
    }
}

impl FromStr for Topology {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, reach) = text.split_once(':').unwrap_or((text, "1"));
        match (name.to_lowercase().replace(['-', ' '], "_").as_str(), reach.trim().parse()) {
            ("full", _) if name == text => Ok(Self::Full),
            ("left_right" | "left_to_right", Ok(reach @ 1..)) => Ok(Self::LeftRight(reach)),
            ("banded", Ok(reach @ 1..)) => Ok(Self::Banded(reach)),
            _ => Err(Error::Option(format!(
                "topology {text:?} is unknown: choose full, left_right or banded; \
                 left_right:2 and banded:2 allow moves of two states"
            ))),
        }
    }
}

/// Where the chain of a new model is not zero, and how far back its symbols look.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Outline {
    pub topology: Topology,
    pub has_end: bool,
    /// How many symbols before it a symbol depends on.
    pub order: usize,
}

impl Outline {
    pub fn is_left_right(self) -> bool {
        matches!(self.topology, Topology::LeftRight(_))
    }

    /// Whether a piece from the middle of a sequence would mislead.
    pub fn needs_whole_sequences(self) -> bool {
        self.has_end || self.is_left_right()
    }

    /// Checks that every sequence is long enough to get to where it may end.
    pub fn check(self, states: usize, emit_on: EmitOn, data: &Sequences<'_>) -> Result<()> {
        if self.topology == Topology::Full {
            return Ok(());
        }
        let shortest = data.ranges().map(|range| range.len()).min().unwrap_or(1);
        let moves = shortest - usize::from(emit_on == EmitOn::States);
        let problem = match self.topology {
            Topology::LeftRight(0) | Topology::Banded(0) => {
                "a move must reach at least 1 state".into()
            }
            Topology::LeftRight(reach)
                if self.has_end && moves < states.saturating_sub(1).div_ceil(reach) =>
            {
                format!(
                    "a sequence of length {shortest} cannot get from the first of {states} states \
                     to the last, where it must end; use fewer states or longer moves"
                )
            }
            _ => return Ok(()),
        };
        Err(Error::Option(format!("topology {}: {problem}", self.topology)))
    }

    /// A chain whose allowed moves are in proportion to `weights`, for sequences of about `length`.
    pub fn chain(self, mut weights: Array2<f64>, length: f64) -> Result<Chain> {
        let states = weights.nrows();
        let (mut start, mut end) = (vec![1.0 / states as f64; states], vec![0.0; states]);
        if self.is_left_right() {
            start.fill(0.0);
            start[0] = 1.0;
        }
        match (self.has_end, self.is_left_right()) {
            (true, true) => end[states - 1] = (states as f64 / length).min(0.5),
            (true, false) => end.fill(length.recip().min(0.5)),
            (false, _) => {}
        }
        for (from, mut row) in weights.axis_iter_mut(Axis(0)).enumerate() {
            (0..states).filter(|&to| !self.topology.allows(from, to)).for_each(|to| row[to] = 0.0);
            row /= row.sum() / (1.0 - end[from]);
        }
        Chain::with_end(start, weights, self.has_end.then_some(end))
    }
}
