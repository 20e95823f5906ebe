//! The decoders that go beyond one path, the trellis, and evaluation.

use numpy::{IntoPyArray, PyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use spalier::{Difference, Path, Sequences};

use crate::call::whole;
use crate::errors::from_engine;
use crate::model::{Beginnings, Model, beginnings};

type Any<'py> = Bound<'py, PyAny>;
/// `X`, `lengths` and `threads`.
pub type Given<'py> = (Any<'py>, Option<Any<'py>>, Option<Any<'py>>);
type Whole<'py> = Bound<'py, PyArray1<i64>>;
/// The states, the total log-probability, that of each sequence, and the initial states.
type PathFields<'py> = (Whole<'py>, f64, Bound<'py, PyArray1<f64>>, Option<Beginnings>);

pub fn borrow<'a, 'py>(
    (x, lengths, threads): &'a Given<'py>,
) -> (&'a Any<'py>, Option<&'a Any<'py>>, Option<&'a Any<'py>>) {
    (x, lengths.as_ref(), threads.as_ref())
}

fn indices<'py>(py: Python<'py>, states: &[u32]) -> Whole<'py> {
    PyArray1::from_iter(py, states.iter().map(|&state| state.into()))
}

fn fields<'py>(py: Python<'py>, data: &Sequences<'_>, path: Path) -> PathFields<'py> {
    let initial = beginnings(data, path.initial_states);
    (indices(py, &path.states), path.log_prob, path.log_probs.into_pyarray(py), initial)
}

#[pyfunction]
pub fn best_paths<'py>(
    model: &Model,
    given: Given<'py>,
    count: &Any<'py>,
) -> PyResult<Vec<Vec<PathFields<'py>>>> {
    let (py, count) = (count.py(), whole("n", count, 1)? as usize);
    model.ask(borrow(&given), |question| {
        let ranked = question.answer(|hmm, data| hmm.best_paths(data, count))?;
        let convert = |(index, paths): (usize, Vec<Path>)| {
            let sequence = question.data.sequence(index);
            paths.into_iter().map(|path| fields(py, &sequence, path)).collect()
        };
        Ok(ranked.into_iter().enumerate().map(convert).collect())
    })
}

#[pyfunction]
pub fn sample_paths<'py>(
    model: &Model,
    given: Given<'py>,
    count: &Any<'py>,
    seed: &Any<'py>,
) -> PyResult<Vec<PathFields<'py>>> {
    let (py, count, seed) = (count.py(), whole("n", count, 1)? as usize, whole("seed", seed, 0)?);
    model.ask(borrow(&given), |question| {
        let paths = question.answer(|hmm, data| hmm.sample_paths(data, count, seed))?;
        Ok(paths.into_iter().map(|path| fields(py, question.data, path)).collect())
    })
}

#[pyfunction]
pub fn possible_posterior_path<'py>(model: &Model, given: Given<'py>) -> PyResult<PathFields<'py>> {
    model.ask(borrow(&given), |question| {
        let path = question.answer(spalier::Hmm::possible_posterior_path)?;
        Ok(fields(given.0.py(), question.data, path))
    })
}

#[pyfunction]
pub fn explain<'py>(
    model: &Model,
    given: Given<'py>,
    kind: &str,
    log10: bool,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, kind) = (given.0.py(), kind.parse().map_err(from_engine)?);
    let mut trellis = model
        .ask(borrow(&given), |question| question.answer(|hmm, data| hmm.explain(data, kind)))?;
    trellis.state_names = model.hmm.state_names();
    let pointers = trellis.back_pointers.as_ref();
    let pointers = pointers.map(|table| table.mapv(|from| from.map_or(-1, i64::from)));
    let fields = PyDict::new(py);
    fields.set_item("_text", spalier_cli::describe_trellis(&trellis, log10))?;
    fields.set_item("kind", trellis.kind.to_string())?;
    fields.set_item("state_names", trellis.state_names)?;
    fields.set_item("has_start_row", trellis.has_start_row)?;
    fields.set_item("logs", trellis.logs.into_pyarray(py))?;
    fields.set_item("back_pointers", pointers.map(|table| table.into_pyarray(py)))?;
    fields.set_item("path", indices(py, &trellis.path))?;
    fields.set_item("log_prob", trellis.log_prob)?;
    fields.set_item("log_likelihood", trellis.log_likelihood)?;
    Ok(fields)
}

#[pyfunction]
pub fn evaluate<'py>(
    model: &Model,
    given: Given<'py>,
    labels: &Any<'py>,
    method: &str,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, decoder) = (labels.py(), method.parse().map_err(from_engine)?);
    let evaluation = model.ask(borrow(&given), |question| {
        let labels = question.input.labels(labels, None, question.data, None)?;
        question.answer(|hmm, data| hmm.evaluate(data, &labels.states, &labels.names, decoder))
    })?;
    let (labels, states) = (&evaluation.label_names, &evaluation.state_names);
    let difference = |Difference { sequence, steps, label, state }: &Difference| {
        (*sequence, steps.start, steps.end, &labels[*label], &states[*state])
    };
    let matching = evaluation.matching.iter().map(|label| label.map(|label| &labels[label]));
    let fields = PyDict::new(py);
    fields.set_item("_text", spalier_cli::describe_evaluation(&evaluation))?;
    fields.set_item("accuracy", evaluation.accuracy)?;
    fields.set_item("correct", evaluation.correct)?;
    fields.set_item("labelled", evaluation.labelled)?;
    fields.set_item("label_names", labels)?;
    fields.set_item("state_names", states)?;
    fields.set_item("confusion", evaluation.confusion.mapv(|count| count as i64).to_pyarray(py))?;
    fields.set_item("matched_up", evaluation.matched_up)?;
    fields.set_item("matching", Vec::from_iter(states.iter().zip(matching)))?;
    fields
        .set_item("differences", Vec::from_iter(evaluation.differences.iter().map(difference)))?;
    Ok(fields)
}
