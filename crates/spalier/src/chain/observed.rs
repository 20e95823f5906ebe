//! Plain Markov chains, whose states are seen: their probability, and estimation by counting.

use std::collections::BTreeMap;

use ndarray::Array2;

use super::Chain;
use crate::data::{Code, Values, with_codes};
use crate::{Categorical, Error, Hmm, Priors, Result, Sequences, Training, UNLABELLED};

/// The most states of a chain for which a K×K table is made.
pub(super) const MOST_DENSE_STATES: usize = 4096;

impl Chain {
    /// Returns `ln p(sequence)` for each sequence of states; −∞ for an impossible one. A missing
    /// state is summed over.
    ///
    /// ```
    /// use spalier::{Chain, Sequences, ndarray::array};
    ///
    /// let weather = Chain::new(vec![0.4, 0.6], array![[0.3, 0.7], [0.2, 0.8]])?;
    /// let days = Sequences::symbols(vec![1_u8, 1, 0, 0])?;
    /// assert!((weather.log_likelihoods(&days)?[0].exp() - 0.0288).abs() < 1e-15);
    /// # Ok::<(), spalier::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a symbol is not a state; with missing states, also as for [`Hmm::observed`].
    pub fn log_likelihoods(&self, data: &Sequences<'_>) -> Result<Vec<f64>> {
        let path = states_of(data, self.states())?;
        if path.contains(&UNLABELLED) {
            return Hmm::observed(self.clone(), None)?.log_likelihoods(data);
        }
        let logs: Vec<f64> = self.probs.iter().map(|p| p.ln()).collect();
        let moved = |pair: &[u32]| {
            let arc = self.arc_index(pair[0] as usize, pair[1] as usize);
            arc.map_or(f64::NEG_INFINITY, |arc| logs[arc])
        };
        let score = |states: &[u32]| {
            let (first, last) = (states[0] as usize, states[states.len() - 1] as usize);
            let ends = self.start[first].ln() + self.end().map_or(0.0, |end| end[last].ln());
            ends + states.windows(2).map(moved).sum::<f64>()
        };
        Ok(data.ranges().map(|steps| score(&path[steps])).collect())
    }

    /// Estimates a chain from sequences of its states, as [`Chain::from_counts`] does from their
    /// starts and moves. Missing states are hidden ones, so Baum-Welch then finishes the estimate.
    ///
    /// # Errors
    /// If a symbol is not one of `states` states, or as for [`Chain::from_counts`]; with missing
    /// states, also as for [`Hmm::observed`].
    pub fn from_sequences(data: &Sequences<'_>, states: usize, pseudocount: f64) -> Result<Self> {
        let path = states_of(data, states)?;
        let (mut starts, mut moves) = (vec![0.0; states], vec![BTreeMap::new(); states]);
        for path in data.ranges().map(|steps| &path[steps]) {
            starts.get_mut(path[0] as usize).into_iter().for_each(|count| *count += 1.0);
            for pair in path.windows(2).filter(|pair| !pair.contains(&UNLABELLED)) {
                *moves[pair[0] as usize].entry(pair[1] as usize).or_insert(0.0) += 1.0;
            }
        }
        let rows = moves.into_iter().enumerate();
        let moves = rows.flat_map(|(from, row)| row.into_iter().map(move |(to, n)| (from, to, n)));
        if !path.contains(&UNLABELLED) {
            return Self::from_counts(&starts, moves, pseudocount);
        }
        // Zeros would stay zero, and a move may have been made only where nobody saw it.
        let smoothing = if pseudocount == 0.0 { 1.0 } else { pseudocount };
        let guess = Hmm::observed(Self::from_counts(&starts, moves, smoothing)?, None)?;
        let fit =
            Training::from_model(&guess).priors(Priors::pseudocounts(pseudocount)).fit(data)?;
        Ok(fit.model.chain().clone())
    }

    /// Estimates a chain from how often each state came first, and from `(from, to, count)` moves.
    ///
    /// `pseudocount` is added to every count; 0 gives the maximum-likelihood estimate. A
    /// distribution without any count, such as the row of a state that was never left, is uniform.
    ///
    /// # Errors
    /// If a count is negative or not finite, a move names no state, or pseudocounts and uniform rows
    /// would make more than 4096² arcs.
    pub fn from_counts(
        starts: &[f64],
        moves: impl IntoIterator<Item = (usize, usize, f64)>,
        pseudocount: f64,
    ) -> Result<Self> {
        let states = starts.len();
        let checked = |what: &str, count: f64| match (0.0..1e300).contains(&count) {
            true => Ok(count),
            false => {
                Err(Error::Option(format!("{what} must be finite and 0 or more, not {count}")))
            }
        };
        checked("pseudocounts", pseudocount)?;
        // The start is one more row.
        let mut rows = vec![BTreeMap::new(); states + 1];
        let moves = moves.into_iter().map(|(from, to, count)| (from.saturating_add(1), to, count));
        for (row, to, count) in starts.iter().enumerate().map(|(to, &n)| (0, to, n)).chain(moves) {
            if row > states || to >= states {
                let from = row - 1;
                let problem = format!("there is a move {from} → {to}, but {states} start counts");
                return Err(Error::Shape(problem));
            }
            if checked("counts", count)? > 0.0 {
                *rows[row].entry(to).or_insert(0.0) += count;
            }
        }
        let full_rows = rows[1..].iter().filter(|row| row.is_empty() || pseudocount > 0.0).count();
        if full_rows.saturating_mul(states) > MOST_DENSE_STATES.pow(2) {
            return Err(Error::Option(format!(
                "{full_rows} of the {states} states would each lead to all others, which makes more \
                 than {MOST_DENSE_STATES}² arcs; merge rare states, or leave out pseudocounts"
            )));
        }
        let (mut start, mut arcs) = (vec![0.0; states], Vec::new());
        for (index, mut row) in rows.into_iter().enumerate() {
            let added = if row.is_empty() { 1.0 } else { pseudocount };
            if added > 0.0 {
                (0..states).for_each(|to| *row.entry(to).or_insert(0.0) += added);
            }
            let total: f64 = row.values().sum();
            for (to, count) in row {
                match index.checked_sub(1) {
                    Some(from) => arcs.push((from, to, count / total)),
                    None => start[to] = count / total,
                }
            }
        }
        Self::from_arcs(start, arcs, None)
    }
}

/// The symbols as states, with [`UNLABELLED`] for a missing one.
fn states_of(data: &Sequences<'_>, states: usize) -> Result<Vec<u32>> {
    let Values::Symbols(symbols) = data.values() else {
        return Err(Error::Shape("a Markov chain takes symbols, not numbers".into()));
    };
    with_codes!(symbols, codes => codes.iter().enumerate().map(|(at, code)| match code.value() {
        _ if code.is_missing() => Ok(UNLABELLED),
        state if (0..states as i64).contains(&state) => Ok(state as u32),
        other => {
            let (sequence, step) = data.locate(at);
            let problem = format!("{other} is not one of the {states} states, which count from 0");
            Err(Error::Observation { sequence, step, column: 0, problem })
        }
    }).collect())
}

impl Hmm {
    /// A plain Markov chain as a model: each state emits its own name. A model file without an
    /// `emission` holds such a model.
    ///
    /// # Errors
    /// If there are more than 4096 states, or `names` does not give each a name of its own.
    pub fn observed(chain: Chain, names: Option<Vec<String>>) -> Result<Self> {
        let states = chain.states();
        if states > MOST_DENSE_STATES {
            return Err(Error::Shape(format!(
                "a plain chain in a model file, or with missing steps, can have at most \
                 {MOST_DENSE_STATES} states, not {states}"
            )));
        }
        let emission = Categorical::new(Array2::eye(states))?;
        let Some(names) = names else { return Self::new(chain, emission) };
        crate::check::names("states", &names, states)?;
        Self::new(chain, emission.with_symbols(names.clone())?)?.with_state_names(names)
    }

    /// Whether each state emits its own name and nothing else, as after [`Hmm::observed`].
    pub fn is_observed(&self) -> bool {
        let is_identity = |emission: &Categorical| {
            let mut probs = emission.probs().into_iter().enumerate();
            emission.order() == 0
                && emission.symbols() == self.state_names()
                && probs.all(|(index, &p)| p == f64::from(index % (self.states() + 1) == 0))
        };
        !self.emits_on_transitions() && self.emission().downcast_ref().is_some_and(is_identity)
    }
}
