"""Telling a log's format from its first lines."""

import re
from collections import Counter

from pipeline.inputs.csv_header import SEPARATORS, find_header
from pipeline.services.logs import names

LINE_FORMATS = ("combined", "w3c", "alb", "elb", "envoy", "json", "list")
FORMATS = (*LINE_FORMATS, "csv", "parquet")

_TIMESTAMP = r"\d{4}-\d\d-\d\dT\S+"
# A line counts for the first of these that it matches.
_SHAPES = {
    "json": re.compile(r'[^"{]*\{\s*".*\}'),
    "alb": re.compile(rf'[a-z0-9]+ {_TIMESTAMP}(?: \S+){{10}} "'),
    "elb": re.compile(rf'{_TIMESTAMP}(?: \S+){{10}} "'),
    "envoy": re.compile(rf'\[{_TIMESTAMP} "[^"]*" \d+(?: \S+){{5}}(?: "[^"]*"){{5}}$'),
    "combined": re.compile(r'[^\[]*\[[^"]*"(?:[^"\\]|\\.)*"[\s"]*\d{3}\b'),
    "list": re.compile(r'"?(?:[A-Za-z]+\s+)?(?:/|\w+[./?:|;_-]\S|\w+/)\S*(?: HTTP/[\d.]+"?)?$'),
}
_FIELDS_DIRECTIVE = re.compile(r"#\s*fields:", re.IGNORECASE)
_BARE_URL = re.compile(rb"(?<![^\r\n])[ \t]*(?:/|https?:)")
_LINES_TRIED, _LONGEST_TRIED = 100, 16_384


def recognise(head: bytes, url_column: str | None = None, says_csv: bool = False) -> str | None:
    """The format of most lines in `head`, if any has one. `says_csv` is what its name says."""
    lines = _lines(head)
    if any(map(_FIELDS_DIRECTIVE.match, lines)):
        return "w3c"
    lines = [line for line in lines if not line.startswith("#")]
    shapes = [
        next((name for name, shape in _SHAPES.items() if shape.match(line)), None) for line in lines
    ]
    votes = Counter(filter(None, shapes))
    commonest = votes.most_common(1)[0][0] if votes else None
    if commonest not in (None, "list"):
        return commonest
    # In a list, a comma is part of the URL. In a CSV file it would be a column misread.
    has_columns = says_csv and sum(map(_has_separator, lines)) > len(lines) / 2
    has_header = names.URL in names.choose(table_header(head, url_column), url_column)
    return "csv" if has_columns or has_header else commonest


def table_header(head: bytes, url_column: str | None) -> list[str]:
    """The names of a CSV log's columns. Nothing below a bare URL is a header."""
    above_urls = _BARE_URL.split(head, maxsplit=1)[0]
    header = find_header(above_urls, lambda row: names.URL in names.choose(row, url_column))
    return [name.encode(errors="replace").decode() for name in header.names]


def _has_separator(line: str) -> bool:
    return any(separator in line for separator in SEPARATORS)


def _lines(head: bytes) -> list[str]:
    text = head.decode("utf-8-sig", "replace")
    lines = (line.strip("\0\t ")[:_LONGEST_TRIED] for line in re.split("[\r\n]", text))
    return list(filter(None, lines))[:_LINES_TRIED]
