"""Conversions whose errors use the estimators' names for things."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[Any]
Prior: TypeAlias = float | Floats
RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

# As loose as hmmlearn, so that probabilities typed to five places still pass.
_SUM_TOLERANCE = 1.001e-5


def whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def real(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if np.isnan(float(value)):
        raise ValueError(f"{name} must be a number, not NaN")
    return float(value)


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def seed(random_state: object) -> int:
    """An integer is the seed itself; a generator gives up one draw."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return whole("random_state", random_state, 0)


def numbers(name: str, value: object) -> Numbers:
    """An array of real numbers, in their own type so that large data is not copied."""
    try:
        array = np.asarray(value)
        if array.dtype.kind in "bO":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def observations(X: object) -> Numbers:
    rows = numbers("X", X)
    if isinstance(X, np.ma.MaskedArray):
        rows = np.where(X.mask, np.nan, rows)
    if rows.ndim not in (1, 2) or rows.size == 0:
        raise ValueError(f"X must have a row for each step, but its shape is {rows.shape}")
    return rows.reshape(len(rows), -1)


def finite(name: str, value: object, least: float = -np.inf) -> Floats:
    array = numbers(name, value).astype(np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold finite numbers")
    if (array < least).any():
        raise ValueError(f"{name} must be at least {least:g}, but holds {array.min():g}")
    return array


def shaped(name: str, value: object, *shape: int | None, least: float = -np.inf) -> Floats:
    """A finite array of this shape, in which `None` is the number of features."""
    array = finite(name, value, least)
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    if not fits or array.size == 0:
        wanted = str(shape).replace("None", "n_features")
        raise ValueError(f"{name} must have shape {wanted}, not {array.shape}")
    return array


def distributions(name: str, value: object, *shape: int | None) -> Floats:
    rows = shaped(name, value, *shape, least=0)
    sums: Floats = rows.sum(axis=-1, keepdims=True)
    for row in np.flatnonzero(abs(sums - 1) > _SUM_TOLERANCE):
        place = f"row {row} of {name}" if rows.ndim > 1 else name
        raise ValueError(f"{place} must sum to 1, not {sums.flat[row]:.7g}")
    return rows / sums


def spread(name: str, value: ArrayLike, *shape: int, least: float = -np.inf) -> Floats:
    """A finite array, broadcast to this shape."""
    array = finite(name, value, least)
    try:
        return np.broadcast_to(array, shape).copy()
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, which does not fit {shape}") from None


def prior(name: str, value: ArrayLike, *shape: int, least: float = -np.inf) -> Prior:
    """One number for all entries, or an array of this shape."""
    array = finite(name, value, least)
    return float(array) if array.ndim == 0 else spread(name, array, *shape)


def pseudocounts(name: str, concentration: ArrayLike, *shape: int) -> Prior:
    """What a Dirichlet prior adds to the counts."""
    return prior(name, concentration, *shape, least=0) - 1
