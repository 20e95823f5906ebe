"""How a tagger's tags compare with the true ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple


class TokenScores(NamedTuple):
    """How many of some tokens got their true tag. The accuracy of no tokens is None."""

    accuracy: float | None
    tokens: int
    correct: int


class SpanScores(NamedTuple):
    """How many entities were found, with the right bounds and type. A fraction of nothing is 0."""

    precision: float
    recall: float
    f1: float
    true: int
    predicted: int
    correct: int


@dataclass(frozen=True, repr=False)
class TaggerEvaluation:
    """A tagger's scores on a corpus, as fractions. It prints as tables.

    Attributes:
        accuracy: `correct / tokens`.
        tokens: The tokens of the corpus.
        correct: Those that got their true tag.
        known: The same for the words that the training corpus held.
        unknown: The same for the other words.
        confusions: `(true tag, predicted tag, count)` for every mistake, the commonest first.
        precision: The fraction of the tagger's entities that are right; None if it marks none.
        recall: The fraction of the true entities that were found.
        f1: The harmonic mean of the two.
        types: The scores of each type of entity.
    """

    accuracy: float
    tokens: int
    correct: int
    known: TokenScores
    unknown: TokenScores
    confusions: list[tuple[str, str, int]]
    precision: float | None
    recall: float | None
    f1: float | None
    types: dict[str, SpanScores]
    _text: str

    @classmethod
    def _of(cls, scores: dict[str, Any], text: str) -> TaggerEvaluation:
        return cls(
            scores["accuracy"],
            scores["tokens"],
            scores["correct"],
            TokenScores(**scores["known"]),
            TokenScores(**scores["unknown"]),
            [(one["true"], one["predicted"], one["count"]) for one in scores["confusions"]],
            scores.get("precision"),
            scores.get("recall"),
            scores.get("f1"),
            {kind: SpanScores(**spans) for kind, spans in scores.get("types", {}).items()},
            text,
        )

    def __repr__(self) -> str:
        return self._text.rstrip()
