"""A fit's estimates, with standard errors and intervals."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ._layout import FLAT
from ._values import Floats

if TYPE_CHECKING:
    from ._fitting import Fit

_OF_THE_FIT = (
    "log_likelihood",
    "aic",
    "bic",
    "parameters",
    "observations",
    "converged",
    "starts",
    "starts_agreed",
)


@dataclass(frozen=True)
class Estimate:
    """A parameter, or a number that follows from the parameters.

    Attributes:
        name: Such as "transitions[Low][High]" or "means[0][x]".
        estimate: Its value in the fitted model.
        std_error, lower, upper: Its standard error and interval, or None as `status` explains.
        status: "estimated", "fixed", "boundary", "unidentified" or "not at a maximum".
        shared_with: The other states that are tied to this parameter.
    """

    name: str
    estimate: float
    std_error: float | None
    lower: float | None
    upper: float | None
    status: str
    shared_with: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """How well the data determines a fit. `summary[name]` is one `Estimate`.

    Attributes:
        level: The confidence level of the intervals.
        estimates: Every parameter but the zeros that training began with, and the correlation
            that goes with each covariance. What is tied comes once.
        occupancy: Each state's expected share of the data's steps.
        stationary: Each state's share of the steps in the long run.
        dwell_times: Each state's mean number of consecutive steps.
        notes: Why errors are missing or in doubt.

    The others are those of the `Fit`.
    """

    level: float
    estimates: list[Estimate]
    occupancy: Floats
    stationary: list[Estimate]
    dwell_times: list[Estimate]
    notes: list[str]
    log_likelihood: float
    aic: float
    bic: float
    parameters: int
    observations: int
    converged: bool
    starts: int
    starts_agreed: int
    _text: str = field(repr=False)

    def _all(self) -> list[Estimate]:
        return self.estimates + self.stationary + self.dwell_times

    def __getitem__(self, name: str) -> Estimate:
        for estimate in self._all():
            if estimate.name == name:
                return estimate
        last = self.estimates[-1].name
        raise KeyError(f"the summary has no {name!r}; its names are like {last!r}")

    def to_frame(self) -> Any:
        """Return `estimates`, `stationary` and `dwell_times` as the rows of a data frame."""

        def column(name: str, kind: type) -> Any:
            return np.array([getattr(row, name) for row in self._all()], dtype=kind)

        numbers = dict.fromkeys(["estimate", "std_error", "lower", "upper"], float)
        kinds: dict[str, type] = {"name": str, **numbers, "status": str}
        return FLAT.frames({name: column(name, kind) for name, kind in kinds.items()}, dict)

    def __repr__(self) -> str:
        return self._text


def summarise(fit: Fit, level: object, threads: int | None) -> Summary:
    if not isinstance(level, Real):
        raise TypeError(f"level must be a number between 0 and 1, not {level!r:.80}")
    fitted = vars(fit).get("_fitted")
    if fitted is None:
        raise ValueError(
            "a pickled fit does not keep its data; call summary() before pickling, "
            "or fit again with init=fit.model"
        )
    text, encoded = fitted.summary(float(level), threads)
    fields = json.loads(encoded)
    for name in ("estimates", "stationary", "dwell_times"):
        fields[name] = list(map(_estimate, fields[name]))
    fields["occupancy"] = np.array(fields["occupancy"])
    fields |= {name: getattr(fit, name) for name in _OF_THE_FIT}
    return Summary(**fields, _text=text.rstrip())


def _estimate(fields: dict[str, Any]) -> Estimate:
    # JSON has no infinity, which a dwell time can be.
    present = ["estimate", "upper"] if fields["status"] == "estimated" else ["estimate"]
    fields.update({name: math.inf for name in present if fields[name] is None})
    return Estimate(**fields)
