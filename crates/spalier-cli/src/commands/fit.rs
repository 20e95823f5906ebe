//! `spalier fit`

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use spalier::{Covariance, Fit, Frozen, Hmm, Priors, Training};
use spalier_io::columns::{Contradiction, FamilyName, ModelRequest, Target};
use spalier_io::{Dataset, Output};

use super::{model_json, print};
use crate::data::{DataArguments, check_output};
use crate::failure::{Failure, Result, tell};
use crate::grid::{Grid, counted, logarithm};
use crate::model_view;
use crate::progress::Activity;

#[derive(Args)]
pub struct Arguments {
    /// The number of hidden states
    #[arg(long, value_name = "N", required_unless_present = "init")]
    states: Option<NonZeroUsize>,

    /// categorical, multinomial, poisson, gaussian or gaussian_mixture [default: categorical for
    /// text, gaussian for numbers with fractions]
    #[arg(long, value_name = "FAMILY")]
    emission: Option<FamilyName>,

    /// full, diagonal, spherical or tied [default: full]
    #[arg(long, value_name = "KIND", conflicts_with = "init")]
    covariance: Option<Covariance>,

    /// The number of Gaussians in each state's mixture [default: 2]
    #[arg(long, value_name = "N", conflicts_with = "init")]
    components: Option<NonZeroUsize>,

    /// Save the model: as TOML if the name ends in .toml, else as JSON
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,

    /// Run once from this model, instead of from seeded starts
    #[arg(long, value_name = "MODEL", help_heading = "Training")]
    init: Option<PathBuf>,

    /// The seed of the starts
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

    /// Add this to every count behind a probability
    #[arg(long, value_name = "X", default_value_t = 0.0, value_parser = not_negative, allow_negative_numbers = true, help_heading = "Training")]
    pseudocounts: f64,

    /// Keep these as they start: start, transitions, emission, probs, rates, weights, means,
    /// covariances
    #[arg(long, value_delimiter = ',', value_name = "A,B", help_heading = "Training")]
    freeze: Vec<String>,

    #[command(flatten)]
    data: DataArguments,
}

fn not_negative(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|x| (0.0..f64::INFINITY).contains(x))
        .ok_or("expected a number, 0 or more")
}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let frozen = Frozen::from_names(&arguments.freeze)?;
    check_output(arguments.output.as_deref(), &arguments.data.paths)?;
    let initial = arguments.init.as_deref().map(spalier_io::load_model).transpose()?;
    let activity = Activity::new("reading");
    let (dataset, _) = arguments.data.read(arguments.target(initial.as_ref())?)?;
    let training = match &initial {
        Some(model) => Training::from_model(model),
        None => arguments.seeded_training(&dataset)?,
    };
    activity.now("fitting");
    let mut fit = training
        .max_iter(arguments.max_iter)
        .tol(arguments.tol)
        .priors(Priors::pseudocounts(arguments.pseudocounts))
        .freeze(frozen)
        .on_progress(|progress| {
            activity.fitting(progress);
            ControlFlow::Continue(())
        })
        .fit(&dataset.sequences)
        .map_err(|error| dataset.explain(error))?;
    drop(activity);

    if let Some(names) = dataset.columns.clone().filter(|names| !names.contains(&String::new())) {
        fit.model = fit.model.with_columns(names)?;
    }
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
    if json { print(as_json(&fit)?) } else { print(as_text(&fit, &dataset)) }
}

impl Arguments {
    fn request(&self) -> ModelRequest {
        ModelRequest {
            states: self.states.map(usize::from),
            emission: self.emission,
            covariance: self.covariance,
            components: self.components.map(usize::from),
        }
    }

    fn target<'a>(&self, initial: Option<&'a Hmm>) -> Result<Target<'a>> {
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
        let states = self.states.map_or(1, usize::from);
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
        let training = Training::new(states, family).seed(self.seed);
        Ok(match self.starts {
            Some(starts) => training.starts(starts.get()),
            None => training,
        })
    }
}

fn as_json(fit: &Fit) -> Result<serde_json::Value> {
    Ok(json!({
        "log_likelihood": fit.log_likelihood,
        "aic": fit.aic,
        "bic": fit.bic,
        "converged": fit.converged,
        "iterations": fit.iterations,
        "parameters": fit.parameters,
        "observations": fit.observations,
        "history": fit.history,
        "model": model_json(&fit.model)?,
    }))
}

fn as_text(fit: &Fit, dataset: &Dataset) -> String {
    let mut grid = Grid::new(1);
    grid.row(&["log-likelihood"], [logarithm(fit.log_likelihood)]);
    grid.row(&["AIC"], [logarithm(fit.aic)]);
    grid.row(&["BIC"], [logarithm(fit.bic)]);
    grid.row(&["parameters"], [fit.parameters]);
    grid.row(&["observations"], [fit.observations]);
    grid.row(&["sequences"], [dataset.sequences.count()]);
    grid.row(&["converged"], [if fit.converged { "yes" } else { "no" }]);
    format!("{}\n{grid}", model_view::describe(&fit.model))
}
