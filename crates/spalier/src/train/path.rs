//! Statistics along one path. They need no recurrence, so any cut of the data makes tasks.

use std::ops::Range;
use std::sync::Arc;

use ndarray::ArrayView1;

use super::Statistics;
use crate::data::{Values, with_codes};
use crate::emission::select;
use crate::simd::Level;
use crate::{Block, Categorical, Chain, Columns, Emission, Hmm, Result, Runtime, Sequences};

const FEWEST_TASK_STEPS: usize = 1 << 16;
const MOST_TASKS: usize = 64;
const BLOCK_STEPS: usize = 240;

impl Hmm {
    /// Counts along `path`, which has a state for each step. The log-likelihood is
    /// `ln p(path, data)`, and is not finite if the path is impossible or a value is bad.
    pub(crate) fn path_statistics(&self, data: &Sequences<'_>, path: &[u32]) -> Result<Statistics> {
        self.follow(data, path, true)
    }

    /// The log-likelihood of [`Hmm::path_statistics`] alone.
    pub(crate) fn path_score(&self, data: &Sequences<'_>, path: &[u32]) -> Result<f64> {
        Ok(self.follow(data, path, false)?.log_likelihood)
    }

    fn follow(&self, data: &Sequences<'_>, path: &[u32], accumulates: bool) -> Result<Statistics> {
        self.check_shape(data)?;
        if self.emits_on_transitions() {
            let path = self.arc_path(data, path);
            let mut statistics = self.over_emitters().follow(data, &path.arcs, accumulates)?;
            if !path.broken.is_empty() {
                statistics.log_likelihood = f64::NEG_INFINITY;
            }
            return Ok(self.statistics_from_arcs(statistics));
        }
        // The statistics of our families of numbers lie state by state, so a step need meet only its
        // own state, and costs the same however many there are.
        let alone: Option<Vec<_>> = match self.emission().downcast_ref::<Categorical>() {
            Some(_) => None,
            None => {
                (0..self.states()).map(|k| select(self.emission(), &[k])).collect::<Result<_>>()?
            }
        };
        // Every task clears and merges counts of its own.
        let counts = self.emission().statistics_len() + self.chain().arc_count();
        let tasks = (data.steps() / (FEWEST_TASK_STEPS + 16 * counts)).clamp(1, MOST_TASKS);
        let (length, runtime) = (data.steps().div_ceil(tasks), Runtime::current());
        let coded = self.coded(data);
        let read = coded.as_deref().unwrap_or(data);
        let mut parts = runtime.map((0..data.steps()).step_by(length), |first| {
            runtime.go_on()?;
            let steps = first..data.steps().min(first + length);
            let mut statistics = count_moves(self.chain(), data, path, steps.clone());
            let (emission, log_prob) =
                self.count_emissions(read, path, steps, alone.as_deref(), accumulates)?;
            statistics.emission = emission;
            statistics.log_likelihood += log_prob;
            Ok(statistics)
        });
        let mut all = parts.remove(0)?;
        for part in parts {
            all.merge(&part?, self);
        }
        Ok(all)
    }

    fn count_emissions(
        &self,
        data: &Sequences<'_>,
        path: &[u32],
        steps: Range<usize>,
        alone: Option<&[Arc<dyn Emission>]>,
        accumulates: bool,
    ) -> Result<(Vec<f64>, f64)> {
        let emission = self.emission();
        if let (Some(categorical), Values::Symbols(symbols)) =
            (emission.downcast_ref::<Categorical>(), data.values())
        {
            let (categorical, path) = (categorical.by_code(), &path[steps.clone()]);
            return Ok(with_codes!(symbols, codes => categorical.count(&codes[steps], path)));
        }
        let (runtime, statistics) = (Runtime::current(), vec![0.0; emission.statistics_len()]);
        let (block, logs, weights) = Default::default();
        let mut tally =
            Tally { data, accumulates, block, logs, weights, statistics, log_prob: 0.0 };
        let mut add = |state: usize, picks: &[usize]| match alone {
            Some(alone) => {
                let len = alone[state].statistics_len();
                tally.add(runtime.level(), &*alone[state], 0, state * len, picks);
            }
            None => tally.add(runtime.level(), emission, state, 0, picks),
        };
        // Steps wait with others of their state, until they fill a block.
        let mut waiting = vec![Vec::new(); self.states()];
        for first in steps.clone().step_by(FEWEST_TASK_STEPS) {
            runtime.go_on()?;
            for (step, &state) in
                (first..).zip(&path[first..steps.end.min(first + FEWEST_TASK_STEPS)])
            {
                let picks = &mut waiting[state as usize];
                picks.push(step);
                if picks.len() == BLOCK_STEPS {
                    add(state as usize, picks);
                    picks.clear();
                }
            }
        }
        for (state, picks) in waiting.iter().enumerate().filter(|(_, picks)| !picks.is_empty()) {
            add(state, picks);
        }
        Ok((tally.statistics, tally.log_prob))
    }
}

/// What the steps of one task emitted.
struct Tally<'a> {
    data: &'a Sequences<'a>,
    accumulates: bool,
    block: Block,
    logs: Columns,
    weights: Columns,
    statistics: Vec<f64>,
    log_prob: f64,
}

impl Tally<'_> {
    /// Adds steps that are all in `state` of `emission`, whose statistics begin at `first`.
    fn add(
        &mut self,
        level: Level,
        emission: &dyn Emission,
        state: usize,
        first: usize,
        picks: &[usize],
    ) {
        let Self { block, logs, weights, .. } = self;
        block.load(level, self.data, picks);
        if block.is_all_absent() {
            return;
        }
        logs.reset(emission.states(), picks.len());
        emission.log_densities(block, logs);
        block.absent().iter().for_each(|&step| logs.column_mut(state)[step] = 0.0);
        self.log_prob += ArrayView1::from(logs.column(state)).sum();
        if self.accumulates && self.log_prob.is_finite() {
            weights.reset(emission.states(), picks.len());
            weights.all_mut().fill([0.0; 4]);
            weights.column_mut(state).fill(1.0);
            block.absent().iter().for_each(|&step| weights.column_mut(state)[step] = 0.0);
            let statistics = &mut self.statistics[first..][..emission.statistics_len()];
            emission.accumulate(block, weights, statistics);
        }
    }
}

/// Counts how `steps` are entered, and how sequences end among them.
fn count_moves(
    chain: &Chain,
    data: &Sequences<'_>,
    path: &[u32],
    steps: Range<usize>,
) -> Statistics {
    let (states, forbidden) = (chain.states(), chain.arc_count());
    let (mut starts, mut ends) =
        (vec![0.0; states], vec![0.0; chain.end().map_or(0, <[f64]>::len)]);
    let mut arcs = vec![0_u64; forbidden + 1];
    for sequence in data.locate(steps.start).0..=data.locate(steps.end - 1).0 {
        let Range { start, end } = data.range(sequence);
        if start >= steps.start {
            starts[path[start] as usize] += 1.0;
        }
        if end <= steps.end && !ends.is_empty() {
            ends[path[end - 1] as usize] += 1.0;
        }
        let pairs = path[start.max(steps.start.saturating_sub(1))..end.min(steps.end)].windows(2);
        let pairs = pairs.map(|pair| (pair[0] as usize, pair[1] as usize));
        if forbidden == states * states {
            pairs.for_each(|(from, to)| arcs[from * states + to] += 1);
        } else {
            pairs.for_each(|(from, to)| arcs[chain.arc_index(from, to).unwrap_or(forbidden)] += 1);
        }
    }
    let mut arcs: Vec<f64> = arcs.into_iter().map(|count| count as f64).collect();
    let probs = (chain.start().iter().chain(chain.end().unwrap_or_default()).copied())
        .chain(chain.arcs().map(|(_, _, p)| p))
        .chain([0.0]);
    let seen =
        starts.iter().chain(&ends).chain(&arcs).zip(probs).filter(|(count, _)| **count > 0.0);
    let log_likelihood = seen.map(|(count, p)| count * p.ln()).sum();
    arcs.truncate(forbidden);
    Statistics { log_likelihood, starts, arcs, ends, emission: Vec::new() }
}
