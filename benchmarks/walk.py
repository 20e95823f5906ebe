"""The sampling loops that NumPy cannot vectorise."""

import numpy as np
from numba import njit

from problems import Array


@njit(cache=True)
def walk(thresholds: Array, lengths: Array, uniform: Array) -> Array:
    """State paths, end to end. The last row of `thresholds` is for the first step."""
    path = np.empty(len(uniform), np.int64)
    first = 0
    for length in lengths:
        state = len(thresholds) - 1
        for t in range(first, first + length):
            state = np.searchsorted(thresholds[state], uniform[t], side="right")
            path[t] = state
        first += length
    return path


@njit(cache=True)
def choose(thresholds: Array, path: Array, uniform: Array) -> Array:
    choices = np.empty(len(path), np.int64)
    for t in range(len(path)):
        choices[t] = np.searchsorted(thresholds[path[t]], uniform[t], side="right")
    return choices
