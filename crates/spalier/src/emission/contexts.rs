//! Symbols that depend on the symbols before them.

use std::sync::Arc;

use ndarray::{Array2, Array3, ArrayView3, Axis, s};
use rand::Rng;

use super::{Categorical, Coding, Emission};
use crate::train::{reestimate, reestimate_rows};
use crate::{Error, Frozen, Hmm, Priors, Result, Sequences, check};

/// The imaginary observations that draw each context towards the next shorter one.
const PULL: f64 = 4.0;

#[derive(Debug)]
pub(super) struct Contexts {
    coding: Coding,
    /// Every order from 0 up, with codes as its symbols. Each state's row is many distributions.
    by_code: Categorical,
}

impl Categorical {
    /// Makes each symbol depend on up to k symbols before it, its *context*.
    ///
    /// `context_probs` is K×C×M, with a distribution for each state and each of the
    /// C = M + M² + … + Mᵏ contexts: the shortest first, and those of one length in dictionary
    /// order. A step takes the longest context that it has. [`Categorical::probs`] serves where it
    /// has none: at the start of a sequence, and after a missing symbol.
    ///
    /// ```
    /// use spalier::{Categorical, Chain, Hmm, Sequences, ndarray::array};
    ///
    /// let repeating = Categorical::new(array![[0.5, 0.5]])?
    ///     .with_contexts(array![[[0.9, 0.1], [0.2, 0.8]]])?;
    /// let model = Hmm::new(Chain::new(vec![1.0], array![[1.0]])?, repeating)?;
    /// let log = model.log_likelihood(&Sequences::symbols(vec![0_u8, 1, 1])?)?;
    /// assert!((log.exp() - 0.5 * 0.1 * 0.8).abs() < 1e-12);
    /// # Ok::<(), spalier::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shape fits no order, a row is not a distribution, or K·Mᵏ⁺¹ is over 2²².
    pub fn with_contexts(self, context_probs: Array3<f64>) -> Result<Self> {
        let (states, symbols) = self.probs().dim();
        let (mut coding, rows) = (Coding { symbols, order: 1 }, context_probs.dim().1);
        let context_count = |coding: Coding| coding.code_count() / symbols - 1;
        while context_count(coding) < rows && coding.check(1).is_ok() {
            coding.order += 1;
        }
        coding.check(states)?;
        if context_probs.dim() != (states, context_count(coding), symbols) {
            return Err(Error::Shape(format!(
                "context_probs has the shape {}, but order {} needs {}: for each state, a row for \
                 each context of every length",
                check::shape(context_probs.shape()),
                coding.order,
                check::shape(&[states, context_count(coding), symbols])
            )));
        }
        let mut table = Vec::with_capacity(states * coding.code_count());
        for (state, contexts) in context_probs.outer_iter().enumerate() {
            table.extend(self.probs().row(state));
            for (index, row) in contexts.outer_iter().enumerate() {
                check::distribution("context_probs", Some(state), row.iter().copied())
                    .map_err(|error| in_row(error, index))?;
                table.extend(row);
            }
        }
        let table = Array2::from_shape_vec((states, coding.code_count()), table);
        Ok(self.with_table(coding, table.expect("the shape was checked")))
    }

    /// How many symbols before it a symbol depends on.
    pub fn order(&self) -> usize {
        self.coding().map_or(0, |coding| coding.order)
    }

    /// The probabilities after each context, as [`Categorical::with_contexts`] takes them.
    pub fn context_probs(&self) -> Option<ArrayView3<'_, f64>> {
        let (table, symbols) = (self.contexts.as_ref()?.by_code.probs(), self.symbol_count());
        let shape = (table.nrows(), table.ncols() / symbols, symbols);
        let rows = table.into_shape_with_order(shape).expect("stored in row-major order");
        Some(rows.slice_move(s![.., 1.., ..]))
    }

    /// The symbols of the context in a row of [`Categorical::context_probs`], oldest first.
    pub fn context(&self, row: usize) -> Vec<usize> {
        let count = self.symbol_count();
        let rests = std::iter::successors(Some(row), |rest| (rest / count).checked_sub(1));
        let mut symbols: Vec<usize> = rests.map(|rest| rest % count).collect();
        symbols.reverse();
        symbols
    }

    pub(crate) fn coding(&self) -> Option<Coding> {
        self.contexts.as_ref().map(|contexts| contexts.coding)
    }

    /// The emission that the engine sees: that of [`Hmm::coded`] data.
    pub(crate) fn by_code(&self) -> &Self {
        self.contexts.as_ref().map_or(self, |contexts| &contexts.by_code)
    }

    /// Other distributions over the same symbols, given as a probability for each state and code.
    pub(super) fn with_table(&self, coding: Coding, table: Array2<f64>) -> Self {
        let probs = table.slice(s![.., ..coding.symbols]).as_standard_layout().into_owned();
        let mut emission = self.with_probs(probs);
        let by_code = Self::unchecked(table, None);
        emission.contexts = Some(Arc::new(Contexts { coding, by_code }));
        emission
    }

    /// The parameters of the longest contexts. The shorter ones follow from the same counts.
    pub(super) fn context_parameter_count(&self, coding: Coding) -> usize {
        let table = self.by_code().probs();
        let longest = table.slice(s![.., coding.codes_of_length(coding.order)]);
        longest.iter().filter(|&&p| p > 0.0).count() - longest.len() / coding.symbols
    }

    /// [`Emission::updated`] for a model with contexts.
    pub(super) fn updated_contexts(
        &self,
        coding: Coding,
        statistics: &[f64],
        priors: &Priors,
        frozen: &Frozen,
    ) -> Result<Self> {
        let old = self.by_code().probs().to_owned();
        let count = |(state, code)| statistics[self.count_at(state, code)];
        let totals = with_longer_contexts(coding, Array2::from_shape_fn(old.dim(), count));
        let (probs, total) = (self.probs().to_owned(), |state, symbol| totals[[state, symbol]]);
        let probs = reestimate_rows("probs", &probs, &priors.probs, frozen, total)?;
        Ok(self.with_probs(probs).smoothed(coding, totals, old))
    }

    /// Adds contexts to plain symbols, from a count for each state and code.
    pub(crate) fn with_counted_contexts(&self, coding: Coding, counts: Array2<f64>) -> Self {
        let even = Array2::from_elem(counts.dim(), 1.0 / coding.symbols as f64);
        self.smoothed(coding, with_longer_contexts(coding, counts), even)
    }

    /// Builds each order on the one below, beginning with `self` as order 0. The zeros of `table`
    /// stay, and so do the contexts of a state without counts.
    fn smoothed(&self, coding: Coding, mut totals: Array2<f64>, mut table: Array2<f64>) -> Self {
        let symbols = coding.symbols;
        table.slice_mut(s![.., ..symbols]).assign(&self.probs());
        for (totals, row) in totals.outer_iter_mut().zip(table.outer_iter_mut()) {
            let [totals, row] = [totals.into_slice(), row.into_slice()]
                .map(|entries| entries.expect("stored in row-major order"));
            if totals[..symbols].iter().all(|&count| count <= 0.0) {
                continue;
            }
            for (longer, shorter) in coding.shortenings() {
                let counts = &mut totals[longer.clone()];
                counts.iter_mut().zip(&row[shorter]).for_each(|(count, p)| *count += PULL * p);
                let olds = row[longer].chunks_exact_mut(symbols);
                for (counts, old) in counts.chunks_exact_mut(symbols).zip(olds) {
                    reestimate(counts, old, &[]);
                    old.copy_from_slice(counts);
                }
            }
        }
        self.with_table(coding, table)
    }

    /// Some of the states, in the given order.
    pub(super) fn selected(&self, states: &[usize]) -> Result<Self> {
        let table = check::filled("probs", self.by_code().probs().select(Axis(0), states))?;
        Ok(match self.coding() {
            Some(coding) => self.with_table(coding, table),
            None => self.with_probs(table),
        })
    }

    /// Draws the symbols of sequences with these `lengths`, each after those before it.
    pub(crate) fn sample_in_context(
        &self,
        states: &[u32],
        lengths: &[usize],
        rng: &mut dyn Rng,
    ) -> Vec<u32> {
        let (order, mut drawn) = (self.order(), Vec::<u32>::with_capacity(states.len()));
        let shift = Coding { symbols: self.symbol_count(), order }.shift();
        for &length in lengths {
            let mut context = 0;
            for step in 0..length {
                let symbol = self.draw(states[drawn.len()] as usize, context, rng);
                drawn.push(symbol as u32);
                let oldest = (step >= order).then(|| drawn[drawn.len() - 1 - order] as usize);
                context = shift(context, symbol, oldest);
            }
        }
        drawn
    }
}

/// Adds to the counts of each context those of all longer ones that end in it.
fn with_longer_contexts(coding: Coding, mut counts: Array2<f64>) -> Array2<f64> {
    for mut row in counts.outer_iter_mut() {
        for (longer, shorter) in coding.shortenings().rev() {
            longer.zip(shorter).for_each(|(longer, shorter)| row[shorter] += row[longer]);
        }
    }
    counts
}

fn in_row(mut error: Error, row: usize) -> Error {
    if let Error::Parameter { problem, .. } = &mut error {
        *problem = format!("row {row}: {problem}");
    }
    error
}

impl dyn Emission {
    pub(crate) fn order(&self) -> usize {
        self.downcast_ref().map_or(0, Categorical::order)
    }

    /// [`Categorical::by_code`], or any other family as it is.
    pub(crate) fn by_code(&self) -> &dyn Emission {
        self.downcast_ref::<Categorical>().map_or(self, |categorical| categorical.by_code())
    }
}

/// Refuses `what`, a plural, if symbols have contexts.
pub(crate) fn require_order_0(order: usize, what: &str) -> Result<()> {
    if order == 0 {
        return Ok(());
    }
    Err(Error::Option(format!(
        "{what} are not available for symbols that depend on those before them: the order is \
         {order}, and would have to be 0"
    )))
}

impl Hmm {
    /// How many symbols before it a symbol depends on; 0 for any other family.
    pub fn order(&self) -> usize {
        self.emission().order()
    }

    /// If symbols have contexts, the code of each step of `data`, to be read in its place.
    pub(crate) fn coded(&self, data: &Sequences<'_>) -> Option<Arc<Sequences<'static>>> {
        self.emission().downcast_ref::<Categorical>()?.coding()?.coded(data)
    }
}
