"""Watching a fit."""

from __future__ import annotations

import sys
import time
from typing import NamedTuple


class Progress(NamedTuple):
    """Where a fit stands, after each update.

    Attributes:
        start: The start being worked on, from 0. Promising starts come up more than once.
        starts: The number of starts so far. Split-and-merge moves add to it.
        iteration: The updates that this start has had.
        log_likelihood: Its log-likelihood: that of a sample, while large data is explored.
    """

    start: int
    starts: int
    iteration: int
    log_likelihood: float


class Bar:
    """One line on standard error. It counts starts, or else iterations against `max_iter`."""

    WIDTH = 20
    SECONDS_BETWEEN_DRAWS = 0.1

    def __init__(self, max_iter: int | None) -> None:
        self._max_iter = max_iter
        self._began = time.monotonic()
        self._next_draw = self._began
        self._latest: Progress | None = None
        self._share = 0.0

    def update(self, progress: Progress) -> None:
        self._latest = progress
        if progress.starts > 1:
            self._share = max(self._share, progress.start / progress.starts)
        elif self._max_iter:
            self._share = progress.iteration / self._max_iter
        else:
            # Nobody knows how many iterations it will take, so the bar only ever slows down.
            self._share = progress.iteration / (progress.iteration + 30)
        if time.monotonic() >= self._next_draw:
            self._draw(progress, end="")

    def close(self, final_log_likelihood: float | None) -> None:
        if self._latest is None:
            return
        if final_log_likelihood is not None:
            self._share = 1.0
            self._latest = self._latest._replace(log_likelihood=final_log_likelihood)
        self._draw(self._latest, end="\n")

    def _draw(self, progress: Progress, end: str) -> None:
        now = time.monotonic()
        self._next_draw = now + self.SECONDS_BETWEEN_DRAWS
        line = (
            f"[{'=' * round(self._share * self.WIDTH):<{self.WIDTH}}] "
            f"iteration {progress.iteration}, log-likelihood {progress.log_likelihood:.2f}, "
            f"{now - self._began:.0f} s"
        )
        print(f"\r{line:<79}", end=end, file=sys.stderr, flush=True)
