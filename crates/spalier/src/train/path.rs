//! Statistics along one path. They need no recurrence, so any cut of the data makes tasks.

use std::ops::Range;

use super::Statistics;
use crate::data::{Values, with_codes};
use crate::{Block, Categorical, Chain, Columns, Hmm, Result, Runtime, Sequences};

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
        // Every task clears and merges counts of its own.
        let counts = self.emission().statistics_len() + self.chain().arc_count();
        let tasks = (data.steps() / (FEWEST_TASK_STEPS + 16 * counts)).clamp(1, MOST_TASKS);
        let (length, runtime) = (data.steps().div_ceil(tasks), Runtime::current());
        let mut parts = runtime.map((0..data.steps()).step_by(length), |first| {
            runtime.go_on()?;
            let steps = first..data.steps().min(first + length);
            let mut statistics = count_moves(self.chain(), data, path, steps.clone());
            let (emission, log_prob) = self.count_emissions(data, path, steps, accumulates)?;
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
        accumulates: bool,
    ) -> Result<(Vec<f64>, f64)> {
        let emission = self.emission();
        if let (Some(categorical), Values::Symbols(symbols)) =
            (emission.downcast_ref::<Categorical>(), data.values())
        {
            let path = &path[steps.clone()];
            return Ok(with_codes!(symbols, codes => categorical.count(&codes[steps], path)));
        }
        let (runtime, mut block, mut picks) = (Runtime::current(), Block::default(), Vec::new());
        let (level, mut logs, mut weights) =
            (runtime.level(), Columns::default(), Columns::default());
        let (mut statistics, mut log_prob) = (vec![0.0; emission.statistics_len()], 0.0);
        for (index, first) in steps.clone().step_by(BLOCK_STEPS).enumerate() {
            if index % 16 == 15 {
                runtime.go_on()?;
            }
            picks.clear();
            picks.extend(first..steps.end.min(first + BLOCK_STEPS));
            block.load(level, data, &picks);
            if block.is_all_absent() {
                continue;
            }
            let states = &path[first..][..picks.len()];
            logs.reset(self.states(), states.len());
            emission.log_densities(&mut block, &mut logs);
            let stride = 4 * logs.stride();
            let entry = |step: usize| states[step] as usize * stride + step;
            let logs = logs.all_mut().as_flattened_mut();
            block.absent().iter().for_each(|&step| logs[entry(step)] = 0.0);
            log_prob += (0..states.len()).map(|step| logs[entry(step)]).sum::<f64>();
            if accumulates && log_prob.is_finite() {
                weights.reset(self.states(), states.len());
                let entries = weights.all_mut().as_flattened_mut();
                entries.fill(0.0);
                (0..states.len()).for_each(|step| entries[entry(step)] = 1.0);
                block.absent().iter().for_each(|&step| entries[entry(step)] = 0.0);
                emission.accumulate(&mut block, &weights, &mut statistics);
            }
        }
        Ok((statistics, log_prob))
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
