//! Fitting symbols that depend on the symbols before them: the option, and its seeded starts.

use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::sample::Sample;
use super::{Family, Origin, Training};
use crate::emission::{Coding, require_order_0};
use crate::{Categorical, EmitOn, Error, Result, check};

impl Training<'_> {
    /// Makes each symbol of a new categorical model depend on up to `order` symbols before it, as
    /// in [`Categorical::with_contexts`].
    ///
    /// Each context is drawn towards the next shorter one by four imaginary observations. An update
    /// can therefore lower the likelihood a little, so Baum-Welch takes no leaps, and stops once the
    /// objective moves by less than [`Training::tol`] either way.
    pub fn order(mut self, order: usize) -> Self {
        self.outline.order = order;
        self
    }

    /// Refuses an order that does not apply, and the options that do not go with one.
    pub(super) fn check_order(&self) -> Result<()> {
        let refused = |problem: &str| Err(Error::Option(problem.into()));
        let order = match (&self.origin, self.outline.order) {
            (Origin::Model(model), 0) => model.order(),
            (Origin::Model(_), _) => {
                return refused("order shapes a new model; an initial model keeps its own");
            }
            (Origin::Seeded { family, .. } | Origin::Choice { family, .. }, order) => {
                if order > 0 && !matches!(family, Family::Categorical { .. }) {
                    return refused("order applies only to categorical emissions");
                }
                order
            }
        };
        let is_torn = |block| self.frozen.touches(block) && !self.frozen.contains(block);
        let options = [
            (self.emit_on == Some(EmitOn::Transitions), "emissions on transitions"),
            (self.method.is_search(), "the methods anneal and genetic"),
            (self.smoothing.is_some(), "good-turing estimates"),
            (!self.tied_emissions.is_empty(), "tied emissions"),
            (is_torn("probs") || is_torn("emission"), "frozen parts of the emission"),
        ];
        let mut used = options.into_iter().filter(|(is_used, _)| *is_used);
        used.try_for_each(|(_, what)| require_order_0(order, what))
    }
}

/// The code of each step of the sample.
fn codes(sample: &Sample, coding: Coding) -> Vec<u32> {
    let (symbols, mut codes) = (check::entries(&sample.rows), vec![0; sample.rows.nrows()]);
    for stretch in &sample.stretches {
        coding.write(&symbols[stretch.clone()], 0, &mut codes[stretch.clone()]);
    }
    codes
}

/// A random score for each step's symbol in its context. States may differ at any order up to that
/// of `most`, so one is drawn.
pub(super) fn scores(sample: &Sample, most: Coding, rng: &mut ChaCha8Rng) -> Vec<f64> {
    let order = if most.order == 0 { 0 } else { rng.random_range(0..=most.order) };
    let coding = Coding { order, ..most };
    let scores: Vec<f64> = (0..coding.code_count()).map(|_| rng.random()).collect();
    let score = |code: u32| scores.get(code as usize).copied().unwrap_or(0.5);
    codes(sample, coding).into_iter().map(score).collect()
}

/// `plain`, with the contexts that a guess of each step's state shows.
pub(super) fn counted(
    plain: Categorical,
    order: usize,
    sample: &Sample,
    labels: &[usize],
    pooled_share: f64,
) -> Categorical {
    if order == 0 {
        return plain;
    }
    let (states, symbols) = plain.probs().dim();
    let coding = Coding { symbols, order };
    let mut counts = Array2::zeros((states, coding.code_count()));
    for (&label, code) in labels.iter().zip(codes(sample, coding)) {
        counts.get_mut([label, code as usize]).into_iter().for_each(|count| *count += 1.0);
    }
    let pooled = counts.sum_axis(Axis(0)) * (pooled_share / states as f64);
    plain.with_counted_contexts(coding, counts + pooled)
}
