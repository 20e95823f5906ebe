"""Sweep spalier against the baseline, in search of shapes where it is slow.

Prints how many times as fast spalier is, worst point first. "?" marks answers that differ, which
is expected where the baseline underflows; "-" marks a fit that either side gave up.
"""

from __future__ import annotations

import argparse
import re
from dataclasses import dataclass, replace

import numpy as np
import spalier

import growth
import page
from axes import AXES, Point
from libraries import baseline, ours
from timing import OPERATIONS, agree, seconds, timed

#: "sparse" goes first, because it reports the peak memory of the process.
ORDER = ["sparse", *AXES, "tenfold"]
CHECKS = {"sparse": growth.sparse, "tenfold": growth.tenfold}
#: A pair of calls that takes longer than this many seconds is not repeated.
SLOW = 0.5


@dataclass(frozen=True, order=True)
class Cell:
    ratio: float
    point: str
    operation: str
    agrees: bool


def measure(point: Point) -> dict[str, Cell]:
    problem = point.problem()
    theirs = baseline.calls(problem)
    mine = ours.calls(replace(problem, x=point.punch(problem.x)) if point.punch else problem)
    cells = {}
    for op in OPERATIONS:
        try:
            (expected, their_time), (answer, my_time) = timed(theirs[op]), timed(mine[op])
        except (spalier.CollapsedStateError, np.linalg.LinAlgError):
            continue
        agrees = point.punch is not None or agree(answer, expected)
        del answer, expected
        for _ in range(2 if their_time + my_time < SLOW else 0):
            their_time = min(their_time, seconds(theirs[op], at_least=0.002))
            my_time = min(my_time, seconds(mine[op], at_least=0.002))
        cells[op] = Cell(their_time / my_time, point.name, op, agrees)
    return cells


def print_worst_first(rows: list[dict[str, Cell]], limit: int) -> None:
    """Print the worst `limit` points, and any other that loses or whose answers differ."""
    for rank, row in enumerate(sorted(rows, key=lambda row: min(row.values()))):
        worst = min(row.values())
        if rank < limit or worst.ratio < 1 or not all(cell.agrees for cell in row.values()):
            figures = (
                f"{row[op].ratio:10.2f}{' ' if row[op].agrees else '?'}" if op in row else "- "
                for op in OPERATIONS
            )
            print(f"{worst.point:<41}" + "".join(f"{figure:>11}" for figure in figures))


def summary_row(title: str, rows: list[dict[str, Cell]]) -> list[str]:
    cells = [cell for row in rows for cell in row.values()]
    worst, median = min(cells), np.median([cell.ratio for cell in cells])
    lost = sum(cell.ratio < 1 for cell in cells)
    where = f"{worst.point}, {worst.operation}"
    return [title, where, f"{worst.ratio:.2f}×", f"{median:.1f}×", f"{lost} of {len(cells)}"]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark cliffs", description=__doc__)
    parser.add_argument("axes", nargs="*", metavar="AXIS", help=f"any of {', '.join(ORDER)}")
    parser.add_argument("--match", default="", help="only points whose name matches this pattern")
    parser.add_argument("--show", type=int, default=12, help="points to print for each axis")
    parser.add_argument("--quick", action="store_true", help="three points an axis, as a test")
    parser.add_argument("--write", action="store_true", help=f"put the summary in {page.PAGE.name}")
    args = parser.parse_args()
    if unknown := set(args.axes) - set(ORDER):
        parser.error(f"no axis {', '.join(sorted(unknown))}; choose from {', '.join(ORDER)}")
    np.seterr(all="ignore")
    baseline.warm_up()
    table, findings = [], []
    for axis in (axis for axis in ORDER if axis in (args.axes or ORDER)):
        print(f"\n{axis:<40}" + "".join(f"{op:>11}" for op in OPERATIONS), flush=True)
        if axis in CHECKS:
            findings.append(CHECKS[axis](args.quick))
            continue
        title, generate = AXES[axis]
        points = [point for point in generate() if re.search(args.match, point.name)]
        if args.quick:
            points = points[:: len(points) // 3 + 1]
        if rows := [measure(point) for point in points]:
            print_worst_first(rows, args.show)
            table.append(summary_row(title, rows))
    if table:
        header = ["Sweep", "Worst cell", "Worst", "Median", "Cells lost"]
        findings.insert(0, page.table(header, table, labels=2))
    summary = "\n\n".join(findings)
    print(f"\n{summary}")
    if args.write:
        page.fill({"cliffs": summary})


if __name__ == "__main__":
    main()
