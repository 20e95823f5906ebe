"""Plain Markov chains, whose states are seen."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import Chain, Request, Target
from ._inputs import prepare
from ._model import HMM, _path, load
from ._values import Floats, Immutable, names


class ClosedClass(NamedTuple):
    """States that all lead to each other, and that the chain never leaves.

    Attributes:
        states: Their indices.
        stationary: The one stationary distribution on those states.
        period: The chain returns to a state only after a multiple of this many moves.
        weight: The probability of ending up in this class, beginning from `start`.
    """

    states: list[int]
    stationary: Floats
    period: int
    weight: float


class MarkovChain(Immutable):
    """A Markov chain: an immutable value that pickles.

    The arguments are those of `HMM`. Data is what a categorical model takes, with the states'
    names or indices as symbols.
    """

    _model: HMM

    def __init__(
        self,
        start: ArrayLike,
        transitions: Any,
        *,
        states: Iterable[object] | None = None,
        end: ArrayLike | None = None,
    ) -> None:
        self.__setstate__(HMM(start, transitions, states=states, end=end))

    @classmethod
    def _wrap(cls, core: Chain) -> MarkovChain:
        chain = object.__new__(cls)
        chain.__setstate__(HMM._wrap(core.model()))
        return chain

    @classmethod
    def fit(
        cls,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        states: Iterable[object] | None = None,
        pseudocounts: float = 0.0,
    ) -> MarkovChain:
        """Estimate a chain from sequences of states, as `from_counts` does from their counts.

        `states` lists all the states; by default they are those that occur, sorted. Missing
        states are hidden ones, so Baum-Welch then finishes the estimate.
        """
        target = _alphabet(names("states", states))
        X, lengths, _ = prepare(X, lengths, by, columns, target)
        return cls._wrap(Chain.fit(X, lengths, target, pseudocounts))

    @classmethod
    def from_counts(
        cls,
        start: ArrayLike,
        transitions: ArrayLike,
        *,
        states: Iterable[object] | None = None,
        pseudocounts: float = 0.0,
    ) -> MarkovChain:
        """Estimate a chain from K counts of first states and K×K counts of moves.

        `pseudocounts` is added to each. A row without any count becomes uniform.
        """
        named = names("states", states)
        return cls._wrap(Chain.from_counts(start, transitions, pseudocounts, named))

    @classmethod
    def from_model(cls, model: HMM) -> MarkovChain:
        """Return the chain that a hidden Markov model's states follow."""
        if not isinstance(model, HMM):
            raise TypeError(f"model must be a spalier.HMM, not {model!r:.80}")
        return cls._wrap(Chain(model._core))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> MarkovChain:
        """Read the chain of a model file."""
        return cls.from_model(load(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file without an emission, as `HMM.save` does."""
        self._core.save(_path(path))

    @cached_property
    def _core(self) -> Chain:
        return Chain(self._model._core)

    @cached_property
    def _target(self) -> Target:
        return _alphabet(self.states)

    @property
    def states(self) -> list[str]:
        """The states' names."""
        return self._model.states

    @property
    def start(self) -> Floats:
        """Each state's probability of being the first."""
        return self._model.start

    @property
    def transitions(self) -> Floats:
        """The K×K transition matrix."""
        return self._model.transitions

    @property
    def end(self) -> Floats | None:
        """Each state's probability of stopping, if the chain has them."""
        return self._model.end

    @property
    def stationary(self) -> Floats:
        """The long-run share of each state, beginning from `start`. See `closed_classes`."""
        return self._model.stationary

    @property
    def dwell_times(self) -> Floats:
        """The mean length of a stay in each state."""
        return self._model.dwell_times

    @property
    def closed_classes(self) -> list[ClosedClass]:
        """Every closed class. The stationary distributions are exactly the mixtures of theirs."""
        return list(map(ClosedClass._make, self._core.closed_classes()))

    def log_likelihoods(
        self, X: Any, lengths: Any = None, *, by: Any = None, columns: Any = None
    ) -> Floats:
        """Return ln p(sequence) for each sequence. A missing state is summed over."""
        X, lengths, _ = prepare(X, lengths, by, columns, self._target)
        return self._core.log_likelihoods(X, lengths, self._target)

    def log_likelihood(
        self, X: Any, lengths: Any = None, *, by: Any = None, columns: Any = None
    ) -> float:
        """Return ln p(X) over all sequences; -inf if one is impossible."""
        return float(self.log_likelihoods(X, lengths, by=by, columns=columns).sum())

    def probability(self, X: Any) -> float:
        """Return p(X). For a long sequence it underflows to 0; use `log_likelihood`."""
        return float(np.exp(self.log_likelihood(X)))

    def distribution_after(self, moves: int) -> Floats:
        """Return each state's probability after `moves` moves from `start`."""
        return self._core.distribution_after(moves)

    def transitions_after(self, moves: int) -> Floats:
        """Return the K×K probabilities of going from state to state in exactly `moves` moves."""
        return self._core.transitions_after(moves)

    def sample(self, length: int | Iterable[int], seed: int = 0) -> Any:
        """Draw an array of `length` states by name, or a list of them for several lengths."""
        is_list = isinstance(length, Iterable)
        limits = np.array(list(length) if isinstance(length, Iterable) else [length])
        if limits.dtype.kind not in "iu":
            raise ValueError(f"length must be a whole number from 1 up, not {length!r:.80}")
        _, states, lengths, _ = self._model._core.sample(limits, seed)
        drawn: NDArray[Any] = np.array(self.states)[states]
        return np.split(drawn, np.cumsum(lengths)[:-1]) if is_list else drawn

    def __getstate__(self) -> HMM:
        return self._model

    def __setstate__(self, model: HMM) -> None:
        self.__dict__["_model"] = model

    def __eq__(self, other: object) -> bool:
        return self._model == other._model if isinstance(other, MarkovChain) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._model)

    def __repr__(self) -> str:
        tables = repr(self._model).partition("\n")[2]
        return f"MarkovChain: {len(self.start)} states\n{tables}".rstrip()


def _alphabet(states: list[str] | None) -> Target:
    return Request(None, "categorical", None, None, states, None).target
