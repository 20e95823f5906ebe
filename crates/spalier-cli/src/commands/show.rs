//! `spalier show`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{model_json, print};
use crate::failure::Result;
use crate::model_view;

#[derive(Args)]
pub struct Arguments {
    /// The model file: JSON, TOML or .hmm
    model: PathBuf,
}

pub fn run(arguments: &Arguments, json: bool) -> Result {
    let model = spalier_dna::load_model(&arguments.model)?;
    if !json {
        return print(model_view::describe(&model));
    }
    print(json!({
        "stationary": model.chain().stationary()?,
        "dwell_times": model.chain().dwell_times(),
        "model": model_json(&model)?,
    }))
}
