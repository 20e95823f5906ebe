"""Real sequences from the folder that SPALIER_DATA names, each with a model fitted to it."""

from __future__ import annotations

import gzip
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import spalier

from problems import COMPONENTS, Array, Family, Model, Problem

Sequences = tuple[Array, Array]


def problems() -> Iterator[tuple[str, Callable[[], Problem]]]:
    if not (folder := os.environ.get("SPALIER_DATA")):
        print("  skipped: SPALIER_DATA is not set")
        return
    cases: list[tuple[str, Callable[[Path], Sequences], str, Family, list[int]]] = [
        ("E. coli", _bases, "dna/ecoli_k12.fa.gz", "categorical", [2, 8]),
        ("human", _bases, "dna/hg38_chr2_1-2333275.fa.gz", "categorical", [2, 8]),
        ("lambda", _bases, "dna/lambda.fa.gz", "categorical", [2, 4]),
        ("English", _words, "text/en_ewt-ud-dev.conllu.gz", "categorical", [17, 45]),
        ("S&P 500", _returns, "series/sp500.csv", "full", [2, 3, 5]),
        ("motions", _motions, "series/basicmotions.csv", "full", [4, 8]),
        ("digits diagonal", _speech, "speech/fsdd-mfcc.npz", "diagonal", [5]),
        ("digits mixture", _speech, "speech/fsdd-mfcc.npz", "mixture", [5]),
    ]
    for name, read, file, family, state_counts in cases:
        x, lengths = read(Path(folder, file))
        for k in state_counts:
            yield f"{name} K={k}", partial(_fitted, x, lengths, family, k)


def _fitted(x: Array, lengths: Array, family: Family, states: int) -> Problem:
    choices: dict[Family, dict[str, Any]] = {
        "categorical": {"emission": "categorical"},
        "full": {"emission": "gaussian", "covariance": "full"},
        "diagonal": {"emission": "gaussian", "covariance": "diagonal"},
        "mixture": {
            "emission": "gaussian_mixture",
            "covariance": "diagonal",
            "components": COMPONENTS,
        },
    }
    hmm = spalier.fit(x, lengths, states=states, starts=1, max_iter=30, **choices[family]).model
    emission = {
        name: np.array(getattr(hmm.emission, name))
        for name in ("probs", "weights", "means", "covariances")
        if hasattr(hmm.emission, name)
    }
    model = Model(family, np.array(hmm.start), np.array(hmm.transitions), **emission)
    return Problem(model, x, lengths)


def _indices(symbols: Array) -> Array:
    return np.unique(symbols, return_inverse=True)[1]


def _bases(file: Path) -> Sequences:
    lines = gzip.decompress(file.read_bytes()).upper().splitlines()
    letters = b"".join(line for line in lines if not line.startswith(b">")).replace(b"N", b"")
    x = _indices(np.frombuffer(letters[:500_000], np.uint8))
    return x, np.array([len(x)])


def _words(file: Path) -> Sequences:
    sentences = []
    for block in gzip.decompress(file.read_bytes()).decode().strip().split("\n\n"):
        rows = (line.split("\t") for line in block.split("\n"))
        sentences.append([row[1] for row in rows if row[0].isdigit()])
    return _indices(np.concatenate(sentences)), np.array([len(words) for words in sentences])


def _returns(file: Path) -> Sequences:
    closes = np.loadtxt(file, delimiter=",", skiprows=1, usecols=4)
    x = 100 * np.diff(np.log(closes)).reshape(-1, 1)
    return x, np.array([len(x)])


def _motions(file: Path) -> Sequences:
    table = np.loadtxt(file, delimiter=",", skiprows=1, usecols=[3, 4, 5, 6, 7, 8, 9])
    firsts = np.flatnonzero(table[:, 0] == 0)
    return table[:, 1:].copy(), np.diff(firsts, append=len(table))


def _speech(file: Path) -> Sequences:
    """The recordings of "zero", which come first."""
    with np.load(file) as archive:
        lengths = archive["lengths"][archive["digit"] == 0].astype(np.int64)
        return archive["mfcc"][: lengths.sum()].astype(float), lengths
