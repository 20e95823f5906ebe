//! From a column of labels to the state of each step.

use foldhash::HashMap;
use spalier::{Hmm, UNLABELLED};

use super::encode::by_step;
use super::symbols::{match_words, symbols_of};
use super::{Column, DataError, Grouping, Text, Values};

/// Labels as [`Training::labels`](spalier::Training::labels) takes them.
#[derive(Clone, Debug)]
pub struct Labels {
    /// For each step, an index into `names`, or [`UNLABELLED`].
    pub states: Vec<u32>,
    /// The names of the states.
    pub names: Vec<String>,
}

/// Matches labels with the states of `model`, as symbols are matched. Without a model, each distinct
/// label is a state, in sorted order. A missing value is an unlabelled step.
pub fn encode_labels(
    column: Column<'_>,
    grouping: &Grouping,
    model: Option<&Hmm>,
) -> Result<Labels, DataError> {
    let (expected, found) = (grouping.rows(), column.rows());
    if found != expected {
        return Err(DataError::LabelCount { expected, found });
    }
    let text = match column.values {
        Values::Text(text) => text,
        Values::Numbers(_) => column.to_text().into_owned(),
    };
    let names = match model {
        Some(model) => model.state_names(),
        None if text.words().is_empty() => return Err(DataError::NoLabels),
        None => check_case(&text).map(|()| symbols_of(&text))?,
    };
    let indices = match_words(&text, &names).map_err(|error| match error {
        DataError::UnknownSymbol { row, symbol, known } => {
            DataError::UnknownLabel { row, label: symbol, known }
        }
        other => other,
    })?;
    let mut states = text.into_codes();
    for code in &mut states {
        *code = indices.get(*code as usize).map_or(UNLABELLED, |&index| index as u32);
    }
    if grouping.is_interleaved() {
        states = by_step(states.into_iter(), grouping);
    }
    Ok(Labels { states, names })
}

/// "Low" and "low" are hardly meant as two states. Short codes, such as "Aa" and "aa", may be.
fn check_case(text: &Text) -> Result<(), DataError> {
    let mut spellings = HashMap::default();
    for (word, code) in text.words().iter().zip(0..).filter(|(word, _)| word.chars().count() > 2) {
        if let Some(first) = spellings.insert(word.to_lowercase(), word) {
            let words = [first.clone(), word.clone()];
            return Err(DataError::LabelCase { row: text.first_row(code), words });
        }
    }
    Ok(())
}
