"""The four operations, and how they are timed."""

from __future__ import annotations

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

OPERATIONS = {"score": "Score", "viterbi": "Viterbi", "posteriors": "Posteriors", "em": "EM step"}
#: One timed fit makes this many updates.
EM_STEPS = 4
#: The bytes in which `ru_maxrss` counts.
MEMORY_UNIT = 1 if sys.platform == "darwin" else 1024
#: A process inherits its parent's peak memory, so a small one starts the command.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

#: By operation, a call that gives the log-likelihood, the best path's log-probability,
#: the T×K posteriors, or the start and the transitions after `EM_STEPS` updates.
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
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MEMORY_UNIT / 1e6


def launched(command: Iterable[object]) -> tuple[float, float]:
    """The seconds of a command from start to exit, and its peak megabytes."""
    report = subprocess.check_output([sys.executable, "-c", LAUNCHER, *map(str, command)])
    spent, peak = map(float, report.split())
    return spent, peak * MEMORY_UNIT / 1e6


def comparable(answer: Any) -> Any:
    """An answer as one array.

    A fitted chain becomes the distribution of its first two states, because the row of a state
    that the data all but never visits is decided by each library's way of underflowing.
    """
    if isinstance(answer, tuple):
        start, transitions = map(np.asarray, answer)
        return start[:, None] * transitions
    return np.asarray(answer)


def agree(answer: Any, expected: Any) -> bool:
    return bool(np.allclose(comparable(answer), comparable(expected), rtol=1e-8, atol=1e-6))
