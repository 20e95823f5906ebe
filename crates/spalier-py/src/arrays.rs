//! NumPy arrays in and out.

use numpy::{
    Element, PyArray, PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyMemoryError, PyTypeError};
use pyo3::prelude::*;

use spalier::ndarray::{Array, Dimension, IntoDimension};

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

/// A new array, as `fill` has written it. NumPy does not clear its memory, and gives it large pages.
pub fn filled<'py, T: Element + Copy, D: Dimension, R>(
    py: Python<'py>,
    shape: impl IntoDimension<Dim = D>,
    fill: impl FnOnce(&mut [T]) -> PyResult<R>,
) -> PyResult<(Bound<'py, PyArray<T, D>>, R)> {
    let (shape, too_large) =
        (shape.into_dimension(), || PyMemoryError::new_err("the result does not fit in memory"));
    // The constructor would panic without memory. Asking first touches no page.
    let size = shape.size_checked().ok_or_else(too_large)?;
    if size > 1 << 20 {
        Vec::<T>::new().try_reserve_exact(size).map_err(|_| too_large())?;
    }
    // SAFETY: `T` is a plain number, and a failed `fill` drops the array unread.
    #[allow(unsafe_code)]
    let array = unsafe { PyArray::new(py, shape, false) };
    // SAFETY: nothing else refers to the new array yet. The checked way adds a tenth to a small call.
    #[allow(unsafe_code)]
    let result = fill(unsafe { array.as_slice_mut() }?)?;
    Ok((array, result))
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
    if let Some(whole) = lengths.cast::<PyArray1<i64>>().ok().and_then(|array| array.to_vec().ok())
    {
        return whole
            .into_iter()
            .map(|length| usize::try_from(length).map_err(|_| negative(&length)))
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
