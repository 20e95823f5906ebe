//! The checks that constructors share.

use std::collections::HashSet;

use ndarray::{Array, Array2, Dimension};

use crate::{Error, Result};

/// How far a distribution's sum may be from 1. Wide enough for numbers that were once `f32`.
const SUM_TOLERANCE: f64 = 1e-6;

/// Checks that `values` are probabilities that sum to 1.
pub(crate) fn distribution(
    name: &'static str,
    state: Option<usize>,
    values: impl IntoIterator<Item = f64>,
) -> Result<()> {
    let mut sum = 0.0;
    for p in values {
        if !(0.0..=1.0 + SUM_TOLERANCE).contains(&p) {
            let problem = format!("{p} is not a probability between 0 and 1");
            return Err(Error::parameter(name, state, problem));
        }
        sum += p;
    }
    if (sum - 1.0).abs() > SUM_TOLERANCE {
        let sum = (sum * 1e9).round() / 1e9;
        return Err(Error::parameter(name, state, format!("sums to {sum}, not 1")));
    }
    Ok(())
}

/// Checks that there is one distribution per state, and returns them in row-major order.
pub(crate) fn distributions(name: &'static str, rows: Array2<f64>) -> Result<Array2<f64>> {
    let rows = filled(name, rows)?;
    for (state, row) in rows_of(&rows).enumerate() {
        distribution(name, Some(state), row.iter().copied())?;
    }
    Ok(rows)
}

/// Checks that no axis is empty, and returns the array in row-major order.
pub(crate) fn filled<D: Dimension>(name: &str, array: Array<f64, D>) -> Result<Array<f64, D>> {
    if array.is_empty() {
        return Err(Error::Shape(format!(
            "{name} is empty: its shape is {}",
            shape(array.shape())
        )));
    }
    Ok(if array.is_standard_layout() { array } else { array.as_standard_layout().into_owned() })
}

/// The entries of an array that [`filled`] returned.
pub(crate) fn entries<D: Dimension>(array: &Array<f64, D>) -> &[f64] {
    array.as_slice().expect("parameters are stored in row-major order")
}

/// The rows of a matrix that [`filled`] returned.
pub(crate) fn rows_of(matrix: &Array2<f64>) -> std::slice::ChunksExact<'_, f64> {
    entries(matrix).chunks_exact(matrix.ncols())
}

/// Checks that there are `count` names, all different.
pub(crate) fn names(what: &str, names: &[String], count: usize) -> Result<()> {
    if names.len() != count {
        let found = names.len();
        return Err(Error::Shape(format!("{what} has {found} names, but the model needs {count}")));
    }
    let mut seen = HashSet::with_capacity(count);
    match names.iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::Shape(format!("{what} lists {name:?} twice"))),
        None => Ok(()),
    }
}

/// The given names, or "0", "1", "2" and so on.
pub(crate) fn names_or_numbers(names: Option<&[String]>, count: usize) -> Vec<String> {
    names.map_or_else(|| (0..count).map(|i| i.to_string()).collect(), <[String]>::to_vec)
}

/// A shape as "2×3".
pub(crate) fn shape(axes: &[usize]) -> String {
    let axes: Vec<String> = axes.iter().map(usize::to_string).collect();
    if axes.is_empty() { "a single number".into() } else { axes.join("×") }
}
