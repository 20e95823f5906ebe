//! The n most probable paths.
//!
//! Every path but the best follows a better one back from the end, leaves it in some row, and
//! from there on takes the best way back. Viterbi's scores say exactly what each such detour
//! loses, so the paths come out in order, at the cost of one walk back each.

use std::collections::BTreeSet;

use ndarray::Array2;

use super::check_path_count;
use super::lattice::{Graph, Lattice, NEVER, Walk};
use crate::{Hmm, Path, Result, Runtime, Sequences};

/// Scores this close are tied, as in [`Hmm::viterbi`].
const TIE: f64 = 1e-12;

impl Hmm {
    /// Returns the `count` most probable paths through each sequence, the best first. A sequence
    /// with fewer possible paths gets them all.
    ///
    /// For T steps and K states, it takes time in proportion to T times the number of arcs, then
    /// one walk back per path, and keeps two T×K tables per thread.
    ///
    /// # Errors
    /// As for [`Hmm::viterbi`]; or if T×K is above 250 million for a sequence, or `count` is 0, above
    /// a million, or above 500 million divided by the number of steps.
    pub fn best_paths(&self, data: &Sequences<'_>, count: usize) -> Result<Vec<Vec<Path>>> {
        check_path_count(count, data)?;
        let graph = Graph::new(self, data)?;
        let rank = |index| {
            let walks = Lattice::new(&graph, &data.sequence(index)).best_walks(count)?;
            Ok(walks.into_iter().map(|walk| graph.path([walk])).collect())
        };
        Runtime::current().map(0..data.count(), rank).into_iter().collect()
    }
}

/// The score of the best way into each state of each row.
pub(super) struct Scores {
    /// Each row less its maximum, so that long sequences lose no digits.
    pub relative: Array2<f64>,
    /// What each row is short of.
    pub offsets: Vec<f64>,
}

/// A path that follows `parent` back to `row`, where it takes `state`. The least loss sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Detour {
    /// The bits of a number that is not negative, which sort as it does.
    loss: u64,
    parent: usize,
    row: usize,
    state: usize,
}

/// The best of `choices`, with its score. Of tied ones, the lowest state if `is_last`.
pub(super) fn best_choice(choices: &[(usize, f64)], is_last: bool) -> Option<(usize, f64)> {
    let top = choices.iter().map(|choice| choice.1).fold(NEVER, f64::max);
    let mut tied = choices.iter().filter(|choice| top - choice.1 <= TIE).copied();
    if is_last { tied.next() } else { tied.next_back() }
}

impl Lattice<'_> {
    /// Viterbi's recurrence, where entering a state in a row by an arc of some weight is worth
    /// `worth(row, state, weight)`.
    pub fn scores(&self, worth: impl Fn(usize, usize, f64) -> f64) -> Result<Scores> {
        let (runtime, states) = (Runtime::current(), self.states());
        let mut relative = Array2::zeros((self.rows(), states));
        let (mut offsets, mut offset, mut next) = (Vec::new(), 0.0, vec![0.0; states]);
        for row in 0..self.rows() {
            if row % 256 == 0 {
                runtime.go_on()?;
            }
            for (state, score) in next.iter_mut().enumerate() {
                *score = if row == 0 {
                    worth(0, state, self.first(state))
                } else {
                    let before = relative.row(row - 1);
                    let via = |(from, weight)| before[from] + worth(row, state, weight);
                    self.arcs_into(row, state).map(via).fold(NEVER, f64::max)
                };
            }
            let top = next.iter().copied().fold(f64::MIN, f64::max);
            relative.row_mut(row).iter_mut().zip(&next).for_each(|(out, score)| *out = score - top);
            offset += top;
            offsets.push(offset);
        }
        Ok(Scores { relative, offsets })
    }

    pub fn best_walks(&self, count: usize) -> Result<Vec<Walk>> {
        let (scores, runtime) = (self.scores(|_, _, weight| weight)?.relative, Runtime::current());
        let (mut walks, mut detours) = (Vec::<Walk>::new(), BTreeSet::<Detour>::new());
        let (mut states, mut open_rows, mut loss) = (vec![0; self.rows()], self.rows(), 0.0);
        let mut choices = Vec::new();
        loop {
            runtime.go_on()?;
            let (parent, wanted) = (walks.len(), count - walks.len() - 1);
            for row in (0..open_rows).rev() {
                self.choices(&scores, &states, row, &mut choices);
                let (best, top) = best_choice(&choices, row + 1 == self.rows()).unwrap_or_default();
                states[row] = best as u32;
                for &(state, score) in choices.iter().filter(|c| c.0 != best && c.1 > NEVER) {
                    let loss = f64::to_bits(loss + (top - score).max(0.0));
                    if detours.len() < wanted || detours.last().is_some_and(|d| loss < d.loss) {
                        detours.insert(Detour { loss, parent, row, state });
                    }
                    if detours.len() > wanted {
                        detours.pop_last();
                    }
                }
            }
            // From the loss, so that rounding cannot put the paths out of order.
            walks.push(match walks.first() {
                Some(best) => Walk { states, log_prob: best.log_prob - loss },
                None => self.walk(states),
            });
            let Some(detour) = detours.pop_first() else { return Ok(walks) };
            states = walks[detour.parent].states.clone();
            states[detour.row] = detour.state as u32;
            (open_rows, loss) = (detour.row, f64::from_bits(detour.loss));
        }
    }
}
