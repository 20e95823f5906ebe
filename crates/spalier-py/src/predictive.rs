//! Forecasts and pseudo-residuals.

use numpy::{IntoPyArray, PyArray2, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use spalier::{Figure, Residuals};
use spalier_cli::{ForecastCells, forecast_columns};

use crate::arrays;
use crate::call::whole;
use crate::decoders::{Given, borrow};
use crate::errors::from_engine;
use crate::model::Model;

/// Every array has an axis of sequences and one of steps. Symbols are indices.
#[pyfunction]
pub fn forecast<'py>(
    model: &Model,
    given: Given<'py>,
    steps: &Bound<'py, PyAny>,
    level: f64,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, steps) = (steps.py(), whole("steps", steps, 1)? as usize);
    model.ask(borrow(&given), |question| {
        let forecast = question.answer(|hmm, data| hmm.forecast(data, steps, level))?;
        let (fields, table) = (PyDict::new(py), PyDict::new(py));
        fields.set_item("state_probs", forecast.state_probs().to_pyarray(py))?;
        fields.set_item("survival", forecast.survival().map(|p| p.to_pyarray(py)))?;
        fields.set_item("symbol_probs", forecast.symbol_probs().map(|p| p.to_pyarray(py)))?;
        fields.set_item("likeliest", forecast.likeliest().map(|codes| codes.into_pyarray(py)))?;
        for figure in Figure::ALL {
            fields.set_item(figure.name(), forecast.figure(figure).map(|x| x.to_pyarray(py)))?;
        }
        for (name, cells) in forecast_columns(&model.hmm, question.input.names(), &forecast) {
            match cells {
                ForecastCells::Numbers(values) | ForecastCells::Whole(values) => {
                    table.set_item(name, values.to_pyarray(py))?;
                }
                ForecastCells::Symbols(_) => table.set_item(name, py.None())?,
            }
        }
        fields.set_item("ids", question.input.ids())?;
        fields.set_item("_table", table)?;
        Ok(fields)
    })
}

/// The residuals, and the names of their columns.
#[pyfunction]
pub fn residuals<'py>(
    model: &Model,
    given: Given<'py>,
    kind: &str,
    seed: &Bound<'py, PyAny>,
    midpoints: bool,
) -> PyResult<(Bound<'py, PyArray2<f64>>, Vec<String>)> {
    let (py, kind) = (seed.py(), kind.parse().map_err(from_engine)?);
    let options = Residuals { kind, seed: whole("seed", seed, 0)?, midpoints };
    model.ask(borrow(&given), |question| {
        arrays::filled(py, (question.data.steps(), question.data.width()), |out| {
            question.answer(|hmm, data| hmm.residuals_into(data, options, out))?;
            let names = question.input.names();
            Ok(names.map_or_else(|| spalier_cli::column_names(&model.hmm), <[_]>::to_vec))
        })
    })
}
