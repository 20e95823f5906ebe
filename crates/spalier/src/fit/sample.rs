//! The part of the data on which starts are made and compared.

use std::ops::Range;

use ndarray::{Array2, ArrayView1};

use crate::{EmitOn, Result, Sequences};

/// Long enough to show slow switching, which shuffled single steps would hide.
const WINDOW: usize = 2048;
const FEWEST_WINDOWS: usize = 32;
const STEPS_PER_PARAMETER: usize = 20;

/// Evenly spaced stretches of the data, or all of it if it is small.
pub(super) struct Sample {
    /// One row for each step; symbols are numbers, and missing values NaN.
    pub rows: Array2<f64>,
    /// The rows of each stretch. No stretch spans two sequences.
    pub stretches: Vec<Range<usize>>,
    pub is_everything: bool,
    /// The label of each row, if the data has labels.
    pub labels: Option<Vec<u32>>,
    states_left: Option<Vec<u32>>,
}

impl Sample {
    pub fn new(data: &Sequences<'_>, states: usize, parameters: usize, is_whole: bool) -> Self {
        let windows = FEWEST_WINDOWS.max(parameters * STEPS_PER_PARAMETER / WINDOW);
        // Gaps would leave too little in a sample of the usual size.
        let windows = windows.saturating_mul(data.steps() / data.observed_steps().max(1));
        let one_in = (data.steps() / WINDOW / windows.max(1)).min(data.count() / FEWEST_WINDOWS);
        let is_everything = data.steps() / (2 * WINDOW) < windows
            || is_whole && (one_in < 2 || data.labels().is_some());
        let pieces: Vec<Range<usize>> = if is_everything {
            data.ranges().collect()
        } else if is_whole {
            data.ranges().step_by(one_in).collect()
        } else {
            let spacing = data.steps() / windows;
            let firsts = (0..windows).map(|index| index * spacing + (spacing - WINDOW) / 2);
            let mut windows: Vec<_> = firsts.map(|first| first..first + WINDOW).collect();
            windows.extend(around_rare_labels(data, states, &windows));
            windows.into_iter().flat_map(|window| cut_at_sequence_ends(data, window)).collect()
        };
        let picked = |labels: &[u32]| {
            pieces.iter().flat_map(|piece| &labels[piece.clone()]).copied().collect()
        };
        let (labels, states_left) = (data.labels().map(picked), data.states_left().map(picked));
        let steps = pieces.iter().map(Range::len).sum();
        let mut rows = Array2::zeros((steps, data.width()));
        let (mut row, mut stretches, mut filled) = (vec![0.0; data.width()], Vec::new(), 0);
        for piece in pieces {
            stretches.push(filled..filled + piece.len());
            for step in piece {
                data.read_row(step, &mut row);
                rows.row_mut(filled).assign(&ArrayView1::from(&row));
                filled += 1;
            }
        }
        Self { rows, stretches, is_everything, labels, states_left }
    }

    /// The rows with wild values pulled in, so that one outlier does not set a column's scale.
    pub fn tamed(&self) -> Array2<f64> {
        let mut rows = self.rows.clone();
        for mut column in rows.columns_mut() {
            let mut values: Vec<f64> = column.iter().copied().filter(|x| !x.is_nan()).collect();
            let (count, trimmed) = (values.len(), (values.len() / 100).max(1));
            if count < 8 {
                continue;
            }
            let mut nth = |rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1;
            let (low, high) = (nth(trimmed), nth(count - 1 - trimmed));
            let margin = 2.0 * (high - low);
            if margin > 0.0 {
                column.mapv_inplace(|x| x.clamp(low - margin, high + margin));
            }
        }
        rows
    }

    pub fn sequences(&self, as_symbols: bool, emit_on: EmitOn) -> Result<Sequences<'static>> {
        let values = self.rows.iter().copied();
        let sequences = if as_symbols {
            let code = |value: f64| {
                if value.is_nan() { u32::MAX } else { value as u32 }
            };
            Sequences::symbols(values.map(code).collect::<Vec<_>>())
        } else {
            Sequences::numbers(values.collect::<Vec<_>>(), self.rows.ncols())
        };
        let sequences = sequences?.with_lengths(self.stretches.iter().map(Range::len))?;
        Ok(match &self.labels {
            Some(labels) if emit_on == EmitOn::Transitions => sequences
                .with_labels(labels.clone().into())
                .with_states_left(self.states_left.clone().map(Into::into)),
            Some(labels) => sequences.with_labels(labels.clone().into()),
            None => sequences,
        })
    }
}

/// Short windows around labels that `windows` hardly show. Without them, a start could learn the
/// right states under the wrong names.
fn around_rare_labels(
    data: &Sequences<'_>,
    states: usize,
    windows: &[Range<usize>],
) -> Vec<Range<usize>> {
    const ENOUGH: usize = 32;
    const RADIUS: usize = 16;
    let Some(labels) = data.labels() else { return Vec::new() };
    let mut seen = vec![0; states];
    for &label in windows.iter().flat_map(|window| &labels[window.clone()]) {
        seen.get_mut(label as usize).into_iter().for_each(|count| *count += 1);
    }
    let mut extra = Vec::new();
    if seen.iter().any(|&count| count < ENOUGH) {
        for (step, &label) in labels.iter().enumerate() {
            if let Some(count) = seen.get_mut(label as usize).filter(|count| **count < ENOUGH) {
                *count += 1;
                extra.push(step.saturating_sub(RADIUS)..labels.len().min(step + RADIUS));
            }
        }
    }
    extra
}

fn cut_at_sequence_ends(data: &Sequences<'_>, window: Range<usize>) -> Vec<Range<usize>> {
    let (first, last) = (data.locate(window.start).0, data.locate(window.end - 1).0);
    let overlap = |range: Range<usize>| range.start.max(window.start)..range.end.min(window.end);
    (first..=last).map(|index| overlap(data.range(index))).collect()
}

/// The count, mean and scatter of the values of one column that are not missing.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    pub count: f64,
    pub mean: f64,
    pub scatter: f64,
}

impl Moments {
    pub fn of_columns(rows: &Array2<f64>) -> Vec<Self> {
        Self::of_rows(rows, 0..rows.nrows())
    }

    pub fn of_rows(rows: &Array2<f64>, chosen: impl IntoIterator<Item = usize>) -> Vec<Self> {
        let mut columns = vec![Self::default(); rows.ncols()];
        for index in chosen {
            for (column, &value) in columns.iter_mut().zip(rows.row(index)) {
                column.add(value);
            }
        }
        columns
    }

    /// Welford's update, which does not cancel on data far from zero.
    fn add(&mut self, value: f64) {
        if !value.is_nan() {
            let offset = value - self.mean;
            self.count += 1.0;
            self.mean += offset / self.count;
            self.scatter += offset * (value - self.mean);
        }
    }

    /// The variance, or 1 for a column that has none, so that it can always serve as a unit.
    pub fn unit_variance(&self) -> f64 {
        if self.scatter > 0.0 { self.scatter / self.count } else { 1.0 }
    }
}
