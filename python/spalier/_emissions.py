"""What states emit. K is the number of states, D of columns, and M of symbols or components."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from ._core import Emission
from ._values import Floats, Immutable, names, read_only, text


class CustomEmission(Protocol):
    """A family of your own. Any object with these methods will do.

    It may also have an integer `parameter_count`, for AIC and BIC, and a method
    `sample(states, rng)` that returns one observation for each of an array of states.
    """

    def log_densities(self, X: Floats) -> ArrayLike:
        """Return ln p(row | state), T×K, for the T×D rows that are not wholly missing."""

    def updated(self, X: Floats, weights: Floats) -> CustomEmission:
        """Return a new emission that best fits `X` with the T×K `weights`. Only `fit` needs it."""


class BuiltIn(Immutable):
    """A family that the engine knows."""

    _core: Emission

    def __init__(self, core: Emission) -> None:
        self.__dict__["_core"] = core

    @staticmethod
    def _wrap(core: Emission) -> BuiltIn | None:
        if core.family not in _FAMILIES:
            return None
        emission = object.__new__(_FAMILIES[core.family])
        BuiltIn.__init__(emission, core)
        return emission

    @property
    def family(self) -> str:
        """The family's name in model files."""
        return self._core.family

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        arguments = self._core.arguments().items()
        return {key: read_only(v) if isinstance(v, np.ndarray) else v for key, v in arguments}

    def _array(self, name: str) -> Floats:
        return cast(Floats, self._arguments[name])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._arguments.values())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BuiltIn) or other.family != self.family:
            return False
        return all(map(np.array_equal, self._arguments.values(), other._arguments.values()))

    def __hash__(self) -> int:
        return hash((self.family, next(iter(self._arguments.values())).shape))

    def __repr__(self) -> str:
        def show(name: str, value: object) -> str:
            prefix = f"    {name}="
            if not isinstance(value, np.ndarray | list):
                return f"{prefix}{value!r},"
            options: dict[str, Any] = {"separator": ", ", "precision": 4, "threshold": 100}
            return f"{prefix}{np.array2string(np.asarray(value), prefix=prefix, **options)},"

        lines = [show(name, v) for name, v in self._arguments.items() if v is not None]
        return "\n".join([f"{type(self).__name__}(", *lines, ")"])


def _has_axes(values: ArrayLike, axes: int) -> bool:
    try:
        return np.ndim(values) == axes
    except ValueError:  # Ragged: the core says so by name.
        return False


def _column(values: ArrayLike) -> ArrayLike:
    return np.expand_dims(values, -1)


class Categorical(BuiltIn):
    """One symbol per step: state `k` emits symbol `m` with probability `probs[k, m]`.

    Without `symbols`, the symbols are 0, 1, 2 and so on.

    With `context_probs`, K×C×M, each symbol depends on up to `order` symbols before it. There is a
    row for each of the C = M + M² + … `contexts`, and `probs` serves where a step has none.
    """

    def __init__(
        self,
        probs: ArrayLike,
        symbols: Iterable[object] | None = None,
        context_probs: ArrayLike | None = None,
    ) -> None:
        super().__init__(Emission.categorical(probs, names("symbols", symbols), context_probs))

    @property
    def probs(self) -> Floats:
        """The probabilities of a step without a context, K×M."""
        return self._array("probs")

    @property
    def symbols(self) -> list[str]:
        """The symbols' names."""
        return list(self._arguments["symbols"] or map(str, range(self.probs.shape[1])))

    @property
    def order(self) -> int:
        """How many symbols before it a symbol depends on."""
        return self._core.order

    @property
    def contexts(self) -> list[tuple[str, ...]]:
        """The context of each row of `context_probs`, oldest symbol first."""
        lengths = range(1, self.order + 1)
        return [context for n in lengths for context in product(self.symbols, repeat=n)]

    @property
    def context_probs(self) -> Floats | None:
        """The probabilities after each context, K×C×M; None if the order is 0."""
        return cast("Floats | None", self._arguments["context_probs"])


class Multinomial(BuiltIn):
    """Counts of M categories per step. Only sampling needs the number of `trials`."""

    def __init__(self, probs: ArrayLike, trials: int | None = None) -> None:
        super().__init__(Emission.multinomial(probs, trials))

    @property
    def probs(self) -> Floats:
        """Each category's probability in one trial, K×M."""
        return self._array("probs")

    @property
    def trials(self) -> int | None:
        """The number of trials in a sampled step."""
        return cast("int | None", self._arguments["trials"])


class Poisson(BuiltIn):
    """Independent counts with the given `rates`: K×D, or K for one column."""

    def __init__(self, rates: ArrayLike) -> None:
        super().__init__(Emission.poisson(_column(rates) if _has_axes(rates, 1) else rates))

    @property
    def rates(self) -> Floats:
        """The mean counts, K×D."""
        return self._array("rates")


class _Normal(BuiltIn):
    @property
    def means(self) -> Floats:
        """The means: K×D, or K×M×D in a mixture."""
        return self._array("means")

    @property
    def covariances(self) -> Floats:
        """Shaped like the means if diagonal or spherical; with one more axis if full or tied."""
        return self._array("covariances")

    @property
    def covariance(self) -> str:
        """The kind of covariance, which training keeps: full, diagonal, spherical or tied."""
        return cast(str, self._arguments["covariance"])


class Gaussian(_Normal):
    """Normally distributed vectors.

    Args:
        means: K×D, or K for one column.
        covariances: K×D×D matrices, or variances shaped like the means.
        covariance: "full", "diagonal", "spherical" (also K numbers) or "tied" (also one D×D
            matrix). Left out, it is full or diagonal, by the shape.
    """

    def __init__(
        self, means: ArrayLike, covariances: ArrayLike, covariance: str | None = None
    ) -> None:
        if _has_axes(means, 1):
            means = _column(means)
            covariances = _column(covariances) if _has_axes(covariances, 1) else covariances
        super().__init__(Emission.gaussian(means, covariances, text("covariance", covariance)))


class GaussianMixture(_Normal):
    """A mixture of M normal distributions in each state.

    Args:
        weights: K×M.
        means: K×M×D, or K×M for one column.
        covariances: K×M×D×D matrices, or variances shaped like the means.
        covariance: As for `Gaussian`. Tied covariances are shared by one state's components.
    """

    def __init__(
        self,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        covariance: str | None = None,
    ) -> None:
        if _has_axes(means, 2):
            means = _column(means)
            covariances = _column(covariances) if _has_axes(covariances, 2) else covariances
        kind = text("covariance", covariance)
        super().__init__(Emission.gaussian_mixture(weights, means, covariances, kind))

    @property
    def weights(self) -> Floats:
        """The components' weights, K×M."""
        return self._array("weights")


_FAMILIES: dict[str, type[BuiltIn]] = {
    "categorical": Categorical,
    "multinomial": Multinomial,
    "poisson": Poisson,
    "gaussian": Gaussian,
    "gaussian_mixture": GaussianMixture,
}
