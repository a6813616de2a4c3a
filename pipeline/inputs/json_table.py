"""JSON in any layout: an array of records, or records one after another, on any number of lines."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, tee
from typing import Any

import numpy as np

from pipeline.inputs.columns import SAMPLE_ROWS, Column, Rows
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.json_records import DECODER, BadRecordError, Records, columns_of
from pipeline.inputs.jsonl_table import read_jsonl
from pipeline.inputs.reading import LONGEST_RECORD
from pipeline.inputs.streams import HEAD_BYTES, read_head

_LINES = re.compile(
    rb"\s*\{[^\r\n]*[\r\n]\s*\{[^\r\n]*\}[ \t]*(?:[\r\n]|$)|\s*\{[^\r\n]*\}\s*[\r\n]\{"
)
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_DEEPEST_TABLE = 4
_BATCH_CHARACTERS = 1 << 20
# A record that a chunk's end cuts short fails within its last token, or in an open string.
_LONGEST_TOKEN = 16


def has_json_lines(cursor: Cursor) -> bool:
    """Such a file can be cut into spans, and read on after a broken record."""
    head, size = cursor.text_head, HEAD_BYTES
    while (
        head.startswith(b"{") and b"\n" not in head[:-1] and size // 2 < len(head) <= LONGEST_RECORD
    ):
        head = read_head(cursor.span.file, cursor.reading.encoding, size := 8 * size)
    is_named_so = cursor.reading.format == "jsonl" or cursor.span.file.extension in (
        "jsonl",
        "ndjson",
    )
    is_spread = re.match(rb"\s*(?:\[|\{\s*\n)", head)
    return bool(_LINES.match(head) or (is_named_so and not is_spread))


def read_json(cursor: Cursor, wanted: Sequence[Column]) -> Iterator[Rows]:
    if has_json_lines(cursor):
        yield from read_jsonl(cursor, wanted)
        return
    reader = Records(cursor, wanted)
    for batch in cursor.in_line_order(_batches(_records(reader))):
        cells, lines, good = [], [], []
        for line, _, record in batch:
            try:
                cells.append(reader.cells(record))
                lines.append(line)
                good.append(True)
            except BadRecordError as error:
                cursor.reject(line, error.reason, error.fix)
                good.append(False)
        rows = cursor.take_rows(len(batch))[good]
        if cells:
            yield Rows(rows, np.array(lines), list(reader.columns(cells)))


Value = tuple[int, int, Any]  # with its line, and its length


def _records(reader: Records) -> Iterator[Value]:
    """Leaves out a file that is no table of texts, such as a program's settings."""
    values = _values(reader)
    first = list(islice(values, 2))
    if len(first) == 1:
        (line, size, record), inner = first[0], _records_within(reader, first[0][2])
        first = (
            [(line, size // len(inner), each) for each in inner]
            if inner
            else [(line, size, record)]
        )
    judged, records = tee(chain(first, values))
    reader.judge((size, record) for _, size, record in judged)
    return records


def _records_within(reader: Records, whole: object) -> list[Any]:
    """Where a file's only value is a whole table, and not one record."""
    if not isinstance(whole, dict):
        return []
    by_column = _transposed(whole)
    if reader.has_text(whole):
        return by_column
    tables = list(_tables_in(whole))
    if len(fitting := [rows for rows in tables if reader.has_text(rows)]) == 1:
        return fitting[0]
    # Only the names of a table's own columns give a document for each of its records.
    with_prose = [
        rows for rows in (*tables, by_column) if columns_of(rows[:SAMPLE_ROWS], only_prose=True)
    ]
    # Of a table and its transpose, the one with numbers for names is wrong.
    named = [rows for rows in with_prose if not any(name.isdigit() for name in rows[0])]
    return reader.leave_out(max(named, key=len, default=[whole])[:SAMPLE_ROWS], "other text")


def _transposed(whole: dict[str, Any]) -> list[Any]:
    """Columns of one length: as lists, or by row label as pandas writes them by default."""
    columns = list(whole.values())
    if len(columns) > 1 and all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return [dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True)]
    if columns and all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        return [{name: cells[label] for name, cells in whole.items()} for label in columns[0]]
    return []


def _tables_in(whole: dict[str, Any], depth: int = 0) -> Iterator[list[Any]]:
    """As in an API's answer, such as `{"count": 2, "results": [...]}`, or from pandas."""
    names, rows, values = whole.get("columns"), whole.get("data"), list(whole.values())
    if (
        isinstance(names, list)
        and isinstance(rows, list)
        and all(isinstance(r, list) for r in rows)
    ):
        yield [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if len(values) > 1 and all(
        isinstance(v, dict) and v.keys() == values[0].keys() for v in values
    ):
        yield values
        return
    for value in values:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield value
        elif isinstance(value, dict) and depth < _DEEPEST_TABLE:
            yield from _tables_in(value, depth + 1)


def _batches(values: Iterator[Value]) -> Iterator[list[Value]]:
    batch, size = [], 0
    for value in values:
        batch.append(value)
        if (size := size + value[1]) > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _values(reader: Records) -> Iterator[Value]:
    """The file's values, or those of its arrays."""
    cursor = reader.cursor
    texts = codecs.iterdecode(cursor.chunks(), "utf-8")
    text, at, line, counted = "", 0, 1, 0
    in_array = has_ended = has_given = False

    def fail(reason: str, fix: str = "Correct it") -> None:
        names = (column.names[0].rpartition(".")[2].casefold() for column in reader.texts)
        if not (has_given or any(f'"{name}"' in text.casefold() for name in names)):
            cursor.leave_out("not valid JSON", "Correct it, or score it with --format text")
        cursor.reject(line, f"{reason}, so nothing after it can be read", fix)

    while True:
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        if text.startswith("]" if in_array else "[", at):
            in_array, at = not in_array, at + 1
            continue
        try:
            value, end = DECODER.raw_decode(text, at)
            if end < len(text) or has_ended:  # else a number may go on
                yield line, end - at, value
                at, has_given = end, True
                continue
        except RecursionError:
            return fail("not JSON (nested too deeply)")
        except json.JSONDecodeError as error:
            if has_ended and at == len(text):
                return fail("the array is never closed", "Copy it again") if in_array else None
            is_cut = error.pos >= len(text) - _LONGEST_TOKEN or "Unterminated" in error.msg
            if has_ended or not is_cut:
                line += text.count("\n", at, error.pos)
                return fail(f"not JSON ({error.msg})")
        if len(text) - at > LONGEST_RECORD:
            has_given = True
            return fail(
                f"the record is over the limit of {LONGEST_RECORD >> 20} MiB",
                "Save its list of records alone",
            )
        # Doubling keeps the parsing of a long record linear in its length.
        more = [text[at:]]
        try:
            while sum(map(len, more)) <= min(2 * len(more[0]), LONGEST_RECORD) and not has_ended:
                has_ended = (chunk := next(texts, None)) is None
                more.append(chunk or "")
        except UnicodeDecodeError as error:
            line += "".join(more).count("\n") + error.object.count(b"\n", 0, error.start)
            has_given = True
            return fail(f"not {cursor.reading.encoding} text", cursor.encoding_fix())
        text, at, counted = "".join(more), 0, 0
