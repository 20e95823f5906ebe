//! What can be wrong with a file of text, and what to do about it.

use spalier_io::Place;

use crate::Error;

/// Why a file cannot be read. A list of `columns` gives each one's number and first values.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Fault {
    #[error("the file is empty: it holds no words")]
    Empty,
    #[error("the words have no tags")]
    Untagged,
    #[error("column {column} holds no tags, only \"_\"; {}", others(columns))]
    BlankColumn { column: String, columns: Vec<String>, example: Option<String> },
    #[error("it is not clear which column holds the tags: {}", columns.join(", "))]
    WhichColumn { columns: Vec<String>, example: String },
    #[error("there is no column {column}; the file has {}", columns.join(", "))]
    NoColumn { column: usize, columns: Vec<String> },
    #[error("column {0} cannot hold both the words and the tags")]
    SameColumn(usize),
    #[error("expected {expected} columns, but this line has {found}")]
    Ragged { expected: usize, found: usize },
    #[error("expected a token's number, but the line starts with {0:?}")]
    NoNumber(String),
    #[error("this line has no word")]
    NoWord,
    #[error("the word {0:?} has no tag")]
    NoTag(String),
    #[error("the sentence that starts here is longer than {} MB", limit >> 20)]
    TooLong { limit: usize },
}

fn others(columns: &[String]) -> String {
    match columns {
        [] => "no other column holds any".to_owned(),
        _ => format!("these hold some: {}", columns.join(", ")),
    }
}

impl Fault {
    /// What to do. `option` spells an option's name and value as the front end takes them.
    pub fn remedy(&self, option: impl Fn(&str, &str) -> String) -> String {
        match self {
            Self::Empty => "check that this is the right file".to_owned(),
            Self::Untagged | Self::BlankColumn { example: None, .. } => format!(
                "give tagged text: CoNLL-U, word/TAG, or columns with tabs or spaces between them; if it is in columns, pass {}",
                option("format", "columns")
            ),
            Self::BlankColumn { example: Some(example), .. }
            | Self::WhichColumn { example, .. } => {
                format!("name the column, as in {}", option("tags", example))
            }
            Self::NoColumn { .. } => "choose from this list; columns count from 1".to_owned(),
            Self::SameColumn(_) => format!(
                "name both columns, as in {} and {}",
                option("words", "2"),
                option("tags", "1")
            ),
            Self::Ragged { .. } => format!(
                "give the line the same columns and separators as the others; for running text, pass {}",
                option("format", "text")
            ),
            Self::NoNumber(_) => {
                "number the token, or start the line with # if it is a comment".to_owned()
            }
            Self::NoWord => "add the word, or delete the line".to_owned(),
            Self::NoTag(_) => "add the tag, or write _ for it to leave the word out".to_owned(),
            Self::TooLong { .. } => "put an empty line after each sentence".to_owned(),
        }
    }

    pub(super) fn at(self, place: Place) -> Error {
        Error::Format { place, fault: Box::new(self) }
    }
}
