"""The argument `labels`: a column's name, or one label per row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from . import _core
from ._inputs import unwrapped
from ._tables import Column, Table, as_table


def take_column(X: Any, labels: Any, argument: str = "labels") -> tuple[Any, Any]:
    """If `labels` names a column, return `X` with that column set aside, and the column."""
    if not isinstance(labels, str | int) or isinstance(X, str | np.ndarray):
        return X, labels
    X = unwrapped(X)
    if isinstance(X, Table) and not X.is_series:
        position = _core.find_column(argument, X.names, str(labels))
        return replace(X, reserved=(*X.reserved, position)), X.column(position)
    if isinstance(X, list) and X and (isinstance(X[0], Table) or hasattr(X[0], "columns")):
        parts = [take_column(table, labels, argument) for table in X]
        return [table for table, _ in parts], [column for _, column in parts]
    return X, labels


def states_left_column(X: Any, labels: Any) -> str | None:
    """The name of the column `from_state` that goes with a column of labels, if there is one."""
    if not isinstance(labels, str | int) or isinstance(X, str | np.ndarray):
        return None
    table = as_table(X[0] if isinstance(X, list | tuple) and X else X)
    if table is None or table.is_series:
        return None
    label = _core.find_column("labels", table.names, str(labels))
    position = _core.find_states_left(table.names, label)
    return None if position is None else table.names[position]


def by_row(labels: Any, lengths: list[int] | None) -> Column:
    """One label per row. Sequences that came as a list, of these `lengths`, may have one each."""
    column = _column(labels)
    if isinstance(column, str) or len(column) == 0 or not hasattr(column[0], "__len__"):
        return column
    if isinstance(column[0], str) and (lengths is None or len(column) == sum(lengths)):
        return column
    if lengths is None or len(column) != len(lengths):
        raise ValueError("labels must hold one label per row, or a list of them per sequence of X")
    parts = [_column(part) for part in column]
    for sequence, (part, length) in enumerate(zip(parts, lengths, strict=True)):
        if len(part) != length:
            raise ValueError(
                f"labels: sequence {sequence} has {length} steps, but {len(part)} labels"
            )
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    return np.concatenate(arrays) if len(arrays) == len(parts) else list(chain(*parts))


def _column(labels: Any) -> Column:
    if isinstance(labels, Mapping | set | frozenset) or not isinstance(labels, Iterable):
        raise TypeError(
            f"labels must name a column of a table or hold one label per row, not {labels!r:.80}"
        )
    values = unwrapped(labels)
    if isinstance(values, Table):
        if len(values.names) != 1:
            raise ValueError(f"labels must be one column, not {len(values.names)}")
        return values.column(0)
    if isinstance(values, np.ndarray) and values.ndim > 1:
        return values.ravel() if values.shape[1:] == (1,) else list(values)
    column: Column = values
    return column
