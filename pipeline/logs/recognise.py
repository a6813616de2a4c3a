"""Telling a log's format from its first lines."""

import csv
import re
from collections import Counter

from pipeline.logs import names

LINE_FORMATS = ("combined", "w3c", "alb", "elb", "envoy", "json", "list")
FORMATS = (*LINE_FORMATS, "table")

_TIMESTAMP = r"\d{4}-\d\d-\d\dT\S+"
# A line counts for the first of these that it matches.
_SHAPES = {
    "json": re.compile(r'[^"{]*\{\s*".*\}'),
    "alb": re.compile(rf'[a-z0-9]+ {_TIMESTAMP}(?: \S+){{10}} "'),
    "elb": re.compile(rf'{_TIMESTAMP}(?: \S+){{10}} "'),
    "envoy": re.compile(rf'\[{_TIMESTAMP} "[^"]*" \d+(?: \S+){{5}}(?: "[^"]*"){{5}}$'),
    "combined": re.compile(r'[^\[]*\[[^"]*"(?:[^"\\]|\\.)*"[\s"]*\d{3}\b'),
    "list": re.compile(r'"?(?:[A-Za-z]+\s+)?(?:/|\w[\w-]*[./?:|;_-])\S*(?: HTTP/[\d.]+"?)?$'),
}
_FIELDS_DIRECTIVE = re.compile(r"#\s*fields:", re.IGNORECASE)
_SEPARATORS = ",;\t|"
_LINES_TRIED, _HEADER_LINES, _LONGEST_TRIED = 500, 20, 16_384


def recognise(head: bytes, url_column: str | None = None) -> str | None:
    """The format of most lines in `head`, if any has one."""
    lines = _lines(head)
    if any(map(_FIELDS_DIRECTIVE.match, lines)):
        return "w3c"
    lines = [line for line in lines if not line.startswith("#")]
    shapes = [
        next((name for name, shape in _SHAPES.items() if shape.match(line)), None) for line in lines
    ]
    for line, shape in zip(lines[:_HEADER_LINES], shapes, strict=False):
        if shape not in (None, "list") or line.startswith("/"):
            break
        if _is_header(line, url_column):
            return "table"
    votes = Counter(filter(None, shapes))
    return votes.most_common(1)[0][0] if votes else None


def first_line(head: bytes) -> str | None:
    """The first line that is neither blank nor a comment."""
    return next((line for line in _lines(head) if not line.startswith("#")), None)


def _lines(head: bytes) -> list[str]:
    text = head.decode("utf-8-sig", "replace")
    lines = (line[:_LONGEST_TRIED].strip("\0\r\t ") for line in text.split("\n"))
    return list(filter(None, lines))[:_LINES_TRIED]


def _is_header(line: str, url_column: str | None) -> bool:
    for separator in _SEPARATORS:
        cells = next(csv.reader([line.replace("\r", " ")], delimiter=separator))
        if names.URL in names.choose(cells, url_column):
            return True
    return False
