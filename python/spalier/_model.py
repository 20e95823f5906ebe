"""A model, and the questions that it answers."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import Model, Target
from ._decoders import Decoders
from ._emissions import BuiltIn, Categorical, CustomEmission
from ._inputs import prepare
from ._layout import FLAT, Layout
from ._predictive import Predictive
from ._results import Path, Sample
from ._values import Floats, Immutable, Integers, names, one_or_more, read_only, text

#: With more states than this, a model's repr leaves out its tables.
_MOST_STATES_SHOWN = 20


class HMM(Decoders, Predictive, Immutable):
    """A hidden Markov model: an immutable value that pickles.

    Args:
        start: Each state's probability of being the first.
        transitions: K×K, with one row per state that is left. A SciPy sparse matrix stays sparse.
        emission: A built-in family, or a `CustomEmission`. Without one, the data is a T×K matrix
            of log-densities.
        states: The states' names.
        labels: A label for each state. States that share one are reported together by
            `Path.labels` and `label_posteriors`.
        end: Each state's probability of stopping. A row of `transitions` and its `end` then sum
            to 1.
        columns: The columns of a table that the model describes.
        emit_on: "states", or "transitions". Then `emission` has one distribution for each of
            `arcs`, and every result describes the state that a step enters.

    The methods that take data share these arguments:
        X: An array, list or string, a pandas, Polars or Arrow table, or a list of those for many
            sequences. NaN and None are missing values. Results line up with it.
        lengths: The lengths of the sequences that lie end to end in `X`.
        by: The column that holds each row's id, or the ids themselves. One id is one sequence.
        columns: The columns to observe, if the model does not record them.
        threads: How many threads to use; by default one per core. Results do not depend on it.
    """

    _core: Model
    _target: Target

    def __init__(
        self,
        start: ArrayLike,
        transitions: Any,
        emission: BuiltIn | CustomEmission | None = None,
        *,
        states: Iterable[object] | None = None,
        labels: Iterable[object] | None = None,
        end: ArrayLike | None = None,
        columns: Iterable[object] | str | None = None,
        emit_on: str = "states",
    ) -> None:
        places = None
        if hasattr(transitions, "tocoo"):
            if transitions.shape != np.shape(start) * 2:
                raise ValueError(
                    f"transitions is {transitions.shape}, but start is {np.shape(start)}"
                )
            arcs = transitions.tocsr().tocoo()
            transitions, places = arcs.data, (arcs.row, arcs.col)
        self._build(start, transitions, places, end, emission, states, columns, emit_on, labels)

    def _build(
        self,
        start: Any,
        probs: Any,
        places: Any,
        end: Any,
        emission: Any,
        states: Any,
        columns: Any,
        emit_on: Any = "states",
        labels: Any = None,
    ) -> None:
        if isinstance(emission, BuiltIn):
            emission = emission._core
        elif emission is not None and (
            isinstance(emission, type) or not hasattr(emission, "log_densities")
        ):
            raise TypeError(
                "emission must be a family such as spalier.Gaussian(...), or an object with a "
                f"log_densities method, not {emission!r:.80}"
            )
        emit_on = text("emit_on", emit_on) or "states"
        states, columns = names("states", states), one_or_more("columns", columns) or None
        core = Model(start, probs, places, end, emission, (states, columns), emit_on)
        labels = names("labels", labels)
        self._adopt(core if labels is None else core.with_labels(labels))

    def _adopt(self, core: Model) -> None:
        self.__dict__.update(_core=core, _target=core.target)

    @classmethod
    def _wrap(cls, core: Model) -> HMM:
        model = object.__new__(cls)
        model._adopt(core)
        return model

    @property
    def states(self) -> list[str]:
        """The states' names; "0", "1", "2" and so on if they were given none."""
        return self._core.states()

    @property
    def labels(self) -> list[str] | None:
        """Each state's label, if they have any."""
        return self._core.labels()

    @property
    def label_names(self) -> list[str]:
        """The different labels, in order of first appearance. Without labels, `states`."""
        return self._core.label_names()

    @property
    def n_states(self) -> int:
        """The number of states, K."""
        return len(self.start)

    @property
    def columns(self) -> list[str] | None:
        """The columns of a table that the model describes, if it records them."""
        return self._core.columns()

    @property
    def emit_on(self) -> str:
        """Where the observations come from: "states" or "transitions"."""
        return self._core.emit_on()

    @cached_property
    def start(self) -> Floats:
        """Each state's probability of being the first."""
        return read_only(self._core.start())

    @cached_property
    def transitions(self) -> Floats:
        """The K×K transition matrix. For a large, sparse chain use `arcs`."""
        return read_only(self._core.transitions())

    @property
    def arcs(self) -> tuple[Integers, Integers, Floats]:
        """The non-zero transitions, as sources, targets and probabilities."""
        return self._core.arcs()

    @cached_property
    def end(self) -> Floats | None:
        """Each state's probability of stopping, if the model has them."""
        end = self._core.end()
        return None if end is None else read_only(end)

    @cached_property
    def emission(self) -> Any:
        """What the states emit: a built-in family, your own, or None for log-densities."""
        custom = self._core.custom
        return BuiltIn._wrap(self._core.emission()) if custom is None else custom

    @cached_property
    def stationary(self) -> Floats:
        """The share of time that the chain spends in each state in the long run."""
        return read_only(self._core.stationary())

    @cached_property
    def dwell_times(self) -> Floats:
        """The mean length of a stay in each state."""
        return read_only(self._core.dwell_times())

    def to_state_emitting(self) -> HMM:
        """Return the equivalent model that emits in its states: one for each of `arcs`."""
        return self if self.emit_on == "states" else HMM._wrap(self._core.to_state_emitting())

    def to_transition_emitting(self) -> HMM:
        """Return the equivalent model that emits on transitions, from a new last state `start`."""
        if not isinstance(self.emission, BuiltIn):
            raise ValueError("emission: only a built-in family can emit on transitions")
        return HMM._wrap(self._core.to_transition_emitting())

    def parameter_count(self, freeze: Iterable[str] | str = ()) -> int:
        """Count the parameters that training is free to change. Zeros stay zero, so they do not."""
        return self._core.parameter_count(one_or_more("freeze", freeze))

    def log_likelihood(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> float:
        """Return ln p(X) over all paths and all sequences; -inf if some sequence is impossible."""
        X, lengths, _ = prepare(X, lengths, by, columns, self._target)
        return self._core.log_likelihood(X, lengths, threads)

    def log_likelihoods(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Floats:
        """Return ln p(sequence) for each sequence; with `by`, in order of first appearance."""
        X, lengths, _ = prepare(X, lengths, by, columns, self._target)
        return self._core.log_likelihoods(X, lengths, threads)

    def viterbi(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Path:
        """Return the most probable path through each sequence."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        states, log_prob, log_probs, beginnings = self._core.path(X, lengths, threads, True)
        return Path(self, layout, states, log_prob, log_probs, beginnings)

    def posterior_path(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Path:
        """Return the most probable state at each step. As a whole, the path may be impossible."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        return Path(self, layout, *self._core.path(X, lengths, threads, False))

    def path_log_probs(
        self,
        X: Any,
        path: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Floats:
        """Return ln p(path, sequence) for each sequence. `path` is shaped like `Path.states`."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        steps = layout.joined("path", path)
        if steps.dtype.kind not in "iu":
            raise TypeError(f"path must hold the states' indices, not values of type {steps.dtype}")
        return self._core.path_log_probs(X, lengths, threads, layout.by_step(steps))

    def posteriors(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
        as_frame: bool = False,
    ) -> Any:
        """Return p(state at t | the whole sequence), T×K.

        With `as_frame`, it is a data frame with one column per state, and the input's index.
        """
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        table = self._core.probabilities(X, lengths, threads, True)[1]
        return table if layout is FLAT and not as_frame else self._arranged(table, layout, as_frame)

    def label_posteriors(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
        as_frame: bool = False,
    ) -> Any:
        """Return the `posteriors` summed by label, with a column for each of `label_names`."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        table = layout.arrange(self._core.label_posteriors(X, lengths, threads))
        if not as_frame:
            return table
        return layout.frames(table, lambda part: dict(zip(self.label_names, part.T, strict=True)))

    def smooth(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> tuple[Floats, Any]:
        """Return `log_likelihoods` and `posteriors`, for the cost of the second."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        log_likelihoods, table = self._core.probabilities(X, lengths, threads, True)
        return log_likelihoods, layout.arrange(table)

    def filter(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
        as_frame: bool = False,
    ) -> Any:
        """Return p(state at t | the sequence up to t), T×K, like `posteriors`."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        return self._arranged(
            self._core.probabilities(X, lengths, threads, False)[1], layout, as_frame
        )

    def log_forward(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Any:
        """Return ln p(the sequence up to t, state at t), T×K."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        return layout.arrange(self._core.table(X, lengths, threads, "log_forward"))

    def log_backward(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Any:
        """Return ln p(the sequence after t | state at t), T×K."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        return layout.arrange(self._core.table(X, lengths, threads, "log_backward"))

    def transition_posteriors(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Any:
        """Return p(state i at t, state j at t + 1 | the sequence), T×K×K; zeros at last steps."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        return layout.arrange(self._core.table(X, lengths, threads, "transition_posteriors"))

    def _arranged(self, table: Floats, layout: Layout, as_frame: bool) -> Any:
        arranged = layout.arrange(table)
        if not as_frame:
            return arranged
        return layout.frames(arranged, lambda part: dict(zip(self.states, part.T, strict=True)))

    def sample(self, length: int | Iterable[int], seed: int = 0) -> Sample:
        """Draw a sequence of `length` steps, or one for each of several lengths.

        The same seed gives the same sample. A model with `end` may stop earlier.
        """
        lengths = np.atleast_1d(length if np.isscalar(length) else list(cast(Any, length) or ()))
        if lengths.dtype.kind not in "iu" or lengths.size == 0 or lengths.min() < 1:
            raise ValueError(f"length must be a whole number from 1 up, not {length!r:.80}")
        observations, states, drawn, beginnings = self._core.sample(lengths, seed)
        if observations is None:
            if not hasattr(self.emission, "sample"):
                raise TypeError("emission has no sample method, so the model cannot be sampled")
            observations = np.asarray(self.emission.sample(states, np.random.default_rng(seed)))
        elif isinstance(self.emission, Categorical):
            observations = self._named_symbols(observations)
        return Sample(observations, states, drawn, self, beginnings)

    def _named_symbols(self, indices: NDArray[Any]) -> NDArray[Any]:
        if not self.emission._arguments["symbols"]:
            return indices
        return np.array(self._core.whole_symbols() or self.emission.symbols).take(indices)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model exactly: as TOML or .hmm if the name ends so, and otherwise as JSON."""
        if not isinstance(self.emission, BuiltIn):
            raise ValueError("emission: a model file holds only built-in families; use pickle")
        self._core.save(_path(path))

    def __getstate__(self) -> tuple[Any, ...]:
        sources, targets, probs = self.arcs
        return (
            self.start,
            probs,
            (sources, targets),
            self.end,
            self.emission,
            self.states,
            self.columns,
            self.emit_on,
            self.labels,
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._build(*state)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, HMM):
            return NotImplemented
        return all(map(np.array_equal, self.__getstate__(), other.__getstate__()))

    def __hash__(self) -> int:
        return hash(tuple(self.states))

    def __repr__(self) -> str:
        if self.n_states > _MOST_STATES_SHOWN:
            family = getattr(self.emission, "family", "custom")
            return f"HMM: {self.n_states} states, {len(self.arcs[2])} arcs, {family} emissions"
        heading, _, tables = self._core.describe().rstrip().partition("\n")
        if self._core.custom is not None:
            heading = f"{self.n_states} states, emission {self.emission!r}"
        return f"HMM: {heading}\n{tables}"


def load(path: str | os.PathLike[str]) -> HMM:
    """Read a model from a JSON, TOML or .hmm file. "cpg-islands" needs no file."""
    return HMM._wrap(Model.load(_path(path)))


def _path(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file's name, not {path!r:.80}")
    return os.fsdecode(path)
