//! `spalier forecast`

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};
use spalier::ndarray::{ArrayView2, ArrayView3};
use spalier::{Figure, Forecast, Hmm};
use spalier_io::columns::Target;
use spalier_io::{Dataset, Output, Table};

use super::{dialect_for, observed_names, open_output, print, sequence_names};
use crate::data::{DataArguments, check_output};
use crate::failure::Result;
use crate::forecast_view::{ForecastCells, forecast_columns};

#[derive(Args)]
pub struct Arguments {
    /// The model file: JSON, TOML or .hmm
    model: PathBuf,

    /// How many steps to look ahead
    #[arg(long, value_name = "N", default_value_t = 10, allow_negative_numbers = true)]
    steps: usize,

    /// The probability that an interval holds
    #[arg(long, value_name = "P", default_value_t = 0.95, allow_negative_numbers = true)]
    level: f64,

    /// Write the table to this file: with tabs if its name ends in .tsv, gzipped if in .gz
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    data: DataArguments,
}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let path = arguments.output.as_deref();
    check_output(path, arguments.data.paths.iter().chain([&arguments.model]))?;
    let model = spalier_dna::load_model(&arguments.model)?;
    let (dataset, _) = arguments.data.read(Target::Model(&model))?;
    let forecast = model
        .forecast(&dataset.sequences, arguments.steps, arguments.level)
        .map_err(|error| dataset.explain(error))?;
    if !json || path.is_some_and(|path| !Output::is_stdout(path)) {
        write_table(&model, &dataset, &forecast, path)?;
    }
    if json { print(summary(&model, &dataset, &forecast, arguments.level)) } else { Ok(()) }
}

fn write_table(model: &Hmm, dataset: &Dataset, forecast: &Forecast, path: Option<&Path>) -> Result {
    let (dialect, (sequences, steps, _)) = (dialect_for(path), forecast.state_probs().dim());
    let escape = |names: Vec<String>| Vec::from_iter(names.iter().map(|name| dialect.escape(name)));
    let ids = escape(sequence_names(dataset));
    let symbols = escape(Target::Model(model).symbols().unwrap_or_default());
    let columns = forecast_columns(model, dataset.columns.as_deref(), forecast);
    let mut names = vec![Table::SEQUENCE.to_owned(), "step".to_owned()];
    names.extend(columns.iter().map(|(name, _)| name.clone()));

    let mut output = open_output(path)?;
    spalier_io::write_rows(&mut output, dialect, &names, sequences * steps, |index, row| {
        let at = [index / steps, index % steps];
        row.escaped(&ids[at[0]]);
        row.whole(at[1] as u64 + 1);
        for (_, cells) in &columns {
            match cells {
                ForecastCells::Numbers(values) => row.number(values[at]),
                ForecastCells::Whole(values) => row.escaped(values[at].to_string()),
                ForecastCells::Symbols(codes) => row.escaped(&symbols[codes[at]]),
            }
        }
    })?;
    Ok(output.finish()?)
}

fn summary(model: &Hmm, dataset: &Dataset, forecast: &Forecast, level: f64) -> Value {
    let rows =
        |table: ArrayView2<'_, f64>| Value::from_iter(table.outer_iter().map(|r| r.to_vec()));
    let tables = |tables: ArrayView3<'_, f64>| Value::from_iter(tables.outer_iter().map(rows));
    let mut summary = json!({
        "sequences": sequence_names(dataset),
        "columns": observed_names(model, dataset),
        "level": level,
        "state_names": model.state_names(),
        "state_probs": tables(forecast.state_probs()),
    });
    if let Some(survival) = forecast.survival() {
        summary["survival"] = rows(survival);
    }
    for figure in Figure::ALL {
        if let Some(values) = forecast.figure(figure) {
            summary[figure.name()] = tables(values);
        }
    }
    if let Some((likeliest, probs)) = forecast.likeliest().zip(forecast.symbol_probs()) {
        let symbols = Target::Model(model).symbols().unwrap_or_default();
        let named = likeliest.map(|&code| symbols[code].as_str());
        summary["likeliest"] = named.outer_iter().map(|names| names.to_vec()).collect();
        summary["symbols"] = json!(symbols);
        summary["symbol_probs"] = tables(probs);
    }
    summary
}
