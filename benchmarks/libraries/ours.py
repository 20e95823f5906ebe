"""spalier, through its public Python interface."""

import spalier

from problems import Model, Problem
from timing import EM_STEPS, Calls


def hmm(model: Model) -> spalier.HMM:
    emission: spalier.Categorical | spalier.Gaussian | spalier.GaussianMixture
    if model.family == "categorical":
        emission = spalier.Categorical(model.probs)
    elif model.family == "mixture":
        emission = spalier.GaussianMixture(
            model.weights, model.means, model.covariances, covariance="diagonal"
        )
    else:
        emission = spalier.Gaussian(model.means, model.covariances, covariance=model.family)
    return spalier.HMM(model.start, model.transitions, emission)


def calls(problem: Problem, threads: int | None = None) -> Calls:
    model, x, lengths = hmm(problem.model), problem.x, problem.lengths

    def viterbi() -> float:
        path = model.viterbi(x, lengths, threads=threads)
        assert len(path.states) == len(x)
        return path.log_prob

    def em() -> object:
        fit = spalier.fit(
            x, lengths, init=model, max_iter=EM_STEPS, tol=0, accelerate=False, threads=threads
        )
        return fit.model.start, fit.model.transitions

    return {
        "score": lambda: model.log_likelihood(x, lengths, threads=threads),
        "viterbi": viterbi,
        "posteriors": lambda: model.posteriors(x, lengths, threads=threads),
        "em": em,
    }
