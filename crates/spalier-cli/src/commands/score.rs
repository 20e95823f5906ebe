//! `spalier score`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use spalier_io::Dataset;
use spalier_io::columns::Target;

use super::{print, sequence_names};
use crate::data::DataArguments;
use crate::failure::Result;
use crate::grid::{Grid, logarithm};
use crate::progress::Activity;

#[derive(Args)]
pub struct Arguments {
    /// The model file: JSON, TOML or .hmm
    model: PathBuf,

    #[command(flatten)]
    data: DataArguments,
}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let model = spalier_dna::load_model(&arguments.model)?;
    let activity = Activity::new("reading");
    let (dataset, _) = arguments.data.read(Target::Model(&model))?;
    activity.now("scoring");
    let scores =
        model.log_likelihoods(&dataset.sequences).map_err(|error| dataset.explain(error))?;
    drop(activity);

    let total: f64 = scores.iter().sum();
    if !json {
        return print(table(&dataset, &scores, total, arguments.data.paths.len() > 1));
    }
    // JSON has no infinity: an impossible sequence's score is null, and its name is listed.
    let names = sequence_names(&dataset);
    let impossible = names.iter().zip(&scores).filter(|(_, score)| score.is_infinite());
    print(json!({
        "log_likelihood": total,
        "observations": dataset.sequences.observed_steps(),
        "sequences": names,
        "lengths": dataset.grouping.lengths(),
        "log_likelihoods": scores,
        "impossible": impossible.map(|(name, _)| name).collect::<Vec<_>>(),
    }))
}

fn table(dataset: &Dataset, scores: &[f64], total: f64, names_files: bool) -> Grid {
    let labels = 1 + usize::from(names_files);
    let mut grid = Grid::new(labels);
    grid.row(&["sequence", "file"][..labels], ["steps", "log-likelihood"]);
    for (index, (&score, length)) in scores.iter().zip(dataset.grouping.lengths()).enumerate() {
        let file = dataset.origin.file_of(dataset.sequences.range(index).start);
        grid.row(
            &[&dataset.grouping.name(index), file][..labels],
            [length.to_string(), logarithm(score)],
        );
    }
    if scores.len() > 1 {
        grid.row(
            &["total", ""][..labels],
            [dataset.sequences.steps().to_string(), logarithm(total)],
        );
    }
    grid
}
