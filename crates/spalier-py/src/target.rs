//! What data is being prepared for.

use std::sync::OnceLock;

use pyo3::prelude::*;
use spalier::ndarray::Array2;
use spalier::{Categorical, Chain, Hmm};
use spalier_io::columns::{Contradiction, FamilyName, ModelRequest, Target, numbers_are_indices};

use crate::call::count;
use crate::errors::{from_engine, wrong_value};
use crate::model::Model;

/// A [`Target`] that owns its model.
#[pyclass(frozen, name = "Target", module = "spalier._core")]
#[derive(Clone, Default)]
pub struct PyTarget {
    model: Option<Hmm>,
    family: Option<FamilyName>,
    #[pyo3(get)]
    pub width: Option<usize>,
    takes_indices: OnceLock<bool>,
}

impl From<Target<'_>> for PyTarget {
    fn from(target: Target<'_>) -> Self {
        let model = if let Target::Model(model) = target { Some(model.clone()) } else { None };
        Self {
            model,
            family: target.family(),
            width: target.width(),
            takes_indices: OnceLock::new(),
        }
    }
}

impl PyTarget {
    pub fn get(&self) -> Target<'_> {
        self.model
            .as_ref()
            .map(Target::Model)
            .or(self.family.map(Target::Family))
            .unwrap_or_default()
    }

    pub fn family_name(&self) -> Option<FamilyName> {
        self.family
    }

    fn categorical(&self) -> Option<&Categorical> {
        self.model.as_ref()?.emission().downcast_ref()
    }

    /// Whether whole numbers can go to the engine as they are.
    pub fn takes_indices(&self) -> bool {
        let decide =
            |emission: &Categorical| emission.symbol_names().is_none_or(numbers_are_indices);
        *self.takes_indices.get_or_init(|| self.categorical().is_some_and(decide))
    }
}

#[pymethods]
impl PyTarget {
    #[getter]
    fn family(&self) -> Option<&'static str> {
        self.family.map(FamilyName::as_str)
    }

    /// Whether some symbol is longer than one character.
    #[getter]
    fn has_words(&self) -> bool {
        let names = self.categorical().and_then(Categorical::symbol_names).unwrap_or_default();
        names.iter().any(|name| name.chars().count() > 1)
    }
}

/// The arguments of `fit` that describe the model.
#[pyclass(frozen, module = "spalier._core")]
pub struct Request {
    pub model: ModelRequest,
    pub initial: Option<Py<Model>>,
    #[pyo3(get)]
    pub target: PyTarget,
}

#[pymethods]
impl Request {
    #[new]
    fn new(
        states: Option<&Bound<'_, PyAny>>,
        emission: Option<&str>,
        covariance: Option<&str>,
        components: Option<&Bound<'_, PyAny>>,
        symbols: Option<Vec<String>>,
        initial: Option<Py<Model>>,
    ) -> PyResult<Self> {
        let named = |error| wrong_value(format!("emission: {error}"));
        let model = ModelRequest {
            states: count("states", states, 1)?,
            emission: emission
                .or(symbols.as_ref().map(|_| "categorical"))
                .map(str::parse)
                .transpose()
                .map_err(named)?,
            covariance: covariance.map(str::parse).transpose().map_err(from_engine)?,
            components: count("components", components, 1)?,
        };
        let start = initial.as_ref().map(Py::get);
        let target = model.target(start.map(|start| &start.hmm)).map_err(|contradiction| match contradiction {
            Contradiction::Inapplicable { option, family, needed } => wrong_value(format!(
                "{option} does not apply to emission=\"{family}\"; leave it out, or pass emission=\"{needed}\""
            )),
            Contradiction::WithInitialModel { states, family } => wrong_value(format!(
                "init has {states} states and {family} emissions; leave out states and emission"
            )),
        })?;
        let target = match (start, symbols) {
            (Some(start), _) => start.target.clone(),
            (None, Some(_)) if model.emission != Some(FamilyName::Categorical) => {
                return Err(wrong_value("symbols applies only to emission=\"categorical\""));
            }
            (None, Some(symbols)) => Target::Model(&alphabet(symbols).map_err(from_engine)?).into(),
            (None, None) => target.into(),
        };
        Ok(Self { model, initial, target })
    }
}

/// A model that is there only to be matched against.
fn alphabet(symbols: Vec<String>) -> spalier::Result<Hmm> {
    let probs = Array2::from_elem((1, symbols.len()), 1.0 / symbols.len() as f64);
    Hmm::new(
        Chain::new(vec![1.0], Array2::ones((1, 1)))?,
        Categorical::new(probs)?.with_symbols(symbols)?,
    )
}
