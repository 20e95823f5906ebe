"""The four operations, and how they are timed."""

from __future__ import annotations

import resource
import sys
import time
from collections.abc import Callable
from typing import Any

OPERATIONS = {"score": "Score", "viterbi": "Viterbi", "posteriors": "Posteriors", "em": "EM step"}
#: One timed fit makes this many updates.
EM_STEPS = 4

#: By operation, a call that gives the log-likelihood, the best path's log-probability,
#: the T×K posteriors, or the transitions after `EM_STEPS` updates.
Calls = dict[str, Callable[[], Any]]


def seconds(call: Callable[[], object], at_least: float) -> float:
    """The mean time of as many calls as fill `at_least` seconds."""
    began, calls = time.perf_counter(), 0
    while True:
        call()
        calls += 1
        if (spent := time.perf_counter() - began) >= at_least:
            return spent / calls


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    """The result of one call, and its seconds."""
    began = time.perf_counter()
    return call(), time.perf_counter() - began


def nanoseconds_per_step(spent: float, operation: str, steps: int) -> float:
    return spent * 1e9 / steps / (EM_STEPS if operation == "em" else 1)


def peak_megabytes() -> float:
    """The most memory that this process has had resident."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
