//! Columns of numbers and text, encoded for a target.

use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use spalier_io::columns::{self, Column, Encoded, FamilyName, Grouping, Text};

use crate::arrays;
use crate::errors::{from_columns, from_engine, wrong_value};
use crate::target::PyTarget;

/// A name, with a string of characters, a list of words or an array of numbers.
type Named<'py> = (String, Bound<'py, PyAny>);

fn column((name, values): Named<'_>) -> PyResult<Column<'static>> {
    let mut text = Text::default();
    if let Ok(characters) = values.cast::<PyString>() {
        characters.to_string_lossy().chars().for_each(|symbol| text.push_char(symbol));
    } else if let Ok(words) = values.cast::<PyList>() {
        for word in words {
            push_word(&mut text, &word)?;
        }
    } else {
        return Ok(Column::numbers(name, arrays::require::<f64>(&values)?.as_slice()?.to_vec()));
    }
    Ok(Column::text(name, text))
}

/// A column of symbols or labels, for which whole numbers need not become floats first.
pub fn discrete_column((name, values): Named<'_>) -> PyResult<Column<'static>> {
    fn text<T: Element + Copy + Into<i64>>(values: &Bound<'_, PyAny>) -> Option<Text> {
        let numbers = arrays::borrow::<T>(values)?;
        Some(Text::from_whole_numbers(numbers.as_slice().ok()?.iter().map(|&n| n.into())))
    }
    let kinds = [text::<i64>, text::<i32>, text::<i8>, text::<u8>];
    match kinds.into_iter().find_map(|kind| kind(&values)) {
        Some(text) => Ok(Column::text(name, text)),
        None => column((name, values)),
    }
}

fn push_word(text: &mut Text, word: &Bound<'_, PyAny>) -> PyResult<()> {
    if let Ok(word) = word.cast::<PyString>() {
        text.push(Some(&word.to_string_lossy()));
    } else if word.is_none() {
        text.push(None);
    } else if word.len().is_ok() {
        let kind = word.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "X, by and labels must hold single values, not a {kind}"
        )));
    } else if word.ne(word).unwrap_or(true) {
        // NaN and NaT differ from themselves, and pandas' NA refuses to say.
        text.push(None);
    } else if let Ok(truth) = word.extract::<bool>() {
        // As in an array of booleans.
        text.push(Some(if truth { "1" } else { "0" }));
    } else {
        text.push(Some(&word.str()?.to_string_lossy()));
    }
    Ok(())
}

/// Observations that are ready for the engine.
#[pyclass(frozen, module = "spalier._core")]
pub struct Data {
    pub encoded: Encoded<'static>,
    pub grouping: Grouping,
    pub names: Vec<String>,
    pub has_ids: bool,
}

#[pymethods]
impl Data {
    /// The step that each row became, unless it is the row itself.
    #[getter]
    fn steps<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<i64>>> {
        let steps = (0..self.encoded.sequences.steps()).map(|row| self.grouping.step(row) as i64);
        self.grouping.is_interleaved().then(|| steps.collect::<Vec<_>>().into_pyarray(py))
    }
}

#[pyfunction]
pub fn encode(
    py: Python<'_>,
    columns: Vec<Named<'_>>,
    ids: Option<Named<'_>>,
    lengths: Option<&Bound<'_, PyAny>>,
    target: &PyTarget,
) -> PyResult<Data> {
    let names = columns.iter().map(|(name, _)| name.clone()).collect();
    let is_discrete = target.family_name() == Some(FamilyName::Categorical);
    let convert = if is_discrete { discrete_column } else { column };
    let columns = columns.into_iter().map(convert).collect::<PyResult<Vec<_>>>()?;
    let (ids, lengths) = (ids.map(column).transpose()?, lengths.map(arrays::lengths).transpose()?);
    let rows = columns.first().map_or(0, Column::rows);
    py.detach(|| {
        let grouping = match &ids {
            Some(ids) => Grouping::by_id(ids).map_err(from_columns)?,
            None => Grouping::from_lengths(lengths.unwrap_or(vec![rows])),
        };
        if grouping.rows() != rows && rows > 0 {
            let what = if ids.is_some() { "by has" } else { "lengths add up to" };
            return Err(wrong_value(format!("{what} {} rows, but X has {rows}", grouping.rows())));
        }
        let encoded =
            columns::encode(columns, &grouping, target.get()).map_err(|error| match error {
                columns::DataError::Sequences(error) => from_engine(error),
                error => from_columns(error),
            })?;
        Ok(Data { encoded, grouping, names, has_ids: ids.is_some() })
    })
}

/// The columns to observe. The first rows of each are enough to judge by.
#[pyfunction]
pub fn choose_columns(
    columns: Vec<Named<'_>>,
    reserved: Vec<usize>,
    target: &PyTarget,
) -> PyResult<Vec<usize>> {
    let columns = columns.into_iter().map(column).collect::<PyResult<Vec<_>>>()?;
    columns::choose_columns(&columns, &[], &reserved, target.get()).map_err(from_columns)
}

#[pyfunction]
pub fn find_column(argument: &str, names: Vec<String>, wanted: &str) -> PyResult<usize> {
    columns::find_named_column(&names, wanted)
        .map_err(|error| wrong_value(format!("{argument}: {error}")))
}

/// The column of states left that goes with the labels in the column `label`.
#[pyfunction]
pub fn find_states_left(names: Vec<String>, label: usize) -> Option<usize> {
    spalier_io::columns::find_states_left(&names, label)
}
