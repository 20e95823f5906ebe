"""The methods of a model that predict observations: forecasts and pseudo-residuals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from . import _core as core
from ._inputs import prepare
from ._layout import Layout
from ._values import Floats

if TYPE_CHECKING:
    from ._model import HMM

_FIGURES = ("mean", "std", "median", "lower", "upper")


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """The H steps after a sequence. For many sequences, each array has them as a first axis.

    What does not apply to the model is None.

    Attributes:
        state_probs: The probability of each state, H×K.
        mean, std, median: Those of the observation: H numbers, or H×D for several columns.
        lower, upper: Likewise the ends of the interval that holds `level` of the probability.
        symbol_probs: The probability of each symbol, H×M.
        likeliest: The most probable symbol at each step.
        survival: With `end`, the probability of reaching each step. All else is given that.
        ids: With `by`, the id of each sequence as text, in order of first appearance.
    """

    state_probs: Floats
    mean: Floats | None
    std: Floats | None
    median: Floats | None
    lower: Floats | None
    upper: Floats | None
    level: float
    symbol_probs: Floats | None
    likeliest: NDArray[Any] | None
    survival: Floats | None
    ids: list[str] | None
    _table: dict[str, NDArray[Any]]
    _backend: str | None

    def to_frame(self) -> Any:
        """Return a data frame with a row for each `sequence` and `step` ahead, from 1."""
        count, steps = next(iter(self._table.values())).shape
        columns: dict[str, NDArray[Any]] = {
            "sequence": np.repeat(self.ids or np.arange(count), steps),
            "step": np.tile(np.arange(1, steps + 1), count),
        }
        columns |= {name: cells.ravel() for name, cells in self._table.items()}
        return Layout(backend=self._backend).frames(columns, dict)

    def __repr__(self) -> str:
        name = "mean" if self.likeliest is None else "likeliest"
        shown = np.array2string(getattr(self, name), precision=4, threshold=20)
        return f"Forecast(steps={self.state_probs.shape[-2]}, {name}={shown})"


class Predictive:
    """Part of `HMM`."""

    _core: core.Model
    _target: core.Target

    def forecast(
        self,
        X: Any,
        steps: int = 10,
        lengths: Any = None,
        *,
        level: float = 0.95,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Forecast:
        """Return the states and observations of the `steps` steps after each sequence.

        The median and the interval are exact quantiles, and whole numbers for counts.
        """
        is_divided = lengths is not None or by is not None
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        fields = core.forecast(self._core, (X, lengths, threads), steps, level)
        if fields["likeliest"] is not None:
            named = cast("HMM", self)._named_symbols(fields["likeliest"].astype(np.int64))
            table = {name: named if x is None else x for name, x in fields["_table"].items()}
            fields |= {"likeliest": named, "_table": table}
        elif fields["mean"].shape[2] == 1:
            fields |= {name: fields[name][..., 0] for name in _FIGURES}
        if not is_divided and layout.lengths is None:
            fields |= {name: x[0] for name, x in fields.items() if isinstance(x, np.ndarray)}
        return Forecast(**fields, level=level, _backend=layout.backend)

    def residuals(
        self,
        X: Any,
        lengths: Any = None,
        *,
        kind: str = "forecast",
        seed: int = 0,
        midpoints: bool = False,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
        as_frame: bool = False,
    ) -> Any:
        """Return each value as a standard normal score: T numbers, or T×D for several columns.

        Args:
            kind: "forecast" compares a step with its distribution given the steps before it, and
                "ordinary" given all other steps.
            seed: Randomises the residuals of counts and symbols, which makes them exactly normal.
            midpoints: Take the middle of each count's or symbol's probability instead.
            as_frame: Return a data frame with the input's columns and index.
        """
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        table, names = core.residuals(self._core, (X, lengths, threads), kind, seed, midpoints)
        if not as_frame:
            return layout.arrange(table[:, 0] if len(names) == 1 else table)
        return layout.frames(layout.arrange(table), lambda x: dict(zip(names, x.T, strict=True)))
