//! The `spalier` command as a function, so that other packages can ship it.

mod commands;
mod data;
mod evaluation_view;
mod failure;
mod forecast_view;
mod grid;
mod model_view;
mod progress;
mod remedy;
mod summary_view;
mod tagger_view;
mod tagging_view;
mod trellis_view;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::{Parser, Subcommand};
use spalier::Runtime;

use commands::{
    chain, decode, evaluate, explain, fit, forecast, genes, residuals, sample, score, show, tagger,
};
pub use evaluation_view::describe_evaluation;
pub use forecast_view::{ForecastCells, forecast_columns};
pub use model_view::{column_names, describe};
pub use summary_view::{describe_summary, summary_json};
pub use tagging_view::{describe_tagging, tagging_json};
pub use trellis_view::describe_trellis;

/// Fit, decode and score hidden Markov models.
#[derive(Parser)]
#[command(name = "spalier", bin_name = "spalier", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Print the summary as one JSON object
    #[arg(long, global = true, help_heading = "General")]
    json: bool,

    /// Use this many threads; results do not depend on it [default: one per core]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    threads: Option<NonZeroUsize>,
}

const EXAMPLES: &str = "Examples:
  spalier fit flow.csv --columns volume --emission gaussian --states 2 -o flow.json
  spalier decode flow.json flow.csv";

#[derive(Subcommand)]
enum Command {
    /// Fit a model to data
    Fit(Box<fit::Arguments>),
    /// Compute the log-likelihood of data under a model
    Score(score::Arguments),
    /// Find the hidden state of each step
    Decode(decode::Arguments),
    /// Forecast the states and observations after each sequence, with intervals
    Forecast(forecast::Arguments),
    /// Give the data back with pseudo-residuals, which are standard normal if the model is right
    Residuals(residuals::Arguments),
    /// Draw random sequences from a model
    Sample(sample::Arguments),
    /// Print a model's parameters, stationary distribution and mean dwell times
    Show(show::Arguments),
    /// Print the trellis of one sequence, step by step
    Explain(explain::Arguments),
    /// Compare decoded states with true ones
    Evaluate(evaluate::Arguments),
    /// Estimate or analyse a plain Markov chain
    #[command(subcommand)]
    Chain(chain::Command),
    /// Train and use a tagger for parts of speech or named entities
    #[command(subcommand)]
    Tagger(tagger::Command),
    /// Find the protein-coding genes of a bacterium or an archaeon
    Genes(genes::Arguments),
}

/// Runs the command line `arguments`, whose first item is the program's name.
///
/// Returns the exit code: 0 for success, 2 for wrong usage, and 1 for any other error.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let Arguments { command, json, threads } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(message) => {
            // A closed stream leaves nobody to tell.
            let _ = message.print();
            return if message.use_stderr() { failure::WRONG_USAGE } else { 0 };
        }
    };
    let runtime = Runtime::default().threads(threads.map_or(0, usize::from));
    let outcome = runtime.run(|| match command {
        Command::Fit(arguments) => fit::run(&arguments, json),
        Command::Score(arguments) => score::run(&arguments, json),
        Command::Decode(arguments) => decode::run(&arguments, json),
        Command::Forecast(arguments) => forecast::run(&arguments, json),
        Command::Residuals(arguments) => residuals::run(&arguments, json),
        Command::Sample(arguments) => sample::run(&arguments, json),
        Command::Show(arguments) => show::run(&arguments, json),
        Command::Explain(arguments) => explain::run(&arguments, json),
        Command::Evaluate(arguments) => evaluate::run(&arguments, json),
        Command::Chain(command) => chain::run(&command, json),
        Command::Tagger(command) => tagger::run(&command, json),
        Command::Genes(arguments) => genes::run(&arguments, json),
    });
    outcome.map_or_else(failure::Failure::report, |()| 0)
}
