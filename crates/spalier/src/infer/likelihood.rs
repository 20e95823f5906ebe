//! How probable the data is, over all paths or along one.

use super::check_room;
use crate::data::{Code, Values, with_codes};
use crate::engine::Pass;
use crate::{Block, Categorical, Columns, Error, Hmm, Result, Runtime, Sequences, StateIndex};

impl Hmm {
    /// Returns `ln p(data)`, summed over all state paths and all sequences; −∞ if some sequence is
    /// impossible.
    ///
    /// For T steps, it takes time in proportion to T times the number of arcs, and no table.
    ///
    /// # Errors
    /// If the data does not fit the model.
    pub fn log_likelihood(&self, data: &Sequences<'_>) -> Result<f64> {
        Ok(self.log_likelihoods(data)?.iter().sum())
    }

    /// Returns `ln p(sequence)` for each sequence; −∞ for one that no path can emit.
    ///
    /// # Errors
    /// If the data does not fit the model.
    pub fn log_likelihoods(&self, data: &Sequences<'_>) -> Result<Vec<f64>> {
        Pass::summing(self, data)?.score()
    }

    /// Returns `ln p(path, sequence)` for each sequence, where `path` has one state per step of the
    /// data; −∞ if the path is impossible. A model that emits on transitions begins it in the
    /// [`Hmm::initial_states`].
    ///
    /// # Errors
    /// If the data does not fit the model, or the path has the wrong length or an unknown state.
    pub fn path_log_probs<T: StateIndex>(
        &self,
        data: &Sequences<'_>,
        path: &[T],
    ) -> Result<Vec<f64>> {
        /// Steps per task. The sums do not depend on how many threads share them.
        const TASK: usize = 1 << 16;
        self.check_shape(data)?;
        check_room("the path", path.len(), data.steps())?;
        if let Some(step) =
            path.iter().position(|&state| !(0..self.states() as i64).contains(&state.into()))
        {
            let (state, last) = (path[step].into(), self.states() - 1);
            return Err(Error::Shape(format!(
                "the path has state {state} at step {step}, but the states are 0 to {last}"
            )));
        }
        if self.emits_on_transitions() {
            let path = self.arc_path(data, path);
            let mut logs = self.over_emitters().path_log_probs(data, &path.arcs)?;
            path.broken.iter().for_each(|&sequence| logs[sequence] = f64::NEG_INFINITY);
            return Ok(logs);
        }
        let log_arcs: Vec<f64> = self.chain().arcs().map(|(_, _, p)| p.ln()).collect();
        let coded = self.coded(data);
        let read = coded.as_deref().unwrap_or(data);
        let pieces = Runtime::current().map((0..data.steps()).step_by(TASK), |first| {
            let steps = first..data.steps().min(first + TASK);
            let state = |step: usize| path[step].into() as usize;
            let (chain, mut sequence) = (self.chain(), data.locate(first).0);
            let mut sums = vec![(sequence, 0.0)];
            for (step, mut log) in steps.clone().zip(self.emitted(read, steps, &state)) {
                if step == data.range(sequence).end {
                    sequence += 1;
                    sums.push((sequence, 0.0));
                }
                log += if step == data.range(sequence).start {
                    chain.start()[state(step)].ln()
                } else {
                    chain
                        .arc_index(state(step - 1), state(step))
                        .map_or(f64::NEG_INFINITY, |arc| log_arcs[arc])
                };
                if let Some(end) = chain.end().filter(|_| step + 1 == data.range(sequence).end) {
                    log += end[state(step)].ln();
                }
                sums.last_mut().into_iter().for_each(|(_, sum)| *sum += log);
            }
            sums
        });
        let mut logs = vec![0.0; data.count()];
        pieces.into_iter().flatten().for_each(|(sequence, sum)| logs[sequence] += sum);
        for (sequence, log) in logs.iter_mut().enumerate().filter(|(_, log)| !log.is_finite()) {
            self.check_sequence(data, sequence)?;
            *log = f64::NEG_INFINITY;
        }
        Ok(logs)
    }

    /// The log-density of each step in its state. Symbols with contexts must be [`Hmm::coded`].
    fn emitted(
        &self,
        data: &Sequences<'_>,
        steps: std::ops::Range<usize>,
        state: &impl Fn(usize) -> usize,
    ) -> Vec<f64> {
        if let (Some(categorical), Values::Symbols(symbols)) =
            (self.emission().downcast_ref::<Categorical>(), data.values())
        {
            let probs = categorical.by_code().probs();
            return with_codes!(symbols, codes => steps.map(|step| match codes[step] {
                code if code.is_missing() => 0.0,
                code => probs.get((state(step), code.value() as usize)).map_or(f64::NEG_INFINITY, |p| p.ln()),
            }).collect());
        }
        let (level, mut block, mut logs) =
            (Runtime::current().level(), Block::default(), Columns::default());
        let mut emitted = Vec::with_capacity(steps.len());
        for first in steps.clone().step_by(128) {
            block.load(level, data, &(first..steps.end).take(128).collect::<Vec<_>>());
            logs.reset(self.states(), block.steps());
            if !block.is_all_absent() {
                self.emission().log_densities(&mut block, &mut logs);
            }
            emitted
                .extend((0..block.steps()).map(|index| logs.column(state(first + index))[index]));
            block.absent().iter().for_each(|index| emitted[first - steps.start + index] = 0.0);
        }
        emitted
    }
}
