"""Estimators for real numbers."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

import spalier

from . import _checks as check
from ._base import N_ITER, TOL, BaseHMM, Values
from ._checks import Floats, Numbers, Prior, RandomState
from ._normal import NormalHMM, about_covars


class GaussianHMM(NormalHMM):
    """An HMM in which each state emits from one Gaussian.

    `means_` (letter "m") is n_components × n_features, and `covars_` (letter "c") holds a matrix
    for each state. `covariance_type` is "spherical", "diag", "full" or "tied".

    `means_prior` is worth `means_weight` observations. `covars_prior` is added to each sum of
    squared deviations, and `covars_weight` less 1 (less n_features, for matrices) to its divisor.
    If a state collapses, the fit warns and starts again with a weak prior that is scaled to the
    data and is at least `min_covar`.
    """

    _BLOCKS: ClassVar = BaseHMM._BLOCKS | {
        "m": ("means_", "means"),
        "c": ("covars_", "covariances"),
    }

    covars_prior: ArrayLike
    covars_weight: ArrayLike

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = 0.0,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike = 0.0,
        covars_weight: ArrayLike = 1,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    @property
    def covars_(self) -> Floats:
        """The covariances, n_components × n_features × n_features whatever their type.

        They can be set in that shape or in the type's own: n_components (spherical),
        n_components × n_features (diag) or n_features × n_features (tied).
        """
        if "covars_" not in self.__dict__:
            raise AttributeError("covars_ is not set: call fit, or assign it")
        stored: Floats = self.__dict__["covars_"]
        if stored.ndim == 3:
            return stored
        features = stored.shape[1] if stored.ndim == 2 else self.n_features or 1
        return stored.reshape(len(stored), -1, 1) * np.eye(features)

    @covars_.setter
    def covars_(self, value: ArrayLike) -> None:
        covars, kind, states = check.finite("covars_", value), self._kind(), self._states()
        if kind == "spherical" and covars.size == states:
            covars = covars.reshape(states, 1)
        means = np.zeros((states, np.atleast_1d(covars).shape[-1]))
        with about_covars():
            stored = np.array(spalier.Gaussian(means, covars, kind).covariances)
        self.__dict__["covars_"] = stored[:, 0] if kind == "spherical" else stored

    def _emission(self, values: Values, states: int) -> spalier.Gaussian:
        means = check.shaped("means_", values["means_"], states, self._stated_features())
        kind = self._kind()
        with about_covars():
            return spalier.Gaussian(means, values["covars_"], kind)

    def _family(self, X: Numbers, given: Values) -> dict[str, Any]:
        return {"emission": "gaussian", "covariance": self._kind()}

    def _emission_priors(self, states: int, features: int) -> dict[str, Prior]:
        axes = (features, features) if self._has_matrices() else (features,)
        freedom = _per_state("covars_weight", self.covars_weight, states)
        return {
            "means": check.prior("means_prior", self.means_prior, states, features),
            "means_weight": _per_state("means_weight", self.means_weight, states, least=0),
            # Spread out, since hmmlearn adds a single number off the diagonal too.
            "scatter": _scatter("covars_prior", self.covars_prior, (states,), axes),
            "scatter_weight": np.maximum(freedom - (features if self._has_matrices() else 1), 0),
        }


class GMMHMM(NormalHMM):
    """An HMM in which each state emits from a mixture of `n_mix` Gaussians.

    `weights_` (letter "w") is n_components × n_mix, and `means_` (letter "m") has a further axis
    of n_features. `covars_` (letter "c") is shaped like the weights if "spherical" and like the
    means if "diag". It has a matrix for each Gaussian if "full", and for each state if "tied".

    For matrices, `covars_prior` and `covars_weight` are the scale and degrees of freedom of an
    inverse Wishart prior; for variances, the shape and scale of an inverse gamma. `None` adds
    nothing. The other priors and `min_covar` are as in `GaussianHMM`.
    """

    _BLOCKS: ClassVar = GaussianHMM._BLOCKS | {"w": ("weights_", "weights")}

    n_mix: int
    weights_prior: ArrayLike
    covars_prior: ArrayLike | None
    covars_weight: ArrayLike | None
    weights_: Floats
    covars_: Floats

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float = 0.0,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: RandomState = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _emission(self, values: Values, states: int) -> spalier.GaussianMixture:
        mix, kind = check.whole("n_mix", self.n_mix, 1), self._kind()
        weights = check.distributions("weights_", values["weights_"], states, mix)
        means = check.shaped("means_", values["means_"], states, mix, self._stated_features())
        covars = check.finite("covars_", values["covars_"])
        with about_covars():
            return spalier.GaussianMixture(weights, means, covars, kind)

    def _values(self, model: spalier.HMM) -> Values:
        values = super()._values(model)
        if self._kind() == "spherical":
            values["covars_"] = values["covars_"][..., 0]
        elif self._kind() == "tied":
            values["covars_"] = values["covars_"][:, 0]
        return values

    def _family(self, X: Numbers, given: Values) -> dict[str, Any]:
        mix = check.whole("n_mix", self.n_mix, 1)
        return {"emission": "gaussian_mixture", "components": mix, "covariance": self._kind()}

    def _emission_priors(self, states: int, features: int) -> dict[str, Prior]:
        each = states, self.n_mix
        covariance_prior = self._inverse_wishart if self._has_matrices() else self._inverse_gamma
        scatter, scatter_weight = covariance_prior(each, features)
        return {
            "weights": check.pseudocounts("weights_prior", self.weights_prior, *each),
            "means": check.prior("means_prior", self.means_prior, *each, features),
            "means_weight": check.prior("means_weight", self.means_weight, *each, least=0),
            "scatter": scatter,
            "scatter_weight": scatter_weight,
        }

    def _inverse_wishart(self, each: tuple[int, int], features: int) -> tuple[Floats, Prior]:
        """The prior on matrices as a scatter and its weight, one of each for every Gaussian."""
        states, mix = each
        sharers = mix if self._kind() == "tied" else 1
        owners = (states,) if self._kind() == "tied" else each
        scale = 0.0 if self.covars_prior is None else self.covars_prior
        scatter = _scatter("covars_prior", scale, owners, (features, features))
        scatter = scatter.reshape(states, -1, features, features).repeat(sharers, axis=1)
        if self.covars_weight is None:
            return scatter, 0.0
        freedom = check.spread("covars_weight", self.covars_weight, *owners)
        return scatter, freedom.reshape(states, -1).repeat(sharers, axis=1) + sharers + features + 1

    def _inverse_gamma(self, each: tuple[int, int], features: int) -> tuple[Floats, Prior]:
        """The same for variances. A spherical variance shares its prior among the columns."""
        sharers = features if self._kind() == "spherical" else 1
        shape = each if self._kind() == "spherical" else (*each, features)
        scale = 0.0 if self.covars_weight is None else self.covars_weight
        scatter = check.spread("covars_weight", scale, *shape, least=0).reshape(*each, -1)
        scatter = 2 * scatter.repeat(sharers, axis=2) / sharers
        if self.covars_prior is None:
            return scatter, 0.0
        alpha = check.spread("covars_prior", self.covars_prior, *shape).reshape(*each, -1)
        if (alpha != alpha[..., :1]).any():
            raise ValueError("covars_prior must be the same for all features of a Gaussian")
        return scatter, 1 + 2 * (alpha[..., 0] + 1) / sharers


def _per_state(name: str, value: ArrayLike, states: int, least: float = -np.inf) -> Prior:
    return check.prior(name, np.squeeze(check.numbers(name, value)), states, least=least)


def _scatter(name: str, value: ArrayLike, owners: tuple[int, ...], axes: tuple[int, ...]) -> Floats:
    """A sum of squares for each owner, as a row of variances or as a matrix."""
    scatter = check.spread(name, value, *owners, *axes)
    check.finite(name, scatter if len(axes) == 1 else scatter.diagonal(axis1=-2, axis2=-1), least=0)
    return scatter
