"""What the estimators share: each call builds a `spalier.HMM` from the attributes and asks it."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

import spalier

from . import _checks as check
from ._checks import Floats, Numbers, Prior, RandomState
from ._monitor import ConvergenceMonitor
from ._training import Trained, Training

N_ITER = 10_000
TOL = 1e-5
# The seeded starts that are tried when only some parameters are given.
_PARTIAL_STARTS = 8

# Parameters by attribute name.
Values: TypeAlias = dict[str, Any]
States: TypeAlias = NDArray[np.int64]
_Self = TypeVar("_Self", bound="BaseHMM")

_log = logging.getLogger("spalier.hmm")


class BaseHMM(BaseEstimator, ABC):  # type: ignore[misc]
    """The chain, fitting and inference. A subclass maps its family to the core's."""

    # For each letter of `params`: the attribute, and the core's name for that block.
    _BLOCKS: ClassVar[dict[str, tuple[str, str]]] = {
        "s": ("startprob_", "start"),
        "t": ("transmat_", "transitions"),
    }
    # The attribute whose last axis runs over the features.
    _BY_FEATURE: ClassVar[str]
    _SAMPLE_TYPE: ClassVar[type] = np.int64

    n_components: int
    startprob_prior: ArrayLike
    transmat_prior: ArrayLike
    algorithm: str
    random_state: RandomState
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    implementation: str

    startprob_: Floats
    transmat_: Floats

    # The free parameters of the fitted model, and of the start that it came from.
    _parameter_counts: tuple[int, int] | None = None

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's arguments untouched, as `clone` requires."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    @abstractmethod
    def _emission(self, values: Values, states: int) -> Any:
        """The core's emission with these parameters."""

    @abstractmethod
    def _family(self, X: Numbers, given: Values) -> dict[str, Any]:
        """The arguments of `spalier.fit` that describe the emission."""

    @abstractmethod
    def _emission_priors(self, states: int, features: int) -> dict[str, Prior]:
        """The emission's fields of `spalier.Priors`."""

    @property
    def n_features(self) -> int | None:
        """The number of columns or symbols: as set, or else as in the parameters."""
        stated: int | None = self.__dict__.get("n_features")
        if stated is None and self._BY_FEATURE in self.__dict__:
            return int(np.shape(self.__dict__[self._BY_FEATURE])[-1])
        return stated

    @n_features.setter
    def n_features(self, value: int | None) -> None:
        self.__dict__["n_features"] = value

    @property
    def monitor_(self) -> ConvergenceMonitor:
        """The progress of the last fit."""
        if "monitor_" not in self.__dict__:
            self.monitor_ = ConvergenceMonitor(self.tol, self.n_iter, self.verbose)
        monitor: ConvergenceMonitor = self.__dict__["monitor_"]
        return monitor

    @monitor_.setter
    def monitor_(self, monitor: ConvergenceMonitor) -> None:
        self.__dict__["monitor_"] = monitor

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, without what fitting inferred in place of a `None`."""
        return {
            name: self.__dict__.get(name, value) for name, value in super().get_params(deep).items()
        }

    def __sklearn_is_fitted__(self) -> bool:
        return not self._unset()

    def to_hmm(self) -> spalier.HMM:
        """The current parameters as a `spalier.HMM`, which can also filter and be saved."""
        self._require(*self._unset())
        return self._model(self.__dict__)

    def fit(self: _Self, X: ArrayLike, lengths: ArrayLike | None = None) -> _Self:
        """Estimates the parameters named in `params` by Baum-Welch, and returns the estimator.

        `X` has a row for each step, and `lengths` cuts it into sequences. A parameter starts from
        its attribute if that is set and `init_params` does not name it.
        """
        rows, given = check.observations(X), self._given()
        check.whole("n_iter", self.n_iter, 0)
        check.real("tol", self.tol)
        family: dict[str, Any] = {"states": self._states(), **self._family(rows, given)}
        states, monitor = family["states"], self.monitor_
        priors = {
            "start": check.pseudocounts("startprob_prior", self.startprob_prior, states),
            "transitions": check.pseudocounts(
                "transmat_prior", self.transmat_prior, states, states
            ),
            **self._emission_priors(states, family.get("symbols") or rows.shape[1]),
        }
        if type(monitor) is ConvergenceMonitor:
            monitor.tol, monitor.n_iter, monitor.verbose = self.tol, self.n_iter, self.verbose

        trained = self._train(rows, lengths, family, given, priors)

        frozen = self._frozen()
        for attribute, value in self._values(trained.model).items():
            is_kept = attribute in given and dict(self._BLOCKS.values())[attribute] in frozen
            setattr(self, attribute, np.array(given[attribute] if is_kept else value))
        self._parameter_counts = trained.model.parameter_count(frozen), trained.parameters
        if self.tol > 0 and self.n_iter > 1 and not monitor.converged:
            _log.warning("the fit has not converged after n_iter=%d iterations", self.n_iter)
        return self

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of the sequences, which is -inf if the model cannot emit them."""
        return float(self.to_hmm().log_likelihood(check.observations(X), _lengths(lengths)))

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """The log-likelihood, and the posterior of each state at each step."""
        scores, posteriors = self.to_hmm().smooth(check.observations(X), _lengths(lengths))
        return float(np.sum(scores)), np.asarray(posteriors)

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, States]:
        """The joint log-probability of a path and the data, and that path.

        "viterbi" finds the likeliest path and "map" the likeliest state at each step. The default
        is the estimator's `algorithm`.
        """
        model = self.to_hmm()
        decoders = {"viterbi": model.viterbi, "map": model.posterior_path}
        decoder = decoders[check.choice("algorithm", algorithm or self.algorithm, decoders)]
        path = decoder(check.observations(X), _lengths(lengths))
        return path.log_prob, np.asarray(path.states)

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> States:
        """The state at each step, by the estimator's `algorithm`."""
        return self.decode(X, lengths)[1]

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """The posterior of each state at each step."""
        return self.score_samples(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None, currstate: int | None = None
    ) -> tuple[Numbers, States]:
        """Draws `n_samples` steps, and returns their observations and states.

        `currstate` fixes the first state. `random_state` defaults to the estimator's, and then to
        NumPy's global generator.
        """
        steps, model = check.whole("n_samples", n_samples, 0), self.to_hmm()
        if currstate is not None:
            if check.whole("currstate", currstate, 0) >= model.n_states:
                raise ValueError(f"currstate must be below {model.n_states}, not {currstate}")
            model = self._model(
                self.__dict__ | {"startprob_": np.arange(model.n_states) == currstate}
            )
        source = self.random_state if random_state is None else random_state
        seed = int(np.random.randint(2**31)) if source is None else check.seed(source)  # noqa: NPY002
        drawn = model.sample(max(steps, 1), seed=seed)
        rows: Numbers = drawn.observations.astype(self._SAMPLE_TYPE, copy=False)
        return rows.reshape(len(rows), -1)[:steps], drawn.states[:steps]

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Only parameters that a fit can change are counted."""
        return 2 * self._free_parameters() - 2 * self.score(X, lengths)

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion, with parameters counted as for `aic`."""
        rows = check.observations(X)
        observed = max(int(np.count_nonzero(~np.isnan(rows).all(axis=1))), 1)
        return float(np.log(observed)) * self._free_parameters() - 2 * self.score(rows, lengths)

    def get_stationary_distribution(self) -> Floats:
        """The long-run share of steps in each state. Only `transmat_` need be set."""
        self._require(*{"transmat_"}.difference(self.__dict__))
        states = self._states()
        chain = {"startprob_": np.full(states, 1 / states)} | self.__dict__
        return np.array(spalier.HMM(*_chain(chain, states)).stationary)

    def _train(
        self,
        X: Numbers,
        lengths: ArrayLike | None,
        family: dict[str, Any],
        given: Values,
        priors: dict[str, Prior],
    ) -> Trained:
        cuts, frozen = _lengths(lengths), self._frozen()
        training = Training(
            X, cuts, self.n_iter, self.tol, frozen, spalier.Priors(**priors), self.monitor_
        )
        given = given | self._revived(given, priors)
        if len(given) == len(self._BLOCKS):
            return training.run(self._model(given))
        seed = 0 if self.random_state is None else check.seed(self.random_state)
        # The search refuses data that hmmlearn fits: fewer rows than distributions.
        has_enough_rows = len(X) >= family["states"] * family.get("components", 1)
        if not given and has_enough_rows and not training.has_own_rule:
            return training.search(family, seed)
        return training.run(training.best_of(self._starts(X, cuts, family, given, seed)))

    def _starts(
        self, X: Numbers, lengths: Numbers | None, family: dict[str, Any], given: Values, seed: int
    ) -> Iterator[spalier.HMM]:
        """Seeded starts, with the given parameters in place of their own."""
        for offset in range(_PARTIAL_STARTS):
            seeded = spalier.initial_model(X, lengths, seed=seed + offset, **family)
            values = self._values(seeded)
            # Clusters come in any order, but a chain with zeros often runs from left to right.
            if offset % 2 and not self._model(values | given).transitions.all():
                order = _order_in_time(seeded, X, lengths)
                values = {attribute: value[order] for attribute, value in values.items()}
            yield self._model(values | given)

    def _revived(self, given: Values, priors: dict[str, Prior]) -> Values:
        """Lifts the zeros that hmmlearn's emission priors fill in, and the core would keep."""
        revived = {}
        for letter, (attribute, block) in self._BLOCKS.items():
            is_trained = attribute in given and letter in self.params and self.n_iter > 0
            if is_trained and block in ("probs", "weights") and np.any(priors.get(block, 0)):
                probs = check.finite(attribute, given[attribute])
                if np.shape(priors[block]) in ((), probs.shape):
                    revived[attribute] = np.where((probs == 0) & (priors[block] > 0), 1e-300, probs)
        return revived

    def _model(self, values: Values) -> spalier.HMM:
        states = self._states()
        return spalier.HMM(*_chain(values, states), self._emission(values, states))

    def _values(self, model: spalier.HMM) -> Values:
        return {
            attribute: getattr(model if letter in "st" else model.emission, block)
            for letter, (attribute, block) in self._BLOCKS.items()
        }

    def _states(self) -> int:
        check.choice("implementation", self.implementation, ("log", "scaling"))
        return check.whole("n_components", self.n_components, 1)

    def _stated_features(self) -> int | None:
        stated = self.__dict__.get("n_features")
        return None if stated is None else check.whole("n_features", stated, 1)

    def _given(self) -> Values:
        """The attributes that a fit starts from."""
        if not isinstance(self.init_params, str):
            raise TypeError(f"init_params must be a string of letters, not {self.init_params!r}")
        given = {}
        for letter, (attribute, _) in self._BLOCKS.items():
            if attribute not in self.__dict__:
                continue
            if letter not in self.init_params:
                given[attribute] = self.__dict__[attribute]
            elif self._parameter_counts is None:
                message = "%s will be overwritten; to start from it, take %r out of init_params"
                _log.warning(message, attribute, letter)
        return given

    def _frozen(self) -> tuple[str, ...]:
        if not isinstance(self.params, str):
            raise TypeError(f"params must be a string of letters, not {self.params!r}")
        for letter in self.params:
            check.choice("each letter of params", letter, self._BLOCKS)
        return tuple(
            block for letter, (_, block) in self._BLOCKS.items() if letter not in self.params
        )

    def _free_parameters(self) -> int:
        count = self.to_hmm().parameter_count(self._frozen())
        fitted, at_start = self._parameter_counts or (count, count)
        return at_start if count == fitted else count

    def _unset(self) -> list[str]:
        return [
            attribute for attribute, _ in self._BLOCKS.values() if attribute not in self.__dict__
        ]

    def _require(self, *unset: str) -> None:
        if unset:
            name = type(self).__name__
            raise NotFittedError(f"this {name} is not fitted: call fit, or set {', '.join(unset)}")


def _chain(values: Values, states: int) -> tuple[Floats, Floats]:
    return (
        check.distributions("startprob_", values["startprob_"], states),
        check.distributions("transmat_", values["transmat_"], states, states),
    )


def _order_in_time(model: spalier.HMM, X: Numbers, lengths: Numbers | None) -> States:
    """The states, from those that come early in their sequences to those that come late."""
    path = model.viterbi(X, lengths).states
    sizes = np.array([len(X)]) if lengths is None else lengths
    elapsed = np.arange(len(X)) - np.repeat(sizes.cumsum() - sizes, sizes.astype(np.int64))
    totals, visits = (np.bincount(path, weights, model.n_states) for weights in (elapsed, None))
    return np.argsort(totals / np.maximum(visits, 1))


def _lengths(lengths: ArrayLike | None) -> Numbers | None:
    return None if lengths is None else np.atleast_1d(check.numbers("lengths", lengths))
