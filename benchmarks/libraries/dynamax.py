"""dynamax's recurrences in f64, with emissions and updates in plain JAX, all under one `jit`.

Its model classes take neither sequences of unequal length nor an update without a prior.
Unequal sequences are padded, and spend their padding in one extra state that nothing else
can enter, which leaves every answer as it was.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother
from jax import Array

from problems import Problem
from timing import EM_STEPS, Calls

jax.config.update("jax_enable_x64", True)

#: The model's arrays, by name. Which of them are present tells the family.
Parameters = dict[str, Array]
#: The observations "x" and the "lengths"; if padded, also the step in each place of the N×T
#: batch ("steps") and the place of each step ("places").
Data = dict[str, Array]


def calls(problem: Problem) -> Calls:
    arrays = vars(problem.model).items()
    parameters = {name: value for name, value in arrays if name != "family" and value.size}
    data = {"x": problem.x, "lengths": problem.lengths}
    if np.ptp(problem.lengths) > 0:
        offsets = np.arange(problem.lengths.max())
        real = offsets < problem.lengths[:, None]
        data["steps"] = np.where(real, problem.bounds[:-1, None] + offsets, len(problem.x))
        data["places"] = np.flatnonzero(real)
    parameters, data = jax.device_put((parameters, data))

    def em() -> object:
        current = parameters
        for _ in range(EM_STEPS):
            current = _em_step(current, data)
        return jax.block_until_ready((current["start"], current["transitions"]))

    return {
        "score": lambda: _score(parameters, data).block_until_ready(),
        "viterbi": lambda: jax.block_until_ready(_viterbi(parameters, data))[0],
        "posteriors": lambda: _posteriors(parameters, data).block_until_ready(),
        "em": em,
    }


def _log_components(p: Parameters, x: Array) -> Array:
    """T×K×C weighted log-densities of diagonal Gaussians, as two matrix products."""
    means, precisions = p["means"], 1 / p["covariances"]
    constants = jnp.sum(jnp.log(2 * jnp.pi / precisions) + means**2 * precisions, -1)
    linear = jnp.einsum("td,kcd->tkc", x, means * precisions)
    quadratic = jnp.einsum("td,kcd->tkc", x**2, precisions)
    return jnp.log(p["weights"]) + linear - (quadratic + constants) / 2


def _log_densities(p: Parameters, x: Array) -> Array:
    if "probs" in p:
        return jnp.log(p["probs"].T)[x]
    if "weights" in p:
        return jax.nn.logsumexp(_log_components(p, x), axis=2)
    if x.shape[1] == 1:
        deviations = jnp.sqrt(p["covariances"].ravel())
        return jax.scipy.stats.norm.logpdf(x, p["means"].ravel(), deviations)
    whiten = jnp.linalg.inv(jnp.linalg.cholesky(p["covariances"]))
    white = jnp.einsum("te,kde->tkd", x, whiten) - jnp.einsum("ke,kde->kd", p["means"], whiten)
    log_determinants = jnp.linalg.slogdet(2 * jnp.pi * p["covariances"])[1]
    return (jnp.sum(white**2, 2) + log_determinants) / -2


def _batch(p: Parameters, data: Data) -> tuple[Array, Array, Array]:
    """The start, the transitions and the N×T×K log-densities."""
    start, transitions, table = p["start"], p["transitions"], _log_densities(p, data["x"])
    if "steps" not in data:
        return start, transitions, table.reshape(len(data["lengths"]), -1, len(start))
    table = jnp.pad(table, (0, 1), constant_values=-jnp.inf).at[-1, -1].set(0)
    transitions = jnp.pad(transitions, (0, 1)).at[:, -1].set(1)
    return jnp.pad(start, (0, 1)), transitions, table[data["steps"]]


def _each(recurrence: Callable[..., Any], start: Array, transitions: Array, table: Array) -> Any:
    if len(table) == 1:
        return jax.tree.map(lambda result: result[None], recurrence(start, transitions, table[0]))
    return jax.vmap(recurrence, (None, None, 0))(start, transitions, table)


def _end_to_end(batch: Array, data: Data) -> Array:
    rows = batch.reshape(-1, batch.shape[-1])
    return rows[data["places"], :-1] if "places" in data else rows


def _normalised(counts: Array, otherwise: Array) -> Array:
    totals = counts.sum(-1, keepdims=True)
    return jnp.where(totals > 0, counts / totals, otherwise)


@jax.jit
def _score(p: Parameters, data: Data) -> Array:
    return jnp.sum(_each(hmm_filter, *_batch(p, data)).marginal_loglik)


@jax.jit
def _viterbi(p: Parameters, data: Data) -> tuple[Array, Array]:
    start, transitions, table = _batch(p, data)
    paths = _each(hmm_posterior_mode, start, transitions, table)
    moves = jnp.log(start)[paths[:, 0]].sum()
    moves += jnp.log(transitions)[paths[:, :-1], paths[:, 1:]].sum()
    return moves + jnp.take_along_axis(table, paths[:, :, None], 2).sum(), paths


@jax.jit
def _posteriors(p: Parameters, data: Data) -> Array:
    return _end_to_end(_each(hmm_smoother, *_batch(p, data)).smoothed_probs, data)


@jax.jit
def _em_step(p: Parameters, data: Data) -> Parameters:
    x, k = data["x"], len(p["start"])
    smoothed = _each(hmm_smoother, *_batch(p, data))
    weights = _end_to_end(smoothed.smoothed_probs, data)
    # One product, where dynamax's own arc counts take a pass over K×K numbers at every step.
    predicted = smoothed.predicted_probs[:, 1:, :k]
    gains = jnp.where(predicted > 0, smoothed.smoothed_probs[:, 1:, :k] / predicted, 0)
    flow = jnp.einsum("nti,ntj->ij", smoothed.filtered_probs[:, :-1, :k], gains)
    new = {
        "start": smoothed.initial_probs.mean(0)[:k],
        "transitions": _normalised(flow * p["transitions"], p["transitions"]),
    }
    if "probs" in p:
        counts = jax.ops.segment_sum(weights, x, p["probs"].shape[1])
        return new | {"probs": _normalised(counts.T, p["probs"])}
    if "weights" in p:
        weights = weights[:, :, None] * jax.nn.softmax(_log_components(p, x), axis=2)
        new["weights"] = _normalised(weights.sum(0), p["weights"])
    weights /= weights.sum(0)
    means = jnp.tensordot(weights, x, (0, 0))
    if "weights" in p:
        covariances = jnp.tensordot(weights, x**2, (0, 0)) - means**2
    else:
        squares = jnp.tensordot(weights, x[:, :, None] * x[:, None, :], (0, 0))
        covariances = squares - means[:, :, None] * means[:, None, :]
    return new | {"means": means, "covariances": covariances}
