"""The baseline's compiled loops: textbook dense recurrences, parallel over sequences.

Step `t` finds its emissions in `table[index[t]]`, so symbols need no T×K array.
Nothing here checks its input or guards against underflow.
"""

import numpy as np
from numba import njit, prange

from problems import Array

# Every fast-math liberty but those that assume away infinities, which Viterbi needs.
_FAST = {"arcp", "contract", "nsz", "reassoc"}
compiled = njit(cache=True, error_model="numpy", fastmath=_FAST)
threaded = njit(cache=True, error_model="numpy", fastmath=_FAST, parallel=True)


@compiled
def forward(start: Array, a: Array, table: Array, index: Array, out: Array, norms: Array) -> float:
    """The log-likelihood. `out` and `norms` have a row for each step, or one that is reused."""
    k, stride = len(start), 1 if len(out) > 1 else 0
    predicted, log_likelihood = start.copy(), 0.0
    for t in range(len(index)):
        row, emitted, norm = t * stride, index[t], 0.0
        for j in range(k):
            out[row, j] = predicted[j] * table[emitted, j]
            norm += out[row, j]
        norms[row] = norm
        log_likelihood += np.log(norm)
        for j in range(k):
            out[row, j] /= norm
            predicted[j] = 0.0
        for i in range(k):
            filtered = out[row, i]
            for j in range(k):
                predicted[j] += filtered * a[i, j]
    return log_likelihood


@compiled
def backward(a: Array, table: Array, index: Array, out: Array, norms: Array, flow: Array) -> None:
    """Smooth `out` in place. Unless empty, `flow` gains the arc counts, short of a factor `a`."""
    k, counting = len(a), len(flow) > 0
    beta, future = np.ones(k), np.empty(k)
    for t in range(len(index) - 1, 0, -1):
        emitted = index[t]
        for j in range(k):
            future[j] = beta[j] * table[emitted, j] / norms[t]
        for i in range(k):
            filtered, total = out[t - 1, i], 0.0
            for j in range(k):
                total += a[i, j] * future[j]
            if counting:
                for j in range(k):
                    flow[i, j] += filtered * future[j]
            # A state that cannot be reached would otherwise let its β overflow.
            beta[i] = total if filtered > 0 else 0.0
            out[t - 1, i] = filtered * beta[i]


@compiled
def decode(log_start: Array, log_into: Array, table: Array, index: Array, path: Array) -> float:
    """Fill `path` and return its log-probability. `log_into[j, i]` is the arc from i to j."""
    k, steps = len(log_start), len(index)
    origins = np.empty((steps, k), np.int32)
    scores, following = log_start + table[index[0]], np.empty(k)
    for t in range(1, steps):
        for j in range(k):
            top, origin = -np.inf, 0
            for i in range(k):
                candidate = scores[i] + log_into[j, i]
                if candidate > top:
                    top, origin = candidate, i
            following[j] = top + table[index[t], j]
            origins[t, j] = origin
        for j in range(k):
            scores[j] = following[j]
    state = scores.argmax()
    for t in range(steps - 1, 0, -1):
        path[t] = state
        state = origins[t, state]
    path[0] = state
    return float(scores.max())


@threaded
def forward_each(start: Array, a: Array, table: Array, index: Array, bounds: Array) -> float:
    total = 0.0
    for n in prange(len(bounds) - 1):
        steps = index[bounds[n] : bounds[n + 1]]
        total += forward(start, a, table, steps, np.empty((1, len(a))), np.empty(1))
    return total


@threaded
def decode_each(
    log_start: Array, log_into: Array, table: Array, index: Array, bounds: Array, path: Array
) -> float:
    total = 0.0
    for n in prange(len(bounds) - 1):
        first, last = bounds[n], bounds[n + 1]
        total += decode(log_start, log_into, table, index[first:last], path[first:last])
    return total


@compiled
def smooth_in_turn(
    start: Array, a: Array, table: Array, index: Array, bounds: Array, out: Array, flow: Array
) -> None:
    norms = np.empty(np.diff(bounds).max())
    for n in range(len(bounds) - 1):
        first, last = bounds[n], bounds[n + 1]
        forward(start, a, table, index[first:last], out[first:last], norms)
        backward(a, table, index[first:last], out[first:last], norms, flow)


@threaded
def smooth_each(
    start: Array, a: Array, table: Array, index: Array, bounds: Array, out: Array, flows: Array
) -> None:
    """Share the sequences among as many threads as there are `flows`."""
    sequences, shares = len(bounds) - 1, len(flows)
    for n in prange(shares):
        share = bounds[n * sequences // shares : (n + 1) * sequences // shares + 1]
        smooth_in_turn(start, a, table, index, share, out, flows[n])


@compiled
def count_symbols(posteriors: Array, x: Array, symbols: int) -> Array:
    counts = np.zeros((symbols, posteriors.shape[1]))
    for t, symbol in enumerate(x):
        for j in range(posteriors.shape[1]):
            counts[symbol, j] += posteriors[t, j]
    return counts


@compiled
def exponentiate(table: Array) -> float:
    """Turn log-densities into densities relative to each row's peak; return the peaks' sum."""
    peaks = 0.0
    for t in range(len(table)):
        peak = table[t, 0]
        for j in range(1, table.shape[1]):
            peak = max(peak, table[t, j])
        peaks += peak
        for j in range(table.shape[1]):
            table[t, j] = np.exp(table[t, j] - peak)
    return peaks


@compiled
def log_univariate(x: Array, means: Array, variances: Array) -> Array:
    constants, curvatures = np.log(2 * np.pi * variances) / -2, -0.5 / variances
    table = np.empty((len(x), len(means)))
    for t in range(len(x)):
        for j in range(len(means)):
            table[t, j] = constants[j] + curvatures[j] * (x[t] - means[j]) ** 2
    return table


@threaded
def log_diagonal(x: Array, means: Array, precisions: Array, constants: Array) -> Array:
    table = np.empty((len(x), len(means)))
    for t in prange(len(x)):
        for j in range(len(means)):
            distance = 0.0
            for d in range(x.shape[1]):
                distance += precisions[j, d] * (x[t, d] - means[j, d]) ** 2
            table[t, j] = constants[j] - distance / 2
    return table


@threaded
def log_full(x: Array, means: Array, inverse_roots: Array, constants: Array) -> Array:
    table = np.empty((len(x), len(means)))
    for t in prange(len(x)):
        for j in range(len(means)):
            distance = 0.0
            for d in range(x.shape[1]):
                white = 0.0
                for e in range(d + 1):
                    white += inverse_roots[j, d, e] * (x[t, e] - means[j, e])
                distance += white * white
            table[t, j] = constants[j] - distance / 2
    return table


@threaded
def mix(parts: Array) -> Array:
    """Each state's log-density from T×K×C weighted log-densities, which become shares of it."""
    steps, states, components = parts.shape
    table = np.empty((steps, states))
    for t in prange(steps):
        for j in range(states):
            peak, total = parts[t, j, 0], 0.0
            for c in range(1, components):
                peak = max(peak, parts[t, j, c])
            for c in range(components):
                parts[t, j, c] = np.exp(parts[t, j, c] - peak)
                total += parts[t, j, c]
            for c in range(components):
                parts[t, j, c] /= total
            table[t, j] = peak + np.log(total)
    return table
