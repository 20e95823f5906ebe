//! `spalier evaluate`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use spalier::{Decoder, Difference, Evaluation};
use spalier_io::Dataset;
use spalier_io::columns::Target;

use super::print;
use crate::data::DataArguments;
use crate::evaluation_view::describe_evaluation;
use crate::failure::Result;
use crate::grid::Grid;
use crate::progress::Activity;

#[derive(Args)]
pub struct Arguments {
    /// The model file
    model: PathBuf,

    /// The column that holds each row's true state, where it is known
    #[arg(long, value_name = "COLUMN")]
    labels: String,

    /// How the states are chosen: viterbi, posterior or possible
    #[arg(long, value_name = "NAME", default_value = "viterbi")]
    method: Decoder,

    /// List at most this many of the places where the states differ
    #[arg(long, value_name = "N", default_value_t = 20)]
    differences: usize,

    #[command(flatten)]
    data: DataArguments,
}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let model = spalier_dna::load_model(&arguments.model)?;
    let activity = Activity::new("reading");
    let dataset = arguments.data.read_with_truth(Target::Model(&model), &arguments.labels)?;
    let labels = dataset.labels.as_ref().expect("a column of labels was named");
    activity.now("decoding");
    let evaluation = model
        .evaluate(&dataset.sequences, &labels.states, &labels.names, arguments.method)
        .map_err(|error| dataset.explain(error))?;
    drop(activity);

    if json {
        return print(as_json(&evaluation, &dataset));
    }
    let listed = differences(&evaluation, &dataset, arguments.differences);
    print(format!("{}\n{listed}", describe_evaluation(&evaluation)))
}

fn differences(evaluation: &Evaluation, dataset: &Dataset, most: usize) -> String {
    let count = evaluation.differences.len();
    if count.min(most) == 0 {
        return String::new();
    }
    let mut grid = Grid::new(5);
    grid.row(&["differs at", "sequence", "steps", "true"], ["decoded"]);
    for Difference { sequence, steps, label, state } in evaluation.differences.iter().take(most) {
        let place = dataset.place(*sequence, steps.start).to_string();
        let steps = match steps.len() {
            1 => steps.end.to_string(),
            _ => format!("{}-{}", steps.start + 1, steps.end),
        };
        let (name, label) = (dataset.grouping.name(*sequence), &evaluation.label_names[*label]);
        grid.row(&[&place, &name, &steps, label], [&evaluation.state_names[*state]]);
    }
    match count.saturating_sub(most) {
        0 => grid.to_string(),
        more => format!("{grid}and {more} more; --differences {count} lists them all"),
    }
}

fn as_json(evaluation: &Evaluation, dataset: &Dataset) -> serde_json::Value {
    let Evaluation { label_names, state_names, confusion, .. } = evaluation;
    let difference = |run: &Difference| {
        json!({
            "sequence": dataset.grouping.name(run.sequence),
            "start": run.steps.start,
            "stop": run.steps.end,
            "label": label_names[run.label],
            "state": state_names[run.state],
        })
    };
    let matched = evaluation.matching.iter().map(|label| json!(label.map(|at| &label_names[at])));
    json!({
        "accuracy": evaluation.accuracy,
        "correct": evaluation.correct,
        "labelled": evaluation.labelled,
        "label_names": label_names,
        "state_names": state_names,
        "confusion": Vec::from_iter(confusion.rows().into_iter().map(|row| row.to_vec())),
        "matched_up": evaluation.matched_up,
        "matching": serde_json::Map::from_iter(state_names.iter().cloned().zip(matched)),
        "differences": Vec::from_iter(evaluation.differences.iter().map(difference)),
    })
}
