//! A model and data, walked in one direction.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::advance::LANES;
use super::arcs::Ends;
use super::arithmetic::{Arithmetic, Vector};
use super::lane::{Outcome, Run};
use super::plan::Plan;
use super::scratch::Scratch;
use super::sink::Part;
use super::sweep::{Keep, Sweep};
use crate::simd::Level;
use crate::{Hmm, Result, Runtime, Sequences, Values};

/// Positions count from the last step if the pass is reversed.
#[derive(Clone)]
pub(crate) struct Pass<'a> {
    pub(super) model: &'a Hmm,
    pub(crate) plan: &'a Plan,
    /// If the plan's states are the model's arcs, those arcs.
    pub(crate) arcs: Option<&'a [Ends]>,
    pub(super) data: &'a Sequences<'a>,
    /// If symbols have contexts, one code for both at each step.
    coded: Option<Arc<Sequences<'static>>>,
    pub(super) runtime: Runtime,
    pub(super) level: Level,
    /// What is tried first: scaled sums, or Viterbi's maxima.
    pub(super) arithmetic: Arithmetic,
    pub(super) reversed: bool,
    /// Where each sequence starts, then where the last one ends.
    pub(super) bounds: Cow<'a, [usize]>,
}

/// What a task remembers from one sweep to the next.
#[derive(Default)]
pub(super) struct Caution {
    /// Where scaled arithmetic has just failed it will mostly fail again, so it rests a while.
    wide_sweeps: u32,
}

impl<'a> Pass<'a> {
    /// Sums over all paths.
    pub fn summing(model: &'a Hmm, data: &'a Sequences<'a>) -> Result<Self> {
        model.check_shape(data)?;
        let runtime = Runtime::current();
        let (level, bounds) = (runtime.level(), data.bounds().into());
        // A row of states entered has no place for a label on the state left.
        let takes_short_cut = model.plan().moves_by_symbol && data.states_left().is_none();
        let (plan, arcs) = match (!takes_short_cut).then(|| model.plan().over_arcs()).flatten() {
            Some(plan) => (&**plan, model.plan().arcs.as_deref()),
            None => (model.plan(), None),
        };
        Ok(Self {
            model,
            plan,
            arcs,
            data,
            coded: model.coded(data),
            runtime,
            level,
            arithmetic: Arithmetic::Scaled,
            reversed: false,
            bounds,
        })
    }

    /// Keeps the best path.
    pub fn maximising(model: &'a Hmm, data: &'a Sequences<'a>) -> Result<Self> {
        Ok(Self { arithmetic: Arithmetic::Best, ..Self::summing(model, data)? })
    }

    pub fn reverse(&self) -> Self {
        let bounds = self.bounds.iter().rev().map(|bound| self.data.steps() - bound).collect();
        Self { reversed: !self.reversed, bounds, ..self.clone() }
    }

    /// What selects each step's weights.
    pub(super) fn values(&self) -> &Values<'_> {
        self.coded.as_deref().unwrap_or(self.data).values()
    }

    /// The step of the data at a position, or the position of a step.
    pub(super) fn step_at(&self, position: usize) -> usize {
        if self.reversed { self.data.steps() - 1 - position } else { position }
    }

    pub(super) fn sequence_at(&self, position: usize) -> usize {
        self.bounds.partition_point(|&start| start <= position) - 1
    }

    /// The positions of the sequence that holds `position`.
    pub(super) fn sequence_around(&self, position: usize) -> Range<usize> {
        let sequence = self.sequence_at(position);
        self.bounds[sequence]..self.bounds[sequence + 1]
    }

    /// Whether a cut before `position` divides a sequence.
    pub(super) fn is_seam(&self, position: usize) -> bool {
        self.bounds.binary_search(&position).is_err()
    }

    /// How many runs share a sweep. A long sparse row keeps the processor busy by itself.
    pub(super) fn lanes(&self) -> usize {
        if self.plan.is_dense() || self.plan.states() <= 64 { LANES } else { 1 }
    }

    /// A vector that gives each state that may be live the `weight` of its index.
    pub(super) fn guess(&self, weight: impl Fn(usize) -> f64) -> Vector {
        let live = self.plan.live_states(self.reversed).into_iter().enumerate();
        self.arithmetic
            .exact()
            .row(self.plan.quads, live.map(|(state, live)| if live { weight(state) } else { 0.0 }))
    }

    /// Sweeps over `runs`, a few at a time, on this thread. If `keep` keeps rows, each sweep then
    /// finishes its goal, into `part` if there is one.
    pub(super) fn sweep_all(
        &self,
        runs: &[Run<'_>],
        keep: Keep,
        mut part: Option<&mut Part<'_>>,
        caution: &mut Caution,
    ) -> Result<Vec<Outcome>> {
        let mut order: Vec<usize> = (0..runs.len()).collect();
        order.sort_by_key(|&run| std::cmp::Reverse(runs[run].len()));
        let mut outcomes = vec![Outcome::default(); runs.len()];
        Scratch::with(|scratch| {
            for group in order.chunks(self.lanes()) {
                loop {
                    let is_wide = caution.wide_sweeps > 0;
                    if is_wide
                        && keep == Keep::Nothing
                        && group.iter().all(|&run| self.suits_tilt(&runs[run], group.len()))
                    {
                        for &run in group {
                            outcomes[run] = self.sweep_tilted(&runs[run], scratch)?;
                        }
                        caution.wide_sweeps -= 1;
                        break;
                    }
                    let arithmetic = if is_wide { Arithmetic::Wide } else { self.arithmetic };
                    let mut sweep = Sweep::new(
                        self,
                        arithmetic,
                        keep,
                        group.iter().map(|&run| &runs[run]),
                        scratch,
                    );
                    if sweep.forward()? {
                        sweep.finish(part.as_deref_mut());
                        group
                            .iter()
                            .zip(sweep.lanes)
                            .for_each(|(&run, lane)| outcomes[run] = lane.outcome);
                        caution.wide_sweeps = caution.wide_sweeps.saturating_sub(1);
                        break;
                    }
                    caution.wide_sweeps = 4;
                }
            }
            Ok(outcomes)
        })
    }
}
