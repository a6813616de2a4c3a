"""Telling from its beginning whether a log is lines of requests, a list of URLs or a table."""

import re
from dataclasses import replace

from pipeline.inputs.csv_header import SEPARATORS, find_header
from pipeline.services.logs.formats import TABLES
from pipeline.services.logs.lines import FIELDS_DIRECTIVE, LineParser
from pipeline.services.logs.names import NAMES, URL, choose, with_choices
from pipeline.services.logs.reading import LogReading

_LISTED = re.compile(
    rb'"?(?:[A-Za-z]+\s+)?(?:/|[\w\x80-\xff]+(?:[./?:|;_-]\S|/))\S*(?: HTTP/[\d.]+"?)?$'
)
_HAR = re.compile(rb'\s*\{\s*"log"\s*:\s*\{\s*"(?:version|creator|entries|pages|browser|comment)"')
_BARE_URL = re.compile(rb"(?<![^\r\n])[ \t]*(?:/|https?:)")
_LINES_TRIED, _LONGEST_TRIED = 200, 16_384


def recognise(head: bytes, reading: LogReading, extension: str = "") -> LineParser | str:
    """A parser for its lines, or else the kind of table that it is."""

    def parser(chosen: str | None) -> LineParser:
        return LineParser(replace(reading, format=chosen), head[: head.rfind(b"\n") + 1] or head)

    first = head.split(b"\n", _LINES_TRIED)[:_LINES_TRIED]
    tried = list(filter(None, (line.strip(b"\0\t\r ")[:_LONGEST_TRIED] for line in first)))
    has_directive = any(map(FIELDS_DIRECTIVE.match, tried))
    if has_directive and reading.format in (None, "w3c", "cloudfront", "iis", "tomcat"):
        return parser("w3c")
    if reading.format in TABLES or (not reading.format and _HAR.match(head)):
        return reading.format or "har"
    tried = [line for line in tried if not line.startswith(b"#")]
    listed, lines = sum(map(bool, map(_LISTED.match, tried))), parser(reading.format)
    if reading.format or lines.fitting(_LINES_TRIED) >= max(listed, 1):
        return lines
    # In a list, a comma is part of the URL. In a CSV file it would be a column misread.
    separated = sum(any(mark in line for mark in SEPARATORS.encode()) for line in tried)
    has_columns = extension in ("csv", "tsv") and separated > len(tried) / 2
    is_table = has_columns or _names_url(table_header(head, reading), reading)
    return "csv" if is_table else parser("list") if listed else lines


def table_header(head: bytes, reading: LogReading) -> list[str]:
    """The names of a CSV log's columns. Nothing below a bare URL is a header."""
    above_urls = _BARE_URL.split(head, maxsplit=1)[0]
    header = find_header(above_urls, lambda row: _names_url(row, reading))
    return [name.encode(errors="replace").decode() for name in header.names]


def _names_url(columns: list[str], reading: LogReading) -> bool:
    return bool(choose(columns, [n for n in with_choices(NAMES, reading) if n.role == URL]))
