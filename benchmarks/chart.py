"""Ratios as an SVG bar chart, in colours that read on light and on dark pages."""

from __future__ import annotations

from collections.abc import Callable
from html import escape
from math import log

INK, WON, LOST = "#727b86", "#2f81f7", "#e16f24"
NAMES, PANEL, LABEL, TOP, ROW, BAR = 76, 166, 50, 54, 21, 13


def bars(
    title: str, panels: list[str], rows: dict[str, list[float]], figure: Callable[[float], str]
) -> str:
    """One panel for each column of `rows`. Bars grow from 1×, all on one logarithmic scale."""
    ratios = [ratio for row in rows.values() for ratio in row]
    lowest, highest = log(min(1, *ratios)), log(max(2, *ratios))
    scale = (PANEL - LABEL) / (highest - lowest)
    width, bottom = NAMES + PANEL * len(panels), TOP + ROW * len(rows)
    parts = [f"<title>{escape(title)}</title>", _text(0, 16, title, 'font-size="15"')]
    parts += [_text(0, TOP + ROW * i + BAR - 2, name) for i, name in enumerate(rows)]
    for column, panel in enumerate(panels):
        one = NAMES + PANEL * column - lowest * scale
        parts.append(_text(one, TOP - 11, panel, 'font-weight="bold"'))
        for i, row in enumerate(rows.values()):
            y, reach = TOP + ROW * i, log(row[column]) * scale
            parts += [
                f'<rect x="{one + min(reach, 0):.1f}" y="{y}" width="{abs(reach):.1f}" '
                f'height="{BAR}" fill="{WON if reach >= 0 else LOST}"/>',
                _text(one + max(reach, 0) + 5, y + BAR - 2, f"{figure(row[column])}×"),
            ]
        parts.append(f'<path d="M{one:.1f} {TOP - 4}V{bottom - 4}" stroke="{INK}"/>')
    parts.append(_text(NAMES, bottom + 14, "Bars start at 1×, on a logarithmic scale."))
    height = bottom + 22
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def _text(x: float, y: float, words: str, *attributes: str) -> str:
    placed = " ".join([f'x="{x:.1f}" y="{y}"', *attributes])
    return f"<text {placed}>{escape(words)}</text>"
