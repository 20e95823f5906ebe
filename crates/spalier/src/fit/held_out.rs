//! Cross-validation: how well a fit predicts data that it has not seen.
//!
//! A *fold* is held out, a model is fitted to the rest, and the fold scores
//! `ln p(all) − ln p(rest)`. For whole sequences that is their own log-likelihood. For blocks within
//! a sequence, which the rest has as missing, it is their log-likelihood given all around them.

use std::ops::ControlFlow;

use super::source::Source;
use super::weights::Weighted;
use super::{Family, OnProgress, Origin, Training};
use crate::{Error, Priors, Pseudo, Result, Sequences, Symbols, UNLABELLED, Values};

const FOLDS: usize = 5;
/// Each fold gets blocks from several parts of the data, so that the rest shows every regime.
const FEWEST_BLOCKS: usize = 4 * FOLDS;
const LONGEST_BLOCK: usize = 100;
/// The imaginary events, and steps, that keep a Poisson rate above zero.
const SLIGHT_RATE: f64 = 0.01;

impl Training<'_> {
    /// The sum over all folds. `source` is `data`, with any weights.
    pub(super) fn held_out(
        &self,
        states: usize,
        family: &Family,
        data: &Sequences<'_>,
        source: &dyn Source,
        report: &mut OnProgress<'_>,
    ) -> Result<f64> {
        let training = Training {
            origin: Origin::Seeded { states, family: family.clone() },
            priors: Some(smoothed(self.priors.clone().unwrap_or_default(), states, family, data)),
            smoothing: None,
            state_names: self.state_names.clone(),
            frozen: self.frozen.clone(),
            tied_emissions: self.tied_emissions.clone(),
            tied_transitions: self.tied_transitions.clone(),
            on_progress: Box::new(|_| ControlFlow::Continue(())),
            ..*self
        };
        // Sequences of weight 0 have already left the data.
        let weights = self.weights.map(|all| Vec::from_iter(all.iter().filter(|&&w| w > 0.0)));
        let is_whole = has_enough_sequences(data);
        let mut score = |fold| {
            let kept: Vec<_> =
                (0..data.count()).filter(|index| !is_whole || index % FOLDS != fold).collect();
            let rest = if is_whole { data.select(&kept) } else { without_blocks(data, fold) }?;
            let weigh = |all: &Vec<&f64>| Weighted::new(&rest, kept.iter().map(|&at| *all[at]));
            let weighted = weights.as_ref().map(weigh).transpose()?;
            let seen = weighted.as_ref().map_or(&rest as &dyn Source, |weighted| weighted);
            let fit = training.run(&rest, seen, report)?;
            Ok(source.log_likelihood(&fit.model)? - fit.log_likelihood)
        };
        (0..FOLDS).map(&mut score).sum::<Result<f64>>().map_err(|error| match error {
            Error::Cancelled => error,
            _ => Error::Option(format!("with a fifth of the data held out: {error}")),
        })
    }
}

/// Whether dealing out whole sequences gives every fold something, and none more than half.
fn has_enough_sequences(data: &Sequences<'_>) -> bool {
    let mut sizes = [0; FOLDS];
    for sequence in 0..data.count() {
        sizes[sequence % FOLDS] += data.sequence(sequence).observed_steps();
    }
    let total: usize = sizes.iter().sum();
    sizes.iter().all(|size| (1..=total / 2).contains(size))
}

/// A copy of `data` in which every fifth block of observed steps is missing, and has no labels.
fn without_blocks(data: &Sequences<'_>, fold: usize) -> Result<Sequences<'static>> {
    let length = (data.observed_steps() / FEWEST_BLOCKS).clamp(1, LONGEST_BLOCK);
    let (mut row, mut observed) = (vec![0.0; data.width()], 0);
    let is_held = |step| {
        data.read_row(step, &mut row);
        let block = observed / length;
        observed += usize::from(row.iter().any(|value| !value.is_nan()));
        block % FOLDS == fold
    };
    let held: Vec<bool> = (0..data.steps()).map(is_held).collect();
    let rest = match data.values() {
        Values::Numbers(numbers) => {
            Sequences::numbers(blanked(numbers.to_vec(), &held, f64::NAN), data.width())
        }
        Values::Symbols(Symbols::U8(codes)) => {
            Sequences::symbols(blanked(codes.to_vec(), &held, u8::MAX))
        }
        // Not every type of symbol has a value that means missing.
        Values::Symbols(_) => {
            let mut codes = vec![0.0; data.steps()];
            codes.chunks_mut(1).enumerate().for_each(|(step, code)| data.read_row(step, code));
            Sequences::symbols(blanked(codes, &held, f64::NAN))
        }
    };
    let rest = rest?.with_lengths(data.ranges().map(|steps| steps.len()))?;
    let unlabelled = |labels: &[u32]| blanked(labels.to_vec(), &held, UNLABELLED).into();
    Ok(match data.labels() {
        Some(labels) => rest
            .with_labels(unlabelled(labels))
            .with_states_left(data.states_left().map(unlabelled)),
        None => rest,
    })
}

fn blanked<T: Copy>(mut rows: Vec<T>, held: &[bool], blank: T) -> Vec<T> {
    let width = rows.len() / held.len();
    let steps = rows.chunks_exact_mut(width).zip(held);
    steps.filter(|(_, is_held)| **is_held).for_each(|(row, _)| row.fill(blank));
    rows
}

/// Gives each distribution at least one imaginary observation, spread evenly, so that what only a
/// fold shows stays possible.
fn smoothed(mut priors: Priors, states: usize, family: &Family, data: &Sequences<'_>) -> Priors {
    let symbols = match family {
        Family::Categorical { symbols } => symbols.len(),
        _ => data.width(),
    };
    for (prior, least) in [
        (&mut priors.start, 1.0 / states as f64),
        (&mut priors.transitions, 1.0 / states as f64),
        (&mut priors.probs, 1.0 / symbols as f64),
        (&mut priors.weights, 1.0 / family.components() as f64),
        (&mut priors.rate_counts, SLIGHT_RATE),
        (&mut priors.rate_exposure, SLIGHT_RATE),
    ] {
        match prior {
            Pseudo::Same(count) => *count = count.max(least),
            Pseudo::Each(counts) => counts.iter_mut().for_each(|count| *count = count.max(least)),
        }
    }
    priors
}
