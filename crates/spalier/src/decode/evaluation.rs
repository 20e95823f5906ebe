//! Decoded states against true ones.

use std::collections::HashMap;
use std::ops::Range;

use ndarray::Array2;

use super::Decoder;
use super::assignment::assign;
use crate::{Error, Hmm, Result, Sequences, UNLABELLED, check};

/// How well a model's path agrees with labels. Unlabelled steps do not count.
#[derive(Debug, Clone, PartialEq)]
pub struct Evaluation {
    /// `correct / labelled`.
    pub accuracy: f64,
    /// The steps whose state stands for their label.
    pub correct: usize,
    /// The steps that have a label.
    pub labelled: usize,
    /// The names of the rows of `confusion`: the model's states, unless they were matched up.
    pub label_names: Vec<String>,
    /// The names of its columns.
    pub state_names: Vec<String>,
    /// How many steps with each label were decoded as each state.
    pub confusion: Array2<u64>,
    /// Whether states were paired with labels for the highest accuracy, and not by name.
    pub matched_up: bool,
    /// The label that each state stands for, if any.
    pub matching: Vec<Option<usize>>,
    /// Where states and labels disagree, in order.
    pub differences: Vec<Difference>,
}

/// Consecutive steps that have one label, and one state that does not stand for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// The sequence.
    pub sequence: usize,
    /// The steps within it.
    pub steps: Range<usize>,
    /// An index into [`Evaluation::label_names`].
    pub label: usize,
    /// The decoded state.
    pub state: usize,
}

impl Hmm {
    /// Decodes the data and compares the path with `labels`, which holds an index into `names` or
    /// [`UNLABELLED`] for each step.
    ///
    /// Labels name states, in any letter case. If none of them does, or the states are merely
    /// numbered from 0, each state is first paired with at most one label so that the most steps
    /// agree: a model that was fitted without labels has its states in no particular order.
    ///
    /// # Errors
    /// As for [`Hmm::decode`]; [`Error::Label`] if some labels name states and another does not; or
    /// if no step has a label, or labels times states are above 25 million.
    pub fn evaluate(
        &self,
        data: &Sequences<'_>,
        labels: &[u32],
        names: &[String],
        decoder: Decoder,
    ) -> Result<Evaluation> {
        const MOST_CELLS: usize = 25_000_000;
        let state_names = self.state_names();
        let named = states_named(names, &state_names);
        let matched_up = named.iter().all(Option::is_none)
            || state_names == check::names_or_numbers(None, self.states());
        let label_names = if matched_up { names.to_vec() } else { state_names.clone() };
        let rows: Vec<_> =
            if matched_up { (0..names.len()).map(Some).collect() } else { named.clone() };
        check_labels(data, labels, names, &rows)?;
        let shape = (label_names.len(), self.states());
        if shape.0.saturating_mul(shape.1) > MOST_CELLS {
            return Err(Error::Option(format!(
                "{} labels and {} states are too many for a confusion table",
                shape.0, shape.1
            )));
        }

        let path = self.decode(data, decoder)?.states;
        let pair = |step: usize| Some(((*rows.get(labels[step] as usize)?)?, path[step] as usize));
        let mut confusion = Array2::<u64>::zeros(shape);
        (0..data.steps()).filter_map(pair).for_each(|cell| confusion[cell] += 1);
        let matching = if matched_up {
            // Like names only break ties.
            let gain = |(label, state): (usize, usize)| {
                confusion[[label, state]] as i64 * (shape.1 as i64 + 1)
                    + i64::from(named[label] == Some(state))
            };
            assign(Array2::from_shape_fn(shape, gain).view())
        } else {
            (0..self.states()).map(Some).collect()
        };
        let differences = differences(data, |step| {
            pair(step).filter(|&(row, state)| matching[state] != Some(row))
        });
        let labelled = confusion.sum() as usize;
        let correct = labelled - differences.iter().map(|run| run.steps.len()).sum::<usize>();
        Ok(Evaluation {
            accuracy: correct as f64 / labelled as f64,
            correct,
            labelled,
            label_names,
            state_names,
            confusion,
            matched_up,
            matching,
            differences,
        })
    }
}

/// The state that each label names, exactly or else in another case.
fn states_named(labels: &[String], states: &[String]) -> Vec<Option<usize>> {
    let exact: HashMap<_, _> = states.iter().zip(0..).collect();
    let folded: HashMap<_, _> = states.iter().map(|name| name.to_lowercase()).zip(0..).collect();
    let find = |label: &String| exact.get(label).or(folded.get(&label.to_lowercase())).copied();
    labels.iter().map(find).collect()
}

/// Checks that there are labels, and that each has a row in the confusion table.
fn check_labels(
    data: &Sequences<'_>,
    labels: &[u32],
    names: &[String],
    rows: &[Option<usize>],
) -> Result<()> {
    let (found, steps) = (labels.len(), data.steps());
    if found != steps {
        let problem = format!("labels has {found} entries, but there are {steps} steps");
        return Err(Error::Shape(problem));
    }
    if labels.iter().all(|&label| label == UNLABELLED) {
        return Err(Error::Option("every label is missing".into()));
    }
    let has_row = |label: u32| rows.get(label as usize).is_some_and(Option::is_some);
    let Some(at) = labels.iter().position(|&label| label != UNLABELLED && !has_row(label)) else {
        return Ok(());
    };
    let (sequence, step) = data.locate(at);
    let problem = match names.get(labels[at] as usize) {
        Some(name) => format!("label {name:?} is not a state of the model, though others are"),
        None => format!("label {} is unknown: there are only {} names", labels[at], names.len()),
    };
    Err(Error::Label { sequence, step, problem })
}

/// The runs of steps for which `wrong` gives the same label and state.
fn differences(
    data: &Sequences<'_>,
    wrong: impl Fn(usize) -> Option<(usize, usize)>,
) -> Vec<Difference> {
    let mut runs = Vec::<Difference>::new();
    for (sequence, steps) in data.ranges().enumerate() {
        for (step, at) in steps.enumerate() {
            let Some((label, state)) = wrong(at) else { continue };
            let here = (sequence, step, label, state);
            match runs.last_mut() {
                Some(run) if (run.sequence, run.steps.end, run.label, run.state) == here => {
                    run.steps.end += 1;
                }
                _ => runs.push(Difference { sequence, steps: step..step + 1, label, state }),
            }
        }
    }
    runs
}
