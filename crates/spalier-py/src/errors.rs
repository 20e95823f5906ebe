//! Rust's errors as Python's, in Python's words.

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use spalier::Error;
use spalier_io::Problem;
use spalier_io::columns::DataError;

pyo3::import_exception!(spalier._errors, ImpossibleSequenceError);
pyo3::import_exception!(spalier._errors, CollapsedStateError);

pub fn wrong_value(message: impl Into<String>) -> PyErr {
    PyValueError::new_err(message.into())
}

pub fn from_engine(error: Error) -> PyErr {
    match error {
        Error::NoData => wrong_value(format!("X: {error}")),
        Error::EveryStartCollapsed(_) => CollapsedStateError::new_err(error.to_string()),
        Error::Collapsed { .. } => CollapsedStateError::new_err(format!(
            "{error}; use fewer states, another start, or priors=spalier.Priors(scatter=...)"
        )),
        _ => wrong_value(error.to_string()),
    }
}

pub fn from_columns(error: DataError) -> PyErr {
    let argument = match error {
        DataError::MissingId { .. } => "by",
        DataError::UnknownLabel { .. }
        | DataError::LabelCase { .. }
        | DataError::LabelCount { .. }
        | DataError::NoLabels => "labels",

        _ => "X",
    };
    let help = match &error {
        DataError::WhichColumns { candidates } => format!("; pass some of columns={candidates:?}"),
        DataError::WhichFamily { .. } => {
            r#"; pass emission="poisson", "categorical" or "gaussian""#.into()
        }
        DataError::NeverRepeats { .. } | DataError::MixedCase { .. } => {
            r#"; if these are symbols, pass emission="categorical""#.into()
        }
        DataError::UnknownSymbol { symbol, known, .. }
            if symbol.chars().count() > 1
                && symbol.chars().all(|c| known.contains(&c.to_string())) =>
        {
            "; a list of strings is one sequence, so for many pass [list(s) for s in X]".into()
        }
        _ => String::new(),
    };
    let row = error.row().map_or(String::new(), |row| format!(", row {row}"));
    wrong_value(format!("{argument}{row}: {error}{help}"))
}

pub fn from_text(error: spalier_text::Error) -> PyErr {
    match error {
        spalier_text::Error::File(error) => from_file(error),
        spalier_text::Error::Format { ref fault, .. } => {
            let keyword = |name: &str, value: &str| match value.parse::<usize>() {
                Ok(number) => format!("{name}={number}"),
                Err(_) => format!("{name}={value:?}"),
            };
            wrong_value(format!("{error}; {}", fault.remedy(keyword)))
        }
        _ => wrong_value(error.to_string()),
    }
}

pub fn from_annotation(error: spalier_dna::AnnotationError) -> PyErr {
    let help = error.remedy(|name| format!("{name}="));
    match (error, help) {
        (spalier_dna::AnnotationError::File(error), _) => from_file(error),
        (error, Some(help)) => wrong_value(format!("{error}; {help}")),
        (error, None) => wrong_value(error.to_string()),
    }
}

pub fn from_file(error: spalier_io::Error) -> PyErr {
    match &*error.problem {
        // With a number, Python picks the subclass: FileNotFoundError, say.
        Problem::Io(cause) => match cause.raw_os_error() {
            Some(number) => {
                PyOSError::new_err((number, cause.kind().to_string(), error.place.file))
            }
            None => PyOSError::new_err(error.to_string()),
        },
        Problem::Genome { remedy, .. } => wrong_value(format!("{error}; {remedy}")),
        _ => wrong_value(error.to_string()),
    }
}
