//! A family that is written in Python.
//!
//! Calling it for every block would be slow, so it sees all the observed rows at once. The engine
//! then runs on the rows' numbers, and looks their log-densities up.

use std::fmt;
use std::sync::Arc;

use numpy::{PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use spalier::rand::Rng;
use spalier::{Block, Columns, Emission, Error, Frozen, Hmm, Priors, Sequences};

use crate::arrays::require;
use crate::call::Interruption;
use crate::errors::{from_engine, wrong_value};

pub struct Tabulated {
    pub family: Py<PyAny>,
    /// The observed rows, as the family gets them.
    rows: Py<PyAny>,
    /// Their log-densities, row after row.
    logs: Vec<f64>,
    states: usize,
    parameters: usize,
    interruption: Arc<Interruption>,
}

/// A model and data for the engine that stand for `family` on `data`.
pub fn tabulate(
    family: &Bound<'_, PyAny>,
    model: &Hmm,
    data: &Sequences<'_>,
    interruption: Arc<Interruption>,
) -> PyResult<(Hmm, Sequences<'static>)> {
    let (mut row, mut rows, mut numbers) = (vec![0.0; data.width()], Vec::<f64>::new(), Vec::new());
    for step in 0..data.steps() {
        data.read_row(step, &mut row);
        if row.iter().all(|value| value.is_nan()) {
            numbers.push(f64::NAN);
        } else {
            numbers.push((rows.len() / row.len()) as f64);
            rows.extend(&row);
        }
    }
    let shape = [rows.len() / row.len(), row.len()];
    let rows = PyArray1::from_vec(family.py(), rows).reshape(shape)?;
    rows.readwrite().make_nonwriteable();
    let emission = Tabulated::new(family, rows.as_any(), model.states(), interruption)?;
    let model = Hmm::new(model.chain().clone(), emission)
        .and_then(|new| new.with_state_names(model.state_names()))
        .and_then(|new| {
            model.labels().map(<[String]>::to_vec).into_iter().try_fold(new, Hmm::with_labels)
        });
    let numbers = Sequences::numbers(numbers, 1)
        .and_then(|all| all.with_lengths(data.ranges().map(|range| range.len())));
    Ok((model.map_err(from_engine)?, numbers.map_err(from_engine)?))
}

/// How many free parameters a family says that it has.
pub fn parameter_count(family: &Bound<'_, PyAny>) -> PyResult<usize> {
    family.getattr_opt("parameter_count")?.map_or(Ok(0), |count| count.extract())
}

impl Tabulated {
    fn new(
        family: &Bound<'_, PyAny>,
        rows: &Bound<'_, PyAny>,
        states: usize,
        interruption: Arc<Interruption>,
    ) -> PyResult<Self> {
        let logs = require::<f64>(&family.call_method1("log_densities", (rows,))?)?;
        let (found, expected) = (logs.shape(), [rows.len()?, states]);
        if found != expected {
            return Err(wrong_value(format!(
                "emission.log_densities returned the shape {found:?}, not {expected:?}"
            )));
        }
        let logs = logs.as_slice()?.to_vec();
        if let Some(entry) = logs.iter().position(|log| log.is_nan() || *log == f64::INFINITY) {
            let (log, row, state) = (logs[entry], rows.get_item(entry / states)?, entry % states);
            return Err(wrong_value(format!(
                "emission.log_densities returned {log} for {row} in state {state}"
            )));
        }
        let parameters = parameter_count(family)?;
        Ok(Self {
            family: family.clone().unbind(),
            rows: rows.clone().unbind(),
            logs,
            states,
            parameters,
            interruption,
        })
    }
}

impl fmt::Debug for Tabulated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.family.fmt(f)
    }
}

impl Emission for Tabulated {
    fn family(&self) -> &str {
        "custom"
    }

    fn states(&self) -> usize {
        self.states
    }

    fn width(&self) -> usize {
        1
    }

    fn parameter_count(&self, _: &Frozen) -> usize {
        self.parameters
    }

    fn log_densities(&self, block: &mut Block, logs: &mut Columns) {
        for state in 0..self.states {
            for (log, &row) in logs.column_mut(state).iter_mut().zip(block.column(0)) {
                *log = self.logs[row as usize * self.states + state];
            }
        }
    }

    fn sample(&self, _: usize, _: &mut dyn Rng, _: &mut [f64]) -> spalier::Result<()> {
        Err(Error::Option("a table of log-densities cannot be sampled".into()))
    }

    /// The statistics are the posteriors themselves.
    fn statistics_len(&self) -> usize {
        self.logs.len()
    }

    fn accumulate(&self, block: &mut Block, weights: &Columns, posteriors: &mut [f64]) {
        for state in 0..self.states {
            for (weight, &row) in weights.column(state).iter().zip(block.column(0)) {
                posteriors[row as usize * self.states + state] += weight;
            }
        }
    }

    fn updated(
        &self,
        posteriors: &[f64],
        _: &Priors,
        _: &Frozen,
    ) -> spalier::Result<Arc<dyn Emission>> {
        let updated = Python::attach(|py| {
            let weights = PyArray1::from_slice(py, posteriors)
                .reshape([posteriors.len() / self.states, self.states])?;
            let family = self.family.bind(py).call_method1("updated", (&self.rows, weights))?;
            Self::new(&family, self.rows.bind(py), self.states, self.interruption.clone())
        });
        Ok(Arc::new(updated.map_err(|error| self.interruption.raise(error))?))
    }
}
