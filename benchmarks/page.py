"""Writing into docs/performance.md, between pairs of comments."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")


def table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """A Markdown table whose columns hold numbers, after the first `labels`."""
    rule = ["---" if column < labels else "---:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def fill(sections: dict[str, str]) -> None:
    """Replace what lies between `<!-- name -->` and `<!-- /name -->`, for each name."""
    text = PAGE.read_text(encoding="utf-8")
    for name, body in sections.items():
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        if opening not in text or closing not in text:
            raise SystemExit(f"{PAGE} lacks the pair {opening} {closing}; put it back")
        text = f"{text.partition(opening)[0]}{opening}\n\n{body}\n\n{text[text.index(closing) :]}"
    PAGE.write_text(text, encoding="utf-8")
