"""What decoding and sampling return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._layout import FLAT, Layout
from ._values import Beginnings, Floats, Integers

if TYPE_CHECKING:
    from ._model import HMM


def _initial_state(beginnings: Beginnings | None, is_list: bool = False) -> Any:
    if beginnings is None:
        return None
    return beginnings[1][0] if len(beginnings[1]) == 1 and not is_list else np.array(beginnings[1])


def _from_states(states: Integers, beginnings: Beginnings) -> Integers:
    left = np.roll(states, 1)
    left[beginnings[0]] = beginnings[1]
    return left


class Path:
    """A state for each step.

    Attributes:
        states: The states' indices, lined up with the input: a list of arrays for a list.
        log_prob: ln p(path, data), over all sequences.
        initial_state: If the model emits on transitions, the state before the first step: an
            index, or an array of them for many sequences. Otherwise None.
        from_states: Likewise the state that each step leaves, shaped like `states`.
    """

    __slots__ = (
        "_layout",
        "_log_probs",
        "_model",
        "from_states",
        "initial_state",
        "log_prob",
        "states",
    )

    def __init__(
        self,
        model: HMM,
        layout: Layout,
        states: Integers,
        log_prob: float,
        log_probs: Floats | None,
        beginnings: Beginnings | None = None,
    ) -> None:
        self._model, self._layout = model, layout
        self.states: Any = states if layout is FLAT else layout.arrange(states)
        self.log_prob, self._log_probs = log_prob, log_probs
        self.initial_state: Any = None
        self.from_states: Any = None
        if beginnings is not None:
            self.initial_state = _initial_state(beginnings, layout.lengths is not None)
            self.from_states = layout.arrange(_from_states(states, beginnings))

    @property
    def log_probs(self) -> Floats:
        """Like `log_prob`, for each sequence."""
        return np.array([self.log_prob]) if self._log_probs is None else self._log_probs

    @property
    def names(self) -> Any:
        """The states' names, shaped like `states`."""
        return self._named(self._model.states)

    @property
    def labels(self) -> Any:
        """The states' labels, shaped like `states`; their names if the model has no labels."""
        return self._named(self._model.labels or self._model.states)

    def _named(self, by_state: list[str]) -> Any:
        names = np.array(by_state)
        is_list = isinstance(self.states, list)
        return [names[states] for states in self.states] if is_list else names[self.states]

    def to_frame(self) -> Any:
        """Return a `state` column of names, in the input's kind of table and with its index.

        If the model emits on transitions, `from_state` comes before it.
        """
        if self.from_states is None:
            return self._layout.frames(self.names, lambda names: {"state": names})
        names, pairs = np.array(self._model.states), (self.from_states, self.states)
        return self._layout.frames(
            pairs if self._layout.lengths is None else zip(*pairs, strict=True),
            lambda pair: {"from_state": names[pair[0]], "state": names[pair[1]]},
        )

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
    _beginnings: Beginnings | None = field(default=None, repr=False)

    @property
    def initial_state(self) -> Any:
        """The state before the first step, as for `Path`."""
        return _initial_state(self._beginnings)

    @property
    def from_states(self) -> Integers | None:
        """If the model emits on transitions, the state that each step leaves."""
        return None if self._beginnings is None else _from_states(self.states, self._beginnings)

    def to_frame(self) -> Any:
        """Return a data frame of `sequence`, the model's columns, any `from_state`, and `state`."""
        values = np.atleast_2d(self.observations.T)
        unnamed = [f"x{i + 1}" for i in range(len(values))] if len(values) > 1 else ["x"]
        names = self._model.columns or (["symbol"] if self.observations.ndim == 1 else unnamed)
        columns = {"sequence": np.repeat(np.arange(len(self.lengths)), self.lengths)}
        columns |= dict(zip(names, values, strict=True))
        if (left := self.from_states) is not None:
            columns["from_state"] = np.array(self._model.states)[left]
        columns["state"] = np.array(self._model.states)[self.states]
        return FLAT.frames(columns, dict)
