//! How the data is cut into blocks, and the blocks dealt to tasks.
//!
//! Nothing here looks at the number of threads, so neither do the results.

use std::ops::Range;

use super::lane::Run;
use super::pass::{Caution, Pass};
use super::sweep::Keep;
use crate::Result;

/// A sweep's kept rows should stay in cache, and must fit this.
const COMFORTABLE_BYTES: usize = 2 << 20;
const MOST_BYTES: usize = 32 << 20;
/// A task should take about this many cycles, or waking a thread for it does not pay.
const TASK_CYCLES: usize = 200_000;
const MOST_TASKS: usize = 64;
/// A broken seam makes its whole task count again, so counting over seams takes more tasks, as
/// long as all their counts together stay under this many numbers.
const MOST_COUNTS: usize = 1 << 21;
/// A shorter sequence is not worth a seam.
const NEVER_CUT: usize = 512;
/// Warm-ups should take no more than this part of the work.
pub(super) const STEPS_PER_WARM_UP: usize = 16;

#[derive(Debug, Clone)]
pub(super) struct Layout {
    /// Block `b` is `cuts[b]..cuts[b + 1]`: some whole sequences, or a piece of one.
    pub cuts: Vec<usize>,
    /// The steps in which the chain was seen to forget where it started, if it was.
    pub warm_up: Option<usize>,
    /// How many tasks the whole work is worth.
    tasks: usize,
}

impl Layout {
    pub fn new(pass: &Pass<'_>, keep: Keep) -> Result<Self> {
        let (total, longest, lanes) = (pass.data.steps(), pass.data.longest(), pass.lanes());
        let tasks = worthwhile_tasks(pass, keep, false);
        if let Some(len) = pass.runtime.forced_block_length() {
            // Now and then as for a chain that never forgets, so that tests reach that path too.
            let warm_up = (len % 3 != 0).then_some([len.div_ceil(4), len][total % 2]);
            return Ok(Self { cuts: cuts(pass, total.div_ceil(len), len), warm_up, tasks: 4 });
        }
        if tasks == 1 && pass.data.count() == 1 && total <= NEVER_CUT {
            return Ok(Self { cuts: vec![0, total], warm_up: None, tasks });
        }

        // Each block leaves two vectors behind, so memory is least with blocks of √T steps.
        let least = longest.isqrt().max(64);
        let (comfortable, most) = match lanes * bytes_per_step(pass, keep) {
            0 => (least.max(1 << 14), least.max(1 << 16)),
            bytes => (least.max(COMFORTABLE_BYTES / bytes), least.max(MOST_BYTES / bytes)),
        };
        let fair_share = (total / (2 * lanes).max(4)).max(NEVER_CUT);
        let wants_seams = longest > fair_share.min(most) && !pass.plan.chain.never_forgets();
        let warm_up = if wants_seams { probe(pass, tasks)? } else { None };
        let whole = if warm_up.is_some() { fair_share.min(most) } else { most };
        let len = match warm_up {
            Some(steps) if 8 * steps <= most => {
                let spread = total / (lanes * tasks.min(4));
                comfortable.max(STEPS_PER_WARM_UP * steps).min(most).min(spread.max(4 * steps))
            }
            _ => comfortable.min(total.div_ceil(lanes * tasks.min(4))),
        };
        let (wanted, sweeps) = (total.div_ceil(len), total.div_ceil(len * lanes));
        let blocks = match wanted {
            ..=5 if warm_up.is_some() && pass.plan.quads == 1 => 4,
            // A matrix product is hardly slower for four lanes than for one.
            ..=8 if warm_up.is_some() && lanes > 1 => 8,
            // The same number of full sweeps for every task.
            _ => lanes * sweeps.next_multiple_of(tasks.min(1 << sweeps.ilog2()).min(8)),
        };
        // The probe saw two places only, so a block that can afford a longer warm-up takes it.
        let warm_up = warm_up.map(|steps| steps.max((total / blocks / 12).min(4 * steps)));
        let tasks = worthwhile_tasks(pass, keep, warm_up.is_some());
        Ok(Self { cuts: cuts(pass, blocks, whole), warm_up, tasks })
    }

    pub fn blocks(&self) -> usize {
        self.cuts.len() - 1
    }

    pub fn block(&self, index: usize) -> Range<usize> {
        self.cuts[index]..self.cuts[index + 1]
    }

    /// How many blocks should run in a row after one warm-up. More than one calls for a survey.
    pub fn blocks_per_warm_up(&self) -> Option<usize> {
        let block_len = self.cuts[self.blocks()] / self.blocks();
        let warm_up = self.warm_up?;
        Some(if 2 * warm_up <= block_len {
            1
        } else {
            (STEPS_PER_WARM_UP * warm_up / block_len).min(self.blocks() / 16).max(2)
        })
    }

    /// The layout for the way back. A seam moves by a step, so that what enters there describes the
    /// first step of the block before it in time.
    pub fn reverse(&self, pass: &Pass<'_>) -> Self {
        let mirror = |&cut: &usize| pass.data.steps() - cut - usize::from(pass.is_seam(cut));
        Self { cuts: self.cuts.iter().rev().map(mirror).collect(), ..*self }
    }

    /// Deals `items` lanes' worth of work, of `steps` steps in all, to tasks.
    pub fn deal(
        &self,
        pass: &Pass<'_>,
        items: usize,
        steps: usize,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let worth = (self.tasks * steps).div_ceil(pass.data.steps()).max(1);
        let tasks = worth.min(items.div_ceil(pass.lanes()).max(items.min(2)));
        // Lanes are fastest in fours.
        let unit = if pass.lanes() > 1 && items >= 4 * tasks { 4 } else { 1 };
        let edge = move |task: usize| (task * items.div_ceil(unit) / tasks * unit).min(items);
        (0..tasks).map(move |task| edge(task)..edge(task + 1))
    }
}

/// What a lane keeps of each step.
fn bytes_per_step(pass: &Pass<'_>, keep: Keep) -> usize {
    let row = 32 * pass.plan.quads;
    match keep {
        Keep::Nothing => 0,
        Keep::Counts if pass.plan.categorical().is_none() => 2 * row + 8 * pass.data.width(),
        _ if keep.priors() => 2 * row,
        _ => row,
    }
}

fn worthwhile_tasks(pass: &Pass<'_>, keep: Keep, has_seams: bool) -> usize {
    let plan = pass.plan;
    let moves =
        if plan.is_dense() { plan.states() * plan.quads / 2 } else { plan.chain.arc_count() };
    let densities =
        if plan.categorical().is_some() { 0 } else { plan.states() * (2 + pass.data.width()) };
    let passes = if keep.priors() { 3 } else { 1 };
    let cycles = pass.data.steps().saturating_mul(passes * (moves + 4 * plan.quads) + densities);
    // Every task clears and merges counts of its own.
    let counts = if keep == Keep::Counts {
        plan.emission.statistics_len() + 2 * plan.chain.arc_count()
    } else {
        0
    };
    let most = MOST_COUNTS.checked_div(counts).filter(|_| has_seams).unwrap_or(0).max(MOST_TASKS);
    // A second task saves half of the time, so it may spend more on them than further ones.
    let least = if cycles >= 2 * TASK_CYCLES + 32 * counts { 2 } else { 1 };
    1 << (cycles / (TASK_CYCLES + 64 * counts)).clamp(least, most).ilog2()
}

/// About `blocks` equal blocks, which keep sequences of up to `whole` steps in one piece.
fn cuts(pass: &Pass<'_>, blocks: usize, whole: usize) -> Vec<usize> {
    let (total, mut cuts) = (pass.data.steps(), vec![0]);
    let (blocks, sliver) = (blocks.min(total), (total / blocks / 4).max(2));
    let mut push = |cut: usize, apart: usize| {
        if cut >= cuts[cuts.len() - 1] + apart {
            cuts.push(cut);
        }
    };
    for block in 1..blocks {
        let ideal = (block as u128 * total as u128 / blocks as u128) as usize;
        let Range { start, end } = pass.sequence_around(ideal);
        if end - start <= whole || (ideal - start).min(end - ideal) < sliver {
            push(if ideal - start <= end - ideal { start } else { end }, 1);
            continue;
        }
        push(start, 1);
        push(ideal, 2);
        if (block + 1) as u128 * total as u128 / blocks as u128 + sliver as u128 > end as u128 {
            push(end, 1);
        }
    }
    push(total, 1);
    cuts
}

/// Starts from two different vectors, at two places of the longest sequence, and returns a safe
/// multiple of the steps that they take to agree. Seams are checked all the same.
fn probe(pass: &Pass<'_>, tasks: usize) -> Result<Option<usize>> {
    let longest = pass.data.longest();
    let first =
        pass.bounds.windows(2).find(|pair| pair[1] - pair[0] == longest).map_or(0, |pair| pair[0]);
    let (flat, uneven) =
        (pass.guess(|_| 1.0), pass.guess(|state| 1.0 / (1 + state * 37 % 101) as f64));
    let mut vectors = vec![flat.clone(), uneven.clone(), flat, uneven];
    let (mut done, mut caution) = (0, Caution::default());
    // Work for one thread is quicker in one piece than in blocks that need a survey.
    while done < if tasks == 1 { (longest / 32).saturating_sub(24) } else { longest / 16 } {
        let steps = done..done + (done / 4).max(16);
        let run = |(lane, vector)| {
            let place = first + longest / 8 + lane / 2 * (longest / 2);
            Run::new(place + steps.start..place + steps.end, Some(vector))
        };
        let outcomes = pass.sweep_all(
            &vectors.iter().enumerate().map(run).collect::<Vec<_>>(),
            Keep::Nothing,
            None,
            &mut caution,
        )?;
        vectors = outcomes.into_iter().filter_map(|outcome| outcome.leaving).collect();
        done = steps.end;
        if vectors.chunks(2).all(|pair| pass.arithmetic.exact().agree(&pair[0], &pair[1])) {
            return Ok(Some(done + done / 2 + 32));
        }
    }
    Ok(None)
}
