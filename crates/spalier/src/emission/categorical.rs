//! One symbol per step, from a fixed alphabet.

use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayView2};
use rand::Rng;

use super::contexts::{Contexts, require_order_0};
use super::marginal::SymbolIndex;
use super::{Block, Columns, Emission, Marginal, draw, running_sums};
use crate::data::Code;
use crate::train::{dirichlet_log_density, dirichlet_slopes, reestimate_rows};
use crate::{Frozen, Priors, Result, check};

/// State `k` emits symbol `m` with probability `probs[[k, m]]`, unless the symbols before it
/// [matter](Categorical::with_contexts). The methods of [`Emission`] see steps without a context.
#[derive(Debug, Clone)]
pub struct Categorical {
    probs: Array2<f64>,
    symbols: Option<Arc<[String]>>,
    running_sums: OnceLock<Vec<f64>>,
    pub(super) contexts: Option<Arc<Contexts>>,
}

impl Categorical {
    /// Takes one row of probabilities per state.
    ///
    /// # Errors
    /// If a row is not a distribution.
    pub fn new(probs: Array2<f64>) -> Result<Self> {
        Ok(Self::unchecked(check::distributions("probs", probs)?, None))
    }

    pub(super) fn unchecked(probs: Array2<f64>, symbols: Option<Arc<[String]>>) -> Self {
        Self { probs, symbols, running_sums: OnceLock::new(), contexts: None }
    }

    /// Names the symbols.
    ///
    /// # Errors
    /// Unless there is one name per column of `probs`, all different.
    pub fn with_symbols(self, symbols: Vec<String>) -> Result<Self> {
        check::names("symbols", &symbols, self.symbol_count())?;
        Ok(Self { symbols: Some(symbols.into()), ..self })
    }

    /// The probabilities of a step without a context, K×M.
    pub fn probs(&self) -> ArrayView2<'_, f64> {
        self.probs.view()
    }

    /// The size of the alphabet.
    pub fn symbol_count(&self) -> usize {
        self.probs.ncols()
    }

    /// The symbols' names; "0", "1", "2" and so on if they were given none.
    pub fn symbols(&self) -> Vec<String> {
        check::names_or_numbers(self.symbols.as_deref(), self.symbol_count())
    }

    /// The symbols' names, if they were given any.
    pub fn symbol_names(&self) -> Option<&[String]> {
        self.symbols.as_deref()
    }

    /// Other distributions over the same symbols, without contexts.
    pub(crate) fn with_probs(&self, probs: Array2<f64>) -> Self {
        Self::unchecked(probs, self.symbols.clone())
    }

    /// Returns the statistics of symbols whose states are known, and their log-probability.
    pub(crate) fn count(&self, codes: &[impl Code], states: &[u32]) -> (Vec<f64>, f64) {
        let (row_len, symbols) = (self.row_len(), self.symbol_count());
        // The rows of the symbols, then one for missing steps and one for unknown symbols.
        let mut counts = vec![0_u64; (symbols + 2) * row_len];
        for (&code, &state) in codes.iter().zip(states) {
            let row = match code.value() as u64 {
                _ if code.is_missing() => symbols,
                symbol if symbol < symbols as u64 => symbol as usize,
                _ => symbols + 1,
            };
            counts[row * row_len + state as usize] += 1;
        }
        let log = |entry: usize| match entry / row_len {
            symbol if symbol < symbols => self.probs[[entry % row_len, symbol]].ln(),
            row if row == symbols => 0.0,
            _ => f64::NEG_INFINITY,
        };
        let seen = counts.iter().enumerate().filter(|&(_, &count)| count > 0);
        let log_prob = seen.map(|(entry, &count)| count as f64 * log(entry)).sum();
        (counts[..self.statistics_len()].iter().map(|&count| count as f64).collect(), log_prob)
    }

    /// The statistics hold one row of states per symbol, padded like the engine's rows so that it
    /// can add posteriors to them directly, and a last row that takes the missing steps.
    fn row_len(&self) -> usize {
        self.states().next_multiple_of(4)
    }

    /// Where the statistics hold a state's count of a symbol.
    pub(crate) fn count_at(&self, state: usize, symbol: usize) -> usize {
        symbol * self.row_len() + state
    }

    /// Draws a symbol in the context with this number.
    pub(super) fn draw(&self, state: usize, context: usize, rng: &mut dyn Rng) -> usize {
        let (count, table) = (self.symbol_count(), &self.by_code().probs);
        let sums = self.running_sums.get_or_init(|| running_sums(check::entries(table), count));
        draw(&sums[state * table.ncols() + context * count..][..count], rng)
    }

    fn index(&self, value: f64) -> Option<usize> {
        let index = value as usize;
        (index < self.symbol_count() && index as f64 == value).then_some(index)
    }
}

impl Emission for Categorical {
    fn family(&self) -> &str {
        "categorical"
    }

    fn states(&self) -> usize {
        self.probs.nrows()
    }

    fn width(&self) -> usize {
        1
    }

    fn parameter_count(&self, frozen: &Frozen) -> usize {
        if let Some(coding) = self.coding() {
            return frozen.count("probs", self.context_parameter_count(coding));
        }
        let positive = check::entries(&self.probs).iter().filter(|&&p| p > 0.0).count();
        frozen.count("probs", positive - self.states())
    }

    fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
        for (state, probs) in check::rows_of(&self.probs).enumerate() {
            for (log, &value) in logs.column_mut(state).iter_mut().zip(block.column(0)) {
                *log = self.index(value).map_or(f64::NEG_INFINITY, |symbol| probs[symbol].ln());
            }
        }
    }

    fn check(&self, _: usize, value: f64) -> Result<(), String> {
        let last = self.symbol_count() - 1;
        let unknown = || format!("symbol {value} is unknown: the model's symbols are 0 to {last}");
        self.index(value).map(drop).ok_or_else(unknown)
    }

    fn sample(&self, state: usize, rng: &mut dyn Rng, row: &mut [f64]) -> Result<()> {
        row[0] = self.draw(state, 0, rng) as f64;
        Ok(())
    }

    fn marginal(&self, state: usize, _: usize) -> Result<Box<dyn Marginal + '_>> {
        require_order_0(self.order(), "residuals")?;
        let count = self.symbol_count();
        Ok(Box::new(SymbolIndex::new(&check::entries(&self.probs)[state * count..][..count])))
    }

    fn statistics_len(&self) -> usize {
        (self.by_code().symbol_count() + 1) * self.row_len()
    }

    fn accumulate(&self, block: &mut Block, weights: &Columns, statistics: &mut [f64]) {
        for state in 0..self.states() {
            for (weight, &value) in weights.column(state).iter().zip(block.column(0)) {
                let symbol = self.index(value).unwrap_or(self.by_code().symbol_count());
                statistics[symbol * self.row_len() + state] += weight;
            }
        }
    }

    fn updated(
        &self,
        counts: &[f64],
        priors: &Priors,
        frozen: &Frozen,
    ) -> Result<Arc<dyn Emission>> {
        if frozen.contains("probs") {
            return Ok(Arc::new(self.clone()));
        } else if let Some(coding) = self.coding() {
            return Ok(Arc::new(self.updated_contexts(coding, counts, priors, frozen)?));
        }
        let count = |state, symbol| counts[self.count_at(state, symbol)];
        let probs = reestimate_rows("probs", &self.probs, &priors.probs, frozen, count)?;
        Ok(Arc::new(self.with_probs(probs)))
    }

    fn slopes(&self, statistics: &[f64], priors: &Priors) -> Vec<Vec<f64>> {
        let count = |state, symbol| statistics[self.count_at(state, symbol)];
        vec![dirichlet_slopes(&self.probs, &priors.probs, count)]
    }

    fn log_prior(&self, priors: &Priors) -> f64 {
        dirichlet_log_density(&priors.probs, check::entries(&self.probs))
    }
}
