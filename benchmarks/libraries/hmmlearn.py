"""hmmlearn, with its priors off so that it makes the same updates as the others."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
from hmmlearn import hmm

from problems import COMPONENTS, Model, Problem
from timing import EM_STEPS, Calls

# It warns, on every fit, of a model with more parameters than the data has steps.
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def _estimator(model: Model, implementation: str) -> Any:
    k = len(model.start)
    options = {"implementation": implementation, "n_iter": EM_STEPS, "tol": -np.inf}
    if model.family == "categorical":
        estimator = hmm.CategoricalHMM(k, n_features=model.probs.shape[1], **options)
        estimator.emissionprob_ = model.probs.copy()
    else:
        if model.family == "mixture":
            estimator = hmm.GMMHMM(k, COMPONENTS, covariance_type="diag", **options)
            estimator.weights_ = model.weights.copy()
        else:
            # One dimension is quicker as a diagonal covariance.
            full = model.family == "full" and model.means.shape[1] > 1
            estimator = hmm.GaussianHMM(k, "full" if full else "diag", covars_prior=0, **options)
        flat = model.family == "full" and estimator.covariance_type == "diag"
        estimator.n_features = model.means.shape[-1]
        estimator.means_ = model.means.copy()
        estimator.covars_ = (model.covariances[:, 0] if flat else model.covariances).copy()
    estimator.startprob_, estimator.transmat_ = model.start.copy(), model.transitions.copy()
    # Only the updates are timed, and a mixture would run k-means even with `init_params=""`.
    estimator._init = lambda *_: None
    return estimator


def calls(problem: Problem, implementation: str) -> Calls:
    x, lengths = problem.x.reshape(len(problem.x), -1), problem.lengths
    estimator = _estimator(problem.model, implementation)

    def em() -> object:
        fitted = _estimator(problem.model, implementation).fit(x, lengths)
        return fitted.startprob_, fitted.transmat_

    return {
        "score": lambda: estimator.score(x, lengths),
        "viterbi": lambda: estimator.decode(x, lengths)[0],
        "posteriors": lambda: estimator.predict_proba(x, lengths),
        "em": em,
    }
