//! Why columns cannot become sequences.

/// A problem with typed columns. [`row`](Self::row) says where; the message does not.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum DataError {
    #[error("there is no data")]
    NoData,
    #[error("there is no column {name:?}; the columns are {}", list(available))]
    UnknownColumn { name: String, available: Vec<String> },
    #[error("more than one column is called {0:?}")]
    DuplicateColumn(String),
    #[error("column {0:?} is chosen twice")]
    RepeatedColumn(String),
    #[error("it is not clear which columns to use; the candidates are {}", list(candidates))]
    WhichColumns { candidates: Vec<String> },
    #[error("the model takes {expected} column(s), not {found}")]
    ColumnCount { expected: usize, found: usize },
    #[error("{} has {found} rows, not {expected}", subject(column))]
    RowCount { column: String, expected: usize, found: usize },
    #[error(
        "{} holds whole numbers, which could be counts, symbols or measurements",
        subject(column)
    )]
    WhichFamily { column: String },
    #[error("column {column:?} never repeats a value, so it looks like dates or ids")]
    NeverRepeats { column: String },
    #[error("column {column:?} holds both {:?} and {:?}, which could be one symbol or two", words[0], words[1])]
    MixedCase { row: usize, column: String, words: [String; 2] },
    #[error("{} holds {text:?}, not a number", subject(column))]
    NotANumber { row: usize, column: String, text: String },
    #[error("{} holds {number}, which is neither a symbol nor a whole number", subject(column))]
    NotWhole { row: usize, column: String, number: String },
    #[error("unknown symbol {symbol:?}; the model's symbols are {}", list(known))]
    UnknownSymbol { row: usize, symbol: String, known: Vec<String> },
    #[error("unknown label {label:?}; the model's states are {}", list(known))]
    UnknownLabel { row: usize, label: String, known: Vec<String> },
    #[error("the labels {:?} and {:?} could be one state or two", words[0], words[1])]
    LabelCase { row: usize, words: [String; 2] },
    #[error("there are {found} labels, but {expected} rows")]
    LabelCount { expected: usize, found: usize },
    #[error("every label is missing")]
    NoLabels,
    #[error("column {0:?} cannot hold both the observations and their labels")]
    ObservedLabels(String),
    #[error("the weight is missing, negative or infinite")]
    BadWeight { row: usize },
    #[error("the weight is {}, but earlier in the same sequence it is {}", weights[1], weights[0])]
    UnevenWeight { row: usize, weights: [f64; 2] },
    #[error("column {0:?} cannot hold both the weights and something else")]
    ReusedWeights(String),
    #[error("{} has no id in this row", subject(column))]
    MissingId { row: usize, column: String },
    #[error(transparent)]
    Sequences(#[from] spalier::Error),
}

impl DataError {
    /// The row at fault, counted from 0.
    pub fn row(&self) -> Option<usize> {
        match *self {
            Self::NotANumber { row, .. }
            | Self::MixedCase { row, .. }
            | Self::NotWhole { row, .. }
            | Self::UnknownSymbol { row, .. }
            | Self::UnknownLabel { row, .. }
            | Self::LabelCase { row, .. }
            | Self::BadWeight { row }
            | Self::UnevenWeight { row, .. }
            | Self::MissingId { row, .. } => Some(row),
            _ => None,
        }
    }
}

fn subject(column: &str) -> String {
    if column.is_empty() { "the data".into() } else { format!("column {column:?}") }
}

fn list(names: &[String]) -> String {
    const SHOWN: usize = 25;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("{name:?}")).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        hidden => format!("{} and {hidden} more", shown.join(", ")),
    }
}
