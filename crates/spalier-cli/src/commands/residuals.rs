//! `spalier residuals`

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use spalier::ndarray::Array2;
use spalier::{ResidualKind, Residuals};
use spalier_io::columns::Target;
use spalier_io::{Dataset, Output, RowWriter, Table};

use super::{dialect_for, observed_names, open_output, print};
use crate::data::{DataArguments, Source, check_output};
use crate::failure::Result;

#[derive(Args)]
pub struct Arguments {
    /// The model file: JSON, TOML or .hmm
    model: PathBuf,

    /// Compare each step with those before it (forecast), or with all others (ordinary)
    #[arg(long, default_value = "forecast")]
    kind: ResidualKind,

    /// The seed that randomises the residuals of counts and symbols
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Do not randomise: take the middle of each count's or symbol's probability
    #[arg(long, conflicts_with = "seed")]
    midpoints: bool,

    /// Write the table to this file, gzipped if its name ends in .gz
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    data: DataArguments,
}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let (path, &Arguments { kind, seed, midpoints, .. }) = (arguments.output.as_deref(), arguments);
    check_output(path, arguments.data.paths.iter().chain([&arguments.model]))?;
    let model = spalier_dna::load_model(&arguments.model)?;
    let (dataset, source) = arguments.data.read(Target::Model(&model))?;
    let residuals = model
        .residuals(&dataset.sequences, Residuals { kind, seed, midpoints })
        .map_err(|error| dataset.explain(error))?;

    let columns = observed_names(&model, &dataset);
    let mut summary = json!({ "columns": columns, "rows": residuals.nrows() });
    if json && path.is_none_or(Output::is_stdout) {
        let steps = (0..residuals.nrows()).map(|row| dataset.grouping.step(row));
        summary["residuals"] = steps.map(|step| residuals.row(step).to_vec()).collect();
    } else {
        write_table(&dataset, &source, &columns, &residuals, path)?;
    }
    if json { print(summary) } else { Ok(()) }
}

fn write_table(
    dataset: &Dataset,
    source: &Source,
    columns: &[String],
    residuals: &Array2<f64>,
    path: Option<&Path>,
) -> Result {
    let mut names = Vec::from_iter(columns.iter().map(|name| format!("{name}_residual")));
    let cells = |step: usize, row: &mut RowWriter| {
        for &residual in residuals.row(step) {
            if residual.is_nan() { row.escaped("NA") } else { row.number(residual) }
        }
    };
    let mut output = open_output(path)?;
    if let Source::Tables(tables) = source {
        let taken = tables[0].names().unwrap_or_default();
        while names.iter().any(|name| taken.contains(name)) {
            names.iter_mut().for_each(|name| name.push('_'));
        }
        Table::echo(tables, &mut output, &names, |row, out| {
            cells(dataset.grouping.step(row), out)
        })?;
    } else {
        let (dialect, data) = (dialect_for(path), &dataset.sequences);
        names.splice(..0, [Table::SEQUENCE.to_owned(), "step".to_owned()]);
        spalier_io::write_rows(&mut output, dialect, &names, data.steps(), |step, row| {
            let (sequence, offset) = data.locate(step);
            row.escaped(dialect.escape(&dataset.grouping.name(sequence)));
            row.whole(offset as u64 + 1);
            cells(step, row);
        })?;
    }
    Ok(output.finish()?)
}
