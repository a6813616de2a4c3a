"""JSON Lines. Arrow parses what is regular, and Python's `json` judges the rest."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from pipeline.core.arrays.dtypes import Bools
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.strings import flags, joined, pack
from pipeline.inputs.cells import LOOSE, as_text, concatenate
from pipeline.inputs.columns import Column, Rows, loosely
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.json_records import (
    DECODER,
    JSON_FIX,
    BadRecordError,
    Number,
    Path,
    Records,
    find,
)
from pipeline.inputs.reading import LONGEST_RECORD
from pipeline.inputs.spans import Span
from pipeline.inputs.streams import (
    HEAD_BYTES,
    BrokenArchiveError,
    SpanReader,
    as_utf8,
    line_offsets,
    whole_lines,
    with_newlines,
)

_LONGEST_MODEL = 8 << 10


def read_jsonl(cursor: Cursor, wanted: Sequence[Column]) -> Iterator[Rows]:
    reader, chunks = Records(cursor, wanted), cursor.line_chunks()
    reader.judge(_first_records(cursor))
    for data in cursor.in_line_order(whole_lines(chunks, LONGEST_RECORD)):
        if not isinstance(data, bytes):
            cursor.take_rows(1)
            reason = f"the record is over the limit of {LONGEST_RECORD >> 20} MiB"
            cursor.reject(cursor.take_lines(1)[0], reason, JSON_FIX)
            continue
        offsets = line_offsets(data)
        records, lines = pack(data, offsets), cursor.take_lines(len(offsets) - 1)
        filled = ~flags(pc.ascii_is_space(records))
        kept = filled & cursor.which_are_text(data, offsets, lines)
        rows, lines = cursor.take_rows(int(filled.sum()))[kept[filled]], lines[kept]
        if not kept.any():
            continue
        records = records if kept.all() else records.filter(pa.array(kept))
        columns, doubtful = _parse_regular(records, reader)
        good = np.ones(len(rows), bool)
        if doubtful.any():
            cells = []
            for index, record in zip(
                np.flatnonzero(doubtful), records.filter(doubtful).to_pylist(), strict=True
            ):
                try:
                    cells.append(reader.cells(_decode(record)))
                except BadRecordError as error:
                    cursor.reject(lines[index], error.reason, error.fix)
                    cells.append([None] * len(wanted))
                    good[index] = False
            places = np.where(doubtful, len(rows) + np.cumsum(doubtful) - 1, np.arange(len(rows)))
            columns = [
                concatenate(both).take(places[good])
                for both in zip(columns, reader.columns(cells), strict=True)
            ]
        yield Rows(rows[good], lines[good], columns)


def _first_records(cursor: Cursor) -> Iterator[tuple[int, Any]]:
    """Of the file, and not of the span. One that does not parse is left to its span's reader."""
    chunks = as_utf8(SpanReader(Span(cursor.span.file), HEAD_BYTES), cursor.reading.encoding, True)
    with suppress(BrokenArchiveError):
        for data in whole_lines(with_newlines(chunks, cursor.text_head), LONGEST_RECORD):
            if not isinstance(data, bytes):
                return
            for line in data.decode(errors="replace").split("\n"):
                with suppress(BadRecordError):
                    yield len(line), _decode(line)


def _decode(record: str) -> Any:
    try:
        return DECODER.decode(record.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise BadRecordError(f"not JSON ({getattr(error, 'msg', 'nested too deeply')})") from None


def _parse_regular(records: pa.Array, reader: Records) -> tuple[list[pa.Array], Bools]:
    """The columns of records that are like one of them, and which records may not be."""
    nothing = [
        pa.nulls(len(records), pa.null() if each.use == "keep" else pa.string())
        for each in reader.wanted
    ]
    with suppress(ValueError, TypeError, IndexError, BadRecordError):
        # A longer record has more of the columns, but a very long one is slow to parse.
        lengths = pc.binary_length(records[:64]).to_numpy()
        model = _decode(
            records[np.where(lengths < _LONGEST_MODEL, lengths, -lengths).argmax()].as_py()
        )
        reader.cells(model)
        found = [find(model, each) for each in reader.wanted]
        types: dict[str, Any] = {}
        for path, value in filter(None, found):
            _add_field(types, path, _type_of(value))
        data = joined(records)[0]
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(pa.schema(_struct(types)), unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)  # An escape may stand for half a character.
        if len(table) == len(records):
            columns, doubtful = list(nothing), np.zeros(len(records), bool)
            for index, (wanted, each) in enumerate(zip(reader.wanted, found, strict=True)):
                doubtful |= _may_differ(records, wanted, each[0] if each else ())
                if each:
                    cells = column(table, each[0][0])
                    cells = pc.struct_field(cells, list(each[0][1:])) if each[0][1:] else cells
                    doubtful |= flags(cells.is_null())
                    columns[index] = _as_kept(cells) if wanted.use == "keep" else as_text(cells)
            return columns, doubtful
    return nothing, np.ones(len(records), bool)


def _type_of(value: object) -> pa.DataType:
    """Arrow fails on a value of another type, such as a fraction, which must stay as typed."""
    if isinstance(value, list):
        return pa.list_(pa.string())
    return {Number: pa.int64(), bool: pa.bool_()}.get(type(value), pa.string())


def _add_field(types: dict[str, Any], path: Path, kind: pa.DataType) -> None:
    for key in path[:-1]:
        types = types.setdefault(key, {})
    types[path[-1]] = kind


def _struct(types: dict[str, Any]) -> pa.DataType:
    return pa.struct(
        {k: _struct(kind) if isinstance(kind, dict) else kind for k, kind in types.items()}
    )


def _as_kept(cells: pa.Array) -> pa.Array:
    if cells.null_count == len(cells):
        return pa.nulls(len(cells))
    return cells.cast(LOOSE) if cells.type == pa.int64() else cells


def _may_differ(records: pa.Array, wanted: Column, path: Path) -> Bools:
    """Which records may have the column under a name that comes before the model's."""
    own = loosely(".".join(path))
    earlier = list(takewhile(lambda name: loosely(name) != own, wanted.names))
    may_be_escaped = not re.fullmatch(r"(?a)[\w .@$-]*", "".join(earlier))
    if may_be_escaped or not earlier:
        return np.full(len(records), may_be_escaped)
    names = "|".join(re.escape(name.rpartition(".")[2]) for name in earlier)
    return flags(pc.match_substring_regex(records, rf'(?i)[".]\s*({names})\s*"\s*:'))
