//! The model file, in JSON or TOML, and the `.hmm` format of `arc_list`.
//!
//! JSON and TOML are parsed to one tree and printed from it. Only `read` and `write` know the
//! schema, and they reach the model through its public constructors and accessors.

mod arc_list;
mod field;
mod literal;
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

    /// Reads a model that emits symbols on its transitions from the text of a `.hmm` file.
    ///
    /// ```
    /// let text = "{'A': {'A': 1}} \n --- \n {'A': 1} \n --- \n +A-A+ {'x': 0.25, 'y': 0.75}";
    /// assert!(spalier::Hmm::from_hmm(text)?.emits_on_transitions());
    /// # Ok::<(), spalier::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::File`], which names the line.
    pub fn from_hmm(text: &str) -> Result<Self> {
        read_with(text, arc_list::read)
    }

    /// Writes the model as a `.hmm` file, after [`Hmm::to_transition_emitting`]. Labels and the
    /// names of columns are not kept.
    ///
    /// # Errors
    /// [`Error::File`] if the model is not categorical, has end probabilities, or has names that
    /// the format cannot tell apart.
    pub fn to_hmm(&self) -> Result<String> {
        arc_list::write(self)
    }
}

fn load(text: &str, syntax: Syntax) -> Result<Hmm> {
    read_with(text, |text| {
        read::model(&syntax.parse(text)?).map_err(|fault| Located {
            line: syntax.line(text, &fault.route),
            problem: fault.problem,
        })
    })
}

fn read_with(text: &str, read: impl FnOnce(&str) -> Result<Hmm, Located>) -> Result<Hmm> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Err(Error::File("the model file is empty".to_owned()));
    }
    read(text).map_err(|Located { line, problem }| {
        Error::File(match line {
            Some(line) => format!("line {line}: {problem}"),
            None => problem,
        })
    })
}
