"""Time spalier beside other libraries. A run of all ten workloads rewrites docs/performance.md."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import pickle
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import page
import report
from contenders import BASELINE, CONTENDERS, ONE_THREAD, SPALIER, Result, measure
from problems import WORKLOADS, draw
from timing import OPERATIONS

T = TypeVar("T")
LAST_RUN = Path(__file__).with_name("last-run.json")


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """A child inherits its parent's peak memory, so this process does nothing large itself."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def save_problem(workload: str, file: Path, quick: bool) -> None:
    problem = draw(WORKLOADS[workload])
    file.write_bytes(pickle.dumps(problem.part(10) if quick and workload != "tiny" else problem))


def run(workload: str, quick: bool) -> dict[str, Result]:
    print(f"\n{workload + ', ns per step':<24}", *(f"{op:>11}" for op in OPERATIONS), "     MB")
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "problem.pickle")
        in_new_process(save_problem, workload, file, quick)
        for name in CONTENDERS:
            results[name] = result = in_new_process(measure, name, workload, file, quick)
            times = (f"{report.figure(result.nanoseconds.get(op)):>11}" for op in OPERATIONS)
            faults = (f" {op} {fault}" for op, fault in result.faults.items())
            print(f"{name:<24}", *times, f"{result.megabytes:7.0f}", *faults, flush=True)
    return results


def compile_baseline() -> None:
    """Fill numba's cache, so that the compiler's memory is not counted against the baseline."""
    from libraries import baseline

    with np.errstate(all="ignore"):
        baseline.warm_up()


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--quick", action="store_true", help="a tenth of the data, as a test")
    parser.add_argument(
        "--update",
        action="store_true",
        help="rerun only the named workloads, and rewrite the page with the rest of the last run",
    )
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(WORKLOADS):
        parser.error(f"no workload {min(unknown)}; choose from {', '.join(WORKLOADS)}")
    if args.update and (args.quick or not LAST_RUN.exists()):
        parser.error("--update needs an earlier run of all the workloads, and excludes --quick")

    began = time.perf_counter()
    in_new_process(compile_baseline)
    chosen = args.workloads if args.workloads or args.update else WORKLOADS
    results = {workload: run(workload, args.quick) for workload in chosen}
    print(f"\nFinished in {time.perf_counter() - began:.0f} s.")
    if args.update:
        results = {
            workload: {name: Result(**fields) for name, fields in row.items()}
            for workload, row in json.loads(LAST_RUN.read_text()).items()
        } | results
    if len(results) == len(WORKLOADS) and not args.quick:
        LAST_RUN.write_text(json.dumps(results, default=asdict))
        report.write(results)
        print(f"Wrote {page.PAGE} and {page.CHART}.")
    if any(
        row[name].faults for row in results.values() for name in (SPALIER, ONE_THREAD, BASELINE)
    ):
        sys.exit("spalier and the baseline do not agree everywhere: see the rows above.")


if __name__ == "__main__":
    main()
