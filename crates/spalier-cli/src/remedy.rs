//! The remedy for each cause of error, in the command line's own option names.

use spalier_io::Problem;
use spalier_io::columns::DataError;

const CHECK_THE_FILE: &str =
    "check that this is the right file, and that it holds at least one value";

pub fn for_problem(problem: &Problem) -> Option<String> {
    let remedy = match problem {
        Problem::Truncated { .. } | Problem::Damaged { .. } => "copy or download the file again",
        Problem::Unreadable(_) => {
            "give CSV, TSV, plain text, FASTA or FASTQ; it may be compressed with gzip, bzip2 or xz"
        }
        Problem::Unwritable(_) => "write a plain file, or one whose name ends in .gz",
        Problem::ModelAsData | Problem::DataAsModel => {
            "name the model first and then the data; fit takes a model as --init"
        }
        Problem::NotUtf8 => "save the file as UTF-8",
        Problem::UnclosedQuote | Problem::RowTooLong { .. } => {
            "close the quote, and double each quote inside a quoted cell"
        }
        Problem::RowWidth { .. } => {
            "give the row one cell per column, or delete it; for one sequence per line, pass --format text"
        }
        Problem::EmptyRow => {
            "write NA for a missing value or delete the row; if all empty rows are gaps, pass --missing \"\""
        }
        Problem::AmbiguousHeader => "pass --header yes or --header no",
        Problem::SummaryRow(_) => "delete the row, or change its label if it is an observation",
        Problem::NotANumber { text, .. } => return Some(for_word(text)),
        Problem::AmbiguousNumber { .. } => {
            "name the decimal mark with --decimal point or --decimal comma"
        }
        Problem::AmbiguousMissing(word) => {
            return Some(format!(
                "pass --missing {word:?} if it marks a gap, or --missing \"\" if it is a symbol"
            ));
        }
        Problem::DifferentColumns(_) => "decode the files one at a time",
        Problem::DifferentFormat => {
            "give only tables, only text or only FASTA; --format says which they are"
        }
        Problem::NoRecordName => "put a line such as \">chr1\" above each record",
        Problem::NotALetterModel => {
            "use a model with, for example, \"symbols\": [\"A\", \"C\", \"G\", \"T\"]"
        }
        Problem::Genome { remedy, .. } => remedy,
        Problem::Observation { .. } => "correct the value, or write NA to leave it out",
        Problem::Label(_) => "correct the label or leave it empty, or use a model that allows it",
        Problem::Impossible { .. } => {
            "check that step, or use a model without the zero that rules it out; fit --pseudocounts avoids such zeros"
        }
        Problem::Data(error) => return for_data(error),
        Problem::Model(error) => for_model(error)?,
        _ => return None,
    };
    Some(remedy.into())
}

fn for_data(error: &DataError) -> Option<String> {
    let remedy = match error {
        DataError::NoData => CHECK_THE_FILE,
        DataError::UnknownColumn { .. } => {
            "name columns from this list, or give positions counted from 1"
        }
        DataError::DuplicateColumn(_) => "give the column's position instead, counted from 1",
        DataError::WhichColumns { candidates } => {
            let last = candidates.last()?;
            let example = if last.contains(' ') { format!("{last:?}") } else { last.clone() };
            let text = if last.parse::<usize>().is_ok() {
                "; for one sequence per line, pass --format text"
            } else {
                ""
            };
            return Some(format!("name them, as in --columns {example}{text}"));
        }
        DataError::ColumnCount { .. } => {
            "name as many columns with --columns; symbols come from one column"
        }
        DataError::WhichFamily { .. } => {
            "pass --emission poisson, --emission categorical or --emission gaussian"
        }
        DataError::NotANumber { text, .. } => return Some(for_word(text)),
        DataError::UnknownSymbol { .. } => {
            "correct it, or add it to the model; in a table or text, --missing declares a mark for gaps"
        }
        DataError::NeverRepeats { .. } => {
            "choose another with --columns, or pass --emission categorical to use it"
        }
        DataError::MixedCase { .. } => {
            "spell them alike, or pass --emission categorical to keep them apart"
        }
        DataError::UnknownLabel { .. } => "correct it, or leave it empty if the state is not known",
        DataError::LabelCase { .. } => "spell them alike, or rename one of them",
        DataError::NoLabels => "label some rows, or leave out --labels",
        DataError::ObservedLabels(_) => "give --columns and --labels different columns",
        DataError::BadWeight { .. } | DataError::UnevenWeight { .. } => {
            "give every row of a sequence the same weight, from 0 up; --by tells sequences apart"
        }
        DataError::ReusedWeights(_) => "give --weights a column of its own",
        DataError::MissingId { .. } => "fill in the id on every row",
        DataError::Sequences(error) => for_model(error)?,
        _ => return None,
    };
    Some(remedy.into())
}

fn for_word(text: &str) -> String {
    format!(
        "if it marks a gap, pass --missing {text:?}; if the values are symbols, fit with --emission categorical"
    )
}

pub fn for_model(error: &spalier::Error) -> Option<&'static str> {
    match error {
        spalier::Error::NoData => Some(CHECK_THE_FILE),
        spalier::Error::File(_) => {
            Some("correct the model file; spalier fit -o writes one that can serve as a pattern")
        }
        spalier::Error::Collapsed { .. } => {
            Some("try fewer states or --covariance tied, and leave out any column that is constant")
        }
        _ => None,
    }
}
