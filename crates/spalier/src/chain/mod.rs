//! The hidden part of a model: where it starts, how it moves and where it stops.

mod mixing;
mod observed;
mod over_arcs;
mod stationary;
mod steps;

use std::sync::Arc;

use ndarray::Array2;
pub use stationary::ClosedClass;

use crate::{Error, Result, check, memory};

/// A Markov chain. Only its non-zero transitions, the *arcs*, are stored, so a sparse chain costs
/// time and memory in proportion to them.
///
/// ```
/// use spalier::{Chain, ndarray::array};
///
/// let dense = Chain::new(vec![1.0, 0.0], array![[0.9, 0.1], [0.0, 1.0]])?;
/// let sparse = Chain::from_arcs(vec![1.0, 0.0], [(0, 0, 0.9), (0, 1, 0.1), (1, 1, 1.0)], None)?;
/// assert_eq!(dense, sparse);
/// # Ok::<(), spalier::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Chain {
    start: Vec<f64>,
    end: Option<Vec<f64>>,
    /// The arcs that leave state `i` are `row_starts[i]..row_starts[i + 1]`, sorted by target.
    /// Training shares both lists from one chain to the next.
    row_starts: Arc<[usize]>,
    targets: Arc<[u32]>,
    probs: Vec<f64>,
}

impl Chain {
    /// A chain that moves from state `i` to state `j` with probability `transitions[[i, j]]`.
    ///
    /// # Errors
    /// If the shapes disagree, or `start` or a row is not a distribution.
    pub fn new(start: Vec<f64>, transitions: Array2<f64>) -> Result<Self> {
        Self::with_end(start, transitions, None)
    }

    /// Like [`Chain::new`], with `end` as in [`Chain::from_arcs`].
    ///
    /// # Errors
    /// As for [`Chain::new`].
    pub fn with_end(
        start: Vec<f64>,
        transitions: Array2<f64>,
        end: Option<Vec<f64>>,
    ) -> Result<Self> {
        let states = start.len();
        if transitions.dim() != (states, states) {
            return Err(Error::Shape(format!(
                "transitions is {}, but start has {states} states, so it must be {states}×{states}",
                check::shape(transitions.shape())
            )));
        }
        Self::from_arcs(start, transitions.indexed_iter().map(|((i, j), &p)| (i, j, p)), end)
    }

    /// A chain with the given `(from, to, probability)` arcs, in any order.
    ///
    /// With `end`, a sequence stops after state `i` with probability `end[i]`, and each state's
    /// arcs and its `end` sum to 1. Without it, sequences may stop anywhere.
    ///
    /// # Errors
    /// If an arc names no state or appears twice, or `start` or a row is not a distribution.
    pub fn from_arcs(
        start: Vec<f64>,
        arcs: impl IntoIterator<Item = (usize, usize, f64)>,
        end: Option<Vec<f64>>,
    ) -> Result<Self> {
        let states = start.len();
        if states == 0 {
            return Err(Error::Shape("start is empty, but a model needs a state".into()));
        }
        if let Some(found) = end.as_ref().map(Vec::len).filter(|&found| found != states) {
            return Err(Error::Shape(format!("end has {found} states, but start has {states}")));
        }
        check::distribution("start", None, start.iter().copied())?;

        let (mut sources, mut targets, mut probs) = (Vec::new(), Vec::new(), Vec::new());
        for (from, to, p) in arcs.into_iter().filter(|&(_, _, p)| p != 0.0) {
            if from.max(to) >= states {
                let problem = format!("transitions has an arc {from} → {to}, but {states} states");
                return Err(Error::Shape(problem));
            }
            sources.push(from as u32);
            targets.push(to as u32);
            probs.push(p);
        }
        if !sources.iter().zip(&targets).is_sorted_by(|a, b| a < b) {
            let mut order: Vec<usize> = (0..probs.len()).collect();
            let place = |&arc: &usize| (sources[arc], targets[arc]);
            order.sort_unstable_by_key(place);
            if let Some((from, to)) = order
                .windows(2)
                .find(|pair| place(&pair[0]) == place(&pair[1]))
                .map(|pair| place(&pair[0]))
            {
                let problem = format!("the arc to state {to} is given twice");
                return Err(Error::parameter("transitions", from as usize, problem));
            }
            (sources, targets, probs) =
                order.iter().map(|&arc| (sources[arc], targets[arc], probs[arc])).collect();
        }
        let row_starts = (0..=states)
            .map(|state| sources.partition_point(|&from| (from as usize) < state))
            .collect();
        let chain = Self { start, end, row_starts, targets: targets.into(), probs };

        let name = if chain.end.is_some() { "transitions and end" } else { "transitions" };
        for state in 0..states {
            let moves = chain.arcs_from(state).map(|(_, p)| p);
            check::distribution(name, Some(state), moves.chain(chain.end().map(|end| end[state])))?;
        }
        Ok(chain)
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.start.len()
    }

    /// Each state's probability of being the first.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// Each state's probability of stopping, if the chain has them.
    pub fn end(&self) -> Option<&[f64]> {
        self.end.as_deref()
    }

    /// The number of non-zero transitions.
    pub fn arc_count(&self) -> usize {
        self.probs.len()
    }

    /// Every non-zero transition as `(from, to, probability)`, row by row.
    pub fn arcs(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        (0..self.states()).flat_map(|from| self.arcs_from(from).map(move |(to, p)| (from, to, p)))
    }

    /// The non-zero transitions that leave a state, as `(to, probability)`.
    pub fn arcs_from(&self, from: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + '_ {
        let row = self.row_starts[from]..self.row_starts[from + 1];
        self.targets[row.clone()].iter().zip(&self.probs[row]).map(|(&to, &p)| (to as usize, p))
    }

    /// The probability of moving from one state to another.
    pub fn transition(&self, from: usize, to: usize) -> f64 {
        self.arc_index(from, to).map_or(0.0, |arc| self.probs[arc])
    }

    /// All transitions as a K×K matrix, with one row per state that is left.
    pub fn transitions(&self) -> Array2<f64> {
        let (states, mut matrix) = (self.states(), memory::zeros(self.states().pow(2)));
        self.transitions_into(&mut matrix);
        Array2::from_shape_vec((states, states), matrix).expect("the length is the shape's")
    }

    /// Writes the [`Chain::transitions`] into the caller's buffer, row after row.
    ///
    /// # Panics
    /// Unless `matrix` has K×K entries.
    pub fn transitions_into(&self, matrix: &mut [f64]) {
        assert_eq!(matrix.len(), self.states().pow(2), "the matrix must have K×K entries");
        if self.is_full() {
            return matrix.copy_from_slice(&self.probs);
        }
        matrix.fill(0.0);
        self.arcs().for_each(|(from, to, p)| matrix[from * self.states() + to] = p);
    }

    /// The probabilities of [`Chain::arcs`].
    pub(crate) fn probs(&self) -> &[f64] {
        &self.probs
    }

    /// Whether every state has an arc to every state, so that [`Chain::probs`] is the matrix.
    pub(crate) fn is_full(&self) -> bool {
        self.arc_count() == self.states().saturating_pow(2)
    }

    /// The chain that has other distributions on these arcs, less the arcs that they give 0.
    pub(crate) fn with_distributions(
        &self,
        start: Vec<f64>,
        probs: Vec<f64>,
        end: Option<Vec<f64>>,
    ) -> Result<Self> {
        let chain = Self {
            start,
            end,
            probs,
            row_starts: self.row_starts.clone(),
            targets: self.targets.clone(),
        };
        if chain.probs.contains(&0.0) {
            return Self::from_arcs(chain.start.clone(), chain.arcs(), chain.end.clone());
        }
        Ok(chain)
    }

    /// The position in [`Chain::arcs`] at which the arcs that leave a state begin.
    pub(crate) fn first_arc(&self, from: usize) -> usize {
        self.row_starts[from]
    }

    /// An arc's position in [`Chain::arcs`].
    #[inline]
    pub(crate) fn arc_index(&self, from: usize, to: usize) -> Option<usize> {
        let first = self.row_starts[from];
        let targets = &self.targets[first..self.row_starts[from + 1]];
        // Full and banded rows have no gaps, and need no search.
        let offset = to.wrapping_sub(*targets.first()? as usize);
        if targets.get(offset).is_some_and(|&target| target as usize == to) {
            return Some(first + offset);
        }
        Some(first + targets.binary_search(&u32::try_from(to).ok()?).ok()?)
    }
}
