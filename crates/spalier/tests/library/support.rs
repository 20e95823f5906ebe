//! Comparisons and readers that several tests share.

use std::fmt::{Debug, Display};
use std::io::read_to_string;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use serde_json::Value;
use spalier::{Emission, Hmm};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Within `tolerance`, which is relative above 1. Infinities must be equal.
pub fn is_close(actual: f64, expected: f64, tolerance: f64) -> bool {
    let slack = tolerance * expected.abs().max(1.0);
    actual == expected || expected.is_finite() && (actual - expected).abs() <= slack
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, tolerance: f64, what: impl Display) {
    assert!(is_close(actual, expected, tolerance), "{what}: {actual:?}, expected {expected:?}");
}

#[track_caller]
pub fn assert_all_close<'a>(
    actual: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
    what: impl Display,
) {
    let (actual, expected) = (Vec::from_iter(actual), Vec::from_iter(expected));
    assert_eq!(actual.len(), expected.len(), "{what}: lengths");
    for (index, (&actual, &expected)) in actual.into_iter().zip(expected).enumerate() {
        assert_close(actual, expected, tolerance, format_args!("{what}, entry {index}"));
    }
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: spalier::Result<T>, phrases: &[&str]) {
    let message = result.expect_err(&phrases.join(", ")).to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "{message:?} lacks {phrase:?}");
    }
}

pub fn emission<E: Emission>(model: &Hmm) -> &E {
    model.emission().downcast_ref().expect("the model's family")
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

/// A file of the public data sets, which are not part of the repository.
pub fn data_file(name: &str) -> Option<PathBuf> {
    let directory = std::env::var_os("SPALIER_DATA");
    if directory.is_none() {
        eprintln!("skipped: set SPALIER_DATA to the directory that holds {name}");
    }
    Some(Path::new(&directory?).join(name))
}

pub fn read_text(path: &Path) -> Outcome<String> {
    let file = std::fs::File::open(path)?;
    Ok(match path.extension() {
        Some(extension) if extension == "gz" => read_to_string(MultiGzDecoder::new(file))?,
        _ => read_to_string(file)?,
    })
}

pub fn read_json(path: &Path) -> Outcome<Value> {
    Ok(serde_json::from_str(&read_text(path)?)?)
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

/// Every number in nested lists, with `null` as NaN and `"-inf"` as itself.
pub fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::String(text) => vec![text.parse().expect("an infinity")],
        _ => vec![value.as_f64().unwrap_or(f64::NAN)],
    }
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}
