//! Models on disk, as JSON or TOML.

use std::path::Path;

use spalier::Hmm;

use crate::{Error, Input, Output, Place, Problem, Result};

/// Reads a model. A name that ends in neither `.json` nor `.toml` is judged by its content.
pub fn load_model(path: &Path) -> Result<Hmm> {
    let mut input = Input::open(path)?;
    let is_json = match input.extension().as_str() {
        "json" => true,
        "toml" => false,
        "csv" | "tsv" | "fa" | "fasta" => return Err(input.error(Problem::DataAsModel)),
        _ => input.head().trim_ascii_start().starts_with(b"{"),
    };
    let text = input.read_string()?;
    let model = if is_json { Hmm::from_json(&text) } else { Hmm::from_toml(&text) };
    model.map_err(|error| locate(input.name(), &error).unwrap_or_else(|| input.error(error)))
}

/// The parser knows the line but not the file. This joins them as in every other error.
fn locate(file: &str, error: &spalier::Error) -> Option<Error> {
    let message = error.to_string();
    let (line, problem) = message.strip_prefix("line ")?.split_once(": ")?;
    Some(Place::line(file, line.parse().ok()?).error(spalier::Error::File(problem.to_owned())))
}

/// Writes a model atomically: as TOML if the name ends in `.toml`, and otherwise as JSON.
pub fn save_model(model: &Hmm, path: &Path) -> Result<()> {
    let name = path.display().to_string();
    let is_toml = name.to_lowercase().trim_end_matches(".gz").ends_with(".toml");
    let text = if is_toml { model.to_toml() } else { model.to_json() };
    let text = text.map_err(|error| Place::file(&name).error(error))?;
    let mut output = Output::create(path)?;
    output.write(text.trim_end())?;
    output.write("\n")?;
    output.finish()
}
