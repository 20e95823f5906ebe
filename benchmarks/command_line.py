"""Split the time of the command line into reading, computing and writing."""

from __future__ import annotations

import argparse
import gzip
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import spalier

import page
from problems import Array
from timing import timed

ROWS, BASES, LINE = 10_000_000, 100_000_000, 80
FIT = ["--max-iter", "3", "--tol", "0", "--no-accelerate"]


def best(call: Callable[[], object]) -> float:
    return min(timed(call)[1] for _ in range(2))


def command(*arguments: object) -> float:
    line = [sys.executable, "-m", "spalier", *map(str, arguments)]
    return best(lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL))


def sticky(emission: spalier.Gaussian | spalier.Categorical, states: int) -> spalier.HMM:
    """Stays last a thousand steps on average."""
    transitions = 0.999 * np.eye(states) + 0.001 * (1 - np.eye(states)) / (states - 1)
    return spalier.HMM(np.full(states, 1 / states), transitions, emission)


def table_file(folder: Path) -> tuple[spalier.HMM, Array, Path]:
    model, path = sticky(spalier.Gaussian([0, 2, 4], [1, 1, 1]), 3), folder / "table.csv"
    x = model.sample(ROWS).observations[:, 0].round(6)
    with path.open("w") as file:
        file.write("t,x\n")
        file.writelines(map("{},{}\n".format, range(ROWS), x.tolist()))
    return model, x, path


def genome_file(folder: Path) -> tuple[spalier.HMM, Array, Path]:
    probs = np.random.default_rng(0).dirichlet([10] * 4, 8)
    model, path = sticky(spalier.Categorical(probs, "ACGT"), 8), folder / "genome.fa.gz"
    unnamed = sticky(spalier.Categorical(probs), 8)
    parts = (unnamed.sample(BASES // 10, seed).observations for seed in range(10))
    x = np.concatenate([part.astype(np.uint8) for part in parts])
    letters = np.frombuffer(b"ACGT", np.uint8)[x].reshape(-1, LINE)
    lines = np.pad(letters, [(0, 0), (0, 1)], constant_values=ord("\n"))
    path.write_bytes(gzip.compress(b">genome\n" + lines.tobytes(), compresslevel=1))
    return model, x, path


def measure(title: str, model: spalier.HMM, x: Array, path: Path) -> list[list[str]]:
    saved, output = path.with_name("model.json"), path.with_name("out.txt")
    model.save(saved)
    data = [path, *(["--columns", "x"] if path.suffix == ".csv" else [])]
    start = command("--version")
    reading = command("score", saved, *data) - start - best(lambda: model.log_likelihood(x))
    jobs = {
        "fit, 3 updates": (
            command("fit", *data, "--init", saved, *FIT),
            best(lambda: spalier.fit(x, init=model, max_iter=3, tol=0, accelerate=False)),
        ),
        "decode": (command("decode", saved, *data, "-o", output), best(lambda: model.viterbi(x))),
    }
    rows = []
    for job, (total, computing) in jobs.items():
        parts = [total - start, reading, computing, max(0, total - start - reading - computing)]
        rows.append(
            [f"{title}, {path.stat().st_size / 1e6:.0f} MB", job, *map("{:.2f}".format, parts)]
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark command-line", description=__doc__)
    parser.add_argument("--write", action="store_true", help=f"put the table in {page.PAGE.name}")
    write = parser.parse_args().write
    with tempfile.TemporaryDirectory() as folder:
        rows = measure("CSV, 10 million rows, 3 states", *table_file(Path(folder)))
        rows += measure("Gzipped FASTA, 100 million bases, 8 states", *genome_file(Path(folder)))
    header = ["Input", "Command", "Seconds", "Reading", "Computing", "Writing"]
    print(summary := page.table(header, rows, labels=2))
    if write:
        page.fill({"command-line": summary})


if __name__ == "__main__":
    main()
