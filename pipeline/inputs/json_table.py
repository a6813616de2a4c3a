"""JSON in any layout: an array of records, or records one after another, on any number of lines."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, tee
from typing import Any

import numpy as np

from pipeline.inputs.columns import Column, Rows
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.json_layouts import records_in
from pipeline.inputs.json_records import DECODER, BadRecordError, Records
from pipeline.inputs.jsonl_table import read_jsonl
from pipeline.inputs.reading import LONGEST_RECORD
from pipeline.inputs.streams import HEAD_BYTES, read_head

_LINES = re.compile(
    rb"\s*\{[^\r\n]*[\r\n]\s*\{[^\r\n]*\}[ \t]*(?:[\r\n]|$)|\s*\{[^\r\n]*\}\s*[\r\n]\{"
)
_BETWEEN = re.compile(r"[\s,\ufeff]*")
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
    values = _values(reader)
    first = list(islice(values, 2))
    if len(first) == 1 and reader.cursor.text_head.lstrip().startswith(b"{"):
        line, size, whole = first[0]
        records = records_in(reader, whole)
        first = [(line, size // len(records), each) for each in records]
    judged, given = tee(chain(first, values))
    reader.judge((size, record) for _, size, record in judged)
    return given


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
