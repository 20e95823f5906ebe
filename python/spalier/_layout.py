"""Results in the shape that the input had."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._values import Integers


@dataclass(frozen=True)
class Layout:
    """How the engine's steps relate to the rows that the user gave."""

    #: The step of each row, where ids were interleaved.
    steps: Integers | None = None
    #: The lengths of the sequences, if they came as a list or stacked in one array.
    lengths: list[int] | None = None
    stacked: bool = False
    #: The library of the input's tables, and the pandas index of each.
    backend: str | None = None
    indexes: list[Any] = field(default_factory=list)

    def arrange(self, result: NDArray[Any]) -> Any:
        """Line up a result that has one entry per step."""
        if self.steps is not None:
            return result[self.steps]
        if self.lengths is None:
            return result
        if self.stacked:
            return result.reshape(len(self.lengths), -1, *result.shape[1:])
        return [result[a:b] for a, b in pairwise(accumulate(self.lengths, initial=0))]

    def joined(self, argument: str, arranged: Any) -> NDArray[Any]:
        """Put an argument that is shaped like a result end to end."""
        if self.lengths is None:
            return np.ravel(arranged)
        if not np.iterable(arranged) or [np.size(part) for part in arranged] != self.lengths:
            raise ValueError(
                f"{argument} must hold one array for each sequence of X, as long as it"
            )
        return np.concatenate(list(arranged))

    def by_step(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Put one entry per row into the engine's order."""
        if self.steps is None or len(rows) != len(self.steps):
            return rows
        ordered = np.empty_like(rows)
        ordered[self.steps] = rows
        return ordered

    def frames(self, arranged: Any, columns: Callable[[Any], dict[str, NDArray[Any]]]) -> Any:
        """A data frame of an arranged result's `columns`, or a list of them for a list."""
        import narwhals.stable.v2 as nw

        installed = filter(importlib.util.find_spec, ["pandas", "polars", "pyarrow"])
        backend: Any = self.backend or next(installed, None)
        if backend is None:
            raise ImportError("a data frame needs pandas, polars or pyarrow: install one of them")
        parts = [arranged] if self.lengths is None else arranged
        frames = [nw.from_dict(columns(part), backend=backend).to_native() for part in parts]
        for frame, index in zip(frames, self.indexes, strict=False):
            if index is not None and backend == "pandas":
                frame.index = index
        return frames[0] if self.lengths is None else frames


FLAT = Layout()
