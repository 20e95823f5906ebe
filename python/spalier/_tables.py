"""pandas, Polars and Arrow tables, through narwhals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

#: Numbers, words (None is missing), or a string of one-character symbols.
Column: TypeAlias = "NDArray[Any] | list[Any] | str"

#: The rows by which a column is judged when none was named.
_HEAD = 1000


@dataclass(frozen=True)
class Table:
    """A data frame, or a series as a frame of one column."""

    series: list[Any]
    names: list[str]
    backend: str
    index: Any
    is_series: bool
    #: Columns that hold something other than observations.
    reserved: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.series[0]) if self.series else 0

    def column(self, position: int, rows: int | None = None) -> Column:
        """A column's first `rows` rows, or all of them."""
        import narwhals.stable.v2 as nw

        series = self.series[position] if rows is None else self.series[position].head(rows)
        dtype = series.dtype
        # Long ids would lose digits as floats.
        is_long = (
            dtype.is_integer() and series.count() and max(series.max(), -int(series.min())) >= 2**53
        )
        if (dtype.is_numeric() or dtype == nw.Boolean) and not is_long:
            return np.asarray(series.cast(nw.Float64).to_numpy(), dtype=float)
        return list(series.to_list())


def as_table(X: Any) -> Table | None:
    """`X` as a table, if it is one."""
    import narwhals.stable.v2 as nw

    if type(X).__module__.startswith("pyarrow") and hasattr(X, "buffers"):
        X = nw.dependencies.get_pyarrow().chunked_array([X])
    try:
        data = nw.from_native(X, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"X: {error}") from None
    if isinstance(data, nw.LazyFrame):
        data = data.collect()
    series: list[Any]
    if isinstance(data, nw.Series):
        series, names = [data], [data.name if isinstance(data.name, str) else ""]
    elif isinstance(data, nw.DataFrame):
        series, names = list(data.iter_columns()), list(map(str, data.columns))
    else:
        return None
    backend, index = str(data.implementation), nw.maybe_get_index(data)
    return Table(series, names, backend, index, isinstance(data, nw.Series))


def select(
    table: Table, columns: list[str], by: str | int | None, target: _core.Target
) -> tuple[list[tuple[str, Column]], tuple[str, Column] | None]:
    """The columns to observe, and the one that `by` names."""
    reserved = [] if by is None else [_core.find_column("by", table.names, str(by))]
    if columns:
        chosen = [_core.find_column("columns", table.names, name) for name in columns]
        if len(set(chosen)) < len(chosen):
            raise ValueError(f"columns names a column twice: {columns}")
    elif table.is_series:
        chosen = [0]
    else:
        heads = [(name, _head(table, i)) for i, name in enumerate(table.names)]
        chosen = _core.choose_columns(heads, [*reserved, *table.reserved], target)
    if any(position in table.reserved for position in chosen):
        raise ValueError("labels names a column that is also observed")
    ids = [(table.names[i], table.column(i)) for i in reserved]
    return [(table.names[i], table.column(i)) for i in chosen], ids[0] if ids else None


def _head(table: Table, position: int) -> Column:
    """The first rows, with cells that hold lists and the like as text."""
    head = table.column(position, _HEAD)
    if isinstance(head, list):
        return [str(cell) if hasattr(cell, "__len__") else cell for cell in head]
    return head
