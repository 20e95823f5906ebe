//! Models on disk, as JSON, TOML or `.hmm`.

use std::path::Path;

use spalier::Hmm;

use crate::{Error, Input, Output, Place, Problem, Result};

/// Reads a model. A name that ends in none of `.json`, `.toml` and `.hmm` is judged by its content.
pub fn load_model(path: &Path) -> Result<Hmm> {
    let mut input = Input::open(path)?;
    let extension = input.extension();
    if matches!(extension.as_str(), "csv" | "tsv" | "fa" | "fasta") {
        return Err(input.error(Problem::DataAsModel));
    }
    let text = input.read_string()?;
    let model = match extension.as_str() {
        "json" => Hmm::from_json(&text),
        "toml" => Hmm::from_toml(&text),
        "hmm" => Hmm::from_hmm(&text),
        _ if text.lines().any(|line| line.trim() == "---") => Hmm::from_hmm(&text),
        _ if text.trim_start().starts_with('{') => Hmm::from_json(&text),
        _ => Hmm::from_toml(&text),
    };
    model.map_err(|error| locate(input.name(), &error).unwrap_or_else(|| input.error(error)))
}

/// The parser knows the line but not the file. This joins them as in every other error.
fn locate(file: &str, error: &spalier::Error) -> Option<Error> {
    let message = error.to_string();
    let (line, problem) = message.strip_prefix("line ")?.split_once(": ")?;
    Some(Place::line(file, line.parse().ok()?).error(spalier::Error::File(problem.to_owned())))
}

/// Writes a model atomically: as TOML or `.hmm` if the name ends so, and otherwise as JSON.
pub fn save_model(model: &Hmm, path: &Path) -> Result<()> {
    let name = path.display().to_string();
    let text = match name.to_lowercase().trim_end_matches(".gz").rsplit_once('.') {
        Some((_, "toml")) => model.to_toml(),
        Some((_, "hmm")) => model.to_hmm(),
        _ => model.to_json(),
    };
    let text = text.map_err(|error| Place::file(&name).error(error))?;
    let mut output = Output::create(path)?;
    output.write(text.trim_end())?;
    output.write("\n")?;
    output.finish()
}
