//! From a column of labels to the state of each step.

use foldhash::HashMap;
use spalier::{Hmm, UNLABELLED};

use super::encode::by_step;
use super::symbols::{match_words, symbols_of};
use super::{Column, DataError, Grouping, Text, Values, same_name};
use crate::Table;

/// Labels as [`Training::labels`](spalier::Training::labels) takes them.
#[derive(Clone, Debug)]
pub struct Labels {
    /// For each step, an index into `names`, or [`UNLABELLED`].
    pub states: Vec<u32>,
    /// For each step, the state that it leaves, if a column gave them.
    pub states_left: Option<Vec<u32>>,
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
    encode_arc_labels(column, None, grouping, model)
}

/// Like [`encode_labels`], with the states that the rows leave. They need not be among those entered.
pub fn encode_arc_labels(
    entered: Column<'_>,
    left: Option<Column<'_>>,
    grouping: &Grouping,
    model: Option<&Hmm>,
) -> Result<Labels, DataError> {
    let rows = grouping.rows();
    let words = |column: Column<'_>| match column.values {
        _ if column.rows() != rows => {
            Err(DataError::LabelCount { expected: rows, found: column.rows() })
        }
        Values::Numbers(_) => Ok(column.to_text().into_owned()),
        Values::Text(text) => Ok(text),
    };
    let (mut text, has_left) = (words(entered)?, left.is_some());
    if let Some(left) = left {
        text.append(words(left)?);
    }
    let names = match model {
        Some(model) => model.state_names(),
        None if text.words().is_empty() => return Err(DataError::NoLabels),
        None => check_case(&text, rows).map(|()| symbols_of(&text))?,
    };
    let indices = match_words(&text, &names).map_err(|error| match error {
        DataError::UnknownSymbol { row, symbol, known } => {
            DataError::UnknownLabel { row: row % rows, label: symbol, known }
        }
        other => other,
    })?;
    let mut states = text.into_codes();
    for code in &mut states {
        *code = indices.get(*code as usize).map_or(UNLABELLED, |&index| index as u32);
    }
    let in_order = |states: Vec<u32>| match grouping.is_interleaved() {
        true => by_step(states.into_iter(), grouping),
        false => states,
    };
    let states_left = has_left.then(|| in_order(states.split_off(rows)));
    Ok(Labels { states: in_order(states), states_left, names })
}

/// The column of states left that goes with the column of labels at `label`: `from_state`, or for
/// `decoded_state`, `decoded_from_state`.
pub fn find_states_left(names: &[String], label: usize) -> Option<usize> {
    let prefix = names[label].strip_suffix(Table::STATE).unwrap_or_default();
    let find = |prefix: &str| {
        let wanted = format!("{prefix}{}", Table::FROM_STATE);
        names.iter().position(|name| same_name(name, &wanted)).filter(|&index| index != label)
    };
    find(prefix).or_else(|| find(""))
}

/// "Low" and "low" are hardly meant as two states. Short codes, such as "Aa" and "aa", may be.
fn check_case(text: &Text, rows: usize) -> Result<(), DataError> {
    let mut spellings = HashMap::default();
    for (word, code) in text.words().iter().zip(0..).filter(|(word, _)| word.chars().count() > 2) {
        if let Some(first) = spellings.insert(word.to_lowercase(), word) {
            let words = [first.clone(), word.clone()];
            return Err(DataError::LabelCase { row: text.first_row(code) % rows, words });
        }
    }
    Ok(())
}
