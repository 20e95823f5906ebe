"""scikit-learn estimators with the names of `hmmlearn.hmm`.

Write `from spalier import hmm` in place of `from hmmlearn import hmm`.
"""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "spalier.hmm needs scikit-learn: pip install scikit-learn", name="sklearn"
    )

from ._convert import from_hmmlearn
from ._discrete import CategoricalHMM, MultinomialHMM, PoissonHMM
from ._gaussian import GMMHMM, GaussianHMM
from ._monitor import ConvergenceMonitor

__all__ = [
    "GMMHMM",
    "CategoricalHMM",
    "ConvergenceMonitor",
    "GaussianHMM",
    "MultinomialHMM",
    "PoissonHMM",
    "from_hmmlearn",
]
