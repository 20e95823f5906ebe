"""Seeded models with data drawn from them, and the ten workloads."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
#: "full" and "diagonal" are Gaussian; a mixture has `COMPONENTS` diagonal Gaussians a state.
Family = Literal["categorical", "full", "diagonal", "mixture"]
COMPONENTS = 4


def _unused() -> Array:
    return np.empty(0)


@dataclass(frozen=True)
class Model:
    """Plain arrays that every library can take. A family leaves the others' arrays empty."""

    family: Family
    start: Array
    transitions: Array
    probs: Array = field(default_factory=_unused)
    weights: Array = field(default_factory=_unused)
    means: Array = field(default_factory=_unused)
    covariances: Array = field(default_factory=_unused)


@dataclass(frozen=True)
class Problem:
    model: Model
    x: Array
    lengths: Array

    @property
    def bounds(self) -> Array:
        """Where each sequence begins, and where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def part(self, divisor: int) -> Problem:
        """1/`divisor` of the data: fewer sequences if they are many, or else shorter ones.

        Either way, a library that works on many sequences at once still has enough of them.
        """
        if divisor == 1:
            return self
        if len(self.lengths) > self.lengths.max():
            lengths = self.lengths[: len(self.lengths) // divisor]
            return replace(self, x=self.x[: lengths.sum()], lengths=lengths)
        lengths = np.maximum(self.lengths // divisor, 2)
        heads = [self.x[first : first + n] for first, n in zip(self.bounds, lengths, strict=False)]
        return replace(self, x=np.concatenate(heads), lengths=lengths)


@dataclass(frozen=True)
class Shape:
    family: Family
    states: int
    #: Symbols or dimensions.
    width: int
    sequences: int
    #: The mean length; lengths are uniform within `spread` of it.
    length: int
    spread: int = 0
    topology: Literal["dense", "left-to-right", "identity", "reducible", "periodic"] = "dense"
    #: Arcs out of a state of a left-to-right chain, counting its loop.
    arcs: int = 3
    stay: float = 0.9
    #: 1 draws each state's emission on its own; towards 0 the states become alike.
    contrast: float = 1.0


WORKLOADS = {
    "dna2": Shape("categorical", 2, 4, 1, 5_000_000),
    "dna8": Shape("categorical", 8, 4, 1, 2_000_000),
    "regime3": Shape("full", 3, 1, 1, 1_000_000),
    "sensor8": Shape("full", 8, 6, 200, 2000),
    "tags17": Shape("categorical", 17, 10_000, 20_000, 25, spread=20),
    "dense64": Shape("categorical", 64, 256, 1, 100_000),
    "dense256": Shape("categorical", 256, 256, 32, 500),
    "band512": Shape("categorical", 512, 64, 16, 1500, topology="left-to-right"),
    "speech": Shape("mixture", 8, 39, 1000, 60, spread=30, topology="left-to-right", arcs=2),
    "tiny": Shape("full", 3, 1, 1, 100),
}


def normalised(weights: Array) -> Array:
    """Scale the last axis to sum to 1. A row of zeros stays as it is."""
    return np.asarray(weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300))


def draw(shape: Shape, seed: int = 0) -> Problem:
    rng = np.random.default_rng(seed)
    model = _model(shape, rng)
    lengths = shape.length + rng.integers(-shape.spread, shape.spread + 1, shape.sequences)
    return Problem(model, _observations(model, _path(model, lengths, rng), rng), lengths)


def _transitions(shape: Shape, rng: np.random.Generator) -> Array:
    k = shape.states
    source, target = np.indices((k, k))
    if shape.topology == "periodic":
        return normalised(rng.exponential(size=(k, k)) * (source % 2 != target % 2))
    allowed = {
        "dense": True,
        "identity": False,
        "left-to-right": (source < target) & (target < source + shape.arcs),
        "reducible": (source < k // 2) == (target < k // 2),
    }[shape.topology]
    moves = normalised(rng.exponential(size=(k, k)) * (allowed & (source != target)))
    return normalised((1 - shape.stay) * moves + shape.stay * np.eye(k))


def _model(shape: Shape, rng: np.random.Generator) -> Model:
    k, d = shape.states, shape.width

    def blended(per_state: Array) -> Array:
        return np.asarray(shape.contrast * per_state + (1 - shape.contrast) * per_state.mean(0))

    chain = Model(shape.family, rng.dirichlet(np.full(k, 5.0)), _transitions(shape, rng))
    if shape.family == "categorical":
        return replace(chain, probs=blended(rng.dirichlet(np.ones(d), k)))
    if shape.family == "mixture":
        return replace(
            chain,
            start=np.eye(1, k)[0],
            weights=rng.dirichlet(np.full(COMPONENTS, 5.0), k),
            means=blended(rng.normal(0, 0.5, (k, COMPONENTS, d))),
            covariances=blended(rng.uniform(0.5, 1.5, (k, COMPONENTS, d))),
        )
    means = rng.normal(size=(k, d)) if d > 1 else rng.normal(2 * np.arange(k), 0.3).reshape(k, 1)
    if shape.family == "diagonal":
        covariances = rng.uniform(0.5, 1.5, (k, d))
    else:
        factors = rng.normal(size=(k, d, d))
        covariances = np.einsum("kij,klj->kil", factors, factors) / d + np.eye(d) / 2
    return replace(chain, means=blended(means), covariances=blended(covariances))


def _path(model: Model, lengths: Array, rng: np.random.Generator) -> Array:
    # Imported here so that numba stays out of the processes whose memory is measured.
    from walk import walk

    rows = np.vstack([model.transitions, model.start])
    return np.asarray(walk(_thresholds(rows), lengths, rng.random(lengths.sum())))


def _thresholds(rows: Array) -> Array:
    """Running sums that end in exactly 1, so that no draw falls past the last choice."""
    sums = rows.cumsum(-1)
    return np.asarray(sums / sums[:, -1:])


def _choices(rows: Array, path: Array, rng: np.random.Generator) -> Array:
    """One draw from `rows[state]` for each state of `path`."""
    from walk import choose

    return np.asarray(choose(_thresholds(rows), path, rng.random(len(path))))


def _observations(model: Model, path: Array, rng: np.random.Generator) -> Array:
    if model.family == "categorical":
        return _choices(model.probs, path, rng)
    noise = rng.normal(size=(len(path), model.means.shape[-1]))
    if model.family == "full":
        for state, root in enumerate(np.linalg.cholesky(model.covariances)):
            noise[path == state] @= root.T
        return np.asarray(model.means[path] + noise)
    which = (path, _choices(model.weights, path, rng)) if model.family == "mixture" else (path,)
    return np.asarray(model.means[which] + np.sqrt(model.covariances[which]) * noise)
