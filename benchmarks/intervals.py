"""How often the 95% intervals of `fit.summary()` cover the truth, on simulated data."""

import argparse
from collections import defaultdict

import numpy as np
import spalier

MOVES = [[0.9, 0.1], [0.2, 0.8]]
EMISSIONS = {
    "gaussian": spalier.Gaussian([[0, 0], [2, 1]], [[[1, 0.5], [0.5, 1]], [[2, -0.6], [-0.6, 1]]]),
    "poisson": spalier.Poisson([[3], [9]]),
    "categorical": spalier.Categorical([[0.8, 0.15, 0.05], [0.1, 0.2, 0.7]]),
}


def coverage(family: str, runs: int, steps: int) -> dict[str, float]:
    """The share for each kind of parameter. An interval that is missing counts as a miss."""
    model = spalier.HMM([2 / 3, 1 / 3], MOVES, EMISSIONS[family])
    hits = defaultdict(list)
    for seed in range(runs):
        data = model.sample(steps, seed=seed).observations
        if seed == 0:
            truth = spalier.fit(data, init=model, max_iter=0).summary()
        summary = spalier.fit(data, init=model).summary()
        for true in truth.estimates + truth.stationary + truth.dwell_times:
            found = summary[true.name]
            is_hit = found.lower is not None and found.lower <= true.estimate <= found.upper
            hits[true.name.split("[")[0]].append(is_hit)
    # One sequence says too little about its start for an interval.
    return {kind: float(np.mean(found)) for kind, found in hits.items() if kind != "start"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--steps", type=int, default=1000)
    arguments = parser.parse_args()
    for family in EMISSIONS:
        shares = coverage(family, arguments.runs, arguments.steps)
        print(f"| {family} | {', '.join(f'{kind} {s:.1%}' for kind, s in shares.items())} |")
