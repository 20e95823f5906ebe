//! The true vector at every seam, and with it each sequence's logarithm.
//!
//! A chain forgets where it started, so a block can begin from a guess: a flat vector, warmed up on
//! the steps before. The guess is then compared with what the block before really left, and where
//! they differ the block runs again.

use std::ops::Range;

use super::arithmetic::Vector;
use super::lane::{Outcome, Run};
use super::layout::Layout;
use super::pass::{Caution, Pass};
use super::sweep::Keep;
use crate::{Error, Result};

/// What enters each block, and what came of it.
pub(super) struct Seams {
    pub entering: Vec<Option<Vector>>,
    pub outcomes: Vec<Outcome>,
}

impl Seams {
    /// Guesses what enters each of `blocks` that starts at a seam.
    pub fn guess(
        pass: &Pass<'_>,
        layout: &Layout,
        blocks: impl Iterator<Item = usize>,
    ) -> Result<Self> {
        let mut seams = Self {
            entering: vec![None; layout.blocks()],
            outcomes: vec![Outcome::default(); layout.blocks()],
        };
        let blocks: Vec<usize> = blocks.filter(|&block| pass.is_seam(layout.cuts[block])).collect();
        let Some(steps) = layout.warm_up.filter(|_| !blocks.is_empty()) else {
            return Ok(seams);
        };
        let flat = pass.guess(|_| 1.0);
        let warm_up = |&block: &usize| {
            let (cut, start) = (layout.cuts[block], pass.sequence_around(layout.cuts[block]).start);
            if cut - start > steps {
                Run::new(cut - steps..cut, Some(&flat))
            } else {
                Run::new(start..cut, None)
            }
        };
        let outcomes = pass.sweep_parallel(
            layout,
            &blocks.iter().map(warm_up).collect::<Vec<_>>(),
            Keep::Nothing,
        )?;
        for (block, outcome) in blocks.into_iter().zip(outcomes) {
            seams.entering[block] = outcome.leaving;
        }
        Ok(seams)
    }

    /// Runs blocks again until every seam holds, and returns those that ran.
    pub fn mend(&mut self, pass: &Pass<'_>, layout: &Layout) -> Result<Vec<usize>> {
        let is_broken =
            |seams: &Self, block: usize| match (&seams.outcomes[block - 1], &seams.entering[block])
            {
                // Once a sequence is impossible, the rest of it does not matter.
                (before, _) if before.logs.last() == Some(&f64::NEG_INFINITY) => false,
                (Outcome { leaving: Some(left), .. }, Some(entering)) => {
                    !pass.arithmetic.exact().agree(left, entering)
                }
                _ => false,
            };
        mend(self, 1..layout.blocks(), is_broken, |seams, blocks| {
            for &block in blocks {
                seams.entering[block] = seams.outcomes[block - 1].leaving.clone();
            }
            let runs: Vec<_> = blocks
                .iter()
                .map(|&block| Run::new(layout.block(block), seams.entering[block].as_ref()))
                .collect();
            for (&block, outcome) in
                blocks.iter().zip(pass.sweep_parallel(layout, &runs, Keep::Nothing)?)
            {
                seams.outcomes[block] = outcome;
            }
            Ok(())
        })
    }

    /// Each sequence's logarithm.
    pub fn logs(&self, sequences: usize) -> Vec<f64> {
        let mut logs: Vec<f64> = Vec::with_capacity(sequences);
        for (outcome, entering) in self.outcomes.iter().zip(&self.entering) {
            match (logs.last_mut(), entering) {
                // A block that enters a sequence midway holds no other.
                (Some(log), Some(_)) => *log += outcome.logs[0],
                _ => logs.extend(&outcome.logs),
            }
        }
        logs
    }
}

/// Calls `redo` on broken blocks until none is left, and returns them. Mending one block may break
/// the next in `order`.
pub(super) fn mend<T>(
    state: &mut T,
    order: impl Iterator<Item = usize> + Clone,
    is_broken: impl Fn(&T, usize) -> bool,
    redo: impl Fn(&mut T, &[usize]) -> Result<()>,
) -> Result<Vec<usize>> {
    let (mut redone, mut before) = (Vec::new(), usize::MAX);
    // All at once, while that makes them fewer.
    loop {
        let broken: Vec<usize> = order.clone().filter(|&block| is_broken(state, block)).collect();
        if broken.is_empty() {
            return Ok(redone);
        } else if broken.len() > before - before / 8 - 1 {
            break;
        }
        redo(state, &broken)?;
        before = broken.len();
        redone.extend(broken);
    }
    for block in order {
        if is_broken(state, block) {
            redo(state, &[block])?;
            redone.push(block);
        }
    }
    Ok(redone)
}

impl Pass<'_> {
    /// Each sequence's log-likelihood.
    pub fn score(&self) -> Result<Vec<f64>> {
        let layout = Layout::new(self, Keep::Nothing)?;
        let logs = if layout.blocks() == 1 {
            let mut outcomes = self.sweep_all(
                &[Run::new(layout.block(0), None)],
                Keep::Nothing,
                None,
                &mut Caution::default(),
            )?;
            outcomes.swap_remove(0).logs
        } else {
            self.survey(&layout, |_| true)?.logs(self.data.count())
        };
        for sequence in (0..logs.len()).filter(|&sequence| logs[sequence] == f64::NEG_INFINITY) {
            self.model.check_sequence(self.data, sequence)?;
        }
        Ok(logs)
    }

    /// Finds the true vectors of the `wanted` blocks, which are all or none of each sequence.
    pub(super) fn survey(&self, layout: &Layout, wanted: impl Fn(usize) -> bool) -> Result<Seams> {
        let stride = layout.blocks_per_warm_up();
        let mut segments: Vec<Range<usize>> = Vec::new();
        for block in (0..layout.blocks()).filter(|&block| wanted(block)) {
            match segments.last_mut() {
                Some(last)
                    if self.is_seam(layout.cuts[block])
                        && stride.is_none_or(|stride| last.len() < stride) =>
                {
                    last.end += 1
                }
                _ => segments.push(block..block + 1),
            }
        }
        let mut seams = Seams::guess(self, layout, segments.iter().map(|segment| segment.start))?;
        let tasks = layout.deal(self, segments.len(), self.data.steps());
        for task in
            self.runtime.map(tasks, |task| self.follow(layout, &segments[task], &seams.entering))
        {
            for (block, outcome) in task? {
                seams.outcomes[block] = outcome;
            }
        }
        for block in segments.into_iter().flat_map(|segment| segment.skip(1)) {
            seams.entering[block] = seams.outcomes[block - 1].leaving.clone();
        }
        seams.mend(self, layout)?;
        Ok(seams)
    }

    /// Runs segments side by side, the blocks of each in turn.
    fn follow(
        &self,
        layout: &Layout,
        segments: &[Range<usize>],
        entering: &[Option<Vector>],
    ) -> Result<Vec<(usize, Outcome)>> {
        let mut fronts: Vec<_> = segments
            .iter()
            .map(|blocks| (blocks.clone(), entering[blocks.start].clone()))
            .collect();
        let (mut done, mut caution) = (Vec::new(), Caution::default());
        while !fronts.is_empty() {
            let runs: Vec<_> = fronts
                .iter()
                .map(|(blocks, vector)| Run::new(layout.block(blocks.start), vector.as_ref()))
                .collect();
            let outcomes = self.sweep_all(&runs, Keep::Nothing, None, &mut caution)?;
            for ((blocks, vector), outcome) in fronts.iter_mut().zip(outcomes) {
                vector.clone_from(&outcome.leaving);
                done.push((blocks.start, outcome));
                blocks.start += 1;
            }
            fronts.retain(|(blocks, _)| !blocks.is_empty());
        }
        Ok(done)
    }

    /// Sweeps over `runs` on all threads, for their outcomes alone.
    pub(super) fn sweep_parallel(
        &self,
        layout: &Layout,
        runs: &[Run<'_>],
        keep: Keep,
    ) -> Result<Vec<Outcome>> {
        let tasks = layout.deal(self, runs.len(), runs.iter().map(Run::len).sum());
        let outcomes = self
            .runtime
            .map(tasks, |task| self.sweep_all(&runs[task], keep, None, &mut Caution::default()));
        outcomes.into_iter().try_fold(Vec::with_capacity(runs.len()), |mut all, task| {
            all.extend(task?);
            Ok(all)
        })
    }

    /// Fails if a sequence is impossible: for a bad observation if it has one, or else for its first
    /// step that no path can take.
    pub(super) fn require_possible(&self, layout: &Layout, seams: &Seams) -> Result<()> {
        let dead = |block: usize| {
            Some((
                block,
                seams.outcomes[block].logs.iter().position(|&log| log == f64::NEG_INFINITY)?,
            ))
        };
        let Some((block, piece)) = (0..layout.blocks()).find_map(dead) else {
            return Ok(());
        };
        let sequence = self.sequence_at(layout.cuts[block]) + piece;
        self.model.check_sequence(self.data, sequence)?;
        let steps = self.data.range(sequence);
        let from = steps.start.max(layout.cuts[block]);
        let step = self.first_dead_step(from..steps.end, seams.entering[block].as_ref())?;
        Err(Error::Impossible { sequence, step: step - steps.start })
    }
}
