//! `spalier fit`

use std::num::NonZeroUsize;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use spalier::{
    Covariance, Criterion, EmitOn, Fit, Frozen, Hmm, Method, Priors, Smoothing, Summary, Topology,
    Training, TrainingData,
};
use spalier_io::columns::{Contradiction, FamilyName, ModelRequest, Target};
use spalier_io::{Dataset, Output};

use super::{model_json, print};
use crate::data::{DataArguments, check_output};
use crate::failure::{Failure, Result, tell};
use crate::grid::{Grid, counted, logarithm};
use crate::model_view;
use crate::progress::Activity;
use crate::summary_view::{add_ending, describe_summary, scores, summary_json};

#[derive(Args)]
pub struct Arguments {
    /// The number of hidden states, or a range to choose from, such as 1-5
    #[arg(long, value_name = "N", value_parser = states, required_unless_present_any = ["init", "labels"])]
    states: Option<RangeInclusive<usize>>,

    /// What chooses from a range of states: bic, aic or held-out
    #[arg(long, value_name = "NAME", default_value_t)]
    criterion: Criterion,

    /// The column that holds each row's state, where it is known; for FASTA, a BED file
    #[arg(long, value_name = "COLUMN|BED")]
    labels: Option<String>,

    /// The state of bases outside the BED file's intervals, or unknown [default: background]
    #[arg(long, value_name = "STATE", requires = "labels")]
    uncovered: Option<String>,

    /// categorical, multinomial, poisson, gaussian or gaussian_mixture [default: categorical for
    /// text, gaussian for numbers with fractions]
    #[arg(long, value_name = "FAMILY")]
    emission: Option<FamilyName>,

    /// states, or transitions: each arc emits, and --labels also reads a column from_state
    /// [default: states]
    #[arg(long, value_name = "WHERE")]
    emit_on: Option<EmitOn>,

    /// full, diagonal, spherical or tied [default: full]
    #[arg(long, value_name = "KIND", conflicts_with = "init")]
    covariance: Option<Covariance>,

    /// The number of Gaussians in each state's mixture [default: 2]
    #[arg(long, value_name = "N", conflicts_with = "init")]
    components: Option<NonZeroUsize>,

    /// Let each symbol depend on this many symbols before it [default: 0]
    #[arg(long, value_name = "N", conflicts_with_all = ["init", "covariance", "components"])]
    order: Option<usize>,

    /// Save the model: as TOML or .hmm if the name ends so, else as JSON
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,

    /// Give every parameter a standard error and an interval
    #[arg(long)]
    summary: bool,

    /// The confidence level of the intervals
    #[arg(long, value_name = "X", default_value_t = 0.95, value_parser = level, requires = "summary")]
    level: f64,

    /// Run once from this model, instead of from seeded starts
    #[arg(long, value_name = "MODEL", help_heading = "Training")]
    init: Option<PathBuf>,

    /// baum-welch, viterbi, anneal or genetic
    #[arg(long, value_name = "NAME", default_value_t, help_heading = "Training")]
    method: Method,

    /// Take only plain Baum-Welch steps
    #[arg(long, help_heading = "Training")]
    no_accelerate: bool,

    /// Do not finish anneal or genetic with Baum-Welch
    #[arg(long, help_heading = "Training")]
    no_polish: bool,

    /// The seed of the starts and searches
    #[arg(long, value_name = "N", default_value_t = Training::DEFAULT_SEED, help_heading = "Training")]
    seed: u64,

    /// The number of starts [default: follows from the size of the problem]
    #[arg(long, value_name = "N", conflicts_with = "init", help_heading = "Training")]
    starts: Option<NonZeroUsize>,

    /// The most iterations in one run
    #[arg(long, value_name = "N", default_value_t = Training::DEFAULT_MAX_ITER, help_heading = "Training")]
    max_iter: usize,

    /// Stop when the log-likelihood gains less than this per observation; 0 never does
    #[arg(long, value_name = "X", default_value_t = Training::DEFAULT_TOL, value_parser = not_negative, allow_negative_numbers = true, help_heading = "Training")]
    tol: f64,

    /// Add this to every count behind a probability [default: 0, or slight smoothing with --labels]
    #[arg(long, value_name = "X", value_parser = not_negative, allow_negative_numbers = true, help_heading = "Training")]
    pseudocounts: Option<f64>,

    /// Smooth the counts of fully labelled data: good-turing
    #[arg(
        long,
        value_name = "NAME",
        requires = "labels",
        conflicts_with = "pseudocounts",
        help_heading = "Training"
    )]
    smoothing: Option<Smoothing>,

    /// The column that holds the weight of each row's sequence
    #[arg(long, value_name = "COLUMN", help_heading = "Training")]
    weights: Option<String>,

    /// full, left_right or banded; left_right:2 and banded:2 allow moves of two states [default: full]
    #[arg(long, value_name = "NAME", conflicts_with = "init", help_heading = "Constraints")]
    topology: Option<Topology>,

    /// Give the model end probabilities, so that it learns where sequences stop
    #[arg(long, conflicts_with = "init", help_heading = "Constraints")]
    end: bool,

    /// Start sequences in the stationary distribution of the transitions
    #[arg(long, help_heading = "Constraints")]
    stationary: bool,

    /// Keep these as they start: start, transitions, emission, probs, rates, weights, means,
    /// covariances; with --init also parts, such as transitions[0][1]
    #[arg(long, value_delimiter = ',', value_name = "A,B", help_heading = "Constraints")]
    freeze: Vec<String>,

    /// States that share one emission; may be repeated
    #[arg(long, value_name = "A,B", help_heading = "Constraints")]
    tie_emissions: Vec<String>,

    /// States that share one row of transitions; may be repeated
    #[arg(long, value_name = "A,B", help_heading = "Constraints")]
    tie_transitions: Vec<String>,

    #[command(flatten)]
    data: DataArguments,
}

fn not_negative(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|x| (0.0..f64::INFINITY).contains(x))
        .ok_or("expected a number, 0 or more")
}

fn level(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|&x| x > 0.0 && x < 1.0).ok_or("expected a number between 0 and 1")
}

fn states(text: &str) -> std::result::Result<RangeInclusive<usize>, &'static str> {
    let (fewest, most) = text.split_once('-').unwrap_or((text, text));
    match (fewest.trim().parse(), most.trim().parse()) {
        (Ok(fewest @ 1..), Ok(most)) if fewest <= most => Ok(fewest..=most),
        _ => Err("expected a whole number from 1 up, or a range such as 1-5"),
    }
}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let frozen = Frozen::from_names(&arguments.freeze)?;
    let bed = arguments.labels.as_ref().map(PathBuf::from);
    check_output(arguments.output.as_deref(), arguments.data.paths.iter().chain(&bed))?;
    let initial = arguments.init.as_deref().map(spalier_dna::load_model).transpose()?;
    let activity = Activity::new("reading");
    let target = arguments.target(initial.as_ref())?;
    let emit_on = arguments.emit_on.or(initial.as_ref().map(Hmm::emit_on)).unwrap_or_default();
    let weights = arguments.weights.as_deref();
    let (dataset, _) = arguments.data.read_labelled(
        target,
        arguments.labels.as_deref(),
        arguments.uncovered.as_deref(),
        weights,
        emit_on,
    )?;
    let mut training = match &initial {
        Some(model) => Training::from_model(model),
        None => arguments.seeded_training(&dataset)?,
    };
    if let Some(labels) = &dataset.labels {
        training = training.labels(&labels.states).state_names(labels.names.clone());
        training = labels.states_left.as_deref().into_iter().fold(training, Training::states_left);
    }
    if let Some(count) = arguments.pseudocounts {
        training = training.priors(Priors::pseudocounts(count));
    }
    training = dataset.weights.as_deref().into_iter().fold(training, Training::weights);
    training = arguments.smoothing.into_iter().fold(training, Training::smoothing);
    activity.now("fitting");
    let mut fit = arguments
        .constrained(training)
        .seed(arguments.seed)
        .polish(!arguments.no_polish)
        .emit_on(emit_on)
        .method(arguments.method)
        .accelerate(!arguments.no_accelerate)
        .max_iter(arguments.max_iter)
        .tol(arguments.tol)
        .freeze(frozen)
        .on_progress(|progress| {
            activity.fitting(progress);
            ControlFlow::Continue(())
        })
        .fit(&dataset.sequences)
        .map_err(|error| dataset.explain(error))?;
    drop(activity);

    if let Some(names) = dataset.columns.clone().filter(|names| !names.contains(&String::new())) {
        let candidates = fit.candidates.iter_mut().map(|candidate| &mut candidate.model);
        for model in candidates.chain([&mut fit.model]) {
            *model = model.clone().with_columns(names.clone())?;
        }
    }
    for (states, reason) in &fit.skipped {
        tell("warning", &format!("no fit with {}: {reason}", counted(*states, "state")));
    }
    fit.warning.iter().for_each(|warning| tell("warning", warning));
    if !fit.converged && arguments.tol > 0.0 {
        let iterations = counted(fit.iterations, "iteration");
        tell("warning", &format!("not converged after {iterations}; raise --max-iter to go on"));
    }
    if let Some(path) = &arguments.output {
        spalier_io::save_model(&fit.model, path)?;
        if Output::is_stdout(path) {
            return Ok(());
        }
    }
    let summary =
        arguments.summary.then(|| summary(&fit, &dataset, arguments.level)).transpose()?;
    if !json {
        return print(as_text(&fit, summary.as_ref(), &dataset));
    }
    let mut fields = as_json(&fit)?;
    if let Some(summary) = &summary {
        fields["summary"] = summary_json(summary);
    }
    print(fields)
}

fn summary(fit: &Fit, dataset: &Dataset, level: f64) -> Result<Summary> {
    let (_activity, labels) = (Activity::new("summarising"), dataset.labels.as_ref());
    let data = TrainingData {
        sequences: &dataset.sequences,
        labels: labels.map(|labels| &*labels.states),
        states_left: labels.and_then(|labels| labels.states_left.as_deref()),
        weights: dataset.weights.as_deref(),
    };
    Ok(fit.summary(data, level)?)
}

impl Arguments {
    fn request(&self) -> ModelRequest {
        let has_contexts = self.order.is_some_and(|order| order > 0);
        ModelRequest {
            states: self.states.as_ref().map(|states| *states.end()),
            emission: self.emission.or(has_contexts.then_some(FamilyName::Categorical)),
            covariance: self.covariance,
            components: self.components.map(usize::from),
        }
    }

    fn constrained<'a>(&self, mut training: Training<'a>) -> Training<'a> {
        for group in &self.tie_emissions {
            training = training.tie_emissions(group.split(',').map(str::trim));
        }
        for group in &self.tie_transitions {
            training = training.tie_transitions(group.split(',').map(str::trim));
        }
        training
            .topology(self.topology.unwrap_or_default())
            .end(self.end)
            .order(self.order.unwrap_or(0))
            .stationary(self.stationary)
    }

    fn choices(&self) -> Option<RangeInclusive<usize>> {
        self.states.clone().filter(|states| states.start() < states.end())
    }

    fn target<'a>(&self, initial: Option<&'a Hmm>) -> Result<Target<'a>> {
        if initial.is_some() && self.choices().is_some() {
            let message = "the model of --init fixes the number of states";
            return Err(Failure::usage(message, "leave out --states or --init"));
        }
        self.request().target(initial).map_err(|contradiction| match contradiction {
            Contradiction::Inapplicable { option, family, needed } => Failure::usage(
                format!("--{option} does not apply to --emission {family}"),
                format!("leave it out, or pass --emission {needed}"),
            ),
            Contradiction::WithInitialModel { states, family } => Failure::usage(
                format!(
                    "the model of --init has {} and {family} emissions",
                    counted(states, "state")
                ),
                "leave out --states and --emission",
            ),
        })
    }

    fn seeded_training<'a>(&self, dataset: &Dataset) -> Result<Training<'a>> {
        let labelled = dataset.labels.as_ref().map(|labels| labels.names.len());
        let states = self.request().states.or(labelled).unwrap_or(1);
        if states > 1 && dataset.sequences.steps() == dataset.sequences.count() {
            let place = dataset.origin.place(None);
            return Err(Failure::new(
                format!(
                    "{place}: every sequence has a single step, so there are no transitions to learn"
                ),
                "check --by; if each line is one step, pass --format table",
            ));
        }
        let family = self.request().family(dataset.family, &dataset.symbols);
        let training = match self.choices() {
            Some(choices) => Training::choosing(choices, family).criterion(self.criterion),
            None => Training::new(states, family),
        };
        Ok(match self.starts {
            Some(starts) => training.starts(starts.get()),
            None => training,
        })
    }
}

fn as_json(fit: &Fit) -> Result<serde_json::Value> {
    let mut fields = json!({
        "log_likelihood": fit.log_likelihood,
        "aic": fit.aic,
        "bic": fit.bic,
        "converged": fit.converged,
        "iterations": fit.iterations,
        "passes": fit.passes,
        "parameters": fit.parameters,
        "observations": fit.observations,
        "stationary": fit.stationary,
        "starts": fit.starts,
        "starts_agreed": fit.starts_agreed,
        "regularised": fit.regularised,
        "warning": fit.warning,
        "history": fit.history,
        "model": model_json(&fit.model)?,
    });
    if let Some(held_out) = fit.held_out {
        fields["held_out"] = held_out.into();
    }
    if !fit.candidates.is_empty() {
        fields["candidates"] = fit.candidates.iter().map(as_json).collect::<Result<_>>()?;
    }
    Ok(fields)
}

fn candidates(fit: &Fit) -> Grid {
    let mut grid = Grid::new(1);
    let heading = ["log-likelihood", "parameters", "AIC", "BIC"].into_iter();
    grid.row(&["states"], heading.chain(fit.held_out.map(|_| "held-out")));
    for other in &fit.candidates {
        let states = other.model.states();
        let mark = if states == fit.model.states() { " (chosen)" } else { "" };
        let [score, aic, bic] = [other.log_likelihood, other.aic, other.bic].map(logarithm);
        let cells = [score, other.parameters.to_string(), aic, bic].into_iter();
        grid.row(&[&format!("{states}{mark}")], cells.chain(other.held_out.map(logarithm)));
    }
    grid
}

fn as_text(fit: &Fit, summary: Option<&Summary>, dataset: &Dataset) -> String {
    let mut grid = scores(fit);
    if let Some(labels) = &dataset.labels {
        let known = labels.states.iter().filter(|&&state| state != spalier::UNLABELLED);
        grid.row(&["labelled"], [known.count()]);
    }
    grid.row(&["sequences"], [dataset.sequences.count()]);
    add_ending(&mut grid, fit);
    let text = match summary {
        Some(summary) => describe_summary(fit, summary),
        None => format!("{}\n{grid}", model_view::describe(&fit.model)),
    };
    if fit.candidates.is_empty() { text } else { format!("{}\n{text}", candidates(fit)) }
}
