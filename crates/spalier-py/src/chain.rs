//! Plain Markov chains. Each is held as a model without an emission.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use spalier::ndarray::{Ix1, Ix2};
use spalier::{Chain, Hmm, LogDensities};

use crate::arrays::parameter;
use crate::call::{Interruption, detached, whole};
use crate::errors::{from_engine, from_file, wrong_value};
use crate::input::Input;
use crate::model::Model;
use crate::target::PyTarget;

type Any<'py> = Bound<'py, PyAny>;
type Floats<'py> = Bound<'py, PyArray1<f64>>;
/// The states, their stationary distribution, the period and the weight.
type ClassFields<'py> = (Vec<usize>, Floats<'py>, usize, f64);

#[pyclass(frozen, name = "Chain", module = "spalier._core")]
pub struct PyChain(Hmm);

impl PyChain {
    fn named(chain: Chain, names: Option<Vec<String>>) -> PyResult<Self> {
        let emission = LogDensities::new(chain.states());
        let named = |model| names.into_iter().try_fold(model, Hmm::with_state_names);
        Hmm::new(chain, emission).and_then(named).map(Self).map_err(from_engine)
    }

    fn answer<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Chain) -> spalier::Result<T> + Send,
    ) -> PyResult<T> {
        detached(py, None, Some(Interruption::new()), || work(self.0.chain()))?.map_err(from_engine)
    }
}

#[pymethods]
impl PyChain {
    #[new]
    fn new(model: &Model) -> PyResult<Self> {
        Self::named(model.hmm.chain().clone(), Some(model.hmm.state_names()))
    }

    #[staticmethod]
    fn from_counts(
        start: &Any<'_>,
        transitions: &Any<'_>,
        pseudocounts: f64,
        states: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let starts = parameter::<Ix1>("start", start)?.to_vec();
        let moves = parameter::<Ix2>("transitions", transitions)?;
        if moves.dim() != (starts.len(), starts.len()) {
            let (shape, states) = (moves.dim(), starts.len());
            return Err(wrong_value(format!("transitions is {shape:?}, but start has {states}")));
        }
        let moves = moves.indexed_iter().map(|((from, to), &count)| (from, to, count));
        Self::named(Chain::from_counts(&starts, moves, pseudocounts).map_err(from_engine)?, states)
    }

    #[staticmethod]
    fn fit<'py>(
        x: &Any<'py>,
        lengths: Option<&Any<'py>>,
        target: &PyTarget,
        pseudocounts: f64,
    ) -> PyResult<Self> {
        let input = Input::new(x, lengths, target)?;
        let (data, (_, names)) = (input.sequences()?, input.family(target)?);
        let chain = x.py().detach(|| Chain::from_sequences(&data, names.len(), pseudocounts));
        Self::named(chain.map_err(|error| input.explain(&data, error))?, Some(names))
    }

    fn model(&self) -> Model {
        self.0.clone().into()
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let names = Some(self.0.state_names());
        let model = self.answer(py, |chain| Hmm::observed(chain.clone(), names))?;
        py.detach(|| spalier_io::save_model(&model, &path)).map_err(from_file)
    }

    fn log_likelihoods<'py>(
        &self,
        x: &Any<'py>,
        lengths: Option<&Any<'py>>,
        target: &PyTarget,
    ) -> PyResult<Floats<'py>> {
        let input = Input::new(x, lengths, target)?;
        let data = input.sequences()?;
        let logs = x.py().detach(|| self.0.chain().log_likelihoods(&data));
        Ok(logs.map_err(|error| input.explain(&data, error))?.into_pyarray(x.py()))
    }

    fn distribution_after<'py>(&self, moves: &Any<'py>) -> PyResult<Floats<'py>> {
        let (py, moves) = (moves.py(), whole("moves", moves, 0)?);
        Ok(self.answer(py, |chain| chain.distribution_after(moves))?.into_pyarray(py))
    }

    fn transitions_after<'py>(&self, moves: &Any<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (py, moves) = (moves.py(), whole("moves", moves, 0)?);
        Ok(self.answer(py, |chain| chain.transitions_after(moves))?.into_pyarray(py))
    }

    fn closed_classes<'py>(&self, py: Python<'py>) -> PyResult<Vec<ClassFields<'py>>> {
        let classes = self.answer(py, Chain::closed_classes)?.into_iter();
        Ok(classes.map(|c| (c.states, c.stationary.into_pyarray(py), c.period, c.weight)).collect())
    }
}
