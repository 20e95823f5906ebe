//! A sweep's way forward. A run may hold many sequences: the recurrence pauses wherever some lane
//! ends one.

use super::advance::{RESCALE_EVERY, Span, advance, trusted_or_zero};
use super::arithmetic::{Arithmetic, DROPPED, SAFE_OPENING};
use super::scratch::Scratch;
use super::sweep::{Chunk, Keep, Sweep, Way};
use super::{arcs, mask};
use crate::Result;
use crate::data::Values;
use crate::simd::*;

/// A log-density below this takes digits from all that is added to it before the next
/// rescaling, which must therefore come at once.
const EXTREME: f64 = -1e4;

impl Sweep<'_> {
    /// Runs every lane to its end. Returns false, at once, if scaled arithmetic is not enough.
    pub fn forward(&mut self) -> Result<bool> {
        // One bit per lane that is about to start a run or a sequence.
        let mut opening = (1_u32 << self.lanes.len()) - 1;
        for index in 0..self.chunk_count() {
            if index % 16 == 0 || self.row_len > 64 {
                self.pass.runtime.go_on()?;
            }
            let chunk = self.chunk(index);
            if !self.keep.rows() {
                self.rows_from = chunk.steps.start;
            }
            if !self.keep.priors() && index > 0 {
                let first = self.prior_at(chunk.steps.start, 0).start;
                self.scratch.priors.copy_within(first..first + self.step_len, 0);
                self.priors_from = chunk.steps.start;
            }
            if !self.forward_chunk(&chunk, &mut opening) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn forward_chunk(&mut self, chunk: &Chunk, opening: &mut u32) -> bool {
        let (lowest_weight, is_scaled) =
            (self.load_weights(chunk), self.arithmetic == Arithmetic::Scaled);
        let rescale_every = if lowest_weight < EXTREME && !is_scaled { 1 } else { RESCALE_EVERY };
        self.scratch.lowest.clear();
        self.scratch.lowest.resize(self.course.floors.len(), [f64::INFINITY; 4]);

        let (mut step, mut smallest_opening) = (chunk.steps.start, 1.0);
        while step < chunk.steps.end {
            while *opening != 0 {
                let smallest = self.open(opening.trailing_zeros() as usize, step);
                smallest_opening =
                    if smallest < smallest_opening { smallest } else { smallest_opening };
                *opening &= *opening - 1;
            }
            let lanes = self.active(step);
            let limit = if self.keep == Keep::Everything { step + 1 } else { chunk.steps.end };
            let pause = self.lanes[..lanes].iter().fold(limit, |pause, lane| pause.min(lane.pause));
            let (prior, row) = (self.prior_at(step, 0).start, self.row_at(step, 0).start);
            let choices = self.choices_from(step);
            let span = Span {
                choices: &self.scratch.choices[choices],
                priors: &mut self.scratch.priors[prior..],
                rows: &mut self.scratch.rows[row..],
                steps: step..pause,
                step_len: self.step_len,
                lanes,
                rescale_every,
                scales: &mut self.scales,
                lowest: &mut self.scratch.lowest,
            };
            advance(self.pass.level, self.arithmetic, &self.course.moves, span);
            if self.keep == Keep::Everything {
                let offset = self.offset(0, chunk, pause, (0.0, 0.0));
                self.offsets.push(offset);
            }
            let paused =
                self.lanes[..lanes].iter().rev().map(|lane| u32::from(lane.pause == pause));
            let mut paused = paused.fold(0, |bits, bit| bits << 1 | bit);
            while paused != 0 {
                let lane = paused.trailing_zeros() as usize;
                if !self.close(lane, chunk) {
                    return false;
                }
                *opening |= u32::from(self.lanes[lane].resume()) << lane;
                paused &= paused - 1;
            }
            step = pause;
        }
        for lane in 0..self.active(chunk.steps.end) {
            self.offset(lane, chunk, chunk.steps.end, (0.0, 0.0));
        }
        !is_scaled || self.is_trusted(chunk, lowest_weight, smallest_opening)
    }

    /// Returns the logarithm of the lowest weight that is not truly zero.
    fn load_weights(&mut self, chunk: &Chunk) -> f64 {
        if self.symbols.is_none() || self.pass.data.labels().is_some() {
            self.pick(chunk, Way::Forward);
        }
        if let Some(symbols) = self.symbols {
            self.load_choices(chunk, symbols);
        }
        let (pass, first) = (self.pass, self.row_at(chunk.steps.start, 0).start);
        let Scratch { rows, picks, blocks, densities, .. } = self.scratch;
        let out = &mut rows[first..];
        let table = pass.plan.table(self.arithmetic);
        let lowest = match (table, pass.values()) {
            _ if self.symbols.is_some() => 0.0,
            (Some(table), Values::Symbols(symbols)) => table.load(pass.level, symbols, picks, out),
            _ => {
                blocks.resize_with(blocks.len().max(chunk.block + 1), Default::default);
                densities.load(pass, picks, &mut blocks[chunk.block], self.arithmetic, out)
            }
        };
        match (pass.data.labels(), pass.arcs) {
            (Some(labels), None) => {
                mask::apply(self.arithmetic, pass.plan.quads, labels, picks, out)
            }
            (Some(_), Some(ends)) => arcs::mask(self.arithmetic, ends, pass.data, picks, out),
            (None, _) => {}
        }
        // Make room for the lanes that have ended.
        let used = chunk.lanes * self.row_len;
        for step in (1..chunk.steps.len()).rev().take_while(|_| used < self.step_len) {
            out.copy_within(step * used..(step + 1) * used, step * self.step_len);
        }
        lowest
    }

    /// Starts a run or a sequence, and returns the smallest weight that it starts with.
    fn open(&mut self, index: usize, step: usize) -> f64 {
        let entering = self.lanes[index].run.entering.filter(|_| step == 0);
        let entering = entering.map(|vector| self.arithmetic.row_from(vector));
        let (opening, smallest) = match &entering {
            Some((row, smallest)) => (&row[..], *smallest),
            None => (
                &self.course.opening[self.opening_at(step, index) * self.row_len..],
                self.course.smallest_opening,
            ),
        };
        let (prior, row) = (self.prior_at(step, index), self.row_at(step, index));
        let (prior, row) = (&mut self.scratch.priors[prior], &mut self.scratch.rows[row]);
        self.scales[index] = self.arithmetic.open(prior, row, opening);
        self.lanes[index].shift = 0.0;
        smallest
    }

    /// Deals with what ends at a lane's pause. Returns false if scaled arithmetic is not enough.
    fn close(&mut self, index: usize, chunk: &Chunk) -> bool {
        let lane = &self.lanes[index];
        let (pause, is_own) = (lane.pause, lane.pause <= lane.own);
        let total = if lane.ends_sequence() || !is_own {
            let row = &self.scratch.rows[self.row_at(pause - 1, index)];
            let Some(total) = self.arithmetic.total(row, lane.closing_at(pause - 1, self.course))
            else {
                return false;
            };
            if self.keep.goes_back() {
                self.scratch.ends.push((pause - 1, index));
            }
            total
        } else {
            let (leaving, top) =
                self.arithmetic.vector(&self.scratch.priors[self.prior_at(pause, index)]);
            self.lanes[index].outcome.leaving = Some(leaving);
            top
        };
        let log = self.offset(index, chunk, pause, total);
        if is_own {
            self.lanes[index].outcome.logs.push(log);
        }
        true
    }

    /// Adds all that has been taken out of a lane before step `until` to a logarithm and a scale.
    #[inline]
    fn offset(
        &mut self,
        index: usize,
        chunk: &Chunk,
        until: usize,
        (log, scale): (f64, f64),
    ) -> f64 {
        let lane = &mut self.lanes[index];
        if !self.pass.plan.is_categorical
            && self.arithmetic != Arithmetic::Best
            && until > lane.shifted
        {
            let first = (lane.shifted - chunk.steps.start) * chunk.lanes + index;
            lane.shift +=
                self.scratch.densities.sum_of_shifts(first, chunk.lanes, until - lane.shifted);
            lane.shifted = until;
        }
        lane.shift + log + (self.scales[index] + scale) * self.arithmetic.nats_per_scale()
    }

    /// The guard of scaled arithmetic. Priors above their floors have not been harmed by anything
    /// that was dropped. If nothing was dropped and nothing can have underflowed, zeros are true.
    fn is_trusted(&self, chunk: &Chunk, lowest_weight: f64, smallest_opening: f64) -> bool {
        let (lowest, floors) =
            (self.scratch.lowest.as_flattened(), self.course.floors.as_flattened());
        if lowest.iter().zip(floors).all(|(lowest, floor)| lowest >= floor) {
            return true;
        }
        let lossless = lowest_weight.exp() * self.course.smallest_move >= DROPPED
            && smallest_opening >= SAFE_OPENING;
        lossless
            && self.lanes[..chunk.lanes].iter().enumerate().all(|(index, lane)| {
                let priors = &self.scratch.priors[self.prior_at(chunk.steps.start + 1, index).start..];
                let steps = chunk.steps.end.min(lane.len) - chunk.steps.start;
                dispatch!(self.pass.level, simd => trusted_or_zero(simd, priors, steps, self.step_len, self.row_len))
            })
    }
}
