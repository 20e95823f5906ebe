//! `spalier sample`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use spalier::{Hmm, Sample, Sequences};
use spalier_io::columns::{FamilyName, Target};
use spalier_io::{Output, Table};

use super::{dialect_for, open_output, print, state_left};
use crate::data::check_output;
use crate::failure::{Failure, Result};
use crate::model_view::column_names;

/// The sample is drawn whole before it is written, at up to twelve bytes a value.
const MAX_VALUES: usize = 1_000_000_000;

#[derive(Args)]
pub struct Arguments {
    /// The model file: JSON, TOML or .hmm
    model: PathBuf,

    /// The number of steps in each sequence; a model with `end` may stop sooner
    #[arg(long, value_name = "N")]
    length: NonZeroUsize,

    /// The number of sequences
    #[arg(long, value_name = "N", default_value = "1")]
    sequences: NonZeroUsize,

    /// The same seed gives the same sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Write the table to this file: with tabs if its name ends in .tsv, gzipped if in .gz
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let path = arguments.output.as_deref();
    check_output(path, [&arguments.model])?;
    let model = spalier_dna::load_model(&arguments.model)?;
    let (length, count) = (arguments.length.get(), arguments.sequences.get());
    if length.saturating_mul(count).saturating_mul(model.emission().width()) > MAX_VALUES {
        let message = format!("a sample can hold at most {MAX_VALUES} values");
        return Err(Failure::usage(message, "draw several smaller ones, each with its own --seed"));
    }
    let sample = model.sample_many(&vec![length; count], arguments.seed)?;

    let is_json_only = json && path.is_none_or(Output::is_stdout);
    if !is_json_only {
        write_table(&model, &sample, path)?;
    }
    if json { print(summary(&model, &sample, is_json_only)) } else { Ok(()) }
}

/// Calls `visit` with the values of one step, without allocating for a narrow one.
fn with_row<R>(data: &Sequences<'_>, step: usize, visit: impl FnOnce(&[f64]) -> R) -> R {
    let (mut narrow, mut wide) = ([0.0; 8], Vec::new());
    let row = narrow.get_mut(..data.width()).unwrap_or_else(|| {
        wide.resize(data.width(), 0.0);
        &mut wide
    });
    data.read_row(step, row);
    visit(row)
}

fn write_table(model: &Hmm, sample: &Sample, path: Option<&Path>) -> Result {
    let dialect = dialect_for(path);
    let escape =
        |names: Vec<String>| names.iter().map(|name| dialect.escape(name)).collect::<Vec<_>>();
    let (target, data) = (Target::Model(model), &sample.observations);
    let (states, symbols) = (escape(model.state_names()), target.symbols().map(escape));
    let holds_counts =
        matches!(target.family(), Some(FamilyName::Poisson | FamilyName::Multinomial));

    let columns = column_names(model);
    let own_name = |name: &str| {
        if columns.iter().any(|column| column == name) {
            format!("sampled_{name}")
        } else {
            name.into()
        }
    };
    let names: Vec<_> = std::iter::once(own_name(Table::SEQUENCE))
        .chain(columns.clone())
        .chain(sample.initial_states.as_ref().map(|_| own_name(Table::FROM_STATE)))
        .chain([own_name(Table::STATE)])
        .collect();

    let mut output = open_output(path)?;
    spalier_io::write_rows(&mut output, dialect, &names, data.steps(), |step, row| {
        row.whole(data.locate(step).0 as u64 + 1);
        with_row(data, step, |values| match &symbols {
            Some(symbols) => row.escaped(&symbols[values[0] as usize]),
            None if holds_counts => values.iter().for_each(|&count| row.whole(count as u64)),
            None => values.iter().for_each(|&value| row.number(value)),
        });
        let state_at = |step: usize| sample.states[step] as usize;
        if let Some(initial) = &sample.initial_states {
            row.escaped(&states[state_left(data, initial, step, state_at)]);
        }
        row.escaped(&states[state_at(step)]);
    })?;
    Ok(output.finish()?)
}

fn summary(model: &Hmm, sample: &Sample, with_steps: bool) -> serde_json::Value {
    let (data, symbols) = (&sample.observations, Target::Model(model).symbols());
    let lengths: Vec<_> = data.ranges().map(|range| range.len()).collect();
    let mut summary = json!({ "lengths": lengths, "state_names": model.state_names() });
    if let Some(initial) = &sample.initial_states {
        summary["initial_states"] = json!(initial);
    }
    if with_steps {
        let observation = |values: &[f64]| match &symbols {
            Some(symbols) => json!(symbols[values[0] as usize]),
            None => json!(values),
        };
        summary["observations"] =
            (0..data.steps()).map(|step| with_row(data, step, observation)).collect();
        summary["states"] = json!(sample.states);
    }
    summary
}
