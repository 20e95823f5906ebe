//! The argument `X`, as the engine takes it. An array of the right type is not copied.

use std::borrow::Cow;

use numpy::{PyArrayDescrMethods, PyReadonlyArrayDyn, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use spalier::{Error, Hmm, Sequences};
use spalier_io::columns::{Column, FamilyName, Grouping, Labels, encode_arc_labels, infer_family};

use crate::arrays::{self, borrow, require};
use crate::errors::{ImpossibleSequenceError, from_columns, from_engine, wrong_value};
use crate::table::{Data, discrete_column, encode};
use crate::target::PyTarget;

enum Values<'py> {
    Numbers(PyReadonlyArrayDyn<'py, f64>, usize),
    U8(PyReadonlyArrayDyn<'py, u8>),
    I32(PyReadonlyArrayDyn<'py, i32>),
    I64(PyReadonlyArrayDyn<'py, i64>),
    F64(PyReadonlyArrayDyn<'py, f64>),
    Encoded(Bound<'py, Data>),
}

pub struct Input<'py> {
    values: Values<'py>,
    lengths: Option<Vec<usize>>,
}

impl<'py> Input<'py> {
    /// Takes [`Data`], or an array of numbers with one or two axes.
    pub fn new(
        x: &Bound<'py, PyAny>,
        lengths: Option<&Bound<'py, PyAny>>,
        target: &PyTarget,
    ) -> PyResult<Self> {
        let encoded = |data| Ok(Self { values: Values::Encoded(data), lengths: None });
        let Ok(array) = x.cast::<PyUntypedArray>() else {
            return encoded(x.cast::<Data>()?.clone());
        };
        let width = array.shape().get(1).copied().unwrap_or(1);
        if let Some(expected) = target.width.filter(|&expected| expected != width) {
            let shape = x.getattr("shape")?;
            let help = if expected == 1 {
                "; for many sequences, pass a list of arrays or lengths="
            } else {
                ""
            };
            return Err(wrong_value(format!(
                "X has the shape {shape}, but the model needs (steps, {expected}){help}"
            )));
        }
        let values = if target.family_name() != Some(FamilyName::Categorical) {
            Values::Numbers(require(x)?, width)
        } else if !target.takes_indices() {
            let data = encode(x.py(), vec![(String::new(), x.clone())], None, lengths, target)?;
            return encoded(Bound::new(x.py(), data)?);
        } else if array.dtype().kind() == b'f' {
            Values::F64(require(x)?)
        } else if let Some(codes) = borrow(x) {
            Values::I64(codes)
        } else if let Some(codes) = borrow(x) {
            Values::I32(codes)
        } else {
            // To the engine, the byte 255 would mean a missing symbol.
            match borrow::<u8>(x)
                .filter(|codes| codes.as_slice().is_ok_and(|codes| !codes.contains(&u8::MAX)))
            {
                Some(codes) => Values::U8(codes),
                None => Values::I64(require(x)?),
            }
        };
        Ok(Self { values, lengths: lengths.map(arrays::lengths).transpose()? })
    }

    pub fn sequences(&self) -> PyResult<Cow<'_, Sequences<'_>>> {
        let sequences = match &self.values {
            Values::Encoded(data) => return Ok(Cow::Borrowed(&data.get().encoded.sequences)),
            Values::Numbers(numbers, width) => Sequences::numbers(numbers.as_slice()?, *width),
            Values::U8(codes) => Sequences::symbols(codes.as_slice()?),
            Values::I32(codes) => Sequences::symbols(codes.as_slice()?),
            Values::I64(codes) => Sequences::symbols(codes.as_slice()?),
            Values::F64(codes) => Sequences::symbols(codes.as_slice()?),
        };
        let sequences = match &self.lengths {
            Some(lengths) => sequences.and_then(|all| all.with_lengths(lengths.iter().copied())),
            None => sequences,
        };
        sequences.map(Cow::Owned).map_err(from_engine)
    }

    fn data(&self) -> Option<&Data> {
        if let Values::Encoded(data) = &self.values { Some(data.get()) } else { None }
    }

    /// Takes one weight for each row, and returns one for each sequence.
    pub fn weights(&self, rows: &[f64], sequences: &Sequences<'_>) -> PyResult<Vec<f64>> {
        let in_order =
            Grouping::from_lengths(sequences.ranges().map(|steps| steps.len()).collect());
        let grouping = self.data().map(|data| &data.grouping).filter(|rows| rows.is_interleaved());
        spalier_io::columns::sequence_weights(rows, grouping.unwrap_or(&in_order))
            .map_err(from_columns)
    }

    /// Takes one label for each row.
    pub fn labels(
        &self,
        labels: &Bound<'_, PyAny>,
        states_left: Option<&Bound<'_, PyAny>>,
        sequences: &Sequences<'_>,
        model: Option<&Hmm>,
    ) -> PyResult<Labels> {
        let column = discrete_column((String::new(), labels.clone()))?;
        let left =
            states_left.map(|left| discrete_column((String::new(), left.clone()))).transpose()?;
        let in_order = Grouping::from_lengths(vec![sequences.steps()]);
        let grouping = self.data().map_or(&in_order, |data| &data.grouping);
        labels
            .py()
            .detach(|| encode_arc_labels(column, left, grouping, model))
            .map_err(from_columns)
    }

    /// The family and the symbols of a new model.
    pub fn family(&self, target: &PyTarget) -> PyResult<(FamilyName, Vec<String>)> {
        let family = match (&self.values, target.family_name()) {
            (Values::Encoded(data), _) => {
                return Ok((data.get().encoded.family, data.get().encoded.symbols.clone()));
            }
            (Values::Numbers(numbers, _), None) => {
                infer_family(&[Column::numbers("", numbers.as_slice()?)]).map_err(from_columns)?
            }
            (_, family) => family.unwrap_or(FamilyName::Categorical),
        };
        Ok((family, target.get().symbols().unwrap_or_default()))
    }

    /// The names of the columns, if they all have one.
    pub fn names(&self) -> Option<&[String]> {
        Some(self.data()?.names.as_slice()).filter(|names| !names.contains(&String::new()))
    }

    /// The id of each sequence, if they were told apart by ids.
    pub fn ids(&self) -> Option<Vec<String>> {
        let grouping = &self.data().filter(|data| data.has_ids)?.grouping;
        Some((0..grouping.lengths().len()).map(|index| grouping.name(index).into()).collect())
    }

    /// Restates an error in terms of the rows of `X`.
    pub fn explain(&self, sequences: &Sequences<'_>, error: Error) -> PyErr {
        let row = |sequence: usize, step: usize| {
            let step = sequences.range(sequence).start + step;
            self.data().map_or(step, |data| data.grouping.row(step))
        };
        let name = |sequence: usize| match self.data().filter(|data| data.has_ids) {
            Some(data) => format!("{:?}", data.grouping.name(sequence)),
            None => sequence.to_string(),
        };
        match error {
            Error::Observation { sequence, step, column, problem } => {
                let mut place = format!("X, row {}", row(sequence, step));
                if sequences.count() > 1 {
                    place += &format!(" (sequence {}, step {step})", name(sequence));
                }
                match self.names() {
                    Some(names) => place += &format!(", column {:?}", names[column]),
                    None if sequences.width() > 1 => place += &format!(", column {column}"),
                    None => {}
                }
                wrong_value(format!("{place}: {problem}"))
            }
            Error::Label { sequence, step, problem } => {
                wrong_value(format!("labels, row {}: {problem}", row(sequence, step)))
            }
            Error::Impossible { sequence, step } => ImpossibleSequenceError::new_err(format!(
                "X, row {}: sequence {} is impossible under the model: no path reaches step {step}",
                row(sequence, step),
                name(sequence)
            )),
            other => from_engine(other),
        }
    }
}
