//! The questions that a model answers about data.

mod forecast;
mod likelihood;
mod paths;
mod posteriors;
mod quantile;
mod residuals;
mod sample;
mod tables;

pub use forecast::{Figure, Forecast};
use ndarray::{Array, Dimension, IntoDimension};
pub use paths::Path;
pub use residuals::{ResidualKind, Residuals};
pub use sample::Sample;

use crate::{Error, Result};

/// Checks that the caller's buffer has room for exactly the answer.
pub(crate) fn check_room(what: &str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::Shape(format!("{what} has {found} entries, but the data needs {expected}")))
}

/// An array that `fill` has written, or an error if there is no memory for it.
pub(crate) fn table<D: Dimension>(
    shape: impl IntoDimension<Dim = D>,
    fill: impl FnOnce(&mut [f64]) -> Result<()>,
) -> Result<Array<f64, D>> {
    let shape = shape.into_dimension();
    let too_large = || {
        Error::Shape(format!(
            "a table of {} numbers does not fit in memory",
            crate::check::shape(shape.slice())
        ))
    };
    let len = shape
        .size_checked()
        .filter(|&len| Vec::<f64>::new().try_reserve_exact(len).is_ok())
        .ok_or_else(too_large)?;
    let mut entries = crate::memory::zeros(len);
    fill(&mut entries)?;
    Ok(Array::from_shape_vec(shape, entries).expect("the length is the shape's"))
}
