//! One sequence as a layered graph: a row of states for each step, joined by weighted arcs.
//!
//! A model that emits on transitions has one more row, for the state before the first step. That
//! and the column in which an arc finds its emission are all that tells the two kinds apart.

use ndarray::{Array2, ArrayView1, Axis, s};

use crate::{Block, Columns, Error, Hmm, Path, Result, Runtime, Sequences};

pub(super) const NEVER: f64 = f64::NEG_INFINITY;

/// The most steps times distributions in one sequence. A cell takes up to 32 bytes.
const MOST_CELLS: usize = 250_000_000;

#[derive(Clone, Copy)]
pub(super) struct Incoming {
    pub from: usize,
    pub weight: f64,
    /// Which of the emission's distributions the arc uses.
    pub column: usize,
}

/// What all sequences share. Weights are logarithms.
pub(super) struct Graph<'a> {
    pub model: &'a Hmm,
    pub start: Vec<f64>,
    pub end: Vec<f64>,
    pub incoming: Vec<Vec<Incoming>>,
    /// The rows before the first step: 0 or 1.
    pub lead: usize,
}

impl<'a> Graph<'a> {
    /// Also checks that every sequence has a path, and a lattice within the limit.
    pub fn new(model: &'a Hmm, data: &Sequences<'_>) -> Result<Self> {
        let (chain, lead) = (model.chain(), usize::from(model.emits_on_transitions()));
        let most = MOST_CELLS / model.emission().states().max(model.states());
        if data.longest() > most {
            return Err(Error::Option(format!(
                "a sequence has {} steps, but this decoder takes at most {most} with this model; \
                 cut it into shorter ones",
                data.longest()
            )));
        }
        if model.log_likelihoods(data)?.contains(&NEVER) {
            // Fails, and says where.
            model.viterbi(data)?;
        }
        let mut incoming = vec![Vec::new(); chain.states()];
        for (arc, (from, to, p)) in chain.arcs().enumerate() {
            let column = if lead == 1 { arc } else { to };
            incoming[to].push(Incoming { from, weight: p.ln(), column });
        }
        let logs = |probs: &[f64]| probs.iter().map(|p| p.ln()).collect();
        let end = chain.end().map_or_else(|| vec![0.0; chain.states()], logs);
        Ok(Self { model, start: logs(chain.start()), end, incoming, lead })
    }

    /// Joins the walks of consecutive sequences.
    pub fn path(&self, walks: impl IntoIterator<Item = Walk>) -> Path {
        let (states, log_probs) = Default::default();
        let initial_states = (self.lead == 1).then(Vec::new);
        let mut path = Path { states, initial_states, log_prob: 0.0, log_probs };
        walks.into_iter().for_each(|walk| self.extend(&mut path, walk));
        path
    }

    /// Adds the walk of one more sequence to `path`.
    pub fn extend(&self, path: &mut Path, walk: Walk) {
        path.initial_states.iter_mut().for_each(|states| states.push(walk.states[0]));
        path.states.extend(&walk.states[self.lead..]);
        path.log_probs.push(walk.log_prob);
        path.log_prob += walk.log_prob;
    }
}

/// A state for each row of a lattice.
#[derive(Clone)]
pub(super) struct Walk {
    pub states: Vec<u32>,
    pub log_prob: f64,
}

pub(super) struct Lattice<'a> {
    pub graph: &'a Graph<'a>,
    pub sequence: &'a Sequences<'a>,
    /// The log-density of each step under each of the emission's distributions.
    emitted: Array2<f64>,
}

impl<'a> Lattice<'a> {
    pub fn new(graph: &'a Graph<'a>, sequence: &'a Sequences<'a>) -> Self {
        const CHUNK: usize = 128;
        let (emission, level) = (graph.model.emission().by_code(), Runtime::current().level());
        let coded = graph.model.coded(sequence);
        let read = coded.as_deref().unwrap_or(sequence);
        let mut emitted = Array2::zeros((sequence.steps(), emission.states()));
        let (mut block, mut logs) = (Block::default(), Columns::default());
        for (chunk, mut rows) in emitted.axis_chunks_iter_mut(Axis(0), CHUNK).enumerate() {
            block.load(level, read, &Vec::from_iter((chunk * CHUNK..).take(rows.nrows())));
            if block.is_all_absent() {
                continue;
            }
            logs.reset(emission.states(), block.steps());
            emission.log_densities(&mut block, &mut logs);
            for (index, mut column) in rows.columns_mut().into_iter().enumerate() {
                column.assign(&ArrayView1::from(logs.column(index)));
            }
            block.absent().iter().for_each(|&step| rows.row_mut(step).fill(0.0));
        }
        Self { graph, sequence, emitted }
    }

    pub fn rows(&self) -> usize {
        self.sequence.steps() + self.graph.lead
    }

    pub fn states(&self) -> usize {
        self.graph.start.len()
    }

    /// The weight of being in `state` in the first row.
    pub fn first(&self, state: usize) -> f64 {
        self.graph.start[state] + if self.graph.lead == 0 { self.emitted[[0, state]] } else { 0.0 }
    }

    /// The states that lead to `state` in `row`, each with the weight of the move and its emission.
    pub fn arcs_into(&self, row: usize, state: usize) -> impl Iterator<Item = (usize, f64)> {
        let emitted = self.emitted.row(row - self.graph.lead);
        let weigh = move |arc: &Incoming| (arc.from, arc.weight + emitted[arc.column]);
        self.graph.incoming[state].iter().map(weigh)
    }

    /// Fills `choices` with the states in `row` from which a walk can go on as `states` does, each
    /// with its entry in `scores` plus the weight of going on.
    pub fn choices(
        &self,
        scores: &Array2<f64>,
        states: &[u32],
        row: usize,
        choices: &mut Vec<(usize, f64)>,
    ) {
        let scores = scores.row(row);
        let scored = |(state, weight): (usize, f64)| (state, scores[state] + weight);
        choices.clear();
        match states.get(row + 1) {
            Some(&next) => choices.extend(self.arcs_into(row + 1, next as usize).map(scored)),
            None => choices.extend(self.graph.end.iter().copied().enumerate().map(scored)),
        }
    }

    pub fn walk(&self, states: Vec<u32>) -> Walk {
        let state = |row: usize| states[row] as usize;
        let moved = |row: usize| {
            let arcs = &self.graph.incoming[state(row)];
            let found = arcs.binary_search_by_key(&state(row - 1), |arc| arc.from);
            let emitted = self.emitted.row(row - self.graph.lead);
            found.map_or(NEVER, |index| arcs[index].weight + emitted[arcs[index].column])
        };
        let ends = self.first(state(0)) + self.graph.end[state(self.rows() - 1)];
        Walk { log_prob: ends + (1..self.rows()).map(moved).sum::<f64>(), states }
    }

    /// [`Hmm::log_forward`], for every row.
    pub fn log_forward(&self) -> Result<Array2<f64>> {
        Ok(self.after_lead(&self.graph.start, self.graph.model.log_forward(self.sequence)?))
    }

    /// [`Hmm::log_backward`], for every row.
    pub fn log_backward(&self) -> Result<Array2<f64>> {
        let steps = self.graph.model.log_backward(self.sequence)?;
        let mut terms = vec![Vec::new(); self.states()];
        for to in (0..self.states()).filter(|_| self.graph.lead == 1) {
            self.arcs_into(1, to).for_each(|(from, log)| terms[from].push(log + steps[[0, to]]));
        }
        let initial: Vec<f64> = terms.iter().map(log_sum).collect();
        Ok(self.after_lead(&initial, steps))
    }

    /// The logarithms of the posteriors, however small.
    pub fn log_posteriors(&self) -> Result<Array2<f64>> {
        let mut logs = self.log_forward()? + self.log_backward()?;
        for mut row in logs.rows_mut() {
            row -= log_sum(&row);
        }
        Ok(logs)
    }

    fn after_lead(&self, initial: &[f64], steps: Array2<f64>) -> Array2<f64> {
        if self.graph.lead == 0 {
            return steps;
        }
        let mut table = Array2::zeros((self.rows(), self.states()));
        table.row_mut(0).assign(&ArrayView1::from(initial));
        table.slice_mut(s![1.., ..]).assign(&steps);
        table
    }
}

fn log_sum<'a>(logs: impl IntoIterator<Item = &'a f64> + Copy) -> f64 {
    let top = logs.into_iter().copied().fold(f64::MIN, f64::max);
    top + logs.into_iter().map(|log| (log - top).exp()).sum::<f64>().ln()
}
