//! What a fit keeps for its summary: references, so that fitting copies nothing.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};
use spalier::{Fit, TrainingData};
use spalier_cli::{describe_summary, summary_json};
use spalier_io::columns::Labels;

use crate::call::{Interruption, detached};
use crate::errors::{from_engine, wrong_value};
use crate::input::Input;
use crate::target::Request;

/// The data of one call of `fit`. The user may change it later, which the core notices.
pub struct Given {
    pub x: Py<PyAny>,
    pub lengths: Option<Py<PyAny>>,
    pub request: Py<Request>,
    pub labels: Option<Labels>,
    pub weights: Option<Vec<f64>>,
}

#[pyclass(frozen, module = "spalier._core")]
pub struct Fitted {
    pub fit: Fit,
    pub given: Arc<Given>,
}

#[pymethods]
impl Fitted {
    /// Returns the summary as text and as JSON.
    fn summary(
        &self,
        py: Python<'_>,
        level: f64,
        threads: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<(String, String)> {
        let Given { x, lengths, request, labels, weights } = &*self.given;
        let changed = |cause| wrong_value(format!("the data has changed since the fit: {cause}"));
        let lengths = lengths.as_ref().map(|lengths| lengths.bind(py));
        let input = Input::new(x.bind(py), lengths, &request.get().target).map_err(changed)?;
        let data = TrainingData {
            sequences: &*input.sequences().map_err(changed)?,
            labels: labels.as_ref().map(|labels| &*labels.states),
            states_left: labels.as_ref().and_then(|labels| labels.states_left.as_deref()),
            weights: weights.as_deref(),
        };
        let mut fit = self.fit.clone();
        if let Some(names) =
            input.names().filter(|names| names.len() == fit.model.emission().width())
        {
            fit.model = fit.model.with_columns(names.to_vec()).map_err(from_engine)?;
        }
        let summary =
            detached(py, threads, Some(Interruption::new()), || fit.summary(data, level))?
                .map_err(from_engine)?;
        Ok((describe_summary(&fit, &summary), summary_json(&summary).to_string()))
    }

    /// Pickles as `None`, so that a saved fit does not carry the user's data.
    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, Bound<'py, PyTuple>) {
        (py.None().bind(py).get_type(), PyTuple::empty(py))
    }

    fn __deepcopy__<'py>(this: Bound<'py, Self>, _memo: &Bound<'py, PyAny>) -> Bound<'py, Self> {
        this
    }
}
