"""The points of the cliff sweep, axis by axis."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

import real_data
from problems import COMPONENTS, Array, Family, Problem, Shape, draw

STATES = [*range(1, 41), 63, 65, 100, 300, 1000]
DIMENSIONS = [*range(1, 14), 16, 17, 20, 24, 32, 39, 50, 64, 100]
LENGTHS = [1, 2, 3, 10, 30, 100, 300, 1000, 3000, 10**4, 30_000, 10**5, 10**6, 10**7]
SEQUENCES = [1, 2, 3, 4, 5, 7, 9, 17, 33, 100, 1000, 10**4, 10**5, 10**6]
NEVER_FORGETTING = [2, 3, 4, 8, 16, 32, 64]
SYMBOLS_AND_NUMBERS: list[tuple[Family, int]] = [("categorical", 4), ("full", 1)]
#: A point is sized so that the baseline scores it in about this many nanoseconds.
BUDGET = 4e6


@dataclass(frozen=True)
class Point:
    name: str
    problem: Callable[[], Problem]
    #: Removes values from the data that spalier gets. The baseline keeps the complete data.
    punch: Callable[[Array], Array] | None = None


def _sized(shape: Shape, least: int = 100) -> Shape:
    """`shape` with as many steps as fit the budget: a longer sequence, or more of them."""
    k, d = shape.states, shape.width
    emission = {
        "categorical": 0,
        "diagonal": 10 + d / 4,
        "full": 10 + d + d * d / 8,
        "mixture": COMPONENTS * (10 + d / 4),
    }[shape.family]
    steps = max(least, int(BUDGET / (15 + k * (3 + emission) + k * k / 8)))
    if shape.length == 0:
        return replace(shape, length=steps // shape.sequences)
    return replace(shape, sequences=max(2, steps // shape.length))


def _long(family: Family, states: int, width: int) -> Shape:
    # A covariance needs many more steps than it has dimensions.
    least = 100 if family == "categorical" else 20 * states * width
    return _sized(Shape(family, states, width, sequences=1, length=0), least)


def _short(family: Family, states: int, width: int) -> Shape:
    return _sized(Shape(family, states, width, sequences=0, length=25, spread=20))


def _point(name: str, shape: Shape, punch: Callable[[Array], Array] | None = None) -> Point:
    return Point(name, partial(draw, shape, seed=1), punch)


def _kind(family: Family) -> str:
    return "symbols" if family == "categorical" else "Gaussian"


def states() -> Iterator[Point]:
    for k, (layout, shape) in product(STATES, {"long": _long, "short": _short}.items()):
        dense = shape("categorical", k, 20)
        yield _point(f"K={k} dense {layout}", dense)
        yield _point(f"K={k} left-to-right {layout}", replace(dense, topology="left-to-right"))


def dimension() -> Iterator[Point]:
    for d in DIMENSIONS:
        yield _point(f"D={d} full", _long("full", 4, d))
        yield _point(f"D={d} diagonal", _long("diagonal", 4, d))


def length() -> Iterator[Point]:
    for t in LENGTHS:
        yield _point(f"T={t} K=2 symbols", Shape("categorical", 2, 4, 1, t))
        if t <= 10**6:
            yield _point(f"T={t} K=3 Gaussian", Shape("full", 3, 1, 1, t))
        if t <= 10**5:
            yield _point(f"T={t} K=12 symbols", Shape("categorical", 12, 20, 1, t))


def sequences() -> Iterator[Point]:
    for n, (family, width) in product(SEQUENCES, SYMBOLS_AND_NUMBERS):
        t = max(2, _long(family, 5, width).length // n)
        yield _point(f"N={n} T={t} {_kind(family)}", Shape(family, 5, width, n, t, spread=t // 2))


def sticky() -> Iterator[Point]:
    for digits, k, (family, width) in product([2, 3, 4, 6], [2, 8, 32], SYMBOLS_AND_NUMBERS):
        shape = replace(_long(family, k, width), stay=1 - 10.0**-digits, contrast=0.05)
        yield _point(f"stay=1-1e-{digits} K={k} {_kind(family)}", shape)


def memory() -> Iterator[Point]:
    for k in NEVER_FORGETTING:
        for topology in ("identity", "reducible", "periodic", "left-to-right"):
            shape = replace(_long("categorical", k, 4), topology=topology)
            # A left-to-right chain takes the whole sequence to cross its states.
            shape = replace(shape, stay=1 - k / shape.length) if "left" in topology else shape
            yield _point(f"{topology} K={k}", shape)
            yield _point(f"{topology} K={k} alike", replace(shape, contrast=0.02))


def _without_steps(x: Array) -> Array:
    holed = x.astype(float)
    holed[np.random.default_rng(0).random(len(x)) < 0.1] = np.nan
    return holed


def _without_entries(x: Array) -> Array:
    return np.where(np.random.default_rng(0).random(x.shape) < 0.1, np.nan, x)


def missing() -> Iterator[Point]:
    models: list[tuple[Family, int, int]] = [
        ("categorical", 2, 4),
        ("categorical", 17, 100),
        ("full", 3, 1),
        ("full", 8, 6),
        ("full", 4, 20),
        ("diagonal", 8, 13),
        ("mixture", 5, 13),
    ]
    for family, k, width in models:
        name = f"{family} K={k} width={width}"
        yield _point(f"{name} steps long", _long(family, k, width), _without_steps)
        yield _point(f"{name} steps short", _short(family, k, width), _without_steps)
        if family != "categorical" and width > 1:
            yield _point(f"{name} entries", _long(family, k, width), _without_entries)


def real() -> Iterator[Point]:
    for name, problem in real_data.problems():
        yield Point(name, problem)


#: By name, each axis's description and its points.
AXES: dict[str, tuple[str, Callable[[], Iterator[Point]]]] = {
    "states": ("1 to 1,000 states", states),
    "dimension": ("1 to 100 dimensions", dimension),
    "length": ("1 to 10 million steps", length),
    "sequences": ("1 to 1 million sequences", sequences),
    "sticky": ("Similar states that stay with up to 1 − 1e-6", sticky),
    "memory": ("Chains that never forget", memory),
    "missing": ("10% missing values", missing),
    "real": ("Real data", real),
}
