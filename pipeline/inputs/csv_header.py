"""A table's header, below any title, and a CSV or TSV file's separator."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from pipeline.errors import InputError
from pipeline.inputs.columns import SAMPLE_ROWS, Column, find_columns, prose_among
from pipeline.inputs.cursor import Cursor, first_fault, is_binary
from pipeline.inputs.streams import breaks_in_head

SEPARATORS = ",\t;|"
# With one column, every comma is text.
_NO_SEPARATOR = "\x01"
_MOST_TITLE_ROWS = 50
HEAD_ROWS = _MOST_TITLE_ROWS + SAMPLE_ROWS


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    size: int  # bytes up to the first data row
    lines: int
    sample: list[list[str]]  # the first data rows

    @property
    def likeliness(self) -> tuple[float, int, int]:
        """A separator gives rows of one width. Any character at all gives rows of one cell."""
        fitting = 1 + sum(len(row) == len(self.names) for row in self.sample)
        return fitting * (1 if len(self.names) > 1 else 0.5), len(self.names), -self.lines

    def find(self, cursor: Cursor, wanted: Sequence[Column]) -> list[int | None]:
        prose = prose_among(self.names, self.sample)
        return find_columns(cursor, wanted, self.names, prose, self.lines)


def read_header(cursor: Cursor, wanted: Sequence[Column]) -> Header | None:
    """None for a file that is empty, is not text, or breaks off before it has a header."""
    head, file, encoding = cursor.text_head, cursor.span.file, cursor.reading.encoding
    if is_binary(head) or not head.strip():
        return None
    header = find_header(head, is_wanted := wanted_by(wanted), cursor.reading.quotes)
    if not is_wanted(header.names):
        if breaks_in_head(file):
            return None
        if first_fault(head[: header.size]) is not None:
            fix = cursor.encoding_fix()
            raise InputError(f"{file.path}:{header.lines}: not {encoding} text. {fix}.")
    return replace(header, separator=_NO_SEPARATOR) if len(header.names) == 1 else header


def wanted_by(wanted: Sequence[Column]) -> Callable[[list[str]], bool]:
    """Tells whether a row names one of the main columns."""
    main = [column for column in wanted if column.use == "text"] or wanted[:1]
    return lambda names: any(each.find([name]) is not None for each in main for name in names)


def find_header(head: bytes, is_wanted: Callable[[list[str]], bool], quotes: bool = True) -> Header:
    lines = io.StringIO(head.decode(errors="surrogateescape"), newline="").readlines()
    found = [header for each in SEPARATORS for header in _in_lines(lines, each, quotes)]
    return choose_header(found, is_wanted)


def choose_header(found: list[Header], is_wanted: Callable[[list[str]], bool]) -> Header:
    """The first row with the wanted names; failing that, the likeliest header, for a message."""
    named = [header for header in found if is_wanted(header.names)]
    return min(named, key=lambda h: (h.lines, -len(h.names)), default=None) or max(
        found, key=lambda header: header.likeliness, default=Header(",", [], 0, 1, [])
    )


def possible_headers(rows: list[list[str]]) -> Iterator[Header]:
    """Rows with only titles above: a title is narrower than the header, or is set off from it."""
    widest_above = 0
    is_set_off = False
    for number, row in enumerate(rows[:_MOST_TITLE_ROWS], 1):
        width = sum(bool(cell.strip()) for cell in row)
        # pandas gives its index no name. Row numbers below show that this is no title.
        lacks_one_name = width == len(row) - 1 > 0 and not row[0]
        if width + lacks_one_name > widest_above or (width and is_set_off):
            yield Header("", row, 0, number, rows[number : number + SAMPLE_ROWS])
        below = "".join(cell for each in rows[number : number + 1] for cell in each[:1])
        width += lacks_one_name and below.isdigit()
        is_set_off = width == 0
        if not (row and row[0].startswith(("#", "sep="))):
            widest_above = max(widest_above, width)


def _in_lines(lines: list[str], separator: str, quotes: bool) -> Iterator[Header]:
    quoting: Any = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True)
    rows, ends = [], []
    with suppress(csv.Error):
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    for header in possible_headers(rows):
        end = ends[header.lines - 1]
        size = len("".join(lines[:end]).encode(errors="surrogateescape"))
        yield replace(header, separator=separator, size=size, lines=end)
