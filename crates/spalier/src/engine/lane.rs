//! A run of steps: what it is given, how far it has come, and what comes of it.

use std::ops::Range;

use super::arithmetic::{Arithmetic, Vector};
use super::pass::Pass;
use super::plan::Course;
use crate::simd::Quad;

/// Consecutive positions for one lane.
pub(super) struct Run<'a> {
    pub positions: Range<usize>,
    /// The prior of the first step, unless a sequence starts there.
    pub entering: Option<&'a Vector>,
    /// Further steps of the last sequence, from which the way back starts.
    pub lead_out: usize,
    pub closing: &'a Closing,
}

/// What is known of the last step of a lead-out.
#[derive(Debug, Clone)]
pub(super) enum Closing {
    Nothing,
    /// How well each state explains the rest of the sequence.
    Weights(Vector),
    /// Its posteriors; for Viterbi, 1 for the state on the path.
    Posteriors(Vec<Quad>),
}

impl<'a> Run<'a> {
    pub fn new(positions: Range<usize>, entering: Option<&'a Vector>) -> Self {
        Self { positions, entering, lead_out: 0, closing: &Closing::Nothing }
    }

    pub fn len(&self) -> usize {
        self.positions.len() + self.lead_out
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Outcome {
    /// What the run adds to the logarithm of each sequence that it touches.
    pub logs: Vec<f64>,
    /// The prior of the step after the run, if the sequence goes on.
    pub leaving: Option<Vector>,
    /// The posteriors of the first step, if the run enters a sequence midway.
    pub head: Vec<Quad>,
    /// The posteriors of the first step of the lead-out.
    pub tail: Vec<Quad>,
}

/// A run under way. Its steps count from 0.
pub(super) struct Lane<'a> {
    pub run: &'a Run<'a>,
    /// Steps without the lead-out.
    pub own: usize,
    pub len: usize,
    /// The weights of the last step, if it ends no sequence.
    closing: Option<Vec<Quad>>,
    /// The bounds of the sequences that are still to end.
    bounds: &'a [usize],
    /// The next step before which something ends.
    pub pause: usize,
    /// The shifts of this sequence's densities, summed up to the step `shifted`.
    pub shift: f64,
    pub shifted: usize,
    pub outcome: Outcome,
}

impl<'a> Lane<'a> {
    pub fn new(pass: &'a Pass<'a>, arithmetic: Arithmetic, run: &'a Run<'a>) -> Self {
        let closing = match run.closing {
            _ if run.lead_out == 0 || !pass.is_seam(run.positions.end + run.lead_out) => None,
            Closing::Weights(vector) => Some(arithmetic.row_from(vector).0),
            _ => Some(pass.plan.ones(arithmetic)),
        };
        let bounds = &pass.bounds[pass.sequence_at(run.positions.start) + 1..];
        let (own, len, outcome) = (run.positions.len(), run.len(), Outcome::default());
        let pause = own.min(bounds[0] - run.positions.start);
        Self { run, own, len, closing, bounds, pause, shift: 0.0, shifted: 0, outcome }
    }

    /// Whether it is a sequence that ends at the pause.
    pub fn ends_sequence(&self) -> bool {
        self.bounds[0] == self.run.positions.start + self.pause
    }

    /// Goes on to the next pause, and says whether a new sequence starts.
    pub fn resume(&mut self) -> bool {
        let opens = self.ends_sequence() && self.pause < self.len;
        self.bounds = &self.bounds[usize::from(opens)..];
        let limit = if self.pause < self.own { self.own } else { self.len };
        self.pause = limit.min(self.bounds[0] - self.run.positions.start);
        opens
    }

    /// The weights of the states at a last step.
    pub fn closing_at<'c>(&'c self, step: usize, course: &'c Course) -> &'c [Quad] {
        self.closing.as_deref().filter(|_| step + 1 == self.len).unwrap_or(&course.closing)
    }

    /// The posteriors of a last step, if they are given.
    pub fn given_at(&self, step: usize) -> Option<&[Quad]> {
        match self.run.closing {
            Closing::Posteriors(given) if step + 1 == self.len => Some(given),
            _ => None,
        }
    }
}
