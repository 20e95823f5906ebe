//! The textbook recurrences, one number at a time and all in logs.

mod emission;
mod normal;
mod update;

use spalier::Hmm;
use spalier::ndarray::{Array1, Array2, Axis};

pub use emission::Family;

pub const NEVER: f64 = f64::NEG_INFINITY;

/// A model's parameters as plain arrays.
#[derive(Clone)]
pub struct Reference {
    pub start: Array1<f64>,
    pub transitions: Array2<f64>,
    pub end: Option<Array1<f64>>,
    pub family: Family,
}

/// The tables of one sequence, with a row for each step.
pub struct Trellis {
    pub log_likelihood: f64,
    pub log_emissions: Array2<f64>,
    pub log_forward: Array2<f64>,
    pub log_backward: Array2<f64>,
    log_transitions: Array2<f64>,
}

pub fn log_sum(terms: &[f64]) -> f64 {
    match largest(terms) {
        NEVER => NEVER,
        top => top + terms.iter().map(|term| (term - top).exp()).sum::<f64>().ln(),
    }
}

pub fn largest(terms: &[f64]) -> f64 {
    terms.iter().copied().fold(NEVER, f64::max)
}

impl Reference {
    pub fn new(model: &Hmm) -> Self {
        Self {
            start: model.chain().start().iter().copied().collect(),
            transitions: model.chain().transitions(),
            end: model.chain().end().map(|end| end.iter().copied().collect()),
            family: Family::new(model),
        }
    }

    pub fn states(&self) -> usize {
        self.start.len()
    }

    fn log_end(&self) -> Array1<f64> {
        self.end.as_ref().map_or(Array1::zeros(self.states()), |end| end.mapv(f64::ln))
    }

    fn log_emissions(&self, rows: &[Vec<f64>]) -> Array2<f64> {
        let entry = |(step, state): (usize, usize)| self.family.log_density(state, &rows[step]);
        Array2::from_shape_fn((rows.len(), self.states()), entry)
    }

    /// `ln p(path, rows)`.
    pub fn path_log_prob(&self, rows: &[Vec<f64>], path: &[usize]) -> f64 {
        let moves = path.windows(2).map(|pair| self.transitions[[pair[0], pair[1]]].ln());
        let emitted =
            path.iter().zip(rows).map(|(&state, row)| self.family.log_density(state, row));
        let ends = self.start[path[0]].ln() + self.log_end()[path[path.len() - 1]];
        ends + moves.sum::<f64>() + emitted.sum::<f64>()
    }

    /// The forward table and its total, with paths combined by a sum or by a maximum.
    fn forward(
        &self,
        log_emissions: &Array2<f64>,
        combine: fn(&[f64]) -> f64,
    ) -> (Array2<f64>, f64) {
        let log_transitions = self.transitions.mapv(f64::ln);
        let mut table = log_emissions.clone();
        let mut before = self.start.mapv(f64::ln);
        for mut row in table.rows_mut() {
            row += &before;
            before = log_transitions.map_axis(Axis(0), |into| combine(&(&row + &into).to_vec()));
        }
        let total = combine(&(&table.row(table.nrows() - 1) + self.log_end()).to_vec());
        (table, total)
    }

    pub fn best_log_prob(&self, trellis: &Trellis) -> f64 {
        self.forward(&trellis.log_emissions, largest).1
    }

    pub fn trellis(&self, rows: &[Vec<f64>]) -> Trellis {
        let (log_emissions, log_transitions) =
            (self.log_emissions(rows), self.transitions.mapv(f64::ln));
        let (log_forward, log_likelihood) = self.forward(&log_emissions, log_sum);
        let mut log_backward = Array2::zeros(log_emissions.dim());
        let mut after = self.log_end();
        for step in (0..rows.len()).rev() {
            log_backward.row_mut(step).assign(&after);
            let ahead = after + log_emissions.row(step);
            after = log_transitions.map_axis(Axis(1), |from| log_sum(&(&ahead + &from).to_vec()));
        }
        Trellis { log_likelihood, log_emissions, log_forward, log_backward, log_transitions }
    }
}

impl Trellis {
    pub fn steps(&self) -> usize {
        self.log_forward.nrows()
    }

    /// The first step that no path can emit, or the last if no path can end.
    pub fn impossible_step(&self) -> Option<usize> {
        let dead = self.log_forward.outer_iter().position(|row| row.iter().all(|&x| x == NEVER));
        (self.log_likelihood == NEVER).then(|| dead.unwrap_or(self.steps() - 1))
    }

    pub fn filter(&self) -> Array2<f64> {
        normalised_rows(self.log_forward.clone())
    }

    pub fn posteriors(&self) -> Array2<f64> {
        normalised_rows(&self.log_forward + &self.log_backward)
    }

    /// `p(state i at step, state j at step + 1 | sequence)`; zeros at the last step.
    pub fn transition_posteriors(&self, step: usize) -> Array2<f64> {
        if step + 1 == self.steps() {
            return Array2::zeros(self.log_transitions.dim());
        }
        let ahead = &self.log_emissions.row(step + 1) + &self.log_backward.row(step + 1);
        let logs = &self.log_transitions + &self.log_forward.row(step).insert_axis(Axis(1)) + ahead;
        let total = log_sum(&Vec::from_iter(logs.iter().copied()));
        logs.mapv(|log| (log - total).exp())
    }

    pub fn transition_counts(&self) -> Array2<f64> {
        let zeros = Array2::zeros(self.log_transitions.dim());
        (0..self.steps()).fold(zeros, |sum, step| sum + self.transition_posteriors(step))
    }
}

fn normalised_rows(mut logs: Array2<f64>) -> Array2<f64> {
    for mut row in logs.rows_mut() {
        let total = log_sum(&row.to_vec());
        row.mapv_inplace(|log| (log - total).exp());
    }
    logs
}
