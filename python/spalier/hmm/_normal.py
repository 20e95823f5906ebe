"""What the two Gaussian estimators share: kinds of covariance, and recovery from a collapse."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import spalier

from . import _checks as check
from ._base import BaseHMM, Values
from ._checks import Floats, Numbers, Prior
from ._training import Trained

_KINDS = {"spherical": "spherical", "diag": "diagonal", "full": "full", "tied": "tied"}
# The scatter of the fallback prior, in squared steps. Dependent columns can need the larger one.
_FALLBACK_SHARES = (0.1, 1e4)
_FALLBACK_WARNING = (
    "a Gaussian collapsed onto tied values or too few points, so the model was fitted again with "
    "a weak prior on the variances, scaled to X; fewer states or components may suit X better"
)


class NormalHMM(BaseHMM):
    """An estimator whose emissions are made of Gaussians."""

    _BY_FEATURE = "means_"
    _SAMPLE_TYPE = np.float64

    covariance_type: str
    min_covar: float
    means_prior: ArrayLike
    means_weight: ArrayLike
    means_: Floats

    def _kind(self) -> str:
        return _KINDS[check.choice("covariance_type", self.covariance_type, _KINDS)]

    def _has_matrices(self) -> bool:
        return self._kind() in ("full", "tied")

    def _train(
        self,
        X: Numbers,
        lengths: ArrayLike | None,
        family: dict[str, Any],
        given: Values,
        priors: dict[str, Prior],
    ) -> Trained:
        least = float(check.shaped("min_covar", self.min_covar, least=0))
        try:
            return super()._train(X, lengths, family, given, priors)
        except spalier.CollapsedStateError as error:
            collapse = error
        squared_steps = np.array([_small_step(column) for column in X.T]) ** 2
        for share in _FALLBACK_SHARES:
            variances = np.maximum(share * squared_steps, least)
            scatter = priors["scatter"] + (
                np.diag(variances) if self._has_matrices() else variances
            )
            try:
                trained = super()._train(X, lengths, family, given, priors | {"scatter": scatter})
            except spalier.CollapsedStateError:
                continue
            warnings.warn(_FALLBACK_WARNING, RuntimeWarning, stacklevel=3)
            return trained
        raise collapse


@contextmanager
def about_covars() -> Iterator[None]:
    """Names the attribute in the core's complaints about covariances."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"covars_ is not valid: {error}") from None


def _small_step(column: Numbers) -> float:
    """The lower quartile of the changes between neighbours, ties left out.

    Unlike the standard deviation, it is not inflated by outliers or by the gaps between states.
    """
    values: Floats = column[~np.isnan(column)].astype(np.float64)
    steps = abs(np.diff(values))
    if steps.any():
        return float(np.quantile(steps[steps > 0], 0.25))
    return 1e-3 * float(np.max(abs(values), initial=0)) or 1.0
