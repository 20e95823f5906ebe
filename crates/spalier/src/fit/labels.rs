//! What labels ask of a fit: checks, smoothing, and errors that say which label is to blame.

use super::{Family, Topology, on_arcs};
use crate::data::Values;
use crate::{
    Categorical, EmitOn, Error, Gaussian, Hmm, Multinomial, Poisson, Priors, Result, Sequences,
    UNLABELLED,
};

pub(super) fn attach<'a>(data: &'a Sequences<'_>, labels: &'a [u32]) -> Result<Sequences<'a>> {
    let (found, steps) = (labels.len(), data.steps());
    if found != steps {
        return Err(Error::Shape(format!(
            "labels has {found} entries, but there are {steps} steps"
        )));
    }
    if labels.iter().all(|&label| label == UNLABELLED) {
        return Err(Error::Option("every label is missing".into()));
    }
    Ok(data.borrowed().with_labels(labels.into()))
}

/// Checks that every label is one of `states` states.
pub(super) fn check(data: &Sequences<'_>, states: usize) -> Result<()> {
    let mut all = data.labels().into_iter().chain(data.states_left());
    all.try_for_each(|labels| check_each(data, labels, states))
}

fn check_each(data: &Sequences<'_>, labels: &[u32], states: usize) -> Result<()> {
    // Counted from 1, an unlabelled step wraps round to 0.
    let ordinal = |label: &u32| label.wrapping_add(1);
    if labels.iter().map(ordinal).max().unwrap_or(0) as usize <= states {
        return Ok(());
    }
    let at = labels.iter().take_while(|label| ordinal(label) as usize <= states).count();
    let (sequence, step) = data.locate(at);
    let problem = format!("label {} is unknown: there are only {states} states", labels[at]);
    Err(Error::Label { sequence, step, problem })
}

/// Checks that a new model has a state for each label, and data for each state.
pub(super) fn check_new_model(
    data: &Sequences<'_>,
    states: usize,
    names: Option<&[String]>,
) -> Result<()> {
    let named = names.map_or(states, <[String]>::len);
    let remedy = if named > states {
        "leave states out, or raise it"
    } else if named < states && data.known_path().is_some() {
        "every step has a label, so leave states out"
    } else {
        return check(data, states);
    };
    Err(Error::Option(format!(
        "states is {states}, but the number of different labels is {named}; {remedy}"
    )))
}

/// `names`, then unused numbers.
pub(super) fn state_names(names: &[String], states: usize) -> Vec<String> {
    let numbers = (names.len()..).map(|number| number.to_string());
    let unused = numbers.filter(|number| !names.contains(number));
    names.iter().cloned().chain(unused).take(states).collect()
}

/// The priors of a new model that was given none: just enough that what the labels never show
/// stays possible.
pub(super) fn smoothing(
    data: &Sequences<'_>,
    states: usize,
    family: &Family,
    emit_on: EmitOn,
    topology: Topology,
) -> Priors {
    let Some(labels) = data.labels() else { return Priors::default() };
    let spread_over = |entries: usize| (1.0 / entries as f64).into();
    let (start, transitions) = (spread_over(states), spread_over(states));
    let mut priors = Priors { start, transitions, ..Priors::default() };
    match (family, data.values()) {
        (Family::Categorical { symbols }, _) => priors.probs = spread_over(symbols.len()),
        (Family::Multinomial, _) => priors.probs = spread_over(data.width()),
        (Family::GaussianMixture { components, .. }, _) => {
            priors.weights = spread_over(*components)
        }
        (Family::Poisson, _) if emit_on == EmitOn::Transitions => {
            on_arcs::smooth_rates(&mut priors, data, states, topology)
        }
        (Family::Poisson, Values::Numbers(counts)) => {
            priors.rate_counts = events_for_silent_rates(counts, labels, states).into();
        }
        _ => {}
    }
    priors
}

/// The part of [`smoothing`] that concerns no probabilities.
pub(super) fn for_rates_alone(Priors { rate_counts, rate_exposure, .. }: Priors) -> Priors {
    Priors { rate_counts, rate_exposure, ..Priors::default() }
}

pub(super) fn events_for_silent_rates(counts: &[f64], labels: &[u32], states: usize) -> Vec<f64> {
    let width = counts.len() / labels.len();
    let (mut events, mut silent) = (vec![0.5; states * width], states * width);
    for (row, &label) in counts.chunks_exact(width).zip(labels) {
        if silent == 0 {
            break;
        } else if label != UNLABELLED {
            for (event, &count) in events[label as usize * width..].iter_mut().zip(row) {
                if *event > 0.0 && count > 0.0 {
                    (*event, silent) = (0.0, silent - 1);
                }
            }
        }
    }
    events
}

/// Whether nothing is hidden, so that the first update is the answer. Components of a mixture and
/// the missing parts of a step are hidden even on a known path.
pub(super) fn one_update_is_enough(model: &Hmm, data: &Sequences<'_>) -> bool {
    let has_partial_steps = || match data.values() {
        Values::Numbers(numbers) if data.width() > 1 => numbers
            .chunks_exact(data.width())
            .any(|row| row.iter().any(|x| x.is_nan() != row[0].is_nan())),
        _ => false,
    };
    let emission: &dyn std::any::Any = model.emission();
    data.known_path().is_some()
        && (emission.is::<Categorical>()
            || emission.is::<Poisson>()
            || (emission.is::<Gaussian>() || emission.is::<Multinomial>()) && !has_partial_steps())
}

/// Blames the label, if no path gets past a step that has one.
pub(super) fn explain(error: Error, model: &Hmm, data: &Sequences<'_>) -> Error {
    let (&Error::Impossible { sequence, step }, Some(labels)) = (&error, data.labels()) else {
        return error;
    };
    let labels = &labels[data.range(sequence)];
    let state_at = |step: usize| (labels[step] != UNLABELLED).then(|| labels[step] as usize);
    let Some(state) = state_at(step) else { return error };
    let (chain, names) = (model.chain(), model.state_names());
    let mut before = step.checked_sub(1).map(state_at);
    if model.emits_on_transitions() {
        let from = on_arcs::state_left(data, data.range(sequence).start + step, step == 0);
        if let Some(from) = from.filter(|&from| step == 0 && chain.start()[from] == 0.0) {
            let problem = format!(
                "from_state {:?} is impossible: the model never starts in that state",
                names[from]
            );
            return Error::Label { sequence, step, problem };
        }
        before = Some(from);
    }
    let cause = match before {
        None if chain.start()[state] == 0.0 => "the model never starts in that state".to_owned(),
        Some(Some(from)) if chain.transition(from, state) == 0.0 => {
            format!("the model has no transition to it from {:?}", names[from])
        }
        _ if step + 1 == labels.len() && chain.end().is_some_and(|end| end[state] == 0.0) => {
            "the model never ends in that state".to_owned()
        }
        Some(None) => "the model cannot reach that state here, or it cannot emit this".to_owned(),
        _ => "that state cannot emit this observation".to_owned(),
    };
    let problem = format!("label {:?} is impossible: {cause}", names[state]);
    Error::Label { sequence, step, problem }
}
