//! What can go wrong with a file, and where. Front ends add the remedy in their own option names.

use std::{fmt, io};

use crate::columns::DataError;

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file, and a line in it where one is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file's name as the user gave it.
    pub file: String,
    /// Counted from 1.
    pub line: Option<u64>,
}

impl Place {
    /// A whole file.
    pub fn file(file: &str) -> Self {
        Self { file: file.to_owned(), line: None }
    }

    /// One line of a file.
    pub fn line(file: &str, line: u64) -> Self {
        Self { file: file.to_owned(), line: Some(line) }
    }

    /// Reports `problem` at this place.
    pub fn error(self, problem: impl Into<Problem>) -> Error {
        Error { place: self, problem: Box::new(problem.into()) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// A problem and its place, shown as `file:line: cause`.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct Error {
    /// Where it happened.
    pub place: Place,
    /// What happened.
    pub problem: Box<Problem>,
}

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the {compression} data ends too early: the file is truncated")]
    Truncated { compression: &'static str },
    #[error("the {compression} data is damaged: {cause}")]
    Damaged { compression: &'static str, cause: io::Error },
    #[error("this is {0}, which spalier cannot read")]
    Unreadable(&'static str),
    #[error("spalier cannot write .{0} files")]
    Unwritable(String),
    #[error("expected data, but the name is that of a model file")]
    ModelAsData,
    #[error("expected a model, but the name is that of a data file")]
    DataAsModel,
    #[error("the text is not UTF-8")]
    NotUtf8,
    #[error("the file changed while it was being read")]
    Changed,
    #[error("a quoted cell starts in this row and is not closed")]
    UnclosedQuote,
    #[error("the row is longer than {} MB, or a quoted cell in it is not closed", limit >> 20)]
    RowTooLong { limit: usize },
    #[error("the table has {expected} columns but this row has {found}")]
    RowWidth { expected: usize, found: usize },
    #[error("the empty row could be a missing value or just spacing")]
    EmptyRow,
    #[error("this row could be a header or an observation")]
    AmbiguousHeader,
    #[error("the last row starts with {0:?}, so it looks like a summary and not an observation")]
    SummaryRow(String),
    #[error("column {column:?} holds {text:?}, not a number")]
    NotANumber { column: String, text: String },
    #[error("column {column:?} holds {text:?}, which could have decimals or grouped thousands")]
    AmbiguousNumber { column: String, text: String },
    #[error("{0:?} could be a symbol or a missing value")]
    AmbiguousMissing(String),
    #[error("the columns differ from those of {0}, so the rows cannot share one table")]
    DifferentColumns(String),
    #[error("this file is of another kind than the first")]
    DifferentFormat,
    #[error("expected a line that starts with \">\" and names the record")]
    NoRecordName,
    #[error("FASTA needs a categorical model whose symbols are single letters")]
    NotALetterModel,
    #[error("{}{problem}", column.as_ref().map_or(String::new(), |name| format!("column {name:?}: ")))]
    Observation { column: Option<String>, problem: String },
    #[error("{cause}")]
    Genome { cause: String, remedy: &'static str },
    #[error("{0}")]
    Label(String),
    #[error("sequence {sequence:?} is impossible under the model: no path reaches step {step}")]
    Impossible { sequence: String, step: usize },
    #[error(transparent)]
    Data(#[from] DataError),
    #[error(transparent)]
    Model(#[from] spalier::Error),
}
