"""Prints the table of training methods in docs/training.md. Needs SPALIER_DATA."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import spalier

SEEDS = range(10)
STATES = (2, 3)
METHODS: dict[str, dict[str, Any]] = {
    "Baum-Welch": {},
    "Baum-Welch, `accelerate=False`": {"accelerate": False},
    "Viterbi training": {"method": "viterbi"},
    "Annealing, `polish=False`": {"method": "anneal", "polish": False},
    "Annealing": {"method": "anneal"},
    "Genetic, `polish=False`": {"method": "genetic", "polish": False},
    "Genetic": {"method": "genetic"},
}


def cells(counts: Any, states: int, options: dict[str, Any]) -> str:
    scores, seconds = [], []
    for seed in SEEDS:
        began = time.perf_counter()
        fit = spalier.fit(
            counts, states=states, emission="poisson", seed=seed, threads=1, **options
        )
        seconds.append(time.perf_counter() - began)
        scores.append(fit.log_likelihood)
    return f"{np.median(scores):.4f} | {min(scores):.4f} | {1000 * np.median(seconds):.0f}"


def main() -> None:
    path = Path(os.environ["SPALIER_DATA"], "series/earthquakes.csv")
    counts = np.loadtxt(path, delimiter=",", skiprows=1, usecols=1)
    print("| Method |", *(f"{states} states: median | worst | ms |" for states in STATES))
    print("| --- |", *["---: |"] * (3 * len(STATES)))
    for name, options in METHODS.items():
        print(f"| {name} |", *(f"{cells(counts, states, options)} |" for states in STATES))


if __name__ == "__main__":
    main()
