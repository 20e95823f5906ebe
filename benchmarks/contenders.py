"""The libraries in the comparison, and the measurement of one of them on one workload."""

from __future__ import annotations

import importlib
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from problems import Problem
from timing import (
    EM_STEPS,
    OPERATIONS,
    Calls,
    agree,
    comparable,
    nanoseconds_per_step,
    peak_megabytes,
    seconds,
    timed,
)

#: A cell is the best of up to this many runs, which stop once they have taken `PATIENCE` seconds.
RUNS, PATIENCE = 7, 0.4


@dataclass(frozen=True)
class Contender:
    module: str
    options: dict[str, Any] = field(default_factory=dict)
    #: Whether the first call compiles, and so cannot be the only one.
    compiles: bool = False
    #: For a slow library, the workloads of which it gets only 1/n.
    divisors: dict[str, int] | None = None

    def calls(self, problem: Problem) -> Calls:
        module = importlib.import_module(f"libraries.{self.module}")
        return dict(module.calls(problem, **self.options))

    def divisor(self, workload: str, operation: str) -> int:
        if self.divisors is None or workload == "tiny":
            return 1
        return self.divisors.get(workload, 1) * (EM_STEPS if operation == "em" else 1)


SPALIER, ONE_THREAD, BASELINE = "spalier", "spalier, one thread", "numba baseline"
CONTENDERS = {
    SPALIER: Contender("ours"),
    ONE_THREAD: Contender("ours", {"threads": 1}),
    BASELINE: Contender("baseline", compiles=True),
    "dynamax": Contender(
        "dynamax", compiles=True, divisors={"dense64": 4, "dense256": 2, "band512": 8}
    ),
    "hmmlearn, scaling": Contender(
        "hmmlearn", {"implementation": "scaling"}, divisors={"dense256": 4, "band512": 16}
    ),
    "hmmlearn, log": Contender(
        "hmmlearn",
        {"implementation": "log"},
        divisors={
            "dna2": 4,
            "dna8": 4,
            "tags17": 4,
            "dense64": 8,
            "dense256": 16,
            "band512": 64,
            "speech": 2,
        },
    ),
}


@dataclass
class Result:
    """One library on one workload."""

    #: Per time step, by operation. An operation that failed is left out.
    nanoseconds: dict[str, float] = field(default_factory=dict)
    #: By operation, why it failed or how its answer differs from spalier's.
    faults: dict[str, str] = field(default_factory=dict)
    #: The peak of the process after the posteriors, which come first.
    megabytes: float = 0


def measure(name: str, workload: str, file: Path, quick: bool) -> Result:
    """Needs a process of its own, or the peak memory is someone else's."""
    np.seterr(all="ignore")
    contender, problem, result = CONTENDERS[name], pickle.loads(file.read_bytes()), Result()
    for operation in sorted(OPERATIONS, key=lambda operation: operation != "posteriors"):
        share = problem.part(contender.divisor(workload, operation))
        call = contender.calls(share)[operation]
        try:
            answer, first = timed(call)
        except (ValueError, np.linalg.LinAlgError) as error:
            result.faults[operation] = f"fails with {type(error).__name__}: {error}"
            continue
        if operation == "posteriors":
            result.megabytes = peak_megabytes()
        runs = [] if contender.compiles else [first]
        while not runs or (len(runs) < (2 if quick else RUNS) and sum(runs) < PATIENCE):
            runs.append(seconds(call, at_least=0.02))
        result.nanoseconds[operation] = nanoseconds_per_step(min(runs), operation, len(share.x))
        expected = CONTENDERS[SPALIER].calls(share)[operation]()
        if not agree(answer, expected):
            gap = np.abs(comparable(answer) - comparable(expected)).max()
            result.faults[operation] = f"differs by {gap:.1g}" if gap >= 0 else "gives NaN"
    return result
