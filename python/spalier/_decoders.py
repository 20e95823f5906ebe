"""The methods of a model that go beyond one best path, and what they return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from . import _core as core
from ._inputs import prepare
from ._labels import by_row, take_column
from ._layout import FLAT
from ._results import Path
from ._values import Floats, Integers

if TYPE_CHECKING:
    from ._model import HMM


@dataclass(frozen=True, eq=False, repr=False)
class Trellis:
    """A row for each step of one sequence, and a column for each state. It prints as a table.

    Attributes:
        kind: "viterbi", "forward", "backward" or "posterior".
        state_names: The names of the columns.
        has_start_row: Whether a row precedes the first step, as when transitions emit.
        logs: The natural logarithms of the probabilities.
        back_pointers: For Viterbi, the state from which the best path enters each cell, or -1.
        path: The state of the most probable path in each row.
        log_prob: ln p(path, sequence).
        log_likelihood: ln p(sequence).
    """

    kind: str
    state_names: list[str]
    has_start_row: bool
    logs: Floats
    back_pointers: Integers | None
    path: Integers
    log_prob: float
    log_likelihood: float
    _text: str

    @property
    def probabilities(self) -> Floats:
        """The table as probabilities, which underflow to 0 in a long sequence."""
        return np.exp(self.logs)

    @property
    def minus_log10(self) -> Floats:
        """The table as -log10 of the probabilities."""
        return cast(Floats, 0.0 - self.logs / np.log(10))

    def __repr__(self) -> str:
        return self._text.rstrip()


class Difference(NamedTuple):
    """The steps `start:stop` of a sequence have this label, but were decoded as this state."""

    sequence: int
    start: int
    stop: int
    label: str
    state: str


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well decoded states agree with labels. Unlabelled steps do not count.

    Attributes:
        accuracy: `correct / labelled`.
        confusion: The number of steps with each of `label_names` and each of `state_names`.
        matched_up: Whether states were paired with labels for the highest accuracy, not by name.
        matching: The label that each state stands for, or None.
        differences: The stretches where they disagree.
    """

    accuracy: float
    correct: int
    labelled: int
    label_names: list[str]
    state_names: list[str]
    confusion: Integers
    matched_up: bool
    matching: dict[str, str | None]
    differences: list[Difference]
    _text: str

    def __repr__(self) -> str:
        return self._text.rstrip()


class Decoders:
    """Part of `HMM`."""

    _core: core.Model
    _target: core.Target

    def best_paths(
        self,
        X: Any,
        n: int,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> list[Any]:
        """Return the `n` most probable paths, the best first; fewer if no more are possible.

        For a list of sequences, or with `lengths` or `by`, there is one such list per sequence.
        """
        is_divided = lengths is not None or by is not None
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        ranked = core.best_paths(self._core, (X, lengths, threads), n)
        if is_divided or layout.lengths is not None:
            return [[Path(cast("HMM", self), FLAT, *path) for path in paths] for paths in ranked]
        return [Path(cast("HMM", self), layout, *path) for path in ranked[0]]

    def sample_paths(
        self,
        X: Any,
        n: int,
        lengths: Any = None,
        *,
        seed: int = 0,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> list[Path]:
        """Draw `n` paths from p(path | X), each lined up with `X` like Viterbi's."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        paths = core.sample_paths(self._core, (X, lengths, threads), n, seed)
        return [Path(cast("HMM", self), layout, *path) for path in paths]

    def possible_posterior_path(
        self,
        X: Any,
        lengths: Any = None,
        *,
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Path:
        """Return, of all possible paths, the one with the most states right on average."""
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        path = core.possible_posterior_path(self._core, (X, lengths, threads))
        return Path(cast("HMM", self), layout, *path)

    def explain(
        self, X: Any, trellis: str = "viterbi", *, log10: bool = False, columns: Any = None
    ) -> Trellis:
        """Return the "viterbi", "forward", "backward" or "posterior" trellis of one sequence.

        It prints as probabilities, or with `log10` as -log10 of them.
        """
        X, lengths, _ = prepare(X, None, None, columns, self._target)
        return Trellis(**core.explain(self._core, (X, lengths, None), trellis, log10))

    def evaluate(
        self,
        X: Any,
        labels: Any,
        lengths: Any = None,
        *,
        method: str = "viterbi",
        by: Any = None,
        columns: Any = None,
        threads: int | None = None,
    ) -> Evaluation:
        """Decode `X` by "viterbi", "posterior" or "possible", and compare with the true states.

        `labels` holds one per row, or names a column. If no label is the name of a state, or the
        states are merely numbered, they are first paired up so that the most steps agree.
        """
        X, labels = take_column(X, labels)
        X, lengths, layout = prepare(X, lengths, by, columns, self._target)
        labels = by_row(labels, layout.lengths)
        fields = core.evaluate(self._core, (X, lengths, threads), labels, method)
        fields["matching"] = dict(fields["matching"])
        fields["differences"] = list(map(Difference._make, fields["differences"]))
        return Evaluation(**fields)
