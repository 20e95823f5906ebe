//! The model file, in JSON or TOML.
//!
//! Both syntaxes are parsed to one tree and printed from it. Only `read` and `write` know the
//! schema, and they reach the model through its public constructors and accessors.

mod field;
mod node;
mod print;
mod read;
mod syntax;
mod write;

use crate::{Error, Hmm, Result};
use print::Document;
use syntax::{Located, Syntax};

const FORMAT_NAME: &str = "spalier-model";
const FORMAT_VERSION: u64 = 1;

impl Hmm {
    /// Reads a model from the text of a JSON model file.
    ///
    /// ```
    /// let model = spalier::Hmm::from_json(r#"{
    ///     "states": ["Calm", "Busy"],
    ///     "start": {"Calm": 1},
    ///     "transitions": [[0.9, 0.1], [0.2, 0.8]],
    ///     "emission": {"family": "poisson", "rates": [[15], [26]]}
    /// }"#)?;
    /// assert_eq!(model.chain().start(), [1.0, 0.0]);
    /// # Ok::<(), spalier::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::File`], which names the line and, where there is one, the state.
    pub fn from_json(text: &str) -> Result<Self> {
        load(text, Syntax::Json)
    }

    /// Reads a model from the text of a TOML model file, as [`Hmm::from_json`] does from JSON.
    pub fn from_toml(text: &str) -> Result<Self> {
        load(text, Syntax::Toml)
    }

    /// Writes the model as JSON, from which [`Hmm::from_json`] reads back the same bits.
    ///
    /// # Errors
    /// [`Error::File`] if the emission is not one of the built-in families.
    pub fn to_json(&self) -> Result<String> {
        Ok(Document(&write::model(self)?, Syntax::Json).to_string())
    }

    /// Writes the model as TOML, as [`Hmm::to_json`] does as JSON.
    pub fn to_toml(&self) -> Result<String> {
        Ok(Document(&write::model(self)?, Syntax::Toml).to_string())
    }
}

fn load(text: &str, syntax: Syntax) -> Result<Hmm> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Err(Error::File("the model file is empty".to_owned()));
    }
    let model = syntax.parse(text).and_then(|root| {
        read::model(&root).map_err(|fault| Located {
            line: syntax.line(text, &fault.route),
            problem: fault.problem,
        })
    });
    model.map_err(|Located { line, problem }| {
        Error::File(match line {
            Some(line) => format!("line {line}: {problem}"),
            None => problem,
        })
    })
}
