//! Which rows form each sequence.

use std::borrow::Cow;

use super::{Column, DataError, Text};

/// The division of rows into sequences.
///
/// *Rows* are in the user's order. *Steps* are in the engine's, with each sequence in one piece.
/// The two differ only where the rows of different ids are interleaved.
#[derive(Clone, Debug, Default)]
pub struct Grouping {
    lengths: Vec<usize>,
    /// Empty if the sequences have no ids.
    ids: Vec<String>,
    /// The step of each row, if it is not the row itself.
    steps: Option<Vec<usize>>,
}

impl Grouping {
    /// Consecutive sequences of the given lengths.
    pub fn from_lengths(lengths: Vec<usize>) -> Self {
        Self { lengths, ..Self::default() }
    }

    /// Consecutive sequences, each with an id and a length.
    pub fn from_named(sequences: impl IntoIterator<Item = (String, usize)>) -> Self {
        let (ids, lengths) = sequences.into_iter().unzip();
        Self { lengths, ids, steps: None }
    }

    /// One sequence for each distinct id, in order of first appearance. Rows keep their order
    /// within a sequence.
    pub fn by_id(ids: &Column<'_>) -> Result<Self, DataError> {
        let text = ids.to_text();
        let mut lengths = vec![0; text.words().len()];
        for (row, &code) in text.codes().iter().enumerate() {
            if code == Text::MISSING {
                return Err(DataError::MissingId { row, column: ids.name.clone() });
            }
            lengths[code as usize] += 1;
        }
        let steps = (!text.codes().is_sorted()).then(|| {
            let mut next_step: Vec<usize> = lengths
                .iter()
                .scan(0, |end, length| Some(std::mem::replace(end, *end + length)))
                .collect();
            let take_step = |&code: &u32| {
                next_step[code as usize] += 1;
                next_step[code as usize] - 1
            };
            text.codes().iter().map(take_step).collect()
        });
        Ok(Self { lengths, ids: text.words().to_vec(), steps })
    }

    /// Joins groupings whose rows follow one another. Equal ids in two parts stay two sequences.
    pub fn concatenate(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.swap_remove(0);
        }
        let is_interleaved = parts.iter().any(|part| part.steps.is_some());
        let has_ids = parts.iter().any(|part| !part.ids.is_empty());
        let mut whole = Self { steps: is_interleaved.then(Vec::new), ..Self::default() };
        for part in parts {
            if let Some(steps) = &mut whole.steps {
                let offset = steps.len();
                steps.extend((0..part.rows()).map(|row| offset + part.step(row)));
            }
            if has_ids {
                whole
                    .ids
                    .extend((0..part.lengths.len()).map(|index| part.name(index).into_owned()));
            }
            whole.lengths.extend(part.lengths);
        }
        whole
    }

    /// The length of each sequence.
    pub fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    /// The total number of rows.
    pub fn rows(&self) -> usize {
        self.lengths.iter().fold(0, |total, &length| total.saturating_add(length))
    }

    /// A sequence's id, or else its position counted from 1.
    pub fn name(&self, sequence: usize) -> Cow<'_, str> {
        self.ids.get(sequence).map_or_else(|| (sequence + 1).to_string().into(), Cow::from)
    }

    /// Whether results per step must be reordered to line up with the rows.
    pub fn is_interleaved(&self) -> bool {
        self.steps.is_some()
    }

    /// The step that a row became.
    #[inline]
    pub fn step(&self, row: usize) -> usize {
        self.steps.as_ref().map_or(row, |steps| steps[row])
    }

    /// The row that a step came from. Meant for error messages: it searches interleaved rows.
    pub fn row(&self, step: usize) -> usize {
        let search = |steps: &Vec<usize>| steps.iter().position(|&other| other == step);
        self.steps.as_ref().and_then(search).unwrap_or(step)
    }
}
