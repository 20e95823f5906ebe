"""The comparison's results as the tables and the chart of docs/performance.md."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import chart
import page
from contenders import CONTENDERS, ONE_THREAD, SPALIER, Result
from timing import OPERATIONS

#: By workload, then by library.
Results = dict[str, dict[str, Result]]
ALTERNATIVES = [name for name in CONTENDERS if name not in (SPALIER, ONE_THREAD)]
PEERS = ["numpy", "numba", "hmmlearn", "dynamax", "jax"]


def figure(value: float | None) -> str:
    """Two or more significant digits."""
    if value is None:
        return "fails"
    return f"{value:,.{0 if value >= 9.95 else 1 if value >= 0.995 else 2}f}"


def write(results: Results) -> None:
    ratios = {
        workload: [_speed_up(row, op, SPALIER, ALTERNATIVES) for op in OPERATIONS]
        for workload, row in results.items()
    }
    title = "How many times as fast spalier is as the fastest alternative"
    page.CHART.write_text(chart.bars(title, list(OPERATIONS.values()), ratios, figure), "utf-8")
    page.fill(
        {
            "summary": f"{_machine()}\n\n{_summary(results)}\n\n{_losses(results)}",
            "times": _times(results),
            "threads": _threads(results),
            "memory": _memory(results),
            "agreement": _agreement(results),
        }
    )


def _speed_up(row: dict[str, Result], op: str, ours: str, others: Iterable[str]) -> float:
    """Over the fastest of `others`; 0 if none of them finished."""
    times = (row[name].nanoseconds[op] for name in others if op in row[name].nanoseconds)
    return min(times, default=0) / row[ours].nanoseconds[op]


def _machine() -> str:
    import spalier

    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = named[1].strip() if named else platform.machine()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (
        f"Measured on {cores} cores ({processor}, {platform.system()}) with "
        f"spalier {spalier.__version__}, Python {platform.python_version()},\n"
        f"{', '.join(f'{name} {version(name)}' for name in PEERS)}."
    )


def _summary(results: Results) -> str:
    def means(ours: str, others: list[str], operations: Iterable[str]) -> str:
        cells = (_speed_up(row, op, ours, others) for op in operations for row in results.values())
        return f"{figure(geometric_mean(cell for cell in cells if cell))}×"

    rivals = {"The fastest in each cell": ALTERNATIVES} | {name: [name] for name in ALTERNATIVES}
    rows = (
        [
            label,
            *(means(SPALIER, others, [op]) for op in OPERATIONS),
            f"**{means(SPALIER, others, OPERATIONS)}**",
            means(ONE_THREAD, others, OPERATIONS),
        ]
        for label, others in rivals.items()
    )
    return page.table(["Against", *OPERATIONS.values(), "All", "All, spalier on one thread"], rows)


def _losses(results: Results) -> str:
    def lost(ours: str) -> str:
        cells = [
            f"{workload} {op} ({ratio:.2f}× {rival})"
            for workload, row in results.items()
            for op in OPERATIONS
            for rival in ALTERNATIVES
            if 0 < (ratio := _speed_up(row, op, ours, [rival])) < 1
        ]
        return "; ".join(cells) or "none"

    return (
        f"Cells that spalier loses: {lost(SPALIER)}.\n\n"
        f"Cells that it loses on one thread while the others keep every core: {lost(ONE_THREAD)}."
    )


def _times(results: Results) -> str:
    def cell(result: Result, op: str) -> str:
        differs = op in result.faults and op in result.nanoseconds
        return figure(result.nanoseconds.get(op)) + " †" * differs

    def table(op: str) -> str:
        rows = (
            [workload, *(cell(row[name], op) for name in CONTENDERS)]
            for workload, row in results.items()
        )
        return page.table(["Workload", *CONTENDERS], rows)

    return "\n\n".join(f"### {title}\n\n{table(op)}" for op, title in OPERATIONS.items())


def _threads(results: Results) -> str:
    rows = (
        [workload, *(f"{_speed_up(row, op, SPALIER, [ONE_THREAD]):.2f}×" for op in OPERATIONS)]
        for workload, row in results.items()
    )
    return page.table(["Workload", *OPERATIONS.values()], rows)


def _memory(results: Results) -> str:
    def cell(workload: str, name: str) -> str:
        result, divisor = results[workload][name], CONTENDERS[name].divisor(workload, "posteriors")
        if "posteriors" not in result.nanoseconds:
            return figure(None)
        return f"{result.megabytes:,.0f}" + (f" (on 1/{divisor})" if divisor > 1 else "")

    names = [SPALIER, *ALTERNATIVES]
    rows = ([workload, *(cell(workload, name) for name in names)] for workload in results)
    return page.table(["Workload", *names], rows)


def _agreement(results: Results) -> str:
    rows = [
        [name, workload, "; ".join(f"{op} {fault}" for op, fault in row[name].faults.items())]
        for name in CONTENDERS
        for workload, row in results.items()
        if row[name].faults
    ]
    if not rows:
        return "Every answer agrees."
    return "Every answer agrees, except these:\n\n" + page.table(
        ["Library", "Workload", "Against spalier"], rows, labels=3
    )
