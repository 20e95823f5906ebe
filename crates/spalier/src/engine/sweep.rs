//! Up to eight runs of steps, advanced side by side, one per lane.
//!
//! Weights are loaded a *chunk* of steps at a time, so that they stay in cache. A run may hold many
//! sequences: the recurrence pauses wherever some lane ends one.

use std::ops::Range;

use super::advance::{LANES, RESCALE_EVERY, Span, advance, trusted_or_zero};
use super::arithmetic::{Arithmetic, DROPPED, SAFE_OPENING, Vector};
use super::pass::Pass;
use super::plan::Course;
use super::scratch::Scratch;
use super::sink::Part;
use crate::Result;
use crate::data::Values;
use crate::simd::{Quad, dispatch};

/// A relative log-density below this takes digits from all that is added to it before the next
/// rescaling, which must therefore come at once.
const EXTREME: f64 = -1e5;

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

/// What the rows are kept for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    Nothing,
    Filter,
    Path,
    Posteriors,
    /// Posteriors, and the observations with them.
    Counts,
    /// Rows, priors and each step's offset, for the caller to read.
    Everything,
}

impl Keep {
    pub fn priors(self) -> bool {
        matches!(self, Self::Posteriors | Self::Counts | Self::Everything)
    }

    pub fn goes_back(self) -> bool {
        matches!(self, Self::Path | Self::Posteriors | Self::Counts)
    }
}

/// A run under way. Its steps count from 0.
pub(super) struct Lane<'a> {
    pub run: &'a Run<'a>,
    /// Steps without the lead-out.
    pub own: usize,
    pub len: usize,
    /// The weights of the last step, if it ends no sequence.
    closing: Option<Vec<Quad>>,
    sequence: usize,
    sequence_end: usize,
    opens_at: usize,
    /// The shifts of this sequence's densities, summed up to the step `shifted`.
    shift: f64,
    shifted: usize,
    pub outcome: Outcome,
}

impl Lane<'_> {
    /// The first step after `step` before which something ends.
    fn next_pause(&self, step: usize) -> usize {
        self.sequence_end.min(if step < self.own { self.own } else { self.len })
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

/// Rows lie step by step, and within a step lane by lane. Longer runs take the first lanes.
pub(super) struct Sweep<'a> {
    pub pass: &'a Pass<'a>,
    pub course: &'a Course,
    pub arithmetic: Arithmetic,
    pub keep: Keep,
    pub lanes: Vec<Lane<'a>>,
    pub scratch: &'a mut Scratch,
    pub row_len: usize,
    pub step_len: usize,
    pub chunk_len: usize,
    has_shifts: bool,
    scales: [f64; LANES],
    /// With [`Keep::Everything`], the logarithm that each row of the first lane is short of.
    pub offsets: Vec<f64>,
}

impl<'a> Sweep<'a> {
    pub fn new(
        pass: &'a Pass<'a>,
        arithmetic: Arithmetic,
        keep: Keep,
        runs: impl Iterator<Item = &'a Run<'a>>,
        scratch: &'a mut Scratch,
    ) -> Self {
        let plan = pass.plan;
        let lane = |run: &'a Run<'a>| {
            let sequence = pass.sequence_at(run.positions.start);
            let closing = match run.closing {
                _ if run.lead_out == 0 || !pass.is_seam(run.positions.end + run.lead_out) => None,
                Closing::Weights(vector) => Some(arithmetic.row_from(vector).0),
                _ => Some(arithmetic.row(plan.quads, std::iter::repeat_n(1.0, plan.states()))),
            };
            let (own, len, sequence_end) =
                (run.positions.len(), run.len(), pass.bounds[sequence + 1] - run.positions.start);
            Lane {
                run,
                own,
                len,
                closing,
                sequence,
                sequence_end,
                opens_at: 0,
                shift: 0.0,
                shifted: 0,
                outcome: Outcome::default(),
            }
        };
        let lanes: Vec<Lane<'a>> = runs.map(lane).collect();
        let row_len = arithmetic.row_len(plan.quads);
        let step_len = lanes.len() * row_len;
        // Densities have a cost per call, which longer chunks spread.
        let has_shifts = plan.categorical().is_none();
        let budget = if has_shifts { 8192 } else { 1024 };
        let chunk_len = (budget / step_len / 16 * 16).clamp(16, 128);

        let kept = |keeps: bool| if keeps { lanes[0].len.next_multiple_of(4) } else { chunk_len } * step_len;
        scratch.rows.reset(kept(keep != Keep::Nothing));
        scratch.priors.reset(kept(keep.priors()) + step_len);
        scratch.shifts.reset(lanes.len() * chunk_len / 4);
        scratch.ends.clear();
        let course = plan.course(pass.reversed, arithmetic);
        Self {
            pass,
            course,
            arithmetic,
            keep,
            lanes,
            scratch,
            row_len,
            step_len,
            chunk_len,
            has_shifts,
            scales: [0.0; LANES],
            offsets: Vec::new(),
        }
    }

    /// How many lanes have a step `step`.
    pub fn active(&self, step: usize) -> usize {
        self.lanes.iter().take_while(|lane| lane.len > step).count()
    }

    /// Where a lane's row lies among the kept ones.
    pub fn row_at(&self, step: usize, lane: usize) -> Range<usize> {
        let first = step * self.step_len + lane * self.row_len;
        first..first + self.row_len
    }

    pub fn chunks(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let (len, chunk_len) = (self.lanes[0].len, self.chunk_len);
        (0..len).step_by(chunk_len).map(move |first| first..len.min(first + chunk_len))
    }

    /// Where a lane's observations of a chunk are.
    pub fn block_at(&self, chunk: &Range<usize>, lane: usize) -> usize {
        if self.keep == Keep::Counts {
            chunk.start / self.chunk_len * self.lanes.len() + lane
        } else {
            0
        }
    }

    /// Runs every lane to its end. Returns false, at once, if scaled arithmetic is not enough.
    pub fn forward(&mut self) -> Result<bool> {
        for chunk in self.chunks() {
            self.pass.runtime.go_on()?;
            if !self.forward_chunk(chunk) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn finish(&mut self, part: Option<&mut Part<'_>>) {
        match self.keep {
            Keep::Nothing | Keep::Everything => {}
            Keep::Filter => part.into_iter().for_each(|part| self.filter(part)),
            Keep::Path => self.trace(part),
            Keep::Posteriors | Keep::Counts => self.smooth(part),
        }
    }

    fn forward_chunk(&mut self, chunk: Range<usize>) -> bool {
        // What is not kept is overwritten by the next chunk.
        let skipped = |keeps: bool| if keeps { 0 } else { chunk.start };
        let (rows_from, priors_from) =
            (skipped(self.keep != Keep::Nothing), skipped(self.keep.priors()));
        let lowest_weight = self.load_weights(&chunk, rows_from);
        let rescale_every = if lowest_weight < EXTREME && self.arithmetic != Arithmetic::Scaled {
            1
        } else {
            RESCALE_EVERY
        };
        self.scratch.lowest.clear();
        self.scratch.lowest.resize(self.pass.plan.quads, [f64::INFINITY; 4]);

        let (mut step, mut smallest_opening) = (chunk.start, 1.0_f64);
        while step < chunk.end {
            let (mut lanes, mut pause) =
                (0, if self.keep == Keep::Everything { step + 1 } else { chunk.end });
            while self.lanes.get(lanes).is_some_and(|lane| lane.len > step) {
                if self.lanes[lanes].opens_at == step {
                    let places = (
                        self.row_at(step - priors_from, lanes),
                        self.row_at(step - rows_from, lanes),
                    );
                    smallest_opening = smallest_opening.min(self.open(lanes, step, places));
                }
                pause = pause.min(self.lanes[lanes].next_pause(step));
                lanes += 1;
            }
            let Scratch { priors, rows, lowest, .. } = self.scratch;
            let (priors, rows) = (
                &mut priors[(step - priors_from) * self.step_len..],
                &mut rows[(step - rows_from) * self.step_len..],
            );
            let span = Span {
                priors,
                rows,
                steps: step..pause,
                step_len: self.step_len,
                lanes,
                rescale_every,
                scales: &mut self.scales,
                lowest,
            };
            advance(self.pass.level, self.arithmetic, &self.course.moves, span);
            if self.keep == Keep::Everything {
                let offset = self.offset(0, chunk.start, pause, (0.0, 0.0));
                self.offsets.push(offset);
            }
            for lane in 0..lanes {
                if self.lanes[lane].next_pause(step) == pause {
                    let places = (
                        self.row_at(pause - 1 - rows_from, lane),
                        self.row_at(pause - priors_from, lane),
                    );
                    if !self.close(lane, chunk.start, pause, places) {
                        return false;
                    }
                }
            }
            step = pause;
        }

        for lane in 0..self.active(chunk.end) {
            self.offset(lane, chunk.start, chunk.end, (0.0, 0.0));
        }
        let sound = self.arithmetic != Arithmetic::Scaled
            || self.is_trusted(&chunk, priors_from, lowest_weight, smallest_opening);
        if !self.keep.priors() {
            let last = chunk.len() * self.step_len;
            self.scratch.priors.copy_within(last..last + self.step_len, 0);
        }
        sound
    }

    /// Returns the logarithm of the lowest weight that is not truly zero.
    fn load_weights(&mut self, chunk: &Range<usize>, rows_from: usize) -> f64 {
        let (pass, mut lowest) = (self.pass, 0.0_f64);
        let table = pass.plan.table(self.arithmetic);
        for index in 0..self.active(chunk.start) {
            let (lane, place, block) = (
                &self.lanes[index],
                self.row_at(chunk.start - rows_from, index),
                self.block_at(chunk, index),
            );
            let Scratch { rows, shifts, blocks, densities, .. } = self.scratch;
            let (first, out) = (lane.run.positions.start, &mut rows[place.start..]);
            let steps = pass.steps_at(first + chunk.start..first + chunk.end.min(lane.len));
            lowest = lowest.min(match (table, pass.data.values()) {
                (Some(table), Values::Symbols(symbols)) => {
                    table.load(pass.level, symbols, steps, pass.reversed, out, self.step_len)
                }
                _ => {
                    blocks.resize_with(blocks.len().max(block + 1), Default::default);
                    blocks[block].load(pass.level, pass.data, steps, pass.reversed);
                    let shifts = &mut shifts[index * self.chunk_len / 4..];
                    densities.load(
                        &*pass.plan.emission,
                        &mut blocks[block],
                        self.arithmetic,
                        shifts,
                        out,
                        self.step_len,
                    )
                }
            });
        }
        lowest
    }

    /// Starts a run or a sequence, and returns the smallest weight that it starts with.
    fn open(
        &mut self,
        index: usize,
        step: usize,
        (prior, row): (Range<usize>, Range<usize>),
    ) -> f64 {
        let lane = &mut self.lanes[index];
        let entering =
            lane.run.entering.filter(|_| step == 0).map(|vector| self.arithmetic.row_from(vector));
        let (opening, smallest) = match &entering {
            Some((row, smallest)) => (row, *smallest),
            None => (&self.course.opening, self.course.smallest_opening),
        };
        self.scales[index] = self.arithmetic.open(
            &mut self.scratch.priors[prior],
            &mut self.scratch.rows[row],
            opening,
        );
        lane.shift = 0.0;
        smallest
    }

    /// Deals with whatever ends before `pause`. Returns false if scaled arithmetic is not enough.
    fn close(
        &mut self,
        index: usize,
        chunk_start: usize,
        pause: usize,
        (row, next): (Range<usize>, Range<usize>),
    ) -> bool {
        let lane = &self.lanes[index];
        let (ends_sequence, is_own) = (pause == lane.sequence_end, pause <= lane.own);
        let total;
        if ends_sequence || !is_own {
            let Some(found) = self
                .arithmetic
                .total(&self.scratch.rows[row], lane.closing_at(pause - 1, self.course))
            else {
                return false;
            };
            total = found;
            self.scratch.ends.push((pause - 1, index));
        } else {
            let leaving;
            (leaving, total) = self.arithmetic.vector(&self.scratch.priors[next]);
            self.lanes[index].outcome.leaving = Some(leaving);
        }
        let log = self.offset(index, chunk_start, pause, total);
        let lane = &mut self.lanes[index];
        if is_own {
            lane.outcome.logs.push(log);
        }
        if ends_sequence && pause < lane.len {
            lane.sequence += 1;
            (lane.sequence_end, lane.opens_at) =
                (self.pass.bounds[lane.sequence + 1] - lane.run.positions.start, pause);
        }
        true
    }

    /// Adds all that has been taken out of a lane before step `until` to a logarithm and a scale.
    fn offset(
        &mut self,
        index: usize,
        chunk_start: usize,
        until: usize,
        (log, scale): (f64, f64),
    ) -> f64 {
        let lane = &mut self.lanes[index];
        if self.has_shifts {
            let shifts = &self.scratch.shifts.as_flattened()[index * self.chunk_len..];
            let (quads, rest) =
                shifts[lane.shifted - chunk_start..until - chunk_start].as_chunks::<4>();
            let sums = quads
                .iter()
                .fold([0.0; 4], |sums, quad| std::array::from_fn(|i| sums[i] + quad[i]));
            lane.shift += sums.iter().chain(rest).sum::<f64>();
            lane.shifted = until;
        }
        lane.shift + log + (self.scales[index] + scale) * self.arithmetic.nats_per_scale()
    }

    /// The guard of scaled arithmetic. Priors above their floors have not been harmed by anything
    /// that was dropped. If nothing was dropped and nothing can have underflowed, zeros are true.
    fn is_trusted(
        &self,
        chunk: &Range<usize>,
        priors_from: usize,
        lowest_weight: f64,
        smallest_opening: f64,
    ) -> bool {
        let mut states =
            self.scratch.lowest.as_flattened().iter().zip(self.course.floors.as_flattened());
        if states.all(|(lowest, floor)| lowest >= floor) {
            return true;
        }
        let lossless = lowest_weight.exp() * self.course.smallest_move >= DROPPED
            && smallest_opening >= SAFE_OPENING;
        lossless && (0..self.active(chunk.start)).all(|lane| {
            let priors = &self.scratch.priors[self.row_at(chunk.start + 1 - priors_from, lane).start..];
            let steps = chunk.end.min(self.lanes[lane].len) - chunk.start;
            dispatch!(self.pass.level, simd => trusted_or_zero(simd, priors, steps, self.step_len, self.row_len))
        })
    }
}
