//! `spalier decode`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;
use spalier::ndarray::Array2;
use spalier::{Hmm, Sequences, StateIndex};
use spalier_dna::Segmentation;
use spalier_io::columns::Target;
use spalier_io::{Dataset, Dialect, Output, RowWriter, Table};

use super::tracks::Track;
use super::{open_output, print, sequence_names, state_left};
use crate::data::{DataArguments, Source, check_output};
use crate::failure::{Failure, Result, tell};
use crate::progress::Activity;

#[derive(Args)]
pub struct Arguments {
    /// The model file: JSON, TOML or .hmm; or cpg-islands
    model: PathBuf,

    /// How the states are chosen
    #[arg(long, default_value = "viterbi")]
    method: Method,

    /// Add each state's probability at each step; for FASTA, write bedGraph
    #[arg(long)]
    probabilities: bool,

    /// For FASTA, report only these labels or states [default: all but the label background]
    #[arg(long, value_delimiter = ',', value_name = "A,B", conflicts_with_all = ["best", "draws"])]
    only: Vec<String>,

    /// Report states, although the model has labels
    #[arg(long)]
    ignore_labels: bool,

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
    let model = spalier_dna::load_model(&arguments.model)?;
    let model = if arguments.ignore_labels { model.without_labels() } else { model };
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
    let (dataset, source) = arguments.data.read_pieces(Target::Model(model))?;
    let has_file = arguments.output.as_deref().is_some_and(|path| !Output::is_stdout(path));
    let is_json_only = json && !has_file;
    let track = match &source {
        Source::Pieces(assembly) if !is_json_only => Some((
            Segmentation::new(model, &dataset, assembly)?,
            Track::new(
                model,
                &arguments.only,
                arguments.probabilities,
                arguments.output.as_deref(),
            )?,
        )),
        _ if arguments.only.is_empty() => None,
        _ => return Err(Failure::usage("--only applies to BED and bedGraph", "leave it out")),
    };
    activity.now("decoding");
    let (data, explain) = (&dataset.sequences, |error| dataset.explain(error));
    let needs_path = json || track.as_ref().is_none_or(|(_, track)| track.needs_path());
    let found = needs_path.then(|| find_path::<T>(model, data, arguments.method, json));
    let Found { path, initial, log_probs } =
        found.transpose().map_err(explain)?.unwrap_or_default();
    let needs_posteriors = arguments.probabilities && track.is_none();
    let posteriors =
        needs_posteriors.then(|| model.label_posteriors(data)).transpose().map_err(explain)?;
    drop(activity);

    let names = model.groups().names;
    let decoded = Decoded { names, dataset: &dataset, path, initial, posteriors };
    if !is_json_only {
        let mut output = open_output(arguments.output.as_deref())?;
        match (&track, &source) {
            (Some((segmentation, track)), _) => {
                track.write(&mut output, segmentation, &decoded.path)?
            }
            (None, Source::Tables(tables)) => decoded.write_tables(&mut output, tables)?,
            (None, _) => decoded.write_text(&mut output)?,
        }
        output.finish()?;
    }
    if json { print(decoded.summary(&log_probs, is_json_only)) } else { Ok(()) }
}

/// A path through the model's groups: its labels, or else its states.
#[derive(Default)]
struct Found<T> {
    path: Vec<T>,
    initial: Option<Vec<u32>>,
    log_probs: Vec<f64>,
}

fn find_path<T: State>(
    model: &Hmm,
    data: &Sequences<'_>,
    method: Method,
    json: bool,
) -> spalier::Result<Found<T>> {
    let narrow = |state: u32| T::try_from(state).unwrap_or_default();
    let mut path = vec![T::default(); data.steps()];
    let log_probs = match method {
        Method::Viterbi => model.viterbi_into(data, &mut path),
        Method::Possible => model.possible_posterior_path(data).map(|found| {
            path = found.states.into_iter().map(narrow).collect();
            found.log_probs
        }),
        Method::Posterior => model.posterior_path_into(data, &mut path).and_then(|()| match json {
            true => model.path_log_probs(data, &path),
            false => Ok(Vec::new()),
        }),
    }?;
    let mut initial = model.initial_states(data, &path)?;
    if model.labels().is_some() {
        let groups = model.groups().of_state;
        initial.iter_mut().flatten().for_each(|state| *state = groups[*state as usize]);
        if matches!(method, Method::Posterior) {
            model.for_each_likeliest_label(data, &mut |step, group| path[step] = narrow(group))?;
        } else {
            for state in &mut path {
                *state = narrow(groups[Into::<u32>::into(*state) as usize]);
            }
        }
    }
    Ok(Found { path, initial, log_probs })
}

struct Decoded<'a, T> {
    /// Of the labels, or else of the states.
    names: Vec<String>,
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
            names.extend(
                self.names.iter().map(|state| format!("{}{state}", Table::PROBABILITY_PREFIX)),
            );
        }
        names
    }

    /// Returns a function that adds a step's state and probabilities to a row.
    fn cells(&self, dialect: Dialect) -> impl Fn(usize, &mut RowWriter) + Sync {
        let states: Vec<_> = self.names.iter().map(|name| dialect.escape(name)).collect();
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
            return Ok(spalier_io::write_lines(output, data.ranges(), &self.names, |step| {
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
            "state_names": self.names,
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
