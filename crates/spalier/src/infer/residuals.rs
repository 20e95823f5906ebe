//! Pseudo-residuals: each observation as a standard normal score.

use std::str::FromStr;

use ndarray::Array2;
use rand::distr::Open01;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{check_room, table};
use crate::emission::marginals;
use crate::engine::{Belief, Context, Pass};
use crate::{Error, Hmm, Marginal, Result, Runtime, Sequences, Tails};

/// What an observation is compared with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ResidualKind {
    /// Its distribution given the steps before it. Under the true model, the residuals of a column
    /// are then independent.
    #[default]
    Forecast,
    /// Its distribution given all other steps, which shows outliers best.
    Ordinary,
}

impl FromStr for ResidualKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "forecast" => Ok(Self::Forecast),
            "ordinary" => Ok(Self::Ordinary),
            _ => {
                Err(Error::Option(format!("kind {name:?} is unknown: choose forecast or ordinary")))
            }
        }
    }
}

/// The options of [`Hmm::residuals`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Residuals {
    /// What an observation is compared with.
    pub kind: ResidualKind,
    /// A count or a symbol covers a range of probabilities. A point in it is drawn with this seed,
    /// which makes its residual exactly normal.
    pub seed: u64,
    /// Takes the middle of that range instead.
    pub midpoints: bool,
}

impl Hmm {
    /// Returns `Φ⁻¹(P(X ≤ x))` for each value `x` of the data, T×D, and NaN where it is missing.
    /// Under the true model each is standard normal. Symbols are taken in the model's order.
    ///
    /// With end probabilities, forecast residuals are given that the sequence reaches the step.
    ///
    /// # Errors
    /// If the data does not fit the model, the family has no [`Marginal`], or
    /// [`Error::Impossible`].
    pub fn residuals(&self, data: &Sequences<'_>, options: Residuals) -> Result<Array2<f64>> {
        table((data.steps(), data.width()), |out| self.residuals_into(data, options, out))
    }

    /// Writes the [`Hmm::residuals`] into the caller's buffer, row after row.
    ///
    /// # Errors
    /// As for [`Hmm::residuals`], or if `out` has the wrong length.
    pub fn residuals_into(
        &self,
        data: &Sequences<'_>,
        options: Residuals,
        mut out: &mut [f64],
    ) -> Result<()> {
        let (width, is_ordinary) = (data.width(), options.kind == ResidualKind::Ordinary);
        check_room("the table", out.len(), data.steps() * width)?;
        let columns = marginals(self.emission())?;
        let model = if is_ordinary { self.over_emitters() } else { self.unfinished()? };
        let context = Context::new(Pass::summing(&model, data)?, is_ordinary)?;
        let is_random = !options.midpoints && columns.iter().any(|states| states[0].is_whole());

        let tasks = context.blocks().enumerate().map(|(block, steps)| {
            let part;
            (part, out) = std::mem::take(&mut out).split_at_mut(steps.len() * width);
            (block, steps.start, part)
        });
        let results = Runtime::current().map(tasks, |(block, first, part)| {
            let (mut rng, mut row) = (ChaCha8Rng::seed_from_u64(options.seed), vec![0.0; width]);
            // A stream that no sample uses, at two words for each value, wherever blocks are cut.
            rng.set_stream(u64::MAX);
            rng.set_word_pos(2 * (first * width) as u128);
            context.visit(block, |step, belief| {
                data.read_row(step, &mut row);
                let out = &mut part[(step - first) * width..];
                for ((out, &x), states) in out.iter_mut().zip(&row).zip(&columns) {
                    let point = if is_random { rng.sample(Open01) } else { 0.5 };
                    *out = if x.is_nan() { x } else { residual(states, belief, x, &row, point) };
                }
            })
        });
        results.into_iter().collect()
    }
}

/// A whole number counts as lying `point` of the way through its own probability.
fn residual(
    states: &[Box<dyn Marginal + '_>],
    belief: &Belief,
    x: f64,
    step: &[f64],
    point: f64,
) -> f64 {
    let (ends, weights, is_whole) = ([x - 1.0, x], [1.0 - point, point], states[0].is_whole());
    let tails = |state: usize| {
        let at = |end: usize| states[state].tails_in_step(ends[end], step);
        if is_whole { Tails::mixed(&weights, |end| weights[end].ln(), at) } else { at(1) }
    };
    Tails::mixed(&belief.shares, |state| belief.log_share(state), tails).normal_score()
}
