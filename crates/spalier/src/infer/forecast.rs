//! The states and observations that follow the data.

use ndarray::{Array2, Array3, ArrayView2, ArrayView3, Axis, s};

use super::quantile::quantile;
use super::table;
use crate::emission::{marginals, mixed_moments};
use crate::engine::{Context, Pass};
use crate::{Categorical, Chain, Error, Hmm, Marginal, Result, Runtime, Sequences, Tails};

const MOST_STEPS: usize = 100_000;
const MOST_NUMBERS: usize = 250_000_000;

/// What a [`Forecast`] says of each column of numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Figure {
    /// The mean.
    Mean,
    /// The standard deviation.
    Deviation,
    /// The median.
    Median,
    /// The quantile at `(1 − level) / 2`.
    Lower,
    /// The quantile at `(1 + level) / 2`.
    Upper,
}

impl Figure {
    /// Every figure.
    pub const ALL: [Self; 5] =
        [Self::Mean, Self::Deviation, Self::Median, Self::Lower, Self::Upper];

    /// The name in tables.
    pub fn name(self) -> &'static str {
        ["mean", "std", "median", "lower", "upper"][self as usize]
    }
}

/// The next H steps of each of N sequences.
#[derive(Debug, Clone, PartialEq)]
pub struct Forecast {
    /// For each sequence and step: the survival, the states, and then the symbols or each column's
    /// figures.
    table: Array3<f64>,
    states: usize,
    can_end: bool,
    has_symbols: bool,
    whole_columns: Vec<bool>,
}

impl Forecast {
    /// The probability of each state, N×H×K. If transitions emit, it is the state that a step enters.
    pub fn state_probs(&self) -> ArrayView3<'_, f64> {
        self.table.slice(s![.., .., 1..=self.states])
    }

    /// With end probabilities, the probability that the sequence reaches the step, N×H. All else
    /// is given that it does.
    pub fn survival(&self) -> Option<ArrayView2<'_, f64>> {
        self.can_end.then(|| self.table.index_axis(Axis(2), 0))
    }

    /// A figure of each column, N×H×D; `None` for symbols.
    pub fn figure(&self, figure: Figure) -> Option<ArrayView3<'_, f64>> {
        let first = 1 + self.states + figure as usize;
        (!self.has_symbols).then(|| self.table.slice(s![.., .., first..; Figure::ALL.len()]))
    }

    /// Whether a figure of a column of numbers is always a whole number.
    pub fn is_whole(&self, figure: Figure, column: usize) -> bool {
        !matches!(figure, Figure::Mean | Figure::Deviation) && self.whole_columns[column]
    }

    /// The probability of each symbol, N×H×M; `None` for numbers.
    pub fn symbol_probs(&self) -> Option<ArrayView3<'_, f64>> {
        self.has_symbols.then(|| self.table.slice(s![.., .., 1 + self.states..]))
    }

    /// The most probable symbol, N×H; the first where they tie.
    pub fn likeliest(&self) -> Option<Array2<usize>> {
        Some(self.symbol_probs()?.map_axis(Axis(2), |probs| {
            (0..probs.len())
                .fold(0, |best, next| if probs[next] > probs[best] { next } else { best })
        }))
    }
}

impl Hmm {
    /// Returns the distributions of the `steps` steps after each sequence, given that sequence.
    /// Intervals hold at least `level` of the probability, and leave equal tails.
    ///
    /// With end probabilities, a sequence is taken as unfinished: see [`Forecast::survival`].
    ///
    /// # Errors
    /// If the data does not fit the model, the family has no [`Marginal`], or
    /// [`Error::Impossible`]. Unless `steps` is from 1 to 100,000 and `level` between 0 and 1; if
    /// the result has more than 250 million numbers, or a sequence cannot last that long.
    pub fn forecast(&self, data: &Sequences<'_>, steps: usize, level: f64) -> Result<Forecast> {
        check_options(steps, level)?;
        crate::emission::require_order_0(self.order(), "forecasts")?;
        let (outlook, states) = (Outlook::new(self, level)?, self.states());
        let row_len = 1 + states + outlook.len();
        if data.count().saturating_mul(steps).saturating_mul(row_len) > MOST_NUMBERS {
            return Err(Error::Option(format!(
                "a forecast can hold at most {MOST_NUMBERS} numbers: ask for fewer steps or sequences"
            )));
        }
        let model = self.unfinished()?;
        let mut last = Context::new(Pass::summing(&model, data)?, false)?.last_states()?;
        let entered = |emitter: usize| {
            self.plan().arcs.as_ref().map_or(emitter, |arcs| arcs[emitter].1 as usize)
        };

        let table = table((data.count(), steps, row_len), |out| {
            let runtime = Runtime::current();
            let tasks = last.chunks_mut(model.states()).zip(out.chunks_mut(steps * row_len));
            let results = runtime.map(tasks, |(shares, rows)| {
                let mut survival = 1.0;
                for (step, row) in rows.chunks_exact_mut(row_len).enumerate() {
                    runtime.go_on()?;
                    survival *= move_on(model.chain(), shares).ok_or_else(|| ended(step))?;
                    row[0] = survival;
                    shares.iter().enumerate().for_each(|(i, share)| row[1 + entered(i)] += share);
                    outlook.describe(shares, &mut row[1 + states..]);
                }
                Ok(())
            });
            results.into_iter().collect()
        })?;
        let (has_symbols, whole_columns) = match &outlook {
            Outlook::Symbols(_) => (true, Vec::new()),
            Outlook::Numbers { columns, .. } => {
                (false, columns.iter().map(|column| column.states[0].is_whole()).collect())
            }
        };
        let can_end = self.chain().end().is_some();
        Ok(Forecast { table, states, can_end, has_symbols, whole_columns })
    }

    /// The model over this one's emitters, for sequences that need not end where their data does.
    pub(super) fn unfinished(&self) -> Result<Self> {
        let model = self.over_emitters();
        let chain = model.chain();
        if chain.end().is_none() {
            return Ok(model);
        }
        let chain = chain.with_distributions(chain.start().into(), chain.probs().into(), None)?;
        Self::from_shared(chain, model.shared_emission())
    }
}

fn check_options(steps: usize, level: f64) -> Result<()> {
    if !(1..=MOST_STEPS).contains(&steps) {
        return Err(Error::Option(format!("steps must be from 1 to {MOST_STEPS}, not {steps}")));
    }
    if level > 0.0 && level < 1.0 {
        return Ok(());
    }
    Err(Error::Option(format!("level must lie between 0 and 1, as 0.95 for 95%, not {level}")))
}

fn ended(steps: usize) -> Error {
    Error::Option(format!(
        "under this model a sequence is certain to end before step {} of the forecast: ask for \
         fewer steps, or leave out the sequences that are complete",
        steps + 1
    ))
}

/// Moves `shares` one step, given that the chain goes on, and returns the probability that it can.
fn move_on(chain: &Chain, shares: &mut [f64]) -> Option<f64> {
    let mut moved = vec![0.0; shares.len()];
    for (from, share) in shares.iter().enumerate() {
        chain.arcs_from(from).for_each(|(to, p)| moved[to] += share * p);
    }
    let total: f64 = moved.iter().sum();
    shares.iter_mut().zip(moved).for_each(|(share, moved)| *share = moved / total);
    (total > 0.0).then_some(total.min(1.0))
}

/// What a mixture of states emits.
enum Outlook<'a> {
    Symbols(&'a Categorical),
    /// `reach` is the normal score of an interval's upper end.
    Numbers {
        columns: Vec<Column<'a>>,
        reach: f64,
    },
}

/// A column in each state.
struct Column<'a> {
    states: Vec<Box<dyn Marginal + 'a>>,
    moments: Vec<(f64, f64)>,
}

impl<'a> Outlook<'a> {
    fn new(model: &'a Hmm, level: f64) -> Result<Self> {
        if let Some(categorical) = model.emission().downcast_ref() {
            return Ok(Self::Symbols(categorical));
        }
        let column = |states: Vec<Box<dyn Marginal + 'a>>| {
            let moments = states.iter().map(|state| state.moments()).collect::<Result<_>>()?;
            Ok(Column { states, moments })
        };
        let columns =
            marginals(model.emission())?.into_iter().map(column).collect::<Result<_>>()?;
        let reach = Tails::new(0.5 * (1.0 + level), 0.5 * (1.0 - level)).normal_score();
        Ok(Self::Numbers { columns, reach })
    }

    fn len(&self) -> usize {
        match self {
            Self::Symbols(categorical) => categorical.symbol_count(),
            Self::Numbers { columns, .. } => Figure::ALL.len() * columns.len(),
        }
    }

    /// Fills `out`, which holds zeros.
    fn describe(&self, shares: &[f64], out: &mut [f64]) {
        match self {
            Self::Symbols(categorical) => {
                for (share, probs) in shares.iter().zip(categorical.probs().rows()) {
                    out.iter_mut().zip(probs).for_each(|(sum, p)| *sum += share * p);
                }
            }
            Self::Numbers { columns, reach } => {
                for (out, column) in out.as_chunks_mut().0.iter_mut().zip(columns) {
                    *out = column.figures(shares, *reach);
                }
            }
        }
    }
}

impl Column<'_> {
    fn figures(&self, shares: &[f64], reach: f64) -> [f64; Figure::ALL.len()] {
        let (mean, variance) = mixed_moments(shares, &self.moments);
        let (deviation, is_whole) = (variance.sqrt(), self.states[0].is_whole());
        let score = |x| {
            Tails::mixed(shares, |i| shares[i].ln(), |i| self.states[i].tails(x)).normal_score()
        };
        let at = |target| quantile(score, target, (mean, deviation), is_whole);
        [mean, deviation, at(0.0), at(-reach), at(reach)]
    }
}
