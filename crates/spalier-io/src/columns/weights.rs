//! From a column of weights to the weight of each sequence.

use super::encode::by_step;
use super::{DataError, Grouping};

/// Takes a number for each row, which must be the same throughout a sequence.
pub fn sequence_weights(rows: &[f64], grouping: &Grouping) -> Result<Vec<f64>, DataError> {
    let (expected, found) = (grouping.rows(), rows.len());
    if found != expected {
        return Err(DataError::RowCount { column: "weights".into(), expected, found });
    } else if let Some(row) = rows.iter().position(|weight| !(0.0..=f64::MAX).contains(weight)) {
        return Err(DataError::BadWeight { row });
    }
    let (steps, mut first) = (by_step(rows.iter().copied(), grouping), 0);
    let weight = |&length: &usize| {
        let own = &steps[first..][..length];
        if let Some(step) = own.iter().position(|&weight| weight != own[0]) {
            let weights = [own[0], own[step]];
            return Err(DataError::UnevenWeight { row: grouping.row(first + step), weights });
        }
        first += length;
        Ok(own.first().copied().unwrap_or(0.0))
    };
    grouping.lengths().iter().map(weight).collect()
}
