"""How spalier's time grows with the data, and with the size of a sparse chain."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse
import spalier

from libraries import ours
from problems import WORKLOADS, draw
from timing import OPERATIONS, peak_megabytes, seconds

ARCS = 3


def _best(call: Callable[[], object]) -> float:
    return min(seconds(call, at_least=0.002) for _ in range(3))


def tenfold(quick: bool) -> str:
    """Time each workload beside a tenth of it."""
    rows = []
    for name, shape in WORKLOADS.items():
        if name == "tiny" or (quick and name != "speech"):
            continue
        large = draw(shape)
        small = large.part(10)
        scale = 10 * len(small.x) / len(large.x)
        on_small, on_large = ours.calls(small), ours.calls(large)
        factors = {op: scale * _best(on_large[op]) / _best(on_small[op]) for op in OPERATIONS}
        print(f"{name:<40}" + "".join(f"{factor:11.1f}" for factor in factors.values()))
        rows += [(factor, name, op) for op, factor in factors.items()]
    factor, name, op = max(rows)
    median = np.median([row[0] for row in rows])
    return (
        f"Ten times the data takes {median:.1f} times as long at the median, "
        f"and at most {factor:.1f} times ({name}, {op})."
    )


def _ring(states: int, rng: np.random.Generator) -> spalier.HMM:
    sources = np.repeat(np.arange(states), ARCS)
    targets = (sources + np.tile(np.arange(ARCS), states)) % states
    weights = rng.dirichlet(np.full(ARCS, 5.0), states).ravel()
    transitions = scipy.sparse.csr_array((weights, (sources, targets)))
    emission = spalier.Categorical(rng.dirichlet(np.full(4, 5.0), states))
    return spalier.HMM(np.full(states, 1 / states), transitions, emission)


def sparse(quick: bool) -> str:
    """Time ever larger chains of three arcs a state, in nanoseconds per arc and step."""
    rng, steps = np.random.default_rng(0), 20 if quick else 200
    x = rng.integers(0, 4, steps)
    for states in (1000, 10_000, 100_000):
        model = _ring(states, rng)
        score, viterbi = (
            _best(partial(method, x)) * 1e9 / (steps * states * ARCS)
            for method in (model.log_likelihood, model.viterbi)
        )
        print(f"{f'K={states}, ns per arc and step':<40}{score:11.2f}{viterbi:11.2f}")
    return (
        f"A chain of {states:,} states with {ARCS} arcs each scores {steps} steps in "
        f"{score:.2f} ns per arc and step, and decodes them in {viterbi:.2f} ns. The process peaks "
        f"at {peak_megabytes():,.0f} MB, where a K×K matrix would take 80,000 MB."
    )
