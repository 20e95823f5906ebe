"""Runs of `spalier.fit` that count iterations, and feed a monitor, in hmmlearn's way."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import spalier

from ._checks import Numbers
from ._monitor import ConvergenceMonitor

# The updates on which starts are compared.
_TRIAL_UPDATES = 15


@dataclass(frozen=True)
class Trained:
    model: spalier.HMM
    # Counted at the start, because a probability that training takes to zero was still free.
    parameters: int


@dataclass(frozen=True)
class Training:
    X: Numbers
    lengths: Any
    n_iter: int
    tol: float
    freeze: tuple[str, ...]
    priors: spalier.Priors
    monitor: ConvergenceMonitor

    @property
    def has_own_rule(self) -> bool:
        """Whether the user's monitor decides when to stop."""
        return type(self.monitor).converged is not ConvergenceMonitor.converged

    def search(self, family: dict[str, Any], seed: int) -> Trained:
        """Fits from the best of the core's seeded starts."""
        self._clear_monitor()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", spalier.DegeneracyWarning)
            fit = self._fit(seed=seed, **family)
        if fit.regularised:
            # The estimators have no floor to go on under, so they fall back on a prior.
            raise spalier.CollapsedStateError(fit.warning)
        for log_likelihood in fit.history[: self.n_iter]:
            self.monitor.report(float(log_likelihood))
        return self._finish(fit)

    def best_of(self, starts: Iterable[spalier.HMM]) -> spalier.HMM:
        """The start that is ahead after a few updates, or the first if all collapse."""
        trial = replace(self, n_iter=min(self.n_iter, _TRIAL_UPDATES))
        best, best_score = None, -float("inf")
        for start in starts:
            best = start if best is None else best
            with suppress(spalier.CollapsedStateError):
                score = trial._from(start).log_likelihood
                if score > best_score:
                    best, best_score = start, score
        assert best is not None
        return best

    def run(self, start: spalier.HMM) -> Trained:
        """Fits in one run of plain Baum-Welch."""
        self._clear_monitor()
        if self.has_own_rule:
            return self._run_stepwise(start)

        def report(progress: Any) -> None:
            if progress.iteration < self.n_iter:
                self.monitor.report(progress.log_likelihood)

        return self._finish(self._from(start, callback=report))

    def _run_stepwise(self, start: spalier.HMM) -> Trained:
        model = start
        for _ in range(self.n_iter):
            step = self._step(model)
            model = step.model
            self.monitor.report(float(step.history[0]))
            if self.monitor.converged:
                break
        return Trained(model, start.parameter_count(self.freeze))

    def _finish(self, fit: spalier.Fit) -> Trained:
        self.monitor._verdict = fit.converged
        # hmmlearn follows every score with an update, even the score that ends the fit.
        model = self._step(fit.model).model if fit.iterations < self.n_iter else fit.model
        return Trained(model, fit.parameters)

    def _step(self, model: spalier.HMM) -> spalier.Fit:
        return replace(self, n_iter=1, tol=0.0)._from(model)

    def _from(self, start: spalier.HMM, **options: Any) -> spalier.Fit:
        return self._fit(init=start, accelerate=False, **options)

    def _fit(self, **options: Any) -> spalier.Fit:
        return spalier.fit(
            self.X,
            self.lengths,
            max_iter=self.n_iter,
            tol=min(max(self.tol, 0.0), 1e300) / len(self.X),
            freeze=self.freeze,
            priors=self.priors,
            **options,
        )

    def _clear_monitor(self) -> None:
        self.monitor.history.clear()
        self.monitor.iter = 0
        self.monitor._verdict = None
