"""A JSON file of one object, which may be one record or a whole table."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pipeline.inputs.columns import SAMPLE_ROWS
from pipeline.inputs.cursor import Kind
from pipeline.inputs.json_records import BadRecordError, Records, columns_of, find

_DEEPEST = 4
_LONG_LIST = 20  # Settings seldom list so many records.


def records_in(reader: Records, whole: dict[str, Any]) -> list[Any]:
    """One or more. Leaves out a file that has none with text, such as a program's settings."""
    if table := _as_pandas_writes(whole) or _in_columns(reader, whole):
        return table
    if reader.has_text(whole):
        return [whole]
    # An API's answer has its records in a list, as in `{"count": 2, "results": [...]}`.
    lists = list(_lists_in(whole, 0))
    is_table = any(len(rows) >= _LONG_LIST for _, rows in lists)
    kind: Kind = "other table" if is_table else "other text"
    if fitting := [(depth, rows) for depth, rows in lists if reader.has_text(rows)]:
        least = min(depth for depth, _ in fitting)
        records, *rivals = (rows for depth, rows in fitting if depth == least)
        if rivals:
            advice = "Save the list to score as a file of its own"
            reader.cursor.leave_out("JSON with several lists of texts", advice, "other table")
        if least and not reader.cursor.reading.text_column:  # They may be a menu, or hashtags.
            advice = "To score each of those, give --text-column text"
            reader.cursor.leave_out("JSON with texts only deep inside", advice, kind)
        return records
    # Only the names of a list's own columns give a document for each of its records.
    samples = (rows[:SAMPLE_ROWS] for _, rows in lists)
    with_prose = (rows for rows in samples if columns_of(rows, only_prose=True))
    return reader.leave_out(max(with_prose, key=len, default=[whole]), kind)


def _as_pandas_writes(whole: dict[str, Any]) -> list[Any]:
    """Its layouts `split`, `index` and `columns`. The last two show by their rows' numbers."""
    if whole.keys() | {"index"} == {"columns", "index", "data"}:
        with suppress(TypeError, ValueError):
            return [
                dict(zip(map(str, whole["columns"]), row, strict=True)) for row in whole["data"]
            ]
    inner = list(whole.values())
    if not (
        inner and all(isinstance(each, dict) and each.keys() == inner[0].keys() for each in inner)
    ):
        return []
    if all(map(str.isdigit, whole)):
        return inner
    labels = inner[0] if all(map(str.isdigit, inner[0])) else ()
    return [{name: cells[label] for name, cells in whole.items()} for label in labels]


def _in_columns(reader: Records, whole: dict[str, Any]) -> list[Any]:
    """Lists of one length are columns, if one of them has the ids or the groups."""
    lists = list(whole.values())
    if all(isinstance(each, list) and len(each) == len(lists[0]) for each in lists):
        with suppress(BadRecordError):
            if any(find(whole, each) for each in reader.wanted if each.use in ("id", "name")):
                return [dict(zip(whole, row, strict=True)) for row in zip(*lists, strict=True)]
    return []


def _lists_in(record: dict[str, Any], depth: int) -> Iterator[tuple[int, list[Any]]]:
    for value in record.values():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield depth, value
        elif isinstance(value, dict) and depth < _DEEPEST:
            yield from _lists_in(value, depth + 1)
