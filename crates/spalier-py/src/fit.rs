//! Training.

use std::ops::ControlFlow;
use std::sync::Arc;

use numpy::PyArray1;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use spalier::ndarray::{Ix1, IxDyn};
use spalier::{Family, Fit, Frozen, Hmm, Priors, Progress, Pseudo, Sequences, Training};

use crate::arrays::parameter;
use crate::call::{Interruption, count, detached, whole};
use crate::custom::{self, Tabulated};
use crate::errors::{from_engine, wrong_value};
use crate::input::Input;
use crate::model::Model;
use crate::summary::{Fitted, Given};
use crate::target::Request;

type Any<'py> = Bound<'py, PyAny>;

/// The options of `spalier.fit` that say how to train.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options<'py> {
    /// One for each row.
    labels: Option<Any<'py>>,
    from_state: Option<Any<'py>>,
    emit_on: Option<String>,
    /// The numbers of states to choose from.
    choices: Option<Vec<Any<'py>>>,
    criterion: String,
    method: String,
    accelerate: bool,
    polish: bool,
    smoothing: Option<String>,
    topology: String,
    end: bool,
    order: Any<'py>,
    stationary: bool,
    tie_emissions: Vec<Vec<String>>,
    tie_transitions: Vec<Vec<String>>,
    weights: Option<Any<'py>>,
    /// Whether there is a weight for each row, and not for each sequence.
    weights_by_row: bool,
    seed: Any<'py>,
    starts: Option<Any<'py>>,
    max_iter: Option<Any<'py>>,
    tol: Option<Any<'py>>,
    pseudocounts: Option<Any<'py>>,
    priors: Option<Any<'py>>,
    freeze: Vec<String>,
    threads: Option<Any<'py>>,
    /// Called with the fields of a [`Progress`].
    observer: Option<Py<PyAny>>,
}

fn number(name: &str, value: &Any<'_>) -> PyResult<f64> {
    let message = || format!("{name} must be a number from 0 up, not {value:?}");
    let number =
        value.extract::<f64>().map_err(|_| pyo3::exceptions::PyTypeError::new_err(message()))?;
    if (0.0..f64::INFINITY).contains(&number) { Ok(number) } else { Err(wrong_value(message())) }
}

impl Options<'_> {
    fn weights(&self, input: &Input<'_>, data: &Sequences<'_>) -> PyResult<Option<Vec<f64>>> {
        let Some(given) = &self.weights else { return Ok(None) };
        let weights = parameter::<Ix1>("weights", given)?.to_vec();
        Ok(Some(if self.weights_by_row { input.weights(&weights, data)? } else { weights }))
    }

    fn priors(&self) -> PyResult<Option<Priors>> {
        let given = match (&self.priors, &self.pseudocounts) {
            (None, None) => return Ok(None),
            (None, Some(count)) => {
                return Ok(Some(Priors::pseudocounts(number("pseudocounts", count)?)));
            }
            (Some(_), Some(_)) => return Err(wrong_value("pass either pseudocounts or priors")),
            (Some(priors), None) => priors,
        };
        let field = |name: &str| {
            let values = parameter::<IxDyn>(&format!("priors.{name}"), &given.getattr(name)?)?;
            let (is_single, values) = (values.ndim() == 0, values.into_iter().collect::<Vec<_>>());
            Ok::<_, PyErr>(if is_single { Pseudo::Same(values[0]) } else { Pseudo::Each(values) })
        };
        Ok(Some(Priors {
            start: field("start")?,
            transitions: field("transitions")?,
            probs: field("probs")?,
            weights: field("weights")?,
            rate_counts: field("rate_counts")?,
            rate_exposure: field("rate_exposure")?,
            means: field("means")?,
            means_weight: field("means_weight")?,
            scatter: field("scatter")?,
            scatter_weight: field("scatter_weight")?,
            variance_floor: field("variance_floor")?,
        }))
    }
}

enum Origin<'a> {
    Model(&'a Hmm),
    Seeded(usize, Family),
    Choice(Vec<usize>, Family),
}

/// The number of states of a new model: as asked for, or else one for each label.
fn states(request: &Request, labelled: Option<usize>) -> PyResult<usize> {
    let missing =
        || wrong_value("pass the number of states as states=, or a model to start from as init=");
    request.model.states.or(labelled).ok_or_else(missing)
}

fn family(request: &Request, input: &Input<'_>) -> PyResult<Family> {
    let (family, symbols) = input.family(&request.target)?;
    Ok(request.model.family(family, &symbols))
}

/// The model as Python holds it, with the names of the columns that it was fitted to.
fn finished(py: Python<'_>, hmm: Hmm, input: &Input<'_>) -> PyResult<Model> {
    let model = match (hmm.emission().downcast_ref::<Tabulated>(), input.names()) {
        (Some(custom), _) => Model::with_custom(
            hmm.chain().clone(),
            Some(hmm.state_names()),
            hmm.labels().map(<[String]>::to_vec),
            custom.family.clone_ref(py),
        ),
        (None, Some(names)) => hmm.with_columns(names.to_vec()).map(Model::from),
        (None, None) => Ok(hmm.into()),
    };
    model.map_err(from_engine)
}

#[pyfunction]
pub fn initial_model<'py>(
    x: &Any<'py>,
    lengths: Option<&Any<'py>>,
    request: &Request,
    seed: &Any<'py>,
) -> PyResult<Model> {
    let (py, input, seed) =
        (x.py(), Input::new(x, lengths, &request.target)?, whole("seed", seed, 0)?);
    let (data, states, family) =
        (input.sequences()?, states(request, None)?, family(request, &input)?);
    let model = py.detach(|| family.initial_model(states, &data, seed));
    finished(py, model.map_err(|error| input.explain(&data, error))?, &input)
}

/// Returns the fields of a `spalier.GoodTuring`.
#[pyfunction]
pub fn good_turing<'py>(
    counts: &Any<'py>,
) -> PyResult<(Bound<'py, PyArray1<f64>>, f64, Option<f64>)> {
    let whole = |&count: &f64| match count as u64 {
        whole if whole as f64 == count => Ok(whole),
        _ => Err(wrong_value(format!("counts must be whole numbers from 0 up, not {count}"))),
    };
    let wholes: Vec<u64> =
        parameter::<Ix1>("counts", counts)?.iter().map(whole).collect::<PyResult<_>>()?;
    let estimate = spalier::good_turing(&wholes);
    Ok((PyArray1::from_vec(counts.py(), estimate.probs), estimate.unseen, estimate.slope))
}

/// Returns the fields of a `spalier.Fit`.
#[pyfunction]
pub fn fit<'py>(
    x: &Any<'py>,
    lengths: Option<&Any<'py>>,
    request: Py<Request>,
    options: Options<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let (kept, request) = (request.clone_ref(x.py()), request.get());
    let (py, input, interruption) =
        (x.py(), Input::new(x, lengths, &request.target)?, Interruption::new());
    let (given, initial) = (input.sequences()?, request.initial.as_ref().map(Py::get));
    let custom = initial.and_then(|model| Some((model.custom.as_ref()?.bind(py), &model.hmm)));
    let tabulated = custom
        .map(|(family, model)| custom::tabulate(family, model, &given, interruption.clone()))
        .transpose()?;
    let data = tabulated.as_ref().map_or(&*given, |(_, data)| data);
    let start = initial.map(|model| tabulated.as_ref().map_or(&model.hmm, |(model, _)| model));
    let labels = options
        .labels
        .as_ref()
        .map(|y| input.labels(y, options.from_state.as_ref(), data, start))
        .transpose()?;
    let origin = match (start, &options.choices) {
        (Some(model), _) => Origin::Model(model),
        (None, Some(choices)) => {
            let counts = choices.iter().map(|states| Ok(whole("states", states, 1)? as usize));
            Origin::Choice(counts.collect::<PyResult<_>>()?, family(request, &input)?)
        }
        (None, None) => {
            let labelled = labels.as_ref().map(|labels| labels.names.len());
            Origin::Seeded(states(request, labelled)?, family(request, &input)?)
        }
    };

    let (seed, starts) =
        (whole("seed", &options.seed, 0)?, count("starts", options.starts.as_ref(), 1)?);
    let max_iter =
        count("max_iter", options.max_iter.as_ref(), 0)?.unwrap_or(Training::DEFAULT_MAX_ITER);
    let tol = options.tol.as_ref().map_or(Ok(Training::DEFAULT_TOL), |tol| number("tol", tol))?;
    let (priors, frozen) =
        (options.priors()?, Frozen::from_names(&options.freeze).map_err(from_engine)?);
    let (method, criterion) = (
        options.method.parse().map_err(from_engine)?,
        options.criterion.parse().map_err(from_engine)?,
    );
    let emit_on = options.emit_on.as_deref().map(str::parse).transpose().map_err(from_engine)?;
    let (weights, polish, end) = (options.weights(&input, data)?, options.polish, options.end);
    let smoothing =
        options.smoothing.as_deref().map(str::parse).transpose().map_err(from_engine)?;
    let (stationary, order) = (options.stationary, whole("order", &options.order, 0)? as usize);
    let topology = options.topology.parse().map_err(from_engine)?;
    let (tied_emissions, tied_rows) = (&options.tie_emissions, &options.tie_transitions);
    let (observer, accelerate) = (options.observer.as_ref(), options.accelerate);
    let observe = |progress: &Progress| {
        let fields = (progress.start, progress.starts, progress.iteration, progress.log_likelihood);
        match observer.map(|observer| Python::attach(|py| observer.call1(py, fields).map(drop))) {
            Some(Err(error)) => {
                interruption.raise(error);
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        }
    };
    let fit = detached(py, options.threads.as_ref(), Some(interruption.clone()), || {
        let mut training = match origin {
            Origin::Model(model) => Training::from_model(model),
            Origin::Seeded(states, family) => Training::new(states, family),
            Origin::Choice(states, family) => Training::choosing(states, family),
        };
        training = starts.into_iter().fold(training, Training::starts);
        training = priors.into_iter().fold(training, Training::priors);
        training = emit_on.into_iter().fold(training, Training::emit_on);
        training = smoothing.into_iter().fold(training, Training::smoothing);
        training = weights.as_deref().into_iter().fold(training, Training::weights);
        training = tied_emissions.iter().fold(training, Training::tie_emissions);
        training = tied_rows.iter().fold(training, Training::tie_transitions);
        if let Some(labels) = &labels {
            training = training.labels(&labels.states).state_names(labels.names.clone());
            training =
                labels.states_left.as_deref().into_iter().fold(training, Training::states_left);
        }
        training
            .method(method)
            .accelerate(accelerate)
            .polish(polish)
            .topology(topology)
            .end(end)
            .order(order)
            .stationary(stationary)
            .criterion(criterion)
            .seed(seed)
            .max_iter(max_iter)
            .tol(tol)
            .freeze(frozen)
            .on_progress(observe)
            .fit(data)
    })?;
    let (x, lengths) = (x.clone().unbind(), lengths.cloned().map(Bound::unbind));
    let given = Arc::new(Given { x, lengths, request: kept, labels, weights });
    fields(py, fit.map_err(|error| input.explain(data, error))?, &input, &given)
}

fn fields<'py>(
    py: Python<'py>,
    mut fit: Fit,
    input: &Input<'_>,
    given: &Arc<Given>,
) -> PyResult<Bound<'py, PyDict>> {
    let candidates = std::mem::take(&mut fit.candidates).into_iter();
    let candidates = candidates.map(|candidate| fields(py, candidate, input, given));
    let skipped = fit.skipped.iter().map(|(states, reason)| (states, reason.to_string()));
    let fields = PyDict::new(py);
    fields.set_item(intern!(py, "model"), finished(py, fit.model.clone(), input)?)?;
    fields.set_item(intern!(py, "log_likelihood"), fit.log_likelihood)?;
    fields.set_item(intern!(py, "aic"), fit.aic)?;
    fields.set_item(intern!(py, "bic"), fit.bic)?;
    fields.set_item(intern!(py, "converged"), fit.converged)?;
    fields.set_item(intern!(py, "iterations"), fit.iterations)?;
    fields.set_item(intern!(py, "history"), PyArray1::from_slice(py, &fit.history))?;
    fields.set_item(intern!(py, "parameters"), fit.parameters)?;
    fields.set_item(intern!(py, "observations"), fit.observations)?;
    fields.set_item(intern!(py, "passes"), fit.passes)?;
    fields.set_item(intern!(py, "stationary"), fit.stationary)?;
    fields.set_item(intern!(py, "held_out"), fit.held_out)?;
    fields.set_item(intern!(py, "starts"), fit.starts)?;
    fields.set_item(intern!(py, "starts_agreed"), fit.starts_agreed)?;
    fields.set_item(intern!(py, "regularised"), fit.regularised)?;
    fields.set_item(intern!(py, "warning"), &fit.warning)?;
    fields.set_item(intern!(py, "candidates"), candidates.collect::<PyResult<Vec<_>>>()?)?;
    fields.set_item(intern!(py, "skipped"), skipped.into_py_dict(py)?)?;
    fields.set_item(intern!(py, "_fitted"), Fitted { fit, given: given.clone() })?;
    Ok(fields)
}
