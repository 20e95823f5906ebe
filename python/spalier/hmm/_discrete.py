"""Estimators for symbols and counts."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

import spalier

from . import _checks as check
from ._base import N_ITER, TOL, BaseHMM, Values
from ._checks import Floats, Numbers, Prior, RandomState

_MOST_SYMBOLS = 2**24


class CategoricalHMM(BaseHMM):
    """An HMM that emits one symbol at each step: `X` is one column of integers from 0.

    `emissionprob_` (letter "e") is n_components × n_features. `n_features` is the size of the
    alphabet, by default one more than the largest symbol. `emissionprob_prior` is a Dirichlet
    concentration, like the priors of the chain: 1 adds nothing.
    """

    _BLOCKS: ClassVar = BaseHMM._BLOCKS | {"e": ("emissionprob_", "probs")}
    _BY_FEATURE = "emissionprob_"

    emissionprob_prior: ArrayLike
    emissionprob_: Floats

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _emission(self, values: Values, states: int) -> spalier.Categorical:
        return spalier.Categorical(_probs(values, states, self._stated_features()))

    def _family(self, X: Numbers, given: Values) -> dict[str, Any]:
        symbols = self._stated_features()
        if "emissionprob_" in given:
            symbols = _probs(given, self._states(), symbols).shape[1]
        elif symbols is None:
            symbols = int(np.max(X, initial=0, where=np.isfinite(X))) + 1
        if symbols > _MOST_SYMBOLS:
            raise ValueError(
                f"X and n_features call for {symbols} symbols, over the limit of {_MOST_SYMBOLS}; "
                "number the symbols from 0, for example with sklearn's LabelEncoder"
            )
        return {"emission": "categorical", "symbols": symbols}

    def _emission_priors(self, states: int, features: int) -> dict[str, Prior]:
        prior = self.emissionprob_prior
        return {"probs": check.pseudocounts("emissionprob_prior", prior, states, features)}


class MultinomialHMM(BaseHMM):
    """An HMM that emits counts: each row of `X` shares out a number of trials among its columns.

    `emissionprob_` (letter "e") is n_components × n_features. `n_trials` is the total of every
    row, or of each. Left out, it is read from the data that is fitted.
    """

    _BLOCKS: ClassVar = BaseHMM._BLOCKS | {"e": ("emissionprob_", "probs")}
    _BY_FEATURE = "emissionprob_"

    emissionprob_: Floats
    _fitted_trials: Numbers | None = None

    def __init__(
        self,
        n_components: int = 1,
        n_trials: ArrayLike | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    @property
    def n_trials(self) -> ArrayLike | None:
        """The total of a row: as set, or else that of each fitted row."""
        stated: ArrayLike | None = self.__dict__["n_trials"]
        return self._fitted_trials if stated is None else stated

    @n_trials.setter
    def n_trials(self, value: ArrayLike | None) -> None:
        self.__dict__["n_trials"], self._fitted_trials = value, None

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None) -> "MultinomialHMM":
        """Estimates the parameters named in `params` by Baum-Welch, and returns the estimator."""
        rows, stated = check.observations(X), self.__dict__["n_trials"]
        totals = rows.sum(axis=1)
        if stated is not None:
            trials = check.spread("n_trials", stated, len(rows))
            for row in np.flatnonzero(abs(totals - trials) > 0):
                raise ValueError(
                    f"row {row} of X sums to {totals[row]:g}, but n_trials is {trials[row]:g}"
                )
        super().fit(rows, lengths)
        self._fitted_trials = totals[~np.isnan(totals)]
        return self

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None, currstate: int | None = None
    ) -> tuple[Numbers, Numbers]:
        """Draws `n_samples` steps of `n_trials` trials, and returns their counts and states."""
        self._require(*self._unset())
        if self._single_total() is None:
            raise ValueError("to sample, set n_trials to a single number")
        return super().sample(n_samples, random_state, currstate)

    def _single_total(self) -> int | None:
        if self.n_trials is None:
            return None
        totals = check.finite("n_trials", self.n_trials, least=0)
        if (totals % 1).any():
            raise ValueError("n_trials must hold whole numbers")
        return int(totals.max()) if totals.size and totals.min() == totals.max() else None

    def _emission(self, values: Values, states: int) -> spalier.Multinomial:
        probs = _probs(values, states, self._stated_features())
        return spalier.Multinomial(probs, trials=self._single_total())

    def _family(self, X: Numbers, given: Values) -> dict[str, Any]:
        return {"emission": "multinomial"}

    def _emission_priors(self, states: int, features: int) -> dict[str, Prior]:
        return {}


class PoissonHMM(BaseHMM):
    """An HMM that emits an independent Poisson count in each column of `X`.

    `lambdas_` (letter "l") is n_components × n_features. The gamma prior on each rate is worth
    `lambdas_prior` events seen in `lambdas_weight` steps.
    """

    _BLOCKS: ClassVar = BaseHMM._BLOCKS | {"l": ("lambdas_", "rates")}
    _BY_FEATURE = "lambdas_"

    lambdas_prior: ArrayLike
    lambdas_weight: ArrayLike
    lambdas_: Floats

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        lambdas_prior: ArrayLike = 0.0,
        lambdas_weight: ArrayLike = 0.0,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int = N_ITER,
        tol: float = TOL,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _emission(self, values: Values, states: int) -> spalier.Poisson:
        rates = np.atleast_2d(check.numbers("lambdas_", values["lambdas_"]))
        features = self._stated_features()
        return spalier.Poisson(check.shaped("lambdas_", rates, states, features, least=0))

    def _family(self, X: Numbers, given: Values) -> dict[str, Any]:
        return {"emission": "poisson"}

    def _emission_priors(self, states: int, features: int) -> dict[str, Prior]:
        shape = states, features
        return {
            "rate_counts": check.prior("lambdas_prior", self.lambdas_prior, *shape, least=0),
            "rate_exposure": check.prior("lambdas_weight", self.lambdas_weight, *shape, least=0),
        }


def _probs(values: Values, states: int, features: int | None) -> Floats:
    probs = np.atleast_2d(check.numbers("emissionprob_", values["emissionprob_"]))
    return check.distributions("emissionprob_", probs, states, features)
