"""Fast, exact hidden Markov models.

>>> import spalier
>>> model = spalier.HMM(
...     [0.4, 0.6],
...     [[0.3, 0.7], [0.2, 0.8]],
...     spalier.Categorical([[0.6, 0.4], [0.4, 0.6]], symbols=["Rain", "Sun"]),
...     states=["Low", "High"],
... )
>>> model.viterbi(["Sun", "Rain"]).states
array([1, 1])

`spalier.hmm` has hmmlearn's estimators, on the same engine.
"""

from ._chain import ClosedClass, MarkovChain
from ._core import VERSION as __version__
from ._decoders import Difference, Evaluation, Trellis
from ._emissions import (
    Categorical,
    CustomEmission,
    Gaussian,
    GaussianMixture,
    Multinomial,
    Poisson,
)
from ._errors import (
    CollapsedStateError,
    ConvergenceWarning,
    DegeneracyWarning,
    ImpossibleSequenceError,
)
from ._fitting import Fit, Priors, fit, initial_model
from ._genes import Gene, GeneModel, Genes, find_genes
from ._good_turing import GoodTuring, good_turing
from ._model import HMM, load
from ._predictive import Forecast
from ._progress import Progress
from ._results import Path, Sample
from ._segments import Segment, find_segments
from ._summary import Estimate, Summary
from ._tagger import Entity, Rule, Tagger, read_corpus
from ._tagger_scores import TaggerEvaluation

__all__ = [
    "HMM",
    "Categorical",
    "ClosedClass",
    "CollapsedStateError",
    "ConvergenceWarning",
    "CustomEmission",
    "DegeneracyWarning",
    "Difference",
    "Entity",
    "Estimate",
    "Evaluation",
    "Fit",
    "Forecast",
    "Gaussian",
    "GaussianMixture",
    "Gene",
    "GeneModel",
    "Genes",
    "GoodTuring",
    "ImpossibleSequenceError",
    "MarkovChain",
    "Multinomial",
    "Path",
    "Poisson",
    "Priors",
    "Progress",
    "Rule",
    "Sample",
    "Segment",
    "Summary",
    "Tagger",
    "TaggerEvaluation",
    "Trellis",
    "__version__",
    "find_genes",
    "find_segments",
    "fit",
    "good_turing",
    "initial_model",
    "load",
    "read_corpus",
]
