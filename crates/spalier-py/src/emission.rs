//! The built-in families.

use std::sync::Arc;

use numpy::ToPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use spalier::ndarray::IxDyn;
use spalier::{Categorical, Covariance, Emission, Gaussian, GaussianMixture, Multinomial, Poisson};

use crate::arrays::parameter;
use crate::call::whole;
use crate::errors::from_engine;

#[pyclass(frozen, name = "Emission", module = "spalier._core")]
pub struct PyEmission(pub Arc<dyn Emission>);

fn shared(emission: spalier::Result<impl Emission>) -> PyResult<PyEmission> {
    Ok(PyEmission(Arc::new(emission.map_err(from_engine)?)))
}

fn kind(covariance: Option<&str>) -> PyResult<Option<Covariance>> {
    covariance.map(str::parse).transpose().map_err(from_engine)
}

#[pymethods]
impl PyEmission {
    #[staticmethod]
    fn categorical(
        probs: &Bound<'_, PyAny>,
        symbols: Option<Vec<String>>,
        context_probs: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let mut unnamed = Categorical::new(parameter("probs", probs)?);
        if let Some(context_probs) = context_probs {
            let context_probs = parameter("context_probs", context_probs)?;
            unnamed = unnamed.and_then(|emission| emission.with_contexts(context_probs));
        }
        shared(match symbols {
            Some(symbols) => unnamed.and_then(|emission| emission.with_symbols(symbols)),
            None => unnamed,
        })
    }

    #[staticmethod]
    fn multinomial(probs: &Bound<'_, PyAny>, trials: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let emission = Multinomial::new(parameter("probs", probs)?);
        shared(match trials.map(|trials| whole("trials", trials, 0)).transpose()? {
            Some(trials) => emission.map(|emission| emission.with_trials(trials)),
            None => emission,
        })
    }

    #[staticmethod]
    fn poisson(rates: &Bound<'_, PyAny>) -> PyResult<Self> {
        shared(Poisson::new(parameter("rates", rates)?))
    }

    #[staticmethod]
    fn gaussian(
        means: &Bound<'_, PyAny>,
        covariances: &Bound<'_, PyAny>,
        covariance: Option<&str>,
    ) -> PyResult<Self> {
        let (means, covariances) =
            (parameter("means", means)?, parameter::<IxDyn>("covariances", covariances)?);
        shared(match kind(covariance)? {
            Some(kind) => Gaussian::with_covariance(kind, means, covariances),
            None => Gaussian::new(means, covariances),
        })
    }

    #[staticmethod]
    fn gaussian_mixture(
        weights: &Bound<'_, PyAny>,
        means: &Bound<'_, PyAny>,
        covariances: &Bound<'_, PyAny>,
        covariance: Option<&str>,
    ) -> PyResult<Self> {
        let (weights, means) = (parameter("weights", weights)?, parameter("means", means)?);
        let covariances = parameter::<IxDyn>("covariances", covariances)?;
        shared(match kind(covariance)? {
            Some(kind) => GaussianMixture::with_covariance(kind, weights, means, covariances),
            None => GaussianMixture::new(weights, means, covariances),
        })
    }

    #[getter]
    fn family(&self) -> &str {
        self.0.family()
    }

    #[getter]
    fn order(&self) -> usize {
        self.0.downcast_ref().map_or(0, Categorical::order)
    }

    /// The arguments that would build this emission again, in order.
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (emission, arguments) = (&*self.0, PyDict::new(py));
        if let Some(categorical) = emission.downcast_ref::<Categorical>() {
            arguments.set_item("probs", categorical.probs().to_pyarray(py))?;
            arguments.set_item("symbols", categorical.symbol_names())?;
            let context_probs = categorical.context_probs().map(|probs| probs.to_pyarray(py));
            arguments.set_item("context_probs", context_probs)?;
        } else if let Some(multinomial) = emission.downcast_ref::<Multinomial>() {
            arguments.set_item("probs", multinomial.probs().to_pyarray(py))?;
            arguments.set_item("trials", multinomial.trials())?;
        } else if let Some(poisson) = emission.downcast_ref::<Poisson>() {
            arguments.set_item("rates", poisson.rates().to_pyarray(py))?;
        } else if let Some(gaussian) = emission.downcast_ref::<Gaussian>() {
            arguments.set_item("means", gaussian.means().to_pyarray(py))?;
            arguments.set_item("covariances", gaussian.covariances().to_pyarray(py))?;
            arguments.set_item("covariance", gaussian.covariance().name())?;
        } else if let Some(mixture) = emission.downcast_ref::<GaussianMixture>() {
            arguments.set_item("weights", mixture.weights().to_pyarray(py))?;
            arguments.set_item("means", mixture.means().to_pyarray(py))?;
            arguments.set_item("covariances", mixture.covariances().to_pyarray(py))?;
            arguments.set_item("covariance", mixture.covariance().name())?;
        }
        Ok(arguments)
    }
}
