"""Default fits to twelve real series with two to five states, against the best known optima.

Reads the series from the folder that SPALIER_DATA names.
"""

from __future__ import annotations

import argparse
import json
import logging
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import spalier
from hmmlearn import hmm

#: A fit this near the best known log-likelihood has found it.
NEAR = 0.1


@dataclass(frozen=True)
class Cell:
    name: str
    x: np.ndarray
    lengths: list[int]
    states: int
    #: "poisson", "diagonal" or "full".
    kind: str
    best: float
    least_eigenvalue: float

    def fit(self, **options: object) -> spalier.Fit:
        if "init" not in options:
            options |= {"states": self.states, **self.family}
        return spalier.fit(self.x, self.lengths, **options)

    @property
    def family(self) -> dict[str, str]:
        if self.kind == "poisson":
            return {"emission": "poisson"}
        return {"emission": "gaussian", "covariance": self.kind}

    def is_sound(self, model: spalier.HMM) -> bool:
        """Whether every Gaussian has five expected points and some width in every direction."""
        if self.kind == "poisson":
            return True
        matrices = [np.diag(c) if c.ndim == 1 else c for c in model.emission.covariances]
        unit = np.outer(self.x.std(0), self.x.std(0))
        wide = np.linalg.eigvalsh(matrices / unit).min() >= self.least_eigenvalue
        return bool(wide and model.posteriors(self.x, self.lengths).sum(0).min() >= 5)

    def hmmlearn_seconds(self, seed: int) -> float:
        options = {"n_components": self.states, "n_iter": 10_000, "random_state": seed}
        if self.kind == "poisson":
            model, x = hmm.PoissonHMM(**options), self.x.astype(int)
        else:
            kind = "diag" if self.kind == "diagonal" else "full"
            model, x = hmm.GaussianHMM(covariance_type=kind, **options), self.x
        began = time.perf_counter()
        model.fit(x, self.lengths)
        return time.perf_counter() - began


def _values(name: str, table: np.ndarray, columns: list[str]) -> np.ndarray:
    if name == "basicmotions":
        table = table[table["split"] == "train"]
    x = np.column_stack([table[column] for column in columns]).astype(float)
    if name == "elk-logstep":
        return np.log(x[x[:, 0] > 0])
    if name.startswith("sp500"):
        returns = np.diff(np.log(x[table["Date"] >= "2012-12-31"]), axis=0)
        return 100 * returns if name.endswith("pct") else returns
    return x


def cells() -> Iterator[Cell]:
    folder = Path(os.environ["SPALIER_DATA"]) / "series"
    for name, entry in json.loads((folder / "best-known.json").read_text())["sets"].items():
        options = {"names": True, "dtype": None, "missing_values": "NA", "encoding": "utf-8"}
        table = np.genfromtxt(folder / entry["file"], delimiter=",", **options)
        x = _values(name, table, entry["columns"])
        kind = next(k for k in ("poisson", "diagonal", "full") if k in entry["family"].lower())
        for states, known in entry["states"].items():
            least = entry.get("min_eigenvalue", 0)
            yield Cell(name, x, entry["lengths"], int(states), kind, known["loglik"], least)


def saved_passes(cell: Cell, seed: int) -> float:
    """How many times fewer passes acceleration needs to converge."""
    start = spalier.initial_model(
        cell.x, cell.lengths, states=cell.states, seed=seed, **cell.family
    )
    try:
        return cell.fit(init=start, accelerate=False).passes / cell.fit(init=start).passes
    except spalier.CollapsedStateError:
        return np.nan


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark optima", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[0, 1, 2])
    logging.disable()
    problems = list(cells())
    for seed in parser.parse_args().seeds:
        began = time.perf_counter()
        fits = [cell.fit(seed=seed) for cell in problems]
        ours = time.perf_counter() - began
        theirs = sum(cell.hmmlearn_seconds(seed) for cell in problems)
        misses = [
            f"{cell.name} {cell.states} ({fit.log_likelihood - cell.best:+.2f})"
            for cell, fit in zip(problems, fits, strict=True)
            if fit.log_likelihood < cell.best - NEAR or not cell.is_sound(fit.model)
        ]
        saved = np.nanmedian([saved_passes(cell, seed) for cell in problems])
        print(f"seed {seed}: {len(problems) - len(misses)} of {len(problems)} in {ours:.2f} s")
        print(f"  missed: {', '.join(misses) or 'none'}")
        print(f"  one run of hmmlearn on each: {theirs:.2f} s")
        print(f"  acceleration: {saved:.1f} times fewer passes, at the median")


if __name__ == "__main__":
    main()
