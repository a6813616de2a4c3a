"""Answers as tables for people, and as JSON for scripts."""

import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# A corpus must not be able to move the cursor, or to turn the rest of a line around.
CONTROL_CODES = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
REPLACEMENT = "\ufffd"
_TERMS_EXPLAINED = 10

Row = Mapping[str, Any]


def print_hits(
    hits: Sequence[tuple[str, float]],
    as_json: bool,
    explain: Callable[[str], Sequence[Row]] | None,
    nothing: str,
) -> None:
    rows: list[dict[str, Any]] = [{"doc": doc, "score": score} for doc, score in hits]
    if as_json:
        explained = [row | {"explain": explain(row["doc"])} for row in rows] if explain else rows
        print(json.dumps(explained))
    elif not rows:
        print(nothing, file=sys.stderr)
    else:
        heading, *lines = table_lines(rows, ["score", "doc"])
        print(heading)
        for row, line in zip(rows, lines, strict=True):
            print(line)
            if explain:
                _print_evidence(explain(row["doc"]))


def table_lines(rows: Sequence[Row], names: Sequence[str]) -> list[str]:
    """Name the text last: it then needs no padding, whatever its length or script."""
    columns = []
    for name in names:
        cells = [name, *(_cell(row[name]) for row in rows)]
        pad = str.ljust if isinstance(rows[0][name], str) else str.rjust
        width = max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _print_evidence(rows: Sequence[Row]) -> None:
    lines = table_lines(rows[:_TERMS_EXPLAINED], ["score", "weight", "n", "N", "m", "D", "term"])
    if len(rows) > _TERMS_EXPLAINED:
        lines.append(f"and {len(rows) - _TERMS_EXPLAINED:,} more terms")
    print(*(f"    {line}" for line in lines), "", sep="\n")


def _cell(value: str | int | float) -> str:
    if isinstance(value, str):
        return re.sub(CONTROL_CODES, REPLACEMENT, value)
    return f"{value:,}" if isinstance(value, int) else f"{value:#.4g}".removesuffix(".")
