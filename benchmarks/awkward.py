"""Default fits to seeded, awkward data. Each must end in a valid model or a ValueError."""

from __future__ import annotations

import argparse
import re
import warnings
from collections import Counter
from typing import Any

import numpy as np
import spalier

FAULTS = (
    "constant column",
    "duplicate column",
    "outlier",
    "few values",
    "more columns than rows",
    "sequences of length 1",
    "mostly missing",
)


def problem(seed: int) -> tuple[np.ndarray, dict[str, Any]]:
    rng = np.random.default_rng(seed)
    faults = {FAULTS[seed % len(FAULTS)], *rng.choice(FAULTS, rng.integers(2))}
    rows, width = rng.choice([6, 20, 80]), rng.integers(1, 4)
    if "more columns than rows" in faults:
        rows, width = rng.integers(2, 8), 8
    emission = rng.choice(["gaussian", "gaussian", "gaussian_mixture", "poisson"])
    x = rng.normal(size=(rows, width)) + 4 * (np.arange(rows) // 5 % 2)[:, None]
    x = abs(x).round() if emission == "poisson" else x * 10.0 ** rng.integers(-6, 7)
    if "few values" in faults:
        x = x[rng.integers(2, size=rows)]
    if "outlier" in faults:
        x[rng.integers(rows), 0] = 10.0 ** rng.integers(3, 15)
    if "constant column" in faults:
        x[:, -1] = x[0, -1]
    if "duplicate column" in faults:
        x = np.column_stack([x, x[:, 0]])
    if "mostly missing" in faults:
        x[rng.random(x.shape) < 0.8] = np.nan
    options = {"states": rng.integers(1, 5), "emission": str(emission)}
    if emission != "poisson":
        options["covariance"] = str(rng.choice(["full", "diagonal", "spherical", "tied"]))
    if "sequences of length 1" in faults:
        options["lengths"] = [1] * rows
    return x, options


def outcome(seed: int) -> str:
    x, options = problem(seed)
    try:
        fit = spalier.fit(x, **options)
    except ValueError as error:
        return "error: " + re.sub(r"\d+", "N", str(error))
    posteriors = fit.model.posteriors(x, options.get("lengths"))
    if not (np.isfinite(fit.bic) and np.allclose(posteriors.sum(1), 1)):
        raise SystemExit(f"seed {seed} gave an invalid model")
    kind = "regularised" if fit.regularised else "with a warning" if fit.warning else "sound"
    return f"model, {kind}" + ("" if fit.converged else ", not converged")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark awkward", description=__doc__)
    parser.add_argument("fits", nargs="?", type=int, default=5000)
    warnings.simplefilter("ignore", UserWarning)
    for ending, count in Counter(map(outcome, range(parser.parse_args().fits))).most_common():
        print(f"{count:5}  {ending}")


if __name__ == "__main__":
    main()
