//! `spalier explain`

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use spalier::{Hmm, Trellis, TrellisKind};
use spalier_io::columns::Target;
use spalier_io::{Dataset, Input, ReadOptions};

use super::{print, sequence_names};
use crate::data::DataArguments;
use crate::failure::{Failure, Result};
use crate::trellis_view::describe_trellis;

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths
    .value_name("SEQUENCE")
    .allow_negative_numbers(true)
    .help("The observations themselves, such as 0110 or Sun Rain, or a data file")))]
pub struct Arguments {
    /// The model file
    model: PathBuf,

    /// viterbi, forward, backward or posterior
    #[arg(long, value_name = "KIND", default_value_t)]
    trellis: TrellisKind,

    /// Show -log10 of each probability
    #[arg(long)]
    log10: bool,

    /// The sequence to show, by the name that `score` gives it, if the file has several
    #[arg(long, value_name = "NAME")]
    sequence: Option<String>,

    #[command(flatten)]
    data: DataArguments,
}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let model = spalier_dna::load_model(&arguments.model)?;
    let words = &arguments.data.paths;
    let is_file = |word: &PathBuf| word == Path::new("-") || word.exists() && !word.is_dir();
    let dataset = match words.iter().all(is_file) {
        true => arguments.data.read(Target::Model(&model))?.0,
        false => typed_sequence(&model, words)?,
    };
    let names = sequence_names(&dataset);
    let index = match &arguments.sequence {
        Some(wanted) => names.iter().position(|name| name == wanted),
        None => (names.len() == 1).then_some(0),
    };
    let Some(index) = index else {
        let shown = names[..names.len().min(10)].join(", ");
        return Err(Failure::usage(
            format!("a trellis shows one sequence, and the data has {}", names.len()),
            format!("pass --sequence with one of their names, such as: {shown}"),
        ));
    };
    let explained = model.explain(&dataset.sequences.sequence(index), arguments.trellis);
    let trellis = explained.map_err(|mut error| {
        if let spalier::Error::Observation { sequence, .. }
        | spalier::Error::Impossible { sequence, .. } = &mut error
        {
            *sequence = index;
        }
        dataset.explain(error)
    })?;
    if json { print(as_json(&trellis)) } else { print(describe_trellis(&trellis, arguments.log10)) }
}

/// Reads arguments as one line of a text file. Commas separate too, unless a symbol has one.
fn typed_sequence(model: &Hmm, words: &[PathBuf]) -> Result<Dataset> {
    let target = Target::Model(model);
    let mut line = words.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    if !target.symbols().is_some_and(|symbols| symbols.iter().any(|name| name.contains(','))) {
        line = line.replace(',', " ");
    }
    let options = ReadOptions { target, ..ReadOptions::default() };
    spalier_io::read_text([Input::from_bytes("the sequence", line)], &options).map_err(|error| {
        let help =
            "no file has that name, so it was read as observations, one per word or character";
        Failure::new(format!("the sequence: {}", error.problem), help)
    })
}

fn as_json(trellis: &Trellis) -> serde_json::Value {
    let table = |convert: fn(f64) -> f64| {
        Vec::from_iter(trellis.logs.rows().into_iter().map(|row| row.mapv(convert).to_vec()))
    };
    let back_pointers = trellis.back_pointers.as_ref();
    json!({
        "kind": trellis.kind.to_string(),
        "state_names": trellis.state_names,
        "observations": trellis.observations,
        "has_start_row": trellis.has_start_row,
        "probabilities": table(f64::exp),
        "minus_log10": table(|log| 0.0 - log / std::f64::consts::LN_10),
        "back_pointers": back_pointers
            .map(|table| Vec::from_iter(table.rows().into_iter().map(|row| row.to_vec()))),
        "path": trellis.path,
        "log_prob": trellis.log_prob,
        "log_likelihood": trellis.log_likelihood,
    })
}
