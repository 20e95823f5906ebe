//! Up to eight runs of steps, side by side, one per lane: where their rows lie.

use std::ops::Range;

use super::advance::LANES;
use super::arithmetic::Arithmetic;
use super::by_symbol::Alphabet;
use super::lane::{Lane, Run};
use super::pass::Pass;
use super::plan::Course;
use super::scratch::Scratch;
use super::sink::Part;
use crate::simd::*;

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
    pub fn rows(self) -> bool {
        self != Self::Nothing
    }

    pub fn priors(self) -> bool {
        matches!(self, Self::Posteriors | Self::Counts | Self::Everything)
    }

    pub fn goes_back(self) -> bool {
        matches!(self, Self::Path | Self::Posteriors | Self::Counts)
    }
}

/// Rows lie step by step, and within a step lane by lane. Longer runs take the first lanes.
pub(super) struct Sweep<'a> {
    pub pass: &'a Pass<'a>,
    pub course: &'a Course,
    pub arithmetic: Arithmetic,
    pub keep: Keep,
    /// The size of the alphabet, if moves differ by symbol.
    pub symbols: Option<usize>,
    pub lanes: Vec<Lane<'a>>,
    pub scratch: &'a mut Scratch,
    pub row_len: usize,
    pub step_len: usize,
    pub chunk_len: usize,
    /// The steps of the first row and the first prior in memory. What is not kept is overwritten by
    /// the next chunk.
    pub rows_from: usize,
    pub priors_from: usize,
    /// Per lane, what rescaling has taken out.
    pub scales: [f64; LANES],
    /// With [`Keep::Everything`], the logarithm that each row of the first lane is short of.
    pub offsets: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Forward,
    Back,
}

/// Steps whose emissions are dealt with at once, while they are in the first-level cache.
pub(super) struct Chunk {
    pub steps: Range<usize>,
    /// The lanes that reach its first step.
    pub lanes: usize,
    /// Its place in [`Scratch::blocks`].
    pub block: usize,
}

impl Chunk {
    /// Emissions see a chunk as one list: step by step, and within a step lane by lane.
    pub fn entries(&self) -> usize {
        self.steps.len() * self.lanes
    }
}

impl<'a> Sweep<'a> {
    pub fn new(
        pass: &'a Pass<'a>,
        arithmetic: Arithmetic,
        keep: Keep,
        runs: impl Iterator<Item = &'a Run<'a>>,
        scratch: &'a mut Scratch,
    ) -> Self {
        let lanes: Vec<_> = runs.map(|run| Lane::new(pass, arithmetic, run)).collect();
        let row_len = arithmetic.row_len(pass.plan.quads);
        let step_len = lanes.len() * row_len;
        // An odd number of sixteens, so that the columns of a chunk fall into different cache sets.
        let sixteens = match pass.plan.categorical() {
            None if pass.plan.quads > 1 => (512 / row_len).clamp(1, 9),
            _ => (40 / row_len).max(lanes.len()),
        };
        let chunk_len = 16 * (sixteens | 1) / lanes.len();

        let kept = |keeps: bool| if keeps { lanes[0].len } else { chunk_len.min(lanes[0].len) };
        // Emissions are written four rows at a time.
        scratch.rows.reset(kept(keep.rows()) * step_len + 3 * row_len);
        scratch.priors.reset((kept(keep.priors()) + 1) * step_len);
        scratch.ends.clear();
        let symbols = Alphabet::of(pass.plan).map(|alphabet| alphabet.len() - 2);
        if symbols.is_some() {
            scratch.choices.resize(kept(keep.rows()).max(scratch.choices.len()), [0; LANES]);
        }
        Self {
            pass,
            course: pass.plan.course(pass.reversed, arithmetic),
            arithmetic,
            keep,
            symbols,
            lanes,
            scratch,
            row_len,
            step_len,
            chunk_len,
            rows_from: 0,
            priors_from: 0,
            scales: [0.0; LANES],
            offsets: Vec::new(),
        }
    }

    /// Does what the rows were kept for, into `part` if there is one.
    pub fn finish(&mut self, part: Option<&mut Part<'_>>) {
        match self.keep {
            Keep::Nothing | Keep::Everything => {}
            Keep::Filter => part.into_iter().for_each(|part| self.filter(part)),
            Keep::Path => self.trace(part),
            Keep::Posteriors | Keep::Counts => self.smooth(part),
        }
    }

    /// How many lanes have a step `step`.
    pub fn active(&self, step: usize) -> usize {
        self.lanes.iter().rposition(|lane| lane.len > step).map_or(0, |last| last + 1)
    }

    /// On the way back from the step `above`: how many lanes move, and the next step at which one
    /// joins them or something ends.
    pub fn next_stop(&self, above: usize) -> (usize, usize) {
        let lanes = self.active(above - 1);
        let next_end = self.scratch.ends.last().map_or(0, |end| end.0);
        (lanes, next_end.max(self.lanes.get(lanes).map_or(0, |lane| lane.len)))
    }

    pub fn row_at(&self, step: usize, lane: usize) -> Range<usize> {
        let first = (step - self.rows_from) * self.step_len + lane * self.row_len;
        first..first + self.row_len
    }

    pub fn prior_at(&self, step: usize, lane: usize) -> Range<usize> {
        let first = (step - self.priors_from) * self.step_len + lane * self.row_len;
        first..first + self.row_len
    }

    pub fn chunk_count(&self) -> usize {
        self.lanes[0].len.div_ceil(self.chunk_len)
    }

    pub fn chunk(&self, index: usize) -> Chunk {
        let first = index * self.chunk_len;
        Chunk {
            steps: first..self.lanes[0].len.min(first + self.chunk_len),
            lanes: self.active(first),
            block: if self.keep == Keep::Counts { index } else { 0 },
        }
    }

    /// Lists in [`Scratch::picks`] the step of the data for each of a chunk's entries. A lane that
    /// ends in the chunk repeats its last. The data of the next chunk on this `way` is prefetched.
    pub fn pick(&mut self, chunk: &Chunk, way: Way) {
        // Kernels that read rows where they lie fetch them as they go.
        let is_by_rows = self.scratch.blocks.first().is_some_and(|block| block.is_by_rows)
            && self.pass.data.width() > 1;
        let (pass, picks) = (self.pass, &mut self.scratch.picks);
        let step_of = |lane: &Lane<'_>, step| pass.step_at(lane.run.positions.start + step);
        if let [lane] = &self.lanes[..chunk.lanes] {
            picks.clear();
            return picks.extend(chunk.steps.clone().map(|step| step_of(lane, step)));
        }
        let (mut steps, lanes) = ([0; LANES], &self.lanes[..chunk.lanes]);
        for (step, lane) in steps.iter_mut().zip(lanes) {
            *step = step_of(lane, chunk.steps.start);
            let next = if way == Way::Forward {
                step.checked_add(self.chunk_len)
            } else {
                step.checked_sub(self.chunk_len)
            };
            if let Some(next) = next.filter(|_| !pass.reversed && (way == Way::Back || !is_by_rows))
            {
                pass.data.prefetch(next, self.chunk_len);
            }
        }
        picks.resize(chunk.entries() + LANES, 0);
        let direction = if pass.reversed { usize::MAX } else { 1 };
        dispatch!(pass.level, simd => count_on(simd, steps, direction, chunk, picks));
        picks.truncate(chunk.entries());
        for (index, lane) in lanes.iter().enumerate() {
            for step in lane.len..chunk.steps.end {
                picks[(step - chunk.steps.start) * chunk.lanes + index] =
                    step_of(lane, lane.len - 1);
            }
        }
    }
}

#[simd]
fn count_on<S: Simd>(
    _: S,
    mut steps: [usize; LANES],
    direction: usize,
    chunk: &Chunk,
    picks: &mut [usize],
) {
    for step in 0..chunk.steps.len() {
        // Lanes beyond the chunk's are overwritten by the next step.
        picks[step * chunk.lanes..][..LANES].copy_from_slice(&steps);
        for step in &mut steps {
            *step = step.wrapping_add(direction);
        }
    }
}
