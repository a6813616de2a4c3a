"""A CSV or TSV file's separator and header, below any title."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pipeline.core.storage.input_file import InputFile
from pipeline.errors import InputError
from pipeline.inputs.columns import Column, find_columns
from pipeline.inputs.cursor import ENCODING_FIX, first_fault, is_binary
from pipeline.inputs.reading import Reading
from pipeline.inputs.streams import read_head

_SEPARATORS = ",\t;|"
# With one column, every comma is text.
_NO_SEPARATOR = "\x01"
_MOST_TITLE_ROWS = 50


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    size: int  # bytes up to the first data row
    lines: int


def read_header(file: InputFile, reading: Reading, wanted: Sequence[Column]) -> Header | None:
    """None for a file with nothing in it, or one that is not text."""
    head = read_head(file, reading.encoding)
    if is_binary(head) or not head.strip():
        return None
    lines = io.StringIO(head.decode(errors="surrogateescape"), newline="").readlines()
    candidates = [h for each in _SEPARATORS for h in _candidates(lines, each, reading.quotes)]
    named = [h for h in candidates if any(_names(wanted[0], name) for name in h.names)]
    # The first row to name the column; failing that, the likeliest header, for the message.
    header = min(named, key=lambda h: (h.lines, -len(h.names)), default=None) or max(
        candidates, key=lambda h: (len(h.names), -h.lines), default=Header(",", [], 0, 1)
    )
    where = f"{file.path}:{header.lines}"
    if not named and first_fault(head[: header.size]) is not None:
        raise InputError(f"{where}: not {reading.encoding} text. {ENCODING_FIX}.")
    find_columns(wanted, header.names, where)
    if len(header.names) == 1:
        return Header(_NO_SEPARATOR, header.names, header.size, header.lines)
    return header


def _names(column: Column, name: str) -> bool:
    return column.find([name]) is not None


def _candidates(lines: list[str], separator: str, quotes: bool) -> Iterator[Header]:
    """Rows with only titles above: a title is narrower than the header, or is set off from it."""
    quoting: Any = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    rows = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True)
    widest_above = 0
    is_set_off = False
    for row in islice(rows, _MOST_TITLE_ROWS):
        width = sum(bool(cell.strip()) for cell in row)
        if width > widest_above or (width and is_set_off):
            size = len("".join(lines[: rows.line_num]).encode(errors="surrogateescape"))
            yield Header(separator, row, size, rows.line_num)
        is_set_off = width == 0
        if not (row and row[0].startswith(("#", "sep="))):
            widest_above = max(widest_above, width)
