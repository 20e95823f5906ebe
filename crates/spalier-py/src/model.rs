//! A model and the questions that it answers.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;
use spalier::ndarray::Ix1;
use spalier::{
    Categorical, Chain, Emission, EmitOn, Frozen, Hmm, LogDensities, Sequences, Symbols, Values,
};
use spalier_io::columns::{FamilyName, Target, whole_symbols};

use crate::arrays::{self, parameter, require};
use crate::call::{Interruption, detached, whole};
use crate::custom;
use crate::emission::PyEmission;
use crate::errors::{from_engine, from_file, wrong_value};
use crate::input::Input;
use crate::target::PyTarget;

type Any<'py> = Bound<'py, PyAny>;
type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Whole<'py> = Bound<'py, PyArray1<i64>>;
type Drawn<'py> = (Option<Any<'py>>, Whole<'py>, Whole<'py>, Option<Beginnings>);

/// A call on fewer steps times arcs than this ends before anybody could press Ctrl-C.
const BRIEF: usize = 1 << 16;

#[pyclass(frozen, module = "spalier._core")]
pub struct Model {
    /// With a custom family, only the chain and the names count.
    pub hmm: Hmm,
    #[pyo3(get)]
    pub custom: Option<Py<PyAny>>,
    #[pyo3(get)]
    pub target: PyTarget,
}

impl From<Hmm> for Model {
    fn from(hmm: Hmm) -> Self {
        Self { target: Target::Model(&hmm).into(), hmm, custom: None }
    }
}

impl Model {
    pub fn with_custom(
        chain: Chain,
        names: Option<Vec<String>>,
        labels: Option<Vec<String>>,
        family: Py<PyAny>,
    ) -> spalier::Result<Self> {
        let (emission, target) =
            (LogDensities::new(chain.states()), Target::Family(FamilyName::Gaussian).into());
        let hmm = named(Hmm::new(chain, emission)?, names, None)?;
        Ok(Self {
            hmm: labels.into_iter().try_fold(hmm, Hmm::with_labels)?,
            custom: Some(family),
            target,
        })
    }

    /// Prepares `X`, and lets `ask` put a question to the engine.
    pub fn ask<'py, T>(
        &self,
        (x, lengths, threads): (&Any<'py>, Option<&Any<'py>>, Option<&Any<'py>>),
        ask: impl FnOnce(Question<'_, 'py>) -> PyResult<T>,
    ) -> PyResult<T> {
        let (py, input) = (x.py(), Input::new(x, lengths, &self.target)?);
        let (given, tabulated) = (input.sequences()?, self.custom.as_ref());
        let tabulated = tabulated
            .map(|family| custom::tabulate(family.bind(py), &self.hmm, &given, Interruption::new()))
            .transpose()?;
        let (model, data) =
            tabulated.as_ref().map_or((&self.hmm, &*given), |(model, data)| (model, data));
        ask(Question { py, model, data, input: &input, threads })
    }
}

/// The first step of each sequence, and the state before it.
pub type Beginnings = (Vec<usize>, Vec<u32>);

pub fn beginnings(data: &Sequences<'_>, initial_states: Option<Vec<u32>>) -> Option<Beginnings> {
    initial_states.map(|states| (data.ranges().map(|steps| steps.start).collect(), states))
}

fn named(
    mut hmm: Hmm,
    states: Option<Vec<String>>,
    columns: Option<Vec<String>>,
) -> spalier::Result<Hmm> {
    if let Some(states) = states {
        hmm = hmm.with_state_names(states)?;
    }
    columns.into_iter().try_fold(hmm, Hmm::with_columns)
}

pub struct Question<'a, 'py> {
    py: Python<'py>,
    model: &'a Hmm,
    pub data: &'a Sequences<'a>,
    pub input: &'a Input<'py>,
    threads: Option<&'a Any<'py>>,
}

impl Question<'_, '_> {
    pub fn answer<T: Send>(
        &self,
        work: impl FnOnce(&Hmm, &Sequences<'_>) -> spalier::Result<T> + Send,
    ) -> PyResult<T> {
        let (model, data) = (self.model, self.data);
        let is_long = data.steps().saturating_mul(model.chain().arc_count()) > BRIEF;
        let result =
            detached(self.py, self.threads, is_long.then(Interruption::new), || work(model, data))?;
        result.map_err(|error| self.input.explain(data, error))
    }
}

#[pymethods]
impl Model {
    /// `transitions` is a matrix, or the arcs as sources, targets and probabilities.
    #[new]
    fn new<'py>(
        start: &Any<'py>,
        transitions: &Any<'py>,
        places: Option<(Any<'py>, Any<'py>)>,
        end: Option<&Any<'py>>,
        emission: Option<&Any<'py>>,
        names: (Option<Vec<String>>, Option<Vec<String>>),
        emit_on: &str,
    ) -> PyResult<Self> {
        let (states, columns) = names;
        let emit_on: EmitOn = emit_on.parse().map_err(from_engine)?;
        let vector = |name, values| Ok::<_, PyErr>(parameter::<Ix1>(name, values)?.to_vec());
        let (start, end) =
            (vector("start", start)?, end.map(|end| vector("end", end)).transpose()?);
        let chain = match places {
            None => Chain::with_end(start, parameter("transitions", transitions)?, end),
            Some((from, to)) => {
                let (from, to) = (require::<usize>(&from)?, require::<usize>(&to)?);
                let places = from.as_slice()?.iter().zip(to.as_slice()?);
                let arcs = places
                    .zip(vector("transitions", transitions)?)
                    .map(|((&from, &to), p)| (from, to, p));
                Chain::from_arcs(start, arcs, end)
            }
        };
        let chain = chain.map_err(|error| {
            from_engine(error.with_state_names(states.as_deref().unwrap_or_default()))
        })?;
        let emission: Arc<dyn Emission> =
            match emission.map(|emission| (emission, emission.cast::<PyEmission>())) {
                Some((_, Ok(built_in))) => built_in.get().0.clone(),
                _ if emit_on == EmitOn::Transitions => {
                    return Err(wrong_value(
                        "emission: only a built-in family can emit on transitions",
                    ));
                }
                None => Arc::new(LogDensities::new(chain.states())),
                Some((family, Err(_))) => {
                    return Self::with_custom(chain, states, None, family.clone().unbind())
                        .map_err(from_engine);
                }
            };
        Hmm::emitting_on(emit_on, chain, emission)
            .and_then(|hmm| named(hmm, states, columns))
            .map(Self::from)
            .map_err(from_engine)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let explain = |error| match spalier_text::Tagger::load(&path) {
            Ok(_) => wrong_value(format!("{} holds a tagger: use Tagger.load", path.display())),
            Err(_) => from_file(error),
        };
        py.detach(|| spalier_dna::load_model(&path)).map(Self::from).map_err(explain)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| spalier_io::save_model(&self.hmm, &path)).map_err(from_file)
    }

    fn describe(&self) -> String {
        spalier_cli::describe(&self.hmm)
    }

    fn states(&self) -> Vec<String> {
        self.hmm.state_names()
    }

    fn labels(&self) -> Option<&[String]> {
        self.hmm.labels()
    }

    fn with_labels(&self, py: Python<'_>, labels: Vec<String>) -> PyResult<Self> {
        let hmm = self.hmm.clone().with_labels(labels).map_err(from_engine)?;
        let custom = self.custom.as_ref().map(|family| family.clone_ref(py));
        Ok(Self { hmm, custom, target: self.target.clone() })
    }

    fn label_names(&self) -> Vec<String> {
        self.hmm.groups().names
    }

    fn label_posteriors<'py>(
        &self,
        x: &Any<'py>,
        lengths: Option<&Any<'py>>,
        threads: Option<&Any<'py>>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let table =
            self.ask((x, lengths, threads), |question| question.answer(Hmm::label_posteriors));
        Ok(table?.into_pyarray(x.py()))
    }

    fn emit_on(&self) -> String {
        self.hmm.emit_on().to_string()
    }

    fn to_state_emitting(&self) -> PyResult<Self> {
        self.hmm.to_state_emitting().map(Self::from).map_err(from_engine)
    }

    fn to_transition_emitting(&self) -> PyResult<Self> {
        self.hmm.to_transition_emitting().map(Self::from).map_err(from_engine)
    }

    fn columns(&self) -> Option<&[String]> {
        self.hmm.columns()
    }

    fn start<'py>(&self, py: Python<'py>) -> Floats<'py> {
        PyArray1::from_slice(py, self.hmm.chain().start())
    }

    fn end<'py>(&self, py: Python<'py>) -> Option<Floats<'py>> {
        self.hmm.chain().end().map(|end| PyArray1::from_slice(py, end))
    }

    fn transitions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (matrix, ()) = arrays::filled(py, [self.hmm.states(); 2], |out| {
            self.hmm.chain().transitions_into(out);
            Ok(())
        })?;
        Ok(matrix)
    }

    fn arcs<'py>(&self, py: Python<'py>) -> (Whole<'py>, Whole<'py>, Floats<'py>) {
        let arcs = self.hmm.chain().arcs().map(|(from, to, p)| (from as i64, to as i64, p));
        let (from, to, probs): (Vec<_>, Vec<_>, Vec<_>) = arcs.collect();
        (from.into_pyarray(py), to.into_pyarray(py), probs.into_pyarray(py))
    }

    fn emission(&self) -> PyEmission {
        PyEmission(self.hmm.shared_emission())
    }

    fn stationary<'py>(&self, py: Python<'py>) -> PyResult<Floats<'py>> {
        Ok(py.detach(|| self.hmm.chain().stationary()).map_err(from_engine)?.into_pyarray(py))
    }

    fn dwell_times<'py>(&self, py: Python<'py>) -> Floats<'py> {
        self.hmm.chain().dwell_times().into_pyarray(py)
    }

    fn parameter_count(&self, py: Python<'_>, freeze: Vec<String>) -> PyResult<usize> {
        let frozen = Frozen::from_names(freeze).map_err(from_engine)?;
        frozen.check(&self.hmm).map_err(from_engine)?;
        let custom = self
            .custom
            .as_ref()
            .map_or(Ok(0), |family| custom::parameter_count(family.bind(py)))?;
        Ok(self.hmm.parameter_count(&frozen) + frozen.count("emission", custom))
    }

    fn log_likelihood<'py>(
        &self,
        x: &Any<'py>,
        lengths: Option<&Any<'py>>,
        threads: Option<&Any<'py>>,
    ) -> PyResult<f64> {
        self.ask((x, lengths, threads), |question| question.answer(Hmm::log_likelihood))
    }

    fn log_likelihoods<'py>(
        &self,
        x: &Any<'py>,
        lengths: Option<&Any<'py>>,
        threads: Option<&Any<'py>>,
    ) -> PyResult<Floats<'py>> {
        Ok(self
            .ask((x, lengths, threads), |question| question.answer(Hmm::log_likelihoods))?
            .into_pyarray(x.py()))
    }

    /// `path` has the state of each step.
    fn path_log_probs<'py>(
        &self,
        x: &Any<'py>,
        lengths: Option<&Any<'py>>,
        threads: Option<&Any<'py>>,
        path: &Any<'py>,
    ) -> PyResult<Floats<'py>> {
        let path = require::<i64>(path)?;
        let path = path.as_slice()?;
        let logs = self.ask((x, lengths, threads), |question| {
            question.answer(|model, data| model.path_log_probs(data, path))
        });
        Ok(logs?.into_pyarray(x.py()))
    }

    /// The Viterbi path if `best`, or else the likeliest states, with the total log-probability and
    /// that of each sequence if there are several, and any initial states.
    fn path<'py>(
        &self,
        x: &Any<'py>,
        lengths: Option<&Any<'py>>,
        threads: Option<&Any<'py>>,
        best: bool,
    ) -> PyResult<(Whole<'py>, f64, Option<Floats<'py>>, Option<Beginnings>)> {
        self.ask((x, lengths, threads), |question| {
            let (states, logs) = arrays::filled(x.py(), question.data.steps(), |out| {
                question.answer(|model, data| match best {
                    true => model.viterbi_into(data, out),
                    false => model
                        .posterior_path_into(data, out)
                        .and_then(|()| model.path_log_probs(data, out)),
                })
            })?;
            let initial = match self.hmm.emits_on_transitions() {
                true => {
                    let path = states.readonly();
                    let path = path.as_slice()?;
                    question.answer(|model, data| model.initial_states(data, path))?
                }
                false => None,
            };
            let beginnings = beginnings(question.data, initial);
            let each = (logs.len() > 1).then(|| PyArray1::from_slice(x.py(), &logs));
            Ok((states, logs.iter().sum(), each, beginnings))
        })
    }

    /// Each sequence's log-likelihood, with the posteriors if `smooth` and else the filter.
    fn probabilities<'py>(
        &self,
        x: &Any<'py>,
        lengths: Option<&Any<'py>>,
        threads: Option<&Any<'py>>,
        smooth: bool,
    ) -> PyResult<(Floats<'py>, Bound<'py, PyArray2<f64>>)> {
        self.ask((x, lengths, threads), |question| {
            let fill = if smooth { Hmm::posteriors_into } else { Hmm::filter_into };
            let (table, logs) =
                arrays::filled(x.py(), (question.data.steps(), self.hmm.states()), |out| {
                    question.answer(|model, data| fill(model, data, out))
                })?;
            Ok((PyArray1::from_slice(x.py(), &logs), table))
        })
    }

    fn table<'py>(
        &self,
        x: &Any<'py>,
        lengths: Option<&Any<'py>>,
        threads: Option<&Any<'py>>,
        name: &str,
    ) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let table = self.ask((x, lengths, threads), |question| {
            question.answer(|model, data| match name {
                "log_forward" => Ok(model.log_forward(data)?.into_dyn()),
                "log_backward" => Ok(model.log_backward(data)?.into_dyn()),
                _ => Ok(model.transition_posteriors(data)?.into_dyn()),
            })
        });
        Ok(table?.into_pyarray(x.py()))
    }

    /// The observations, the states, the lengths and any initial states. Symbols are indices, and a model that has no
    /// built-in emission gives no observations.
    fn sample<'py>(&self, lengths: &Any<'py>, seed: &Any<'py>) -> PyResult<Drawn<'py>> {
        let (py, seed, limits) = (lengths.py(), whole("seed", seed, 0)?, arrays::lengths(lengths)?);
        let wrong = |error| wrong_value(format!("length: {error}"));
        let numbers =
            |values: &mut dyn Iterator<Item = i64>| values.collect::<Vec<_>>().into_pyarray(py);
        let (observations, states, lengths, beginnings) = if self
            .hmm
            .emission()
            .downcast_ref::<LogDensities>()
            .is_some()
        {
            let (states, lengths) =
                py.detach(|| self.hmm.chain().sample(&limits, seed)).map_err(wrong)?;
            (None, states, lengths, None)
        } else {
            let sample = py.detach(|| self.hmm.sample_many(&limits, seed)).map_err(from_engine)?;
            let data = &sample.observations;
            let observations = match data.values() {
                Values::Symbols(Symbols::U32(codes)) => {
                    numbers(&mut codes.iter().map(|&code| code.into())).into_any()
                }
                Values::Numbers(values) => PyArray1::from_slice(py, values)
                    .reshape([data.steps(), data.width()])?
                    .into_any(),
                Values::Symbols(_) => unreachable!("samples hold 32-bit symbols"),
            };
            let lengths = data.ranges().map(|range| range.len()).collect();
            (Some(observations), sample.states, lengths, beginnings(data, sample.initial_states))
        };
        Ok((
            observations,
            numbers(&mut states.into_iter().map(i64::from)),
            numbers(&mut lengths.into_iter().map(|length| length as i64)),
            beginnings,
        ))
    }

    /// The symbols as numbers, if they are named and all are whole numbers.
    fn whole_symbols(&self) -> Option<Vec<i64>> {
        whole_symbols(self.hmm.emission().downcast_ref::<Categorical>()?.symbol_names()?)
    }
}
