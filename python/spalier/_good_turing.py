"""Simple Good-Turing estimation."""

from __future__ import annotations

from dataclasses import dataclass

from numpy.typing import ArrayLike

from . import _core
from ._values import Floats


@dataclass(frozen=True, eq=False)
class GoodTuring:
    """Probabilities from counts, with some set aside for what was never seen.

    Attributes:
        probs: One for each count. Those of the zeros share `unseen`; without zeros they sum to
            1 − `unseen`.
        unseen: The probability of everything that was never seen.
        slope: That of the fitted line, or None if Witten-Bell smoothing was used instead.
    """

    probs: Floats
    unseen: float
    slope: float | None


def good_turing(counts: ArrayLike) -> GoodTuring:
    """Estimate probabilities from how often each type was seen, by Simple Good-Turing.

    The method needs a type that was seen once, another that was seen more often, and a slope below
    −1. Other tables get Witten-Bell smoothing: with N observations of T types, a count r becomes
    r / (N + T).
    """
    return GoodTuring(*_core.good_turing(counts))
