"""The gene finder's accuracy, time and memory beside pyrodigal's, on four annotated genomes.

Reads the genomes from the folder that SPALIER_DATA names.
"""

from __future__ import annotations

import argparse
import gzip
import os
import sys
import tempfile
from pathlib import Path
from statistics import mean

import page
from timing import launched

#: The stem of each genome's files, and the translation table that pyrodigal must be told.
GENOMES = {
    "M. genitalium": ("mgenitalium_g37", 4),
    "S. aureus": ("saureus_502a", 11),
    "E. coli": ("ecoli_k12", 11),
    "H. salinarum": ("hsalinarum_r1", 11),
}
FINDERS = ["spalier", "pyrodigal"]
THREADS = [1, 2]

#: For the record, strand and position of each stop codon, the position of the start.
Starts = dict[tuple[str, str, int], int]


def read_gff(text: str) -> Starts:
    """The genes but for pseudogenes. Rows that share an ID are parts of one."""
    parts: dict[tuple[str, str, str], list[int]] = {}
    for row in (line.split("\t") for line in text.splitlines()):
        if row[2:3] == ["CDS"] and "pseudo=true" not in row[8]:
            name = row[8].partition("ID=")[2].partition(";")[0]
            parts.setdefault((row[0], row[6], name), []).extend(map(int, row[3:5]))
    starts = {}
    for (record, strand, _), positions in parts.items():
        start, *_, stop = sorted(positions, reverse=strand == "-")
        starts[record, strand, stop] = start
    return starts


def read_reference(path: Path) -> Starts:
    return read_gff(gzip.decompress(path.read_bytes()).decode()) if path.exists() else {}


def percentages(found: Starts, annotated: Starts, verified: Starts) -> list[float | None]:
    """Sensitivity, precision and F1 by stop codon, and verified genes with both ends right."""
    right, exact = len(found.keys() & annotated.keys()), len(found.items() & verified.items())
    return [
        100 * right / len(annotated),
        100 * right / len(found),
        200 * right / (len(found) + len(annotated)),
        100 * exact / len(verified) if verified else None,
    ]


def run(finder: str, fasta: Path, table: int, threads: int) -> tuple[Starts, float, float]:
    """The genes, seconds and peak megabytes of one command line, which writes GFF3."""
    output = fasta.with_suffix(".gff3")
    arguments = {
        "spalier": ["genes", fasta, "--threads", threads],
        "pyrodigal": ["-i", fasta, "-g", table, "-j", threads],
    }
    seconds, megabytes = launched([sys.executable, "-m", finder, *arguments[finder], "-o", output])
    return read_gff(output.read_text()), seconds, megabytes


def compare(data: Path, scratch: Path, repeats: int) -> str:
    accuracy, cost, f1 = [], [], {finder: [] for finder in FINDERS}
    for title, (stem, table) in GENOMES.items():
        fasta = scratch / f"{stem}.fa"
        fasta.write_bytes(gzip.decompress((data / f"{stem}.fa.gz").read_bytes()))
        references = [
            read_reference(data / f"{stem}.{kind}.gff3.gz") for kind in ("cds", "verified_starts")
        ]
        found, seconds, peaks = {}, {}, {}
        for threads in THREADS:
            for finder in FINDERS:
                runs = [run(finder, fasta, table, threads) for _ in range(repeats)]
                found[finder] = runs[0][0]
                seconds[finder] = min(spent for _, spent, _ in runs)
                peaks[finder] = max(peak for _, _, peak in runs)
            speed = f"{seconds['pyrodigal'] / seconds['spalier']:.1f}×"
            times = map("{:.2f}".format, seconds.values())
            cost.append([title, str(threads), *times, speed, *map("{:.0f}".format, peaks.values())])
        for finder in FINDERS:
            scores = percentages(found[finder], *references)
            f1[finder].append(scores[2])
            accuracy.append([title, finder, *("" if s is None else f"{s:.2f}" for s in scores)])
    accuracy += [["Mean", finder, "", "", f"{mean(f1[finder]):.2f}", ""] for finder in FINDERS]
    scored = ["Genome", "Finder", "Sensitivity", "Precision", "F1", "Verified starts"]
    timed = ["Genome", "Threads", "Seconds", "pyrodigal's", "Speed", "Peak MB", "pyrodigal's"]
    return f"{page.table(scored, accuracy, labels=2)}\n\n{page.table(timed, cost)}"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark genes", description=__doc__)
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="the best of N runs")
    repeats = parser.parse_args().repeats
    if repeats < 1:
        parser.error("--repeats must be at least 1")
    if "SPALIER_DATA" not in os.environ:
        parser.error("set SPALIER_DATA to the folder that holds dna/")
    with tempfile.TemporaryDirectory() as scratch:
        print(compare(Path(os.environ["SPALIER_DATA"], "dna"), Path(scratch), repeats))


if __name__ == "__main__":
    main()
