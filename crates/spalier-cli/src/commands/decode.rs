//! `spalier decode`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;
use spalier::ndarray::Array2;
use spalier::{Hmm, StateIndex};
use spalier_dna::BedWriter;
use spalier_io::columns::Target;
use spalier_io::{Dataset, Dialect, Output, RowWriter, Table};

use super::{open_output, print, sequence_names, state_left};
use crate::data::{DataArguments, Source, check_output};
use crate::failure::{Result, tell};
use crate::progress::Activity;

#[derive(Args)]
pub struct Arguments {
    /// The model file: JSON, TOML or .hmm
    model: PathBuf,

    /// How the states are chosen
    #[arg(long, default_value = "viterbi")]
    method: Method,

    /// Add each state's probability at each step; for FASTA, a score for each segment
    #[arg(long)]
    probabilities: bool,

    /// Write the result to this file, gzipped if its name ends in .gz
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    several: super::paths::Arguments,

    #[command(flatten)]
    data: DataArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// The most probable path
    Viterbi,
    /// The most probable state at each step
    Posterior,
    /// The possible path with the most states right on average
    Possible,
}

/// A type that holds the states of a path. The smallest that fits keeps a genome's path small.
trait State: StateIndex + Copy + Default + Eq + Into<u32> + TryFrom<u32> + Sync {}
impl<T: StateIndex + Copy + Default + Eq + Into<u32> + TryFrom<u32> + Sync> State for T {}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    check_output(
        arguments.output.as_deref(),
        arguments.data.paths.iter().chain([&arguments.model]),
    )?;
    let model = spalier_io::load_model(&arguments.model)?;
    if arguments.several.are_given() {
        return arguments.several.run(&model, &arguments.data, arguments.output.as_deref(), json);
    }
    match u8::try_from(model.states()) {
        Ok(_) => decode::<u8>(&model, arguments, json),
        Err(_) => decode::<u32>(&model, arguments, json),
    }
}

fn decode<T: State>(model: &Hmm, arguments: &Arguments, json: bool) -> Result {
    let activity = Activity::new("reading");
    let (dataset, source) = arguments.data.read(Target::Model(model))?;
    activity.now("decoding");
    let (data, explain) = (&dataset.sequences, |error| dataset.explain(error));
    let mut path = vec![T::default(); data.steps()];
    let log_probs = match arguments.method {
        Method::Viterbi => model.viterbi_into(data, &mut path),
        Method::Possible => model.possible_posterior_path(data).map(|found| {
            let narrow = |state| T::try_from(state).unwrap_or_default();
            path = found.states.into_iter().map(narrow).collect();
            found.log_probs
        }),
        Method::Posterior => model.posterior_path_into(data, &mut path).and_then(|()| match json {
            true => model.path_log_probs(data, &path),
            false => Ok(Vec::new()),
        }),
    };
    let log_probs = log_probs.map_err(explain)?;
    let has_file = arguments.output.as_deref().is_some_and(|path| !Output::is_stdout(path));
    let is_json_only = json && !has_file;
    let needs_posteriors =
        arguments.probabilities && (is_json_only || !matches!(source, Source::Fasta));
    let posteriors =
        needs_posteriors.then(|| model.posteriors(data)).transpose().map_err(explain)?;
    let initial = model.initial_states(data, &path).map_err(explain)?;
    drop(activity);

    let decoded = Decoded { model, dataset: &dataset, path, initial, posteriors };
    if !is_json_only {
        let mut output = open_output(arguments.output.as_deref())?;
        match source {
            Source::Tables(tables) => decoded.write_tables(&mut output, &tables)?,
            Source::Text => decoded.write_text(&mut output)?,
            Source::Fasta if arguments.probabilities => {
                BedWriter::new(model, &dataset).write_with_scores(&mut output, &decoded.path)?;
            }
            Source::Fasta => BedWriter::new(model, &dataset).write(&mut output, &decoded.path)?,
        }
        output.finish()?;
    }
    if json { print(decoded.summary(&log_probs, is_json_only)) } else { Ok(()) }
}

struct Decoded<'a, T> {
    model: &'a Hmm,
    dataset: &'a Dataset,
    path: Vec<T>,
    /// The state before each sequence, if the model emits on transitions.
    initial: Option<Vec<u32>>,
    posteriors: Option<Array2<f64>>,
}

impl<T: State> Decoded<'_, T> {
    fn state(&self, step: usize) -> usize {
        Into::<u32>::into(self.path[step]) as usize
    }

    fn column_names(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.initial.as_ref().map(|_| Table::FROM_STATE.to_owned()));
        names.push(Table::STATE.to_owned());
        if self.posteriors.is_some() {
            let states = self.model.state_names();
            names
                .extend(states.iter().map(|state| format!("{}{state}", Table::PROBABILITY_PREFIX)));
        }
        names
    }

    /// Returns a function that adds a step's state and probabilities to a row.
    fn cells(&self, dialect: Dialect) -> impl Fn(usize, &mut RowWriter) + Sync {
        let states: Vec<_> =
            self.model.state_names().iter().map(|name| dialect.escape(name)).collect();
        move |step, row| {
            if let Some(initial) = &self.initial {
                let left =
                    state_left(&self.dataset.sequences, initial, step, |step| self.state(step));
                row.escaped(&states[left]);
            }
            row.escaped(&states[self.state(step)]);
            if let Some(posteriors) = &self.posteriors {
                posteriors.row(step).iter().for_each(|&probability| row.number(probability));
            }
        }
    }

    fn write_tables(&self, output: &mut Output, tables: &[Table]) -> Result {
        let (taken, mut names) = (tables[0].names().unwrap_or_default(), self.column_names());
        while names.iter().any(|name| taken.contains(name)) {
            names.iter_mut().for_each(|name| name.insert_str(0, "decoded_"));
        }
        let name = &names[usize::from(self.initial.is_some())];
        if name != Table::STATE {
            tell("note", &format!("to keep names distinct, the states are in the column {name:?}"));
        }
        let cells = self.cells(tables[0].dialect());
        Ok(Table::echo(tables, output, &names, |row, writer| {
            cells(self.dataset.grouping.step(row), writer)
        })?)
    }

    /// Text gives a line of states for each line of symbols, or a table if it has probabilities.
    fn write_text(&self, output: &mut Output) -> Result {
        let data = &self.dataset.sequences;
        if self.posteriors.is_none() {
            let states = self.model.state_names();
            return Ok(spalier_io::write_lines(output, data.ranges(), &states, |step| {
                self.state(step)
            })?);
        }
        let mut names = vec![Table::SEQUENCE.to_owned(), "step".to_owned()];
        names.extend(self.column_names());
        let cells = self.cells(Dialect::CSV);
        Ok(spalier_io::write_rows(output, Dialect::CSV, &names, data.steps(), |step, row| {
            let (sequence, offset) = data.locate(step);
            row.whole(sequence as u64 + 1);
            row.whole(offset as u64 + 1);
            cells(step, row);
        })?)
    }

    fn summary(&self, log_probs: &[f64], with_steps: bool) -> serde_json::Value {
        let mut summary = json!({
            "log_prob": log_probs.iter().sum::<f64>(),
            "sequences": sequence_names(self.dataset),
            "log_probs": log_probs,
            "state_names": self.model.state_names(),
        });
        if let Some(initial) = &self.initial {
            summary["initial_states"] = json!(initial);
        }
        if with_steps {
            let steps = (0..self.path.len()).map(|row| self.dataset.grouping.step(row));
            summary["states"] = steps.clone().map(|step| self.state(step)).collect();
            if let Some(posteriors) = &self.posteriors {
                summary["posteriors"] = steps.map(|step| posteriors.row(step).to_vec()).collect();
            }
        }
        summary
    }
}
