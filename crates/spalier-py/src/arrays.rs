//! NumPy arrays in and out.

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use spalier::ndarray::{Array, Dimension};

use crate::errors::wrong_value;

/// The array itself, if it has this type and lies row after row in memory.
pub fn borrow<'py, T: Element>(array: &Bound<'py, PyAny>) -> Option<PyReadonlyArrayDyn<'py, T>> {
    let array = array.cast::<PyArrayDyn<T>>().ok().filter(|array| array.is_c_contiguous())?;
    array.try_readonly().ok().filter(|array| array.as_slice().is_ok())
}

/// Like [`borrow`], but copies where it must.
pub fn require<'py, T: Element>(array: &Bound<'py, PyAny>) -> PyResult<PyReadonlyArrayDyn<'py, T>> {
    if let Some(borrowed) = borrow(array) {
        return Ok(borrowed);
    }
    let py = array.py();
    let copy = py.import("numpy")?.call_method1("require", (array, T::get_dtype(py), "CA"))?;
    Ok(copy.cast_into::<PyArrayDyn<T>>()?.try_readonly()?)
}

/// An array to be filled. NumPy's allocator does not clear it, and gives it large pages.
pub fn empty<'py, T: Element>(
    py: Python<'py>,
    shape: impl IntoPyObject<'py>,
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(EMPTY.import(py, "numpy", "empty")?.call1((shape, T::get_dtype(py)))?.cast_into()?)
}

/// A copy of a parameter, with as many axes as `D` has.
pub fn parameter<D: Dimension>(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Array<f64, D>> {
    let numbers = require::<f64>(value).map_err(|cause| {
        let (py, message) = (value.py(), format!("{name} must be an array of numbers"));
        let error = if cause.is_instance_of::<PyTypeError>(py) {
            PyTypeError::new_err(message)
        } else {
            wrong_value(message)
        };
        error.set_cause(py, Some(cause));
        error
    })?;
    let (shape, axes) = (numbers.shape(), D::NDIM.unwrap_or_default());
    let wrong_shape =
        || wrong_value(format!("{name} must have {axes} axes, but its shape is {shape:?}"));
    // Rebuilt from the slice, because a view cannot have as many axes as NumPy allows.
    let array =
        Array::from_shape_vec(shape, numbers.as_slice()?.to_vec()).map_err(|_| wrong_shape())?;
    array.into_dimensionality().map_err(|_| wrong_shape())
}

/// The `lengths` argument.
pub fn lengths(lengths: &Bound<'_, PyAny>) -> PyResult<Vec<usize>> {
    let negative = |length: &dyn std::fmt::Display| {
        wrong_value(format!("lengths: {length} is not a number of steps"))
    };
    if let Some(whole) = borrow::<i64>(lengths).filter(|array| array.ndim() == 1) {
        return whole
            .as_slice()?
            .iter()
            .map(|length| usize::try_from(*length).map_err(|_| negative(length)))
            .collect();
    }
    let numbers = parameter::<spalier::ndarray::Ix1>("lengths", lengths)?;
    let count = |length: &f64| {
        if *length >= 0.0 && length.fract() == 0.0 {
            Ok(*length as usize)
        } else {
            Err(negative(length))
        }
    };
    numbers.iter().map(count).collect()
}
