"""Models that hmmlearn has fitted."""

from typing import Any

import spalier

from ._base import BaseHMM
from ._discrete import CategoricalHMM, MultinomialHMM, PoissonHMM
from ._gaussian import GMMHMM, GaussianHMM

_TWINS: tuple[type[BaseHMM], ...] = CategoricalHMM, GaussianHMM, GMMHMM, MultinomialHMM, PoissonHMM


def from_hmmlearn(model: Any) -> spalier.HMM:
    """The `spalier.HMM` with the parameters of a fitted model from `hmmlearn.hmm`."""
    if isinstance(model, BaseHMM):
        return model.to_hmm()
    ancestors = {(cls.__module__, cls.__name__) for cls in type(model).__mro__}
    twin = next((twin for twin in _TWINS if ("hmmlearn.hmm", twin.__name__) in ancestors), None)
    if twin is None:
        names = ", ".join(twin.__name__ for twin in _TWINS)
        raise TypeError(f"model must be one of hmmlearn's {names}, not {type(model).__name__}")
    estimator = twin()
    estimator.set_params(**{name: getattr(model, name) for name in estimator.get_params()})
    for attribute, _ in twin._BLOCKS.values():
        # The public `covars_` of a fitted spherical GaussianHMM has too many matrices.
        source = "_covars_" if (twin, attribute) == (GaussianHMM, "covars_") else attribute
        if hasattr(model, source):
            setattr(estimator, attribute, getattr(model, source))
    return estimator.to_hmm()
