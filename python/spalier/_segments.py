"""Genomes, divided into segments."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from . import _core
from ._model import HMM, _path
from ._values import one_or_more


class Segment(NamedTuple):
    """A line of BED: `start` counts from 0, and `end` is excluded."""

    record: str
    start: int
    end: int
    label: str


def find_segments(
    model: HMM,
    path: str | os.PathLike[str],
    *,
    only: Iterable[str] | str = (),
    threads: int | None = None,
) -> list[Segment]:
    """Decode a FASTA or FASTQ file as `spalier decode` does. `pandas.DataFrame` takes the result.

    Args:
        model: A model of letters, such as `spalier.load("cpg-islands")`.
        path: The file, compressed or not.
        only: The labels to report, or the states if the model has no labels. By default, all but
            the label "background".
        threads: How many threads to use; by default one per core.
    """
    if not isinstance(model, HMM):
        raise TypeError(f'model must be an HMM, such as load("cpg-islands"), not {model!r:.80}')
    found = _core.find_segments(model._core, _path(path), one_or_more("only", only), threads)
    return list(map(Segment._make, found))
