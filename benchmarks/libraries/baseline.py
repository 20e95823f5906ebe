"""The baseline: the textbook algorithms in NumPy and parallel numba."""

from __future__ import annotations

import numba
import numpy as np

from libraries import kernels
from problems import Array, Model, Problem, Shape, draw, normalised
from timing import EM_STEPS, Calls

THREADS = numba.get_num_threads()
_NO_SHARES = np.empty(0)


def calls(problem: Problem) -> Calls:
    model, x, bounds = problem.model, problem.x, problem.bounds

    def em() -> object:
        current = model
        for _ in range(EM_STEPS):
            current = _em_step(current, x, bounds)
        return current.start, current.transitions

    return {
        "score": lambda: _score(model, x, bounds),
        "viterbi": lambda: _viterbi(model, x, bounds),
        "posteriors": lambda: _smooth(model, x, bounds, counting=False)[0],
        "em": em,
    }


def warm_up() -> None:
    """Compile or load every kernel, so that no timed call does."""
    for family in ("categorical", "full", "diagonal", "mixture"):
        for width, sequences in ((1, 1), (2, 2)):
            for call in calls(draw(Shape(family, 2, width, sequences, 200))).values():
                call()


def _log_densities(model: Model, x: Array) -> tuple[Array, Array]:
    """The T×K log-densities and, for a mixture, each component's share of them."""
    d = x.shape[1]
    if d == 1 and model.family != "mixture":
        flat = x.ravel(), model.means.ravel(), model.covariances.ravel()
        return kernels.log_univariate(*flat), _NO_SHARES
    if model.family == "full":
        roots = np.linalg.cholesky(model.covariances)
        constants = -np.log(np.sqrt(2 * np.pi) * roots.diagonal(axis1=1, axis2=2)).sum(1)
        return kernels.log_full(x, model.means, np.linalg.inv(roots), constants), _NO_SHARES
    means, variances = model.means.reshape(-1, d), model.covariances.reshape(-1, d)
    constants = np.log(2 * np.pi * variances).sum(1) / -2
    if model.family == "diagonal":
        return kernels.log_diagonal(x, means, 1 / variances, constants), _NO_SHARES
    parts = kernels.log_diagonal(x, means, 1 / variances, constants + np.log(model.weights.ravel()))
    parts = parts.reshape(len(x), *model.weights.shape)
    return kernels.mix(parts), parts


def _densities(model: Model, x: Array) -> tuple[Array, Array, float, Array]:
    """The table, each step's row in it, the log of the factor left out, and a mixture's shares."""
    if model.family == "categorical":
        return model.probs.T.copy(), x, 0.0, _NO_SHARES
    table, shares = _log_densities(model, x)
    return table, np.arange(len(x)), kernels.exponentiate(table), shares


def _score(model: Model, x: Array, bounds: Array) -> float:
    table, index, left_out, _ = _densities(model, x)
    inputs = model.start, model.transitions, table, index
    if len(bounds) > 2:
        return float(left_out + kernels.forward_each(*inputs, bounds))
    return float(left_out + kernels.forward(*inputs, np.empty((1, len(model.start))), np.empty(1)))


def _viterbi(model: Model, x: Array, bounds: Array) -> float:
    if model.family == "categorical":
        table, index = np.log(model.probs.T, order="C"), x
    else:
        table, index = _log_densities(model, x)[0], np.arange(len(x))
    inputs = np.log(model.start), np.log(model.transitions.T.copy()), table, index
    path = np.empty(len(x), np.int64)
    if len(bounds) > 2:
        return float(kernels.decode_each(*inputs, bounds, path))
    return float(kernels.decode(*inputs, path))


def _smooth(model: Model, x: Array, bounds: Array, counting: bool) -> tuple[Array, Array, Array]:
    table, index, _, shares = _densities(model, x)
    k, threads = len(model.start), min(THREADS, len(bounds) - 1)
    posteriors, flows = np.empty((len(x), k)), np.zeros((threads, k if counting else 0, k))
    inputs = model.start, model.transitions, table, index, bounds, posteriors
    if threads > 1:
        kernels.smooth_each(*inputs, flows)
    else:
        kernels.smooth_in_turn(*inputs, flows[0])
    return posteriors, flows, shares


def _em_step(model: Model, x: Array, bounds: Array) -> Model:
    posteriors, flows, shares = _smooth(model, x, bounds, counting=True)
    firsts = posteriors[bounds[:-1]]
    changes = {
        "start": firsts.sum(0) / len(firsts),
        # The speck lets a state that is never left keep its row.
        "transitions": normalised((flows.sum(0) + 1e-200) * model.transitions),
    }
    if model.family == "categorical":
        changes["probs"] = normalised(kernels.count_symbols(posteriors, x, model.probs.shape[1]).T)
    else:
        if model.family == "mixture":
            shares *= posteriors[:, :, None]
            posteriors = shares.reshape(len(x), -1)
        changes |= _gaussians(model, x, posteriors)
    return Model(model.family, **changes)


def _gaussians(model: Model, x: Array, weights: Array) -> dict[str, Array]:
    """The weighted moments of `x`, given one column of weights for each Gaussian."""
    mass = (np.ones(len(x)) @ weights)[:, None]
    means = weights.T @ x / mass
    if model.family == "full" and x.shape[1] > 1:
        squares = _outer_products(x, weights) / mass[:, None]
        covariances = squares - means[:, :, None] * means[:, None, :]
        # Keeps a state with too few steps factorisable, and is far below the checks' tolerance.
        covariances += 1e-10 * np.eye(x.shape[1])
    else:
        covariances = np.maximum(weights.T @ (x * x) / mass - means * means, 1e-10)
    moments = {
        "means": means.reshape(model.means.shape),
        "covariances": covariances.reshape(model.covariances.shape),
    }
    if model.family == "mixture":
        moments["weights"] = normalised(mass.reshape(model.weights.shape))
    return moments


def _outer_products(x: Array, weights: Array) -> Array:
    """Σₜ weights[t, k] · x[t] x[t]ᵀ, in blocks that stay in the cache."""
    d = x.shape[1]
    total, block = np.zeros((weights.shape[1], d * d)), max(16, 2**16 // d**2)
    for first in range(0, len(x), block):
        rows = x[first : first + block]
        products = np.einsum("ti,tj->tij", rows, rows).reshape(len(rows), -1)
        total += weights[first : first + block].T @ products
    return total.reshape(-1, d, d)
