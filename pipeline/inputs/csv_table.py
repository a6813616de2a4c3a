"""CSV and TSV. Arrow parses the cells; this finds each row's line, and the broken rows."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from pipeline.core.arrays.dtypes import Bools, Int32s
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.strings import flags, joined, pack
from pipeline.errors import InputError
from pipeline.inputs.cells import LOOSE
from pipeline.inputs.columns import Column, Rows
from pipeline.inputs.csv_header import Header, read_header
from pipeline.inputs.csv_records import Scan, scan_records
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.reading import LONGEST_RECORD
from pipeline.inputs.streams import BrokenArchiveError, whole_lines

_QUOTES_FIX = "Close or double the quote (--quotes false reads all quotes as text)"


def read_csv(cursor: Cursor, wanted: Sequence[Column]) -> Iterator[Rows]:
    header = read_header(cursor, wanted)
    chunks = _body(cursor, header.size if header else 0)
    if header is None:
        # Reading to the end brings out a broken archive.
        if sum(len(chunk.strip()) for chunk in chunks) and cursor.span.start == 0:
            raise InputError(f"{cursor.span.file.path}:1: no header. Put the column names first.")
        return
    if cursor.span.start == 0:
        cursor.lines = header.lines
    indices = header.find(cursor, wanted)
    # Unquoted separators push a text's end into the nameless columns that a spreadsheet leaves.
    last_named = max(at for at, name in enumerate(header.names) if name.strip())
    nameless = range(last_named + 1, len(header.names) if wanted[0].use == "text" else 0)
    quoting_fix = f"Quote any cell that holds {header.separator!r}"
    for data, scan in cursor.in_line_order(_whole_records(cursor, chunks, header)):
        offsets = np.concatenate([[0], scan.ends], dtype=np.int32)
        lines = cursor.lines + 1 + np.concatenate([[0], scan.lines[:-1]])
        for record in np.flatnonzero(scan.broken):
            swallowed = cursor.lines + scan.lines[record] - lines[record] + 1
            cursor.reject(lines[record], f"a stray quote joins {swallowed} lines", _QUOTES_FIX)
        cursor.lines += int(scan.lines[-1])
        filled = ~_are_empty(data, offsets, header.separator)
        kept = filled & ~scan.broken & cursor.which_are_text(data, offsets, lines)
        rows, lines = cursor.take_rows(int(filled.sum()))[kept[filled]], lines[kept]
        if not kept.all():
            data = joined(pack(data, offsets).filter(pa.array(kept)))[0].to_pybytes()
        if data:
            table, misfits = _parse(data, header, [*indices, *nameless], cursor.reading.quotes)
            for row, cells in misfits.items():
                reason = f"the row has {cells} cells, and the header {len(header.names)}"
                cursor.reject(lines[row], reason, quoting_fix)
            rows, lines = np.delete(rows, list(misfits)), np.delete(lines, list(misfits))
            if (spilt := _have_words(table, nameless)).any():
                for line in lines[spilt]:
                    reason = "the row has words in a column with no name"
                    cursor.reject(line, reason, f"{quoting_fix}, or name the column")
                table, rows, lines = table.filter(~spilt), rows[~spilt], lines[~spilt]
            kinds = (LOOSE if each.use == "keep" else pa.string() for each in wanted)
            columns = [
                None if index is None else column(table, str(index)).cast(kind)
                for index, kind in zip(indices, kinds, strict=True)
            ]
            yield Rows(rows, lines, columns)


def _have_words(table: pa.Table, indices: range) -> Bools:
    found = np.zeros(len(table), bool)
    for index in indices:
        found |= flags(pc.match_substring_regex(column(table, str(index)), r"\pL"))
    return found


def _body(cursor: Cursor, header_size: int) -> Iterator[bytes]:
    skipped = 0 if cursor.span.start else header_size
    for chunk in cursor.chunks():
        yield chunk[skipped:]
        skipped = max(skipped - len(chunk), 0)


def _whole_records(
    cursor: Cursor, chunks: Iterator[bytes], header: Header
) -> Iterator[tuple[bytes, Scan]]:
    rest = b""
    is_last = False
    broken = None
    while not is_last:
        gathered, size = [rest], len(rest)
        try:
            # Doubling keeps the scans of a long record linear in its length.
            while size <= min(2 * len(rest), LONGEST_RECORD) and not is_last:
                is_last = (chunk := next(chunks, None)) is None
                gathered.append(chunk or b"")
                size += len(gathered[-1])
        except BrokenArchiveError as error:
            broken = error
        data = b"".join(gathered)
        if is_last and data and not data.endswith(b"\n"):
            data += b"\n"
        # A CR at the very end may be half of a CRLF.
        whole = data if broken else data.removesuffix(b"\r")
        scan = scan_records(whole, header.separator, cursor.reading.quotes)
        end = int(scan.ends[-1]) if len(scan.ends) and scan.ends[0] <= LONGEST_RECORD else 0
        if end:
            yield data[:end], scan
        rest = data[end:]
        is_too_long = len(rest) > LONGEST_RECORD
        if broken and not is_too_long:
            raise broken
        if is_too_long or (is_last and rest):
            size_limit = f"the record is over the limit of {LONGEST_RECORD >> 20} MiB"
            reason = size_limit if is_too_long else "a quote is never closed"
            cursor.reject(
                cursor.lines + 1, f"{reason}, so nothing after it can be read", _QUOTES_FIX
            )
            return


def _are_empty(data: bytes, offsets: Int32s, separator: str) -> Bools:
    first_bytes = np.frombuffer(data, np.uint8)[offsets[:-1]]
    empty: Bools = (first_bytes <= ord('"')) | (first_bytes == ord(separator))
    cell = r'\s*("\s*")?\s*'
    candidates = pack(data, offsets, pa.binary()).filter(pa.array(empty))
    pattern = rf"^{cell}(\x{ord(separator):02x}{cell})*$"
    empty[empty] = flags(pc.match_substring_regex(candidates, pattern))
    return empty


def _parse(
    data: bytes, header: Header, indices: list[int | None], quotes: bool
) -> tuple[pa.Table, dict[int, int]]:
    """The rows that fit the header, and how many cells each other row has."""
    misfits: dict[int, int] = {}

    def note(row: Any) -> str:
        misfits[row.number - 1] = row.actual_columns
        return "skip"

    types = {str(index): pa.string() for index in indices if index is not None}
    names = [str(index) for index in range(len(header.names))]
    if data.startswith(codecs.BOM_UTF8):
        data = codecs.BOM_UTF8 + data  # Arrow drops one, but here it is part of a cell.
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=header.separator, quote_char=quotes and '"', invalid_row_handler=note
        ),
        arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False),
    )
    return table, misfits


@dataclass(frozen=True)
class Crossing:
    """What a range of lines does, for one guess at whether it begins inside a quoted cell."""

    first_record: int | None  # the byte at which its first whole record begins
    ends_in_quotes: bool


def cross_span(cursor: Cursor, header: Header) -> list[Crossing] | None:
    """The crossings from outside and from inside quotes. None if the file cannot be cut."""
    states = [False, True]
    first_record: int | None = None
    size = 0
    for data in whole_lines(_body(cursor, header.size), LONGEST_RECORD):
        if not isinstance(data, bytes):
            return None
        scans = {state: scan_records(data, header.separator, True, state) for state in set(states)}
        if first_record is None:
            ends = scans[states[1]].ends
            ends = ends[np.frombuffer(data, np.uint8)[ends - 1] == ord("\n")]
            first_record = cursor.reader.first_byte + size + int(ends[0]) if len(ends) else None
        states = [scans[state].ends_in_quotes for state in states]
        size += len(data)
    return [
        Crossing(cursor.reader.first_byte if size else None, states[0]),
        Crossing(first_record, states[1]),
    ]
