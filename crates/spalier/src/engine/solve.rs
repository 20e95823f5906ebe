//! Questions about every step: filters, posteriors, paths and expected counts.
//!
//! Each block runs forward and back while its rows are in cache. Like its start, its end is a guess,
//! warmed up on a lead-out and checked against the next block. A chain that forgets too slowly for
//! that is surveyed from both ends first.

use std::ops::{ControlFlow, Range};

use super::arithmetic::SEAM_TOLERANCE;
use super::lane::{Closing, Run};
use super::layout::Layout;
use super::pass::{Caution, Pass};
use super::sink::{Part, Sink};
use super::survey::{Seams, mend};
use super::sweep::Keep;

use crate::Result;

/// The blocks of one question, with what is known at their ends.
struct Job<'a> {
    pass: &'a Pass<'a>,
    keep: Keep,
    layout: Layout,
    seams: Seams,
    closings: Vec<Closing>,
}

/// Consecutive blocks, and where their results go.
type Task<'a> = (Range<usize>, Part<'a>);

impl Pass<'_> {
    /// Fills `sink`. Returns each sequence's logarithm, and the sink in the tasks' parts.
    pub fn solve<'s>(&self, sink: Sink<'s>) -> Result<(Vec<f64>, Vec<Sink<'s>>)> {
        let layout = Layout::new(self, sink.keep())?;
        if layout.blocks() == 1 {
            return self.solve_at_once(&layout, sink);
        }
        let mut job = Job::new(self, layout, sink.keep(), false)?;
        let mut tasks = job.deal(0..job.layout.blocks(), sink);
        job.run(&mut tasks, |_| true)?;

        let mut redone = job.seams.mend(self, &job.layout)?;
        self.require_possible(&job.layout, &job.seams)?;
        if job.keep.goes_back() {
            redone.sort_unstable();
            redone.dedup();
            job.rehearse(&redone)?;
            redone.extend(job.mend_backwards()?);
        }
        while !redone.is_empty() {
            redone.sort_unstable();
            job.run(&mut tasks, |block| redone.binary_search(&block).is_ok())?;
            // Among other lanes a block is rounded differently, which can turn a near tie.
            redone = if job.keep == Keep::Path { job.mend_backwards()? } else { Vec::new() };
        }
        Ok((
            job.seams.logs(self.data.count()),
            tasks.into_iter().map(|(_, part)| part.sink).collect(),
        ))
    }

    /// For a hundred steps, tasks and seams would cost as much as the work.
    fn solve_at_once<'s>(
        &self,
        layout: &Layout,
        sink: Sink<'s>,
    ) -> Result<(Vec<f64>, Vec<Sink<'s>>)> {
        let (keep, mut part) = (sink.keep(), Part { first_step: 0, sink });
        part.begin(self.plan);
        let mut outcomes = self.sweep_all(
            &[Run::new(layout.block(0), None)],
            keep,
            Some(&mut part),
            &mut Caution::default(),
        )?;
        if outcomes[0].logs.contains(&f64::NEG_INFINITY) {
            self.require_possible(
                layout,
                &Seams { entering: vec![None], outcomes: outcomes.clone() },
            )?;
        }
        Ok((outcomes.swap_remove(0).logs, vec![part.sink]))
    }

    /// Hands the posteriors to `take`, in order, a few megabytes at a time.
    pub fn stream_posteriors(
        &self,
        take: &mut dyn FnMut(usize, &[f64]) -> ControlFlow<()>,
    ) -> Result<()> {
        const BATCH: usize = 2 << 20;
        let mut job = Job::new(self, Layout::new(self, Keep::Posteriors)?, Keep::Posteriors, true)?;
        self.require_possible(&job.layout, &job.seams)?;
        let (states, mut first, mut table) = (self.model.states(), 0, Vec::new());
        while first < job.layout.blocks() {
            let cuts = &job.layout.cuts[first..];
            let blocks = (cuts.partition_point(|cut| (cut - cuts[0]) * states <= BATCH) - 1).max(1);
            let steps = cuts[0]..cuts[blocks];
            table.resize(steps.len() * states, 0.0);
            job.run(&mut job.deal(first..first + blocks, Sink::Posteriors(&mut table)), |_| true)?;
            if take(steps.start, &table).is_break() {
                break;
            }
            first += blocks;
        }
        Ok(())
    }
}

impl<'a> Job<'a> {
    /// A `final_at_once` job never runs a block twice, and knows which sequences are impossible.
    fn new(pass: &'a Pass<'a>, layout: Layout, keep: Keep, final_at_once: bool) -> Result<Self> {
        let (blocks, mut closings) = (layout.blocks(), vec![Closing::Nothing; layout.blocks()]);
        let is_piece =
            |block: usize| pass.is_seam(layout.cuts[block]) || pass.is_seam(layout.cuts[block + 1]);
        let has_seams = (0..blocks).any(is_piece);
        if !final_at_once && (!has_seams || layout.blocks_per_warm_up() == Some(1)) {
            return Ok(Self {
                pass,
                keep,
                seams: Seams::guess(pass, &layout, 0..blocks)?,
                layout,
                closings,
            });
        }
        let directions = if keep.goes_back() && has_seams { &[false, true][..] } else { &[false] };
        let surveys = pass.runtime.map(directions, |&reversed| match reversed {
            false => pass.survey(&layout, |block| final_at_once || is_piece(block)),
            true => {
                pass.reverse().survey(&layout.reverse(pass), |block| is_piece(blocks - 1 - block))
            }
        });
        let mut surveys = surveys.into_iter().collect::<Result<Vec<_>>>()?;
        for backward in surveys.drain(1..) {
            let weights = backward.entering.into_iter().rev();
            closings =
                weights.map(|vector| vector.map_or(Closing::Nothing, Closing::Weights)).collect();
        }
        Ok(Self { pass, keep, layout, seams: surveys.swap_remove(0), closings })
    }

    fn deal<'s>(&self, blocks: Range<usize>, mut sink: Sink<'s>) -> Vec<Task<'s>> {
        let cuts = &self.layout.cuts;
        let task = |dealt: Range<usize>| {
            let dealt = blocks.start + dealt.start..blocks.start + dealt.end;
            let (first_step, steps) = (cuts[dealt.start], cuts[dealt.end] - cuts[dealt.start]);
            (dealt, Part { first_step, sink: sink.split_off(steps, self.pass.model.states()) })
        };
        self.layout
            .deal(self.pass, blocks.len(), cuts[blocks.end] - cuts[blocks.start])
            .map(task)
            .collect()
    }

    fn run_of(&self, block: usize) -> Run<'_> {
        let (positions, closing) = (self.layout.block(block), &self.closings[block]);
        let rest = self.pass.sequence_around(positions.end - 1).end - positions.end;
        let lead_out = match closing {
            _ if !self.keep.goes_back() => 0,
            Closing::Nothing => rest.min(self.layout.warm_up.unwrap_or(1)),
            _ => 1,
        };
        Run { positions, entering: self.seams.entering[block].as_ref(), lead_out, closing }
    }

    /// Runs the `wanted` blocks into their tasks' parts.
    fn run(&mut self, tasks: &mut [Task<'_>], wanted: impl Fn(usize) -> bool + Sync) -> Result<()> {
        let tasks = tasks.iter_mut().filter(|(blocks, _)| blocks.clone().any(&wanted));
        let results = self.pass.runtime.map(tasks, |(blocks, part)| {
            // Counts cannot be taken back, so such a task starts over.
            part.begin(self.pass.plan);
            let blocks: Vec<usize> = blocks
                .clone()
                .filter(|&block| self.keep == Keep::Counts || wanted(block))
                .collect();
            let runs: Vec<_> = blocks.iter().map(|&block| self.run_of(block)).collect();
            let outcomes =
                self.pass.sweep_all(&runs, self.keep, Some(part), &mut Caution::default());
            outcomes.map(|outcomes| blocks.into_iter().zip(outcomes))
        });
        for result in results {
            result?.for_each(|(block, outcome)| self.seams.outcomes[block] = outcome);
        }
        Ok(())
    }

    /// Runs blocks for the posteriors at their ends alone.
    fn rehearse(&mut self, blocks: &[usize]) -> Result<()> {
        let runs: Vec<_> = blocks.iter().map(|&block| self.run_of(block)).collect();
        let keep = if self.keep == Keep::Counts { Keep::Posteriors } else { self.keep };
        for (&block, outcome) in
            blocks.iter().zip(self.pass.sweep_parallel(&self.layout, &runs, keep)?)
        {
            self.seams.outcomes[block] = outcome;
        }
        Ok(())
    }

    /// Makes each block end as the next one begins, and returns those that changed.
    fn mend_backwards(&mut self) -> Result<Vec<usize>> {
        let is_broken = |job: &Self, block: usize| {
            let (tail, head) =
                (&job.seams.outcomes[block].tail, &job.seams.outcomes[block + 1].head);
            tail.as_flattened()
                .iter()
                .zip(head.as_flattened())
                .any(|(&a, &b)| posteriors_differ(a, b))
        };
        mend(self, (0..self.layout.blocks() - 1).rev(), is_broken, |job, blocks| {
            for &block in blocks {
                job.closings[block] =
                    Closing::Posteriors(job.seams.outcomes[block + 1].head.clone());
            }
            job.rehearse(blocks)
        })
    }
}

/// Small posteriors must agree in relative terms too, because statistics may multiply them by huge
/// values.
fn posteriors_differ(a: f64, b: f64) -> bool {
    (a - b).abs() > SEAM_TOLERANCE.min(1e-9 * a.max(b) + 1e-150)
}
