"""JSON Lines. Arrow parses what is regular, and Python's `json` judges the rest."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from pipeline.core.arrays.dtypes import Bools
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.strings import flags, joined, pack
from pipeline.inputs.columns import Column, Rows
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.reading import LONGEST_RECORD
from pipeline.inputs.streams import line_offsets, whole_lines

# Numbers stay as they were typed.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_FIX = "Write one JSON object on each line"


class _BadRecordError(Exception):
    def __init__(self, reason: str, fix: str = _FIX) -> None:
        self.reason, self.fix = reason, fix


def read_jsonl(cursor: Cursor, wanted: Sequence[Column]) -> Iterator[Rows]:
    for data in cursor.in_line_order(whole_lines(cursor.chunks(), LONGEST_RECORD)):
        if not isinstance(data, bytes):
            cursor.take_rows(1)
            reason = f"the record is over the limit of {LONGEST_RECORD >> 20} MiB"
            cursor.reject(cursor.take_lines(1)[0], reason, _FIX)
            continue
        offsets = line_offsets(data)
        records, lines = pack(data, offsets), cursor.take_lines(len(offsets) - 1)
        filled = ~flags(pc.ascii_is_space(records))
        kept = filled & cursor.which_are_text(data, offsets, lines)
        rows, lines = cursor.take_rows(int(filled.sum()))[kept[filled]], lines[kept]
        if not kept.any():
            continue
        records = records if kept.all() else records.filter(pa.array(kept))
        columns, doubtful = _parse_regular(records, wanted)
        good = np.ones(len(rows), bool)
        if doubtful.any():
            cells = []
            for index, record in zip(
                np.flatnonzero(doubtful), records.filter(doubtful).to_pylist(), strict=True
            ):
                try:
                    cells.append(_parse_one(record, wanted))
                except _BadRecordError as error:
                    cursor.reject(lines[index], error.reason, error.fix)
                    cells.append([None] * len(wanted))
                    good[index] = False
            columns = [
                pc.replace_with_mask(old, pa.array(doubtful), pa.array(new, pa.string())).filter(
                    good
                )
                for old, new in zip(columns, zip(*cells, strict=True), strict=True)
            ]
        yield Rows(rows[good], lines[good], columns)


def _parse_regular(records: pa.Array, wanted: Sequence[Column]) -> tuple[list[pa.Array], Bools]:
    """The columns of records that are like a short one of them, and which records may not be."""
    nothing = pa.nulls(len(records), pa.string())
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        model = json.loads(records[pc.binary_length(records[:64]).to_numpy().argmin()].as_py())
        keys = [None if (at := c.find(list(model))) is None else list(model)[at] for c in wanted]
        types = {key: pa.int64() if type(model[key]) is int else pa.string() for key in keys if key}
        data = joined(records)[0]
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(pa.schema(types), unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)  # An escape may stand for half a character.
        if len(table) == len(records):
            columns = [column(table, key).cast(pa.string()) if key else nothing for key in keys]
            doubts = [
                cells.is_null() if key or each.is_required else _may_name(records, each)
                for cells, key, each in zip(columns, keys, wanted, strict=True)
            ]
            return columns, np.any([flags(doubt) for doubt in doubts], axis=0)
    return [nothing] * len(wanted), np.ones(len(records), bool)


def _may_name(records: pa.Array, wanted: Column) -> pa.Array:
    names = "|".join(map(re.escape, wanted.names))
    return pc.match_substring_regex(records, rf'(?i)"\s*({names})\s*"\s*:')


def _parse_one(record: str, wanted: Sequence[Column]) -> list[str | None]:
    try:
        found = _DECODER.decode(record.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise _BadRecordError(f"not JSON ({getattr(error, 'msg', 'nested too deeply')})") from None
    if not isinstance(found, dict):
        raise _BadRecordError("not a JSON object")
    return [_cell(found, each) for each in wanted]


def _cell(record: dict[str, Any], wanted: Column) -> str | None:
    keys = list(record)
    try:
        index = wanted.find(keys)
    except ValueError as error:
        raise _BadRecordError(str(error), "Rename one of them") from None
    if index is None:
        if wanted.is_required:
            raise _BadRecordError(wanted.missing_from(keys), f"Name one with {wanted.option}")
        return None
    value = record[keys[index]]
    if isinstance(value, list | dict):
        raise _BadRecordError(f"{keys[index]!r} is not a string", f"Name another {wanted.option}")
    text = json.dumps(value) if isinstance(value, bool) else value or ""
    return text.encode(errors="replace").decode()
