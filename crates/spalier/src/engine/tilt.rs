//! Scaled speed for one long run whose states lie far apart.
//!
//! Where weights differ by thousands of orders of magnitude, they mostly drift slowly. For a few
//! hundred steps each state can then keep a fixed exponent `x`, which moves into the transitions as
//! `a[i][j] · 2^(x[i] − x[j])`. What is left is an ordinary scaled sweep, under the ordinary guard.
//!
//! In a periodic chain the weights go round with the states. Its phases never mix, though, so each
//! can keep one exponent, which is back in its place after every period.

use std::f64::consts::LN_2;
use std::ops::Range;

use super::arithmetic::{Arithmetic, Vector, Wide};
use super::lane::{Outcome, Run};
use super::pass::Pass;
use super::plan::Course;
use super::scratch::Scratch;
use super::sweep::{Keep, Sweep};
use crate::Result;

/// Fewer steps than this do not pay for a new set of transitions.
const SHORTEST: usize = 64;
const LONGEST: usize = 4096;
/// Tilted rows may sum to this at most. They are scaled down to 1, which uses up range.
const STEEPEST: f64 = 1e6;

impl Pass<'_> {
    /// Whether `run`, one of `together`, is better tilted than swept in wide arithmetic.
    pub(super) fn suits_tilt(&self, run: &Run<'_>, together: usize) -> bool {
        let plan = self.plan;
        if plan.moves_by_symbol {
            // A tilted arc times its symbol's weight could underflow unseen.
            return false;
        }
        let pays = if plan.is_dense() {
            plan.quads > 2 || plan.quads == 2 && together <= 2
        } else {
            plan.quads <= 32 && together == 1
        };
        // Tests' tiny blocks go both ways.
        let wanted = self
            .runtime
            .forced_block_length()
            .map_or(pays && run.len() >= 4 * SHORTEST, |len| len % 2 == 0);
        wanted && run.positions.end <= self.sequence_around(run.positions.start).end
    }

    /// Sweeps over a run inside one sequence, tilted wherever that holds and wide elsewhere.
    pub(super) fn sweep_tilted(&self, run: &Run<'_>, scratch: &mut Scratch) -> Result<Outcome> {
        let Range { start: mut next, end } = run.positions;
        // A sequence's last step is left to wide arithmetic, which knows how it closes.
        let last = end - usize::from(!self.is_seam(end));
        let (mut vector, mut log) = (run.entering.cloned(), 0.0);
        let (mut steps, mut wide_steps) = (4 * SHORTEST, SHORTEST);
        let rhythm = self.plan.chain.rhythm();
        let (period, phases) =
            rhythm.as_ref().map_or((1, None), |(n, phases)| (*n, Some(&phases[..])));
        while next < end {
            let positions = next..next + last.saturating_sub(next).min(steps) / period * period;
            let tilted = match &vector {
                Some(vector) if !positions.is_empty() => match phases {
                    Some(phases) => {
                        self.try_by_phase(positions.clone(), vector, phases, scratch)?
                    }
                    None => self.try_by_state(positions.clone(), vector, scratch)?,
                },
                _ => None,
            };
            let outcome = if let Some(outcome) = tilted {
                (next, steps, wide_steps) =
                    (positions.end, (steps + steps / 8).min(LONGEST), SHORTEST);
                outcome
            } else {
                let run = Run::new(next..end.min(next + wide_steps), vector.as_ref());
                let mut sweep =
                    Sweep::new(self, Arithmetic::Wide, Keep::Nothing, [&run].into_iter(), scratch);
                sweep.forward()?;
                (next, steps) = (run.positions.end, (steps / 2).max(SHORTEST));
                wide_steps *= if steps == SHORTEST { 4 } else { 1 };
                sweep.lanes.swap_remove(0).outcome
            };
            (vector, log) = (outcome.leaving, log + outcome.logs[0]);
        }
        Ok(Outcome { logs: vec![log], leaving: vector, ..Outcome::default() })
    }

    fn try_by_state(
        &self,
        positions: Range<usize>,
        vector: &Vector,
        scratch: &mut Scratch,
    ) -> Result<Option<Outcome>> {
        let (states, weight) = (self.plan.states(), |state| Wide::at(vector, state));
        let live: Vec<bool> = (0..states).map(|state| !weight(state).is_zero()).collect();
        let (mut arcs, mut sums) =
            (Vec::with_capacity(self.plan.chain.arc_count()), vec![0.0; states]);
        self.plan.arcs(self.reversed).filter(|&(from, _, _)| live[from]).for_each(
            |(from, to, p)| {
                let tilted = if live[to] {
                    weight(from).times(Wide::new(p)).over(weight(to))
                } else {
                    f64::INFINITY
                };
                sums[from] += tilted;
                arcs.push((from, to, tilted));
            },
        );
        let steepness = sums.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        if steepness > STEEPEST {
            return Ok(None);
        }
        // A power of two rounds nothing. An arc that underflows must still count as dropped.
        let shift = steepness.log2().ceil();
        let factor = (-shift).exp2();
        let arcs =
            || arcs.iter().map(|&(from, to, p)| (from, to, (p * factor).max(f64::MIN_POSITIVE)));
        let course = Course::with_arcs(self.plan, self.reversed, Arithmetic::Scaled, arcs, &live);

        let level = Arithmetic::Wide.row(self.plan.quads, live.iter().map(|&live| f64::from(live)));
        let log = shift * positions.len() as f64 * LN_2;
        self.try_scaled(&Run::new(positions, Some(&level)), &course, (log, &weight), scratch)
    }

    fn try_by_phase(
        &self,
        positions: Range<usize>,
        vector: &Vector,
        phases: &[usize],
        scratch: &mut Scratch,
    ) -> Result<Option<Outcome>> {
        let (mut tops, mut level) = (vec![f64::MIN; phases.len()], vector.clone());
        for (state, &phase) in phases.iter().enumerate() {
            tops[phase] = tops[phase].max(Wide::at(vector, state).exponent);
        }
        for (state, &phase) in phases.iter().enumerate() {
            let entry = Wide::at(vector, state);
            Wide { exponent: entry.exponent - tops[phase], ..entry }.store(&mut level, state);
        }
        let weight = |state: usize| Wide { mantissa: 1.0, exponent: tops[phases[state]] };
        let course = self.plan.course(self.reversed, Arithmetic::Scaled);
        self.try_scaled(&Run::new(positions, Some(&level)), course, (0.0, &weight), scratch)
    }

    /// Sweeps in scaled arithmetic, then puts back a logarithm and each state's weight.
    fn try_scaled(
        &self,
        run: &Run<'_>,
        course: &Course,
        (log, weight): (f64, &dyn Fn(usize) -> Wide),
        scratch: &mut Scratch,
    ) -> Result<Option<Outcome>> {
        let mut sweep =
            Sweep::new(self, Arithmetic::Scaled, Keep::Nothing, [run].into_iter(), scratch);
        sweep.course = course;
        if !sweep.forward()? {
            return Ok(None);
        }
        let Outcome { logs, leaving, .. } = sweep.lanes.swap_remove(0).outcome;
        let mut leaving = leaving.expect("the sequence goes on");
        for state in 0..self.plan.states() {
            Wide::at(&leaving, state).times(weight(state)).store(&mut leaving, state);
        }
        let (leaving, (top, scale)) = Arithmetic::Wide.vector(&leaving);
        let log = log + logs[0] + top + scale * LN_2;
        Ok(Some(Outcome { logs: vec![log], leaving: Some(leaving), ..Outcome::default() }))
    }
}
