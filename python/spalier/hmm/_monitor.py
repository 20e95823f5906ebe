"""The record of a fit's progress."""

import sys
from collections import deque


class ConvergenceMonitor:
    """Keeps the log-likelihood before each update in `history`, and their number in `iter`.

    For a stopping rule of your own, override `converged` in a subclass and assign an instance to
    the estimator's `monitor_`.
    """

    def __init__(self, tol: float, n_iter: int, verbose: bool) -> None:
        self.tol = tol
        self.n_iter = n_iter
        self.verbose = verbose
        self.history: deque[float] = deque()
        self.iter = 0
        # Under priors a fit is judged on the posterior density, which `history` does not show.
        self._verdict: bool | None = None

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(tol={self.tol}, n_iter={self.n_iter}, "
            f"verbose={self.verbose}, iter={self.iter})"
        )

    def report(self, log_prob: float) -> None:
        """Records an iteration. If `verbose`, prints its number, score and gain to stderr."""
        gain = log_prob - self.history[-1] if self.history else float("nan")
        self.history.append(log_prob)
        self.iter += 1
        self._verdict = None
        if self.verbose:
            print(f"{self.iter:10d} {log_prob:16.8f} {gain:+16.8f}", file=sys.stderr)

    @property
    def converged(self) -> bool:
        """Whether the gain fell below `tol`. Running out of iterations does not count."""
        if self._verdict is not None:
            return self._verdict
        return len(self.history) > 1 and self.history[-1] - self.history[-2] < self.tol
