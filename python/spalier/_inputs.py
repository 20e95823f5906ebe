"""Data as people hold it, turned into arrays and columns for the core."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._layout import FLAT, Layout
from ._tables import Column, Table, as_table, select
from ._values import one_or_more

#: What the core takes as `X` and `lengths`, and how to line its results up.
Prepared: TypeAlias = "tuple[NDArray[Any] | _core.Data, Any, Layout]"
#: One sequence, or many end to end: numbers, or named columns.
_Values: TypeAlias = "NDArray[Any] | list[tuple[str, Column]]"
_SCALARS = (str, Real, np.generic)
#: Arrays of these types go straight to the core. Looking up `np.ndarray` shows in a small call.
_ARRAY, _PLAIN = np.ndarray, frozenset(map(np.dtype, "dfqlihB"))


def prepare(X: Any, lengths: Any, by: Any, columns: Any, target: _core.Target) -> Prepared:
    """Read the data arguments that all methods share."""
    if (
        type(X) is _ARRAY
        and by is None
        and columns is None
        and X.dtype in _PLAIN
        and 0 < X.ndim < 3
    ):
        return X, lengths, FLAT
    if lengths is not None and by is not None:
        raise ValueError("pass either lengths or by, not both")

    is_divided = lengths is not None or by is not None
    is_matrix = isinstance(X, np.ndarray) and X.ndim == 2
    X = unwrapped(X)
    if _is_many(X, target, prefer_rows=is_divided or is_matrix):
        if is_divided:
            raise ValueError("X is already a list of sequences, so lengths and by do not apply")
        values, layout = _many(X, columns, target)
        lengths = layout.lengths
    else:
        values, by, layout = _one(X, by, columns, target)

    ids = None if by is None else _ids(by)
    if isinstance(values, np.ndarray):
        if ids is None:
            return values, lengths, layout
        values = [("", column) for column in np.atleast_2d(values.T)]
    data = _core.encode(values, ids, lengths, target)
    return data, None, replace(layout, steps=data.steps)


def unwrapped(X: Any) -> Any:
    """A table, a string, an array of numbers, or a list."""
    if isinstance(X, str | list | Table):
        return X
    if isinstance(X, bytes | bytearray):
        return X.decode("latin-1")
    if isinstance(X, np.ma.MaskedArray):
        missing: Any = np.nan if X.dtype.kind in "biuf" else None
        X = np.where(np.ma.getmaskarray(X), missing, X.data)
    if not isinstance(X, np.ndarray | tuple) and (table := as_table(X)) is not None:
        head = table.column(0, 1) if table.is_series else None
        holds_sequences = isinstance(head, list) and any(map(_is_sequence, head))
        return list(table.column(0)) if holds_sequences else table
    if "groupby" in type(X).__name__.lower():
        raise TypeError("X must be the table itself, not its groups: pass the column as by=")
    if hasattr(X, "__array__"):
        array = np.asarray(X)
        if array.ndim == 0 or array.dtype.kind not in "biufUSOT":
            raise TypeError(f"X must hold steps of real numbers or text, not {X!r:.80}")
        if array.dtype.kind in "biuf":
            return array.view(np.uint8) if array.dtype.kind == "b" else array
        return (array.astype(str) if array.dtype.kind == "S" else array).tolist()
    if isinstance(X, Mapping | set | frozenset) or not isinstance(X, Iterable):
        raise TypeError(f"X must be an array, list, string or table, not {type(X).__name__}")
    return list(X)


def _is_sequence(item: Any) -> bool:
    return hasattr(item, "__len__") and not isinstance(item, str | bytes)


def _first(items: Iterable[Any]) -> Any:
    """The first item that is not missing."""
    present = (x for x in items if x is not None and not (isinstance(x, float) and x != x))
    return next(present, None)


def _is_many(X: Any, target: _core.Target, prefer_rows: bool) -> bool:
    """Whether the items of `X` are sequences, as opposed to steps."""
    if isinstance(X, np.ndarray):
        return X.ndim > 2
    first: Any = _first(X) if isinstance(X, list) else None
    if not _is_sequence(first):
        return False
    is_nested = isinstance(first, list | tuple)
    if not is_nested and not (isinstance(first, np.ndarray) and first.ndim == 1):
        return True
    width, leaf = len(first), _first(first)
    if not isinstance(leaf, (*_SCALARS, type(None))):
        return True
    if any(not hasattr(row, "__len__") or len(row) != width for row in X):
        return True
    # Rectangular: either rows of D numbers, or equally long sequences of single numbers.
    if prefer_rows:
        return False
    if isinstance(leaf, str) or (not is_nested and (target.width or 1) == 1):
        return True
    if target.width is not None:
        return width != target.width and target.width == 1
    if width == 1 or target.family == "multinomial":
        return False
    raise ValueError(
        f"X could be {len(X)} steps of {width} numbers or {len(X)} sequences of {width} steps; "
        "pass np.array(X) for the first, or [np.array(x) for x in X] for the second"
    )


def _one(X: Any, by: Any, columns: Any, target: _core.Target) -> tuple[_Values, Any, Layout]:
    """The values of flat input, and `by` with a column's name replaced by the column."""
    if isinstance(X, Table):
        if isinstance(by, list) and 0 < len(by) != len(X) and set(map(str, by)) <= set(X.names):
            if len(by) > 1:
                raise ValueError(f"by takes one column, so join {by} into one")
            by = by[0]
        named_by = by if isinstance(by, str | int) else None
        values, ids = select(X, one_or_more("columns", columns), named_by, target)
        return values, by if ids is None else ids, Layout(backend=X.backend, indexes=[X.index])
    if columns is not None:
        raise ValueError("columns applies only to a table; index an array instead")
    if isinstance(X, str):
        return [("", X.split() if target.has_words else X)], by, FLAT
    if isinstance(X, np.ndarray):
        return X, by, FLAT
    first = _first(X)
    if isinstance(first, list | tuple | np.ndarray) and isinstance(_first(first), str):
        return [("", list(column)) for column in zip(*X, strict=True)], by, FLAT
    if not isinstance(first, str) and (numbers := _numbers(X)) is not None:
        return numbers, by, FLAT
    return [("", X)], by, FLAT


def _numbers(items: Sequence[Any]) -> NDArray[Any] | None:
    """A list as an array, with None as NaN, unless it holds anything but numbers."""
    try:
        array = np.array(items)
        if array.dtype.kind == "c":
            raise TypeError("X must hold real numbers, not complex ones")
        if array.dtype.kind == "O" and all(x is None or isinstance(x, Real) for x in array.flat):
            return array.astype(float)
    except (ValueError, OverflowError):
        raise ValueError("X has rows of different lengths, or numbers beyond a float's") from None
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    return array if array.dtype.kind in "iuf" else None


def _many(X: Any, columns: Any, target: _core.Target) -> tuple[_Values, Layout]:
    """Sequences, end to end."""
    if isinstance(X, np.ndarray):
        if X.ndim > 3 or columns is not None or X.size == 0:
            raise ValueError(f"X has the shape {X.shape}, not (sequences, steps, columns)")
        return X.reshape(-1, X.shape[2]), Layout(lengths=[X.shape[1]] * len(X), stacked=True)
    items = [item if type(item) is list else unwrapped(item) for item in X]
    lengths = list(map(len, items))
    if 0 in lengths:
        raise ValueError(f"X: sequence {lengths.index(0)} is empty")
    if all(type(item) is list for item in items):
        return _one(list(chain.from_iterable(items)), None, columns, target)[0], Layout(
            lengths=lengths
        )

    parts, layouts = [], []
    for item in items:
        values, _, layout = _one(item, None, columns, target)
        if isinstance(item, Table) and isinstance(values, list) and not item.is_series:
            columns = [name for name, _ in values]
        parts.append(values)
        layouts.append(layout)
    indexes = [layout.indexes[0] if layout.indexes else None for layout in layouts]
    values, lengths = _joined(parts)
    return values, Layout(lengths=lengths, backend=layouts[0].backend, indexes=indexes)


def _joined(parts: list[_Values]) -> tuple[_Values, list[int]]:
    """Parts end to end, and their lengths."""
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    try:
        if len(arrays) == len(parts):
            if any(array.ndim != arrays[0].ndim for array in arrays) or arrays[0].ndim > 2:
                arrays = [array.reshape(len(array), *array.shape[1:2] or (1,)) for array in arrays]
            return np.concatenate(arrays), list(map(len, arrays))
        named = [
            [("", c) for c in np.atleast_2d(p.T)] if isinstance(p, np.ndarray) else p for p in parts
        ]
        columns: list[tuple[str, Column]] = []
        for pieces in zip(*named, strict=True):
            values: list[Any] = [piece for _, piece in pieces]
            numeric = all(isinstance(piece, np.ndarray) for piece in values)
            columns.append((pieces[0][0], np.concatenate(values) if numeric else [*chain(*values)]))
    except ValueError:
        raise ValueError("X: the sequences differ in their number of columns") from None
    return columns, [len(part[0][1]) for part in named]


def _ids(by: Any) -> tuple[str, Column]:
    """One id per row."""
    if isinstance(by, tuple) and len(by) == 2 and isinstance(by[1], list | np.ndarray):
        return by
    if isinstance(by, str) or not isinstance(by, Iterable):
        raise TypeError(f"by must name a column of a table or hold one id per row, not {by!r}")
    table = None if isinstance(by, list | np.ndarray) else as_table(by)
    if table is not None and len(table.names) == 1:
        return table.names[0], table.column(0)
    if isinstance(by, np.ndarray) and by.ndim != 1:
        raise ValueError(f"by must hold one id per row, but its shape is {by.shape}")
    is_exact = isinstance(by, np.ndarray) and by.dtype.kind in "biuf" and np.all(abs(by) < 2**53)
    return "", np.asarray(by) if is_exact else list(by)
