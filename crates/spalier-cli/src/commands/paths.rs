//! `spalier decode --best` and `--draws`: several paths through each sequence.

use std::num::NonZeroUsize;

use clap::Args;
use serde_json::json;
use spalier::{Hmm, Path};
use spalier_io::columns::Target;
use spalier_io::{Dataset, Dialect, Output, Table};

use super::{open_output, print};
use crate::data::DataArguments;
use crate::failure::Result;
use crate::progress::Activity;

#[derive(Args)]
#[group(id = "several")]
pub struct Arguments {
    /// List the N most probable paths through each sequence
    #[arg(long, value_name = "N", conflicts_with_all = ["method", "probabilities", "draws"])]
    best: Option<NonZeroUsize>,

    /// List N paths through each sequence, drawn from the posterior
    #[arg(long, value_name = "N", conflicts_with_all = ["method", "probabilities"])]
    draws: Option<NonZeroUsize>,

    /// The same seed gives the same draws [default: 0]
    #[arg(long, value_name = "N", requires = "draws")]
    seed: Option<u64>,
}

/// One path through one sequence.
struct Listed<'a> {
    sequence: usize,
    number: usize,
    log_prob: f64,
    initial_state: Option<u32>,
    states: &'a [u32],
}

impl Arguments {
    pub fn are_given(&self) -> bool {
        self.best.or(self.draws).is_some()
    }

    pub fn run(
        &self,
        model: &Hmm,
        data: &DataArguments,
        output: Option<&std::path::Path>,
        json: bool,
    ) -> Result {
        let activity = Activity::new("reading");
        let (dataset, _) = data.read(Target::Model(model))?;
        activity.now("decoding");
        let (data, explain) = (&dataset.sequences, |error| dataset.explain(error));
        let count = self.best.or(self.draws).map_or(1, usize::from);
        let paths = match self.best {
            Some(_) => model.best_paths(data, count),
            None => model.sample_paths(data, count, self.seed.unwrap_or(0)).map(|all| vec![all]),
        };
        let paths: Vec<Vec<Path>> = paths.map_err(explain)?;
        let totals = model.log_likelihoods(data).map_err(explain)?;
        drop(activity);

        let mut listed = Vec::new();
        for (sequence, steps) in data.ranges().enumerate() {
            // A draw runs through all the data, and a ranked path through one sequence.
            let (paths, index, steps) = match self.best {
                Some(_) => (&paths[sequence], 0, 0..steps.len()),
                None => (&paths[0], sequence, steps),
            };
            listed.extend(paths.iter().zip(1..).map(|(path, number)| Listed {
                sequence,
                number,
                log_prob: path.log_probs[index],
                initial_state: path.initial_states.as_ref().map(|states| states[index]),
                states: &path.states[steps.clone()],
            }));
        }
        let counter = if self.best.is_some() { "rank" } else { "draw" };
        let listing = Listing { model, dataset: &dataset, counter, totals, listed };
        if !json || output.is_some_and(|path| !Output::is_stdout(path)) {
            listing.write(open_output(output)?)?;
        }
        if json { print(listing.as_json()) } else { Ok(()) }
    }
}

/// Ten significant digits: the last few of a sum over paths are noise, and differ between machines.
fn rounded(number: f64) -> f64 {
    format!("{number:.9e}").parse().unwrap_or(number)
}

struct Listing<'a> {
    model: &'a Hmm,
    dataset: &'a Dataset,
    counter: &'static str,
    totals: Vec<f64>,
    listed: Vec<Listed<'a>>,
}

impl Listing<'_> {
    fn posterior(&self, path: &Listed<'_>) -> f64 {
        (path.log_prob - self.totals[path.sequence]).exp().min(1.0)
    }

    fn write(&self, mut output: Output) -> Result {
        let initial = self.model.emits_on_transitions().then_some("initial_state");
        let names = [Table::SEQUENCE, self.counter, "log_prob", "posterior"];
        let names: Vec<_> =
            names.into_iter().chain(initial).chain(["states"]).map(String::from).collect();
        let mut words = self.model.state_names();
        words.iter_mut().for_each(|name| *name = name.replace(char::is_whitespace, "_"));
        let cell = |states: &[u32]| {
            let words: Vec<_> =
                states.iter().map(|&state| words[state as usize].as_str()).collect();
            Dialect::CSV.escape(&words.join(" "))
        };
        spalier_io::write_rows(&mut output, Dialect::CSV, &names, self.listed.len(), |at, row| {
            let path = &self.listed[at];
            row.escaped(Dialect::CSV.escape(&self.dataset.grouping.name(path.sequence)));
            row.whole(path.number as u64);
            row.number(rounded(path.log_prob));
            row.number(rounded(self.posterior(path)));
            path.initial_state.into_iter().for_each(|state| row.escaped(cell(&[state])));
            row.escaped(cell(path.states));
        })?;
        Ok(output.finish()?)
    }

    fn as_json(&self) -> serde_json::Value {
        let fields = |path: &Listed<'_>| {
            json!({
                "sequence": self.dataset.grouping.name(path.sequence),
                self.counter: path.number,
                "log_prob": path.log_prob,
                "posterior": self.posterior(path),
                "initial_state": path.initial_state,
                "states": path.states,
            })
        };
        json!({
            "state_names": self.model.state_names(),
            "paths": Vec::from_iter(self.listed.iter().map(fields)),
        })
    }
}
