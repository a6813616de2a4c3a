"""A CSV or TSV file's separator and header, below any title."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pipeline.core.storage.input_file import InputFile
from pipeline.errors import InputError
from pipeline.inputs.columns import Column, find_columns
from pipeline.inputs.cursor import ENCODING_FIX, first_fault, is_binary
from pipeline.inputs.reading import Reading
from pipeline.inputs.streams import breaks_in_head, read_head

SEPARATORS = ",\t;|"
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
    """None for a file that is empty, is not text, or breaks off before it has a header."""
    try:
        return _read_header(file, reading, wanted)
    except InputError:
        if breaks_in_head(file):
            return None
        raise


def _read_header(file: InputFile, reading: Reading, wanted: Sequence[Column]) -> Header | None:
    head = read_head(file, reading.encoding)
    if is_binary(head) or not head.strip():
        return None

    def has_column(names: list[str]) -> bool:
        return any(wanted[0].find([name]) is not None for name in names)

    header = find_header(head, has_column, reading.quotes)
    where = f"{file.path}:{header.lines}"
    if not has_column(header.names) and first_fault(head[: header.size]) is not None:
        raise InputError(f"{where}: not {reading.encoding} text. {ENCODING_FIX}.")
    find_columns(wanted, header.names, where)
    if len(header.names) == 1:
        return Header(_NO_SEPARATOR, header.names, header.size, header.lines)
    return header


def find_header(head: bytes, is_wanted: Callable[[list[str]], bool], quotes: bool = True) -> Header:
    """The first row with the wanted names; failing that, the likeliest header, for a message."""
    lines = io.StringIO(head.decode(errors="surrogateescape"), newline="").readlines()
    candidates = [header for each in SEPARATORS for header in _candidates(lines, each, quotes)]
    named = [header for header in candidates if is_wanted(header.names)]
    return min(named, key=lambda h: (h.lines, -len(h.names)), default=None) or max(
        candidates, key=lambda h: (len(h.names), -h.lines), default=Header(",", [], 0, 1)
    )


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
