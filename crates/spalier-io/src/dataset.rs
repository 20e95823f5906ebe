//! Sequences that remember where they came from.

use spalier::Sequences;

use crate::columns::{self, Column, FamilyName, Grouping, Labels, Target, Text, Values};
use crate::{Error, Origin, Place, Problem, ReadOptions, Result};

/// Data read from files, ready for a model or for training.
#[derive(Debug)]
pub struct Dataset {
    /// The observations.
    pub sequences: Sequences<'static>,
    /// The family that was asked for, or else inferred.
    pub family: FamilyName,
    /// The names of the symbols, for the categorical family.
    pub symbols: Vec<String>,
    /// The names of the columns, if the file has a header.
    pub columns: Option<Vec<String>>,
    /// The labels, if a column was named for them.
    pub labels: Option<Labels>,
    /// The weight of each sequence, if a column was named for them.
    pub weights: Option<Vec<f64>>,
    /// Which rows form each sequence.
    pub grouping: Grouping,
    /// The file and line of each row.
    pub origin: Origin,
}

impl Dataset {
    pub(crate) fn from_columns(
        mut columns: Vec<Column<'static>>,
        names: Option<Vec<String>>,
        grouping: Grouping,
        origin: Origin,
        options: &ReadOptions<'_>,
    ) -> Result<Self> {
        for column in &mut columns {
            if let Values::Text(text) = &mut column.values
                && let Err(code) = options.missing.apply(text, options.target)
            {
                let problem = Problem::AmbiguousMissing(text.words()[code as usize].clone());
                return Err(origin.place(Some(text.first_row(code))).error(problem));
            }
        }
        let columns::Encoded { sequences, family, symbols } =
            columns::encode(columns, &grouping, options.target)
                .map_err(|error| origin.place(error.row()).error(error))?;
        Ok(Self {
            sequences,
            family,
            symbols,
            columns: names,
            labels: None,
            weights: None,
            grouping,
            origin,
        })
    }

    pub(crate) fn set_labels(
        &mut self,
        mut text: Text,
        mut left: Option<Text>,
        options: &ReadOptions<'_>,
    ) -> Result<()> {
        let model = if let Target::Model(model) = options.target { Some(model) } else { None };
        let states = model.map(spalier::Hmm::state_names).unwrap_or_default();
        left.iter_mut()
            .chain([&mut text])
            .for_each(|text| options.missing.apply_to_labels(text, &states));
        let model = model.filter(|_| !options.free_labels);
        let left = left.map(|left| Column::text("", left));
        let labels =
            columns::encode_arc_labels(Column::text("", text), left, &self.grouping, model);
        self.labels = Some(labels.map_err(|error| self.origin.place(error.row()).error(error))?);
        Ok(())
    }

    /// The file and line of a step, counted from 0 within its sequence.
    pub fn place(&self, sequence: usize, step: usize) -> Place {
        let row = self.grouping.row(self.sequences.range(sequence).start + step);
        self.origin.place(Some(row))
    }

    /// Restates an error of the engine about this data in terms of files, lines and names.
    /// Steps are counted from 1 in the result.
    pub fn explain(&self, error: spalier::Error) -> Error {
        match error {
            spalier::Error::Observation { sequence, step, column, problem } => {
                let column = self.columns.as_ref().and_then(|names| names.get(column).cloned());
                self.place(sequence, step).error(Problem::Observation { column, problem })
            }
            spalier::Error::Label { sequence, step, problem } => {
                self.place(sequence, step).error(Problem::Label(problem))
            }
            spalier::Error::Impossible { sequence, step } => {
                let name = self.grouping.name(sequence).into_owned();
                self.place(sequence, step)
                    .error(Problem::Impossible { sequence: name, step: step + 1 })
            }
            other => self.origin.place(None).error(other),
        }
    }
}
