"""What decoding and sampling return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._layout import FLAT, Layout
from ._values import Floats, Integers

if TYPE_CHECKING:
    from ._model import HMM


class Path:
    """A state for each step.

    Attributes:
        states: The states' indices, lined up with the input: a list of arrays for a list.
        log_prob: ln p(path, data), over all sequences.
        log_probs: The same for each sequence.
    """

    __slots__ = ("_layout", "_model", "log_prob", "log_probs", "states")

    def __init__(
        self, model: HMM, layout: Layout, states: Integers, log_prob: float, log_probs: Floats
    ) -> None:
        self._model, self._layout = model, layout
        self.states: Any = states if layout is FLAT else layout.arrange(states)
        self.log_prob, self.log_probs = log_prob, log_probs

    @property
    def names(self) -> Any:
        """The states' names, shaped like `states`."""
        names = np.array(self._model.states)
        is_list = isinstance(self.states, list)
        return [names[states] for states in self.states] if is_list else names[self.states]

    def to_frame(self) -> Any:
        """Return a `state` column of names, in the input's kind of table and with its index."""
        return self._layout.frames(self.names, lambda names: {"state": names})

    def __repr__(self) -> str:
        is_list, count = isinstance(self.states, list), len(self.log_probs)
        shown = np.array2string(self.states[0] if is_list else self.states, threshold=20)
        sequences = f", sequences={count}" if count > 1 else ""
        states = f"[{shown}{', ...' * (count > 1)}]" if is_list else shown
        return f"Path(states={states}, log_prob={self.log_prob:.4f}{sequences})"


@dataclass(frozen=True, eq=False)
class Sample:
    """Data drawn from a model, with its sequences end to end.

    Attributes:
        observations: T×D numbers, or T symbols.
        states: The index of the state at each step.
        lengths: The length of each sequence.
    """

    observations: NDArray[Any]
    states: Integers
    lengths: Integers
    _model: HMM = field(repr=False)

    def to_frame(self) -> Any:
        """Return a data frame of `sequence`, the model's columns, and `state` by name."""
        values = np.atleast_2d(self.observations.T)
        unnamed = [f"x{i + 1}" for i in range(len(values))] if len(values) > 1 else ["x"]
        names = self._model.columns or (["symbol"] if self.observations.ndim == 1 else unnamed)
        columns = {"sequence": np.repeat(np.arange(len(self.lengths)), self.lengths)}
        columns |= dict(zip(names, values, strict=True))
        columns["state"] = np.array(self._model.states)[self.states]
        return FLAT.frames(columns, dict)
