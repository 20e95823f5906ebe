//! One file for each command.

pub mod chain;
pub mod decode;
pub mod evaluate;
pub mod explain;
pub mod fit;
pub mod forecast;
pub mod genes;
mod paths;
pub mod residuals;
pub mod sample;
pub mod score;
pub mod show;
pub mod tagger;
mod tracks;

use std::fmt::Display;
use std::path::Path;

use spalier::Hmm;
use spalier_io::{Dataset, Dialect, Output};

use crate::failure::Result;

/// Writes `text` to standard output, ending with one line break.
fn print(text: impl Display) -> Result {
    let mut output = Output::stdout();
    output.write(text.to_string().trim_end())?;
    output.write("\n")?;
    Ok(output.finish()?)
}

fn open_output(path: Option<&Path>) -> Result<Output> {
    Ok(path.map_or_else(|| Ok(Output::stdout()), Output::create)?)
}

/// The punctuation of a new table: tabs if its name ends in `.tsv`.
fn dialect_for(path: Option<&Path>) -> Dialect {
    let is_tsv =
        path.is_some_and(|path| path.to_string_lossy().trim_end_matches(".gz").ends_with(".tsv"));
    if is_tsv { Dialect::TSV } else { Dialect::CSV }
}

/// The names of the observed columns: the data's, or else the model's.
fn observed_names(model: &Hmm, dataset: &Dataset) -> Vec<String> {
    dataset.columns.clone().unwrap_or_else(|| crate::column_names(model))
}

/// The model as its file has it.
fn model_json(model: &Hmm) -> Result<serde_json::Value> {
    Ok(serde_json::from_str(&model.to_json()?).expect("a model file is JSON"))
}

fn sequence_names(dataset: &Dataset) -> Vec<String> {
    (0..dataset.sequences.count()).map(|index| dataset.grouping.name(index).into_owned()).collect()
}

/// The state that `step` leaves, on a path with `initial` states that enters `state_at` each step.
fn state_left(
    data: &spalier::Sequences<'_>,
    initial: &[u32],
    step: usize,
    state_at: impl Fn(usize) -> usize,
) -> usize {
    match data.locate(step) {
        (sequence, 0) => initial[sequence] as usize,
        _ => state_at(step - 1),
    }
}
