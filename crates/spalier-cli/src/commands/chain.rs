//! `spalier chain`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use spalier::{Chain, ClosedClass, Hmm};
use spalier_io::Output;
use spalier_io::columns::{FamilyName, Target};

use super::{model_json, print};
use crate::data::{DataArguments, check_output};
use crate::failure::{Failure, Result};
use crate::grid::{Grid, logarithm, probability};
use crate::model_view;

#[derive(Subcommand)]
pub enum Command {
    /// Estimate a Markov chain from sequences of states, by counting
    Fit(Fit),
    /// Print the closed classes of a model's chain, with their periods and stationary distributions
    Classes(Classes),
}

#[derive(Args)]
pub struct Fit {
    /// Add this to every count
    #[arg(long, value_name = "X", default_value_t = 0.0, allow_negative_numbers = true)]
    pseudocounts: f64,

    /// Save the chain as a model file
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,

    #[command(flatten)]
    data: DataArguments,
}

#[derive(Args)]
pub struct Classes {
    /// The model file
    model: PathBuf,

    /// Also give each state's probability after this many moves from the start
    #[arg(long, value_name = "N")]
    after: Option<u64>,
}

pub fn run(command: &Command, json: bool) -> Result {
    match command {
        Command::Fit(arguments) => fit(arguments, json),
        Command::Classes(arguments) => classes(arguments, json),
    }
}

fn fit(arguments: &Fit, json: bool) -> Result {
    check_output(arguments.output.as_deref(), &arguments.data.paths)?;
    let (dataset, _) = arguments.data.read(Target::Family(FamilyName::Categorical))?;
    let is_measured = |word: &&String| word.parse().is_ok_and(|number: f64| number.fract() > 0.0);
    if let Some(number) = dataset.symbols.iter().find(is_measured) {
        return Err(Failure::new(
            format!("{}: {number} is a measurement, not a state", dataset.origin.place(None)),
            "pick a column of states with --columns, or find hidden ones with `spalier fit`",
        ));
    }
    let (data, explain) = (&dataset.sequences, |error| dataset.explain(error));
    let mut model = Chain::from_sequences(data, dataset.symbols.len(), arguments.pseudocounts)
        .and_then(|chain| Hmm::observed(chain, Some(dataset.symbols.clone())))
        .map_err(explain)?;
    if let Some(names) = dataset.columns.clone().filter(|names| !names.contains(&String::new())) {
        model = model.with_columns(names)?;
    }
    let log_likelihood: f64 = model.chain().log_likelihoods(data).map_err(explain)?.iter().sum();
    if let Some(path) = &arguments.output {
        spalier_io::save_model(&model, path)?;
        if Output::is_stdout(path) {
            return Ok(());
        }
    }
    if json {
        return print(json!({ "log_likelihood": log_likelihood, "model": model_json(&model)? }));
    }
    print(format!(
        "{}\nlog-likelihood  {}",
        model_view::describe(&model),
        logarithm(log_likelihood)
    ))
}

fn classes(arguments: &Classes, json: bool) -> Result {
    let model = spalier_dna::load_model(&arguments.model)?;
    let (chain, names) = (model.chain(), model.state_names());
    let classes = chain.closed_classes()?;
    let after = arguments.after.map(|moves| chain.distribution_after(moves)).transpose()?;
    if json {
        let fields = |ClosedClass { states, stationary, period, weight }: &ClosedClass| json!({ "states": states, "stationary": stationary, "period": period, "weight": weight });
        let classes = Vec::from_iter(classes.iter().map(fields));
        return print(json!({ "state_names": names, "closed_classes": classes, "after": after }));
    }

    let mut summary = Grid::new(1);
    summary.row(&["closed class"], ["states", "period", "reached"]);
    let mut rows = vec![["transient", "0", "0"].map(String::from); names.len()];
    for (class, number) in classes.iter().zip(1_usize..) {
        let counts = [class.states.len(), class.period].map(|count| count.to_string());
        summary.row(&[&number.to_string()], counts.into_iter().chain([probability(class.weight)]));
        for (&state, &share) in class.states.iter().zip(&class.stationary) {
            rows[state] =
                [number.to_string(), probability(share), probability(class.weight * share)];
        }
    }
    let mut grid = Grid::new(1);
    let heading = ["class", "stationary", "long run"].map(String::from).into_iter();
    grid.row(&["state"], heading.chain(arguments.after.map(|moves| format!("after {moves}"))));
    for (state, row) in rows.into_iter().enumerate() {
        let later = after.as_ref().map(|shares| probability(shares[state]));
        grid.row(&[&names[state]], row.into_iter().chain(later));
    }
    print(format!("{summary}\n{grid}"))
}
