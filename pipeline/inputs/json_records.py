"""The wanted cells of JSON records, one record at a time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import pyarrow as pa

from pipeline.inputs.cells import LOOSE
from pipeline.inputs.columns import (
    SAMPLE_ROWS,
    Column,
    find_name,
    is_prose,
    leave_out_table,
    listed,
    loosely,
    note_columns,
)
from pipeline.inputs.cursor import Cursor, Kind
from pipeline.inputs.streams import HEAD_BYTES

Path = tuple[str, ...]

JSON_FIX = "Write each record as one JSON object"
JUDGED_BYTES = 4 << 20
_DEEPEST = 32


class Number(str):
    """As it was typed."""


DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None)


class BadRecordError(Exception):
    def __init__(self, reason: str, fix: str = JSON_FIX) -> None:
        self.reason, self.fix = reason, fix


class Records:
    """Takes cells from one file's records, and notes the columns that it finds."""

    def __init__(self, cursor: Cursor, wanted: Sequence[Column]) -> None:
        self.cursor, self.wanted = cursor, wanted
        self.texts = [column for column in wanted if column.use == "text"]
        self._noted: set[tuple[str, Path]] = set()
        self._keys: tuple[str, ...] | None = None
        self._leads: list[bool] = []

    def has_text(self, record: object) -> bool:
        with suppress(BadRecordError):
            return any(find(record, column) for column in self.texts)
        return True

    def judge(self, first: Iterator[tuple[int, Any]]) -> None:
        """Leaves out a file whose first records, which come with their lengths, have no text."""
        sample, size, has_text = list[Any](), 0, False
        for length, record in first:
            sample += [record] * (len(sample) < SAMPLE_ROWS)
            has_text, size = has_text or self.has_text(record), size + length
            if size > JUDGED_BYTES or (
                has_text and (size > HEAD_BYTES or len(sample) == SAMPLE_ROWS)
            ):
                break
        is_whole = size <= JUDGED_BYTES
        # If the column was named and may yet come, a record that lacks it is a bad one.
        if sample and not has_text and (is_whole or not self.cursor.reading.text_column):
            self.leave_out(sample, "other table", is_whole)
        self.note_unread(sample)

    def leave_out(self, sample: list[Any], kind: Kind, is_whole: bool = True) -> NoReturn:
        may_have_text = not is_whole or columns_of(sample, only_prose=True)
        kind = kind if may_have_text else "left out"
        leave_out_table(self.cursor, self.wanted, columns_of(sample), kind)

    def note_unread(self, sample: list[Any]) -> None:
        found = (find(each, column) for each in sample for column in self.wanted)
        with suppress(BadRecordError):
            read = tuple(f"{'.'.join(each[0])}." for each in found if each)
            for name in columns_of(sample, only_prose=True):
                if not f"{name}.".startswith(read):
                    self.cursor.note("unread", name)

    def cells(self, record: object) -> list[Any]:
        """A record may lack some columns, but not all of its text, nor an id that was named."""
        if not isinstance(record, dict):
            raise BadRecordError("not a JSON object")
        cells, has_text = list[Any](), False
        for column, may_be_there in zip(self.wanted, self._possible(tuple(record)), strict=True):
            if not (found := may_be_there and find(record, column)):
                if column.use == "id" and column.is_required:
                    raise _missing(column, record)
                cells.append(None)
                continue
            path, value = found
            has_text |= column.use == "text"
            if path and (column.option, path) not in self._noted:
                self._noted.add((column.option, path))
                note_columns(self.cursor, [column], [".".join(path)])
            cells.append(value if column.use == "keep" else _text(path, value, column))
        if not has_text:
            raise _missing(self.wanted[0], record)
        return cells

    def _possible(self, keys: tuple[str, ...]) -> list[bool]:
        """Which columns these keys may lead to. To look for one that is absent is slow."""
        if keys != self._keys:
            starts = tuple(map(loosely, keys))
            names = (map(loosely, each.names) for each in self.wanted)
            self._keys, self._leads = (
                keys,
                [any(n.startswith(starts) for n in own) for own in names],
            )
        return self._leads

    def columns(self, records: list[list[Any]]) -> list[pa.Array]:
        """From what `cells` gave."""
        return [
            _typed(values) if column.use == "keep" else pa.array(values, pa.string())
            for column, values in zip(self.wanted, zip(*records, strict=True), strict=True)
        ]


def _missing(column: Column, record: object) -> BadRecordError:
    return BadRecordError(
        column.missing_from(columns_of([record])), f"Name one with {column.option}"
    )


def find(record: object, column: Column) -> tuple[Path, Any] | None:
    """The keys that lead to a column, and its value. There are none if a null is in the way."""
    try:
        for name in column.names:
            if found := _find(record, name):
                return found
    except ValueError as error:
        raise BadRecordError(str(error), "Rename one of them") from None
    except RecursionError:
        raise BadRecordError("not JSON (nested too deeply)") from None
    return None


def _find(value: object, name: str) -> tuple[Path, Any] | None:
    if isinstance(value, list):
        inner = [found for item in value if (found := _find(item, name))]
        return (max(path for path, _ in inner), [cell for _, cell in inner]) if inner else None
    if not isinstance(value, dict):
        return None
    if name in value:
        return (name,), value[name]
    keys = list(value)
    # A key may itself hold dots, so the longest beginning of the name comes first.
    outer = name
    while outer:
        if (at := find_name(outer, keys)) is not None:
            key, rest = keys[at], name[len(outer) + 1 :]
            if not rest:
                return (key,), value[key]
            if value[key] in (None, []):
                return (), None
            if found := _find(value[key], rest):
                return found[0] and (key, *found[0]), found[1]
        outer = outer.rpartition(".")[0]
    return None


def _text(path: Path, value: object, column: Column, depth: int = 0) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list) and depth < _DEEPEST:
        return " ".join(_text(path, item, column, depth + 1) for item in value)
    if isinstance(value, dict) and len(value) == 1 and next(iter(value)).startswith("$"):
        return _text(path, next(iter(value.values())), column, depth + 1)  # as MongoDB writes
    if isinstance(value, dict | list):
        name = ".".join(path)
        fix = f"Name one of {listed(columns_of([{name: value}]))} with {column.option}"
        hint = ' (for a table from pandas, save it with orient="records")'
        raise BadRecordError(f"{name!r} is not a string", fix + hint)
    return "" if value is None else json.dumps(value)


def _typed(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {Number}:
        return pa.array(values, LOOSE)
    if not kinds >= {Number, str}:
        with suppress(pa.ArrowException, OverflowError, UnicodeError, RecursionError):
            (cells := pa.array(list(map(_plain, values)))).validate()
            if "struct<>" not in str(cells.type):  # which Parquet cannot hold
                return cells
    texts = (v if isinstance(v, str | None) else json.dumps(_plain(v)) for v in values)
    return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return json.loads(value) if isinstance(value, Number) else value


def columns_of(records: list[Any], only_prose: bool = False) -> list[str]:
    """As --text-column would name them."""
    leaves = (leaf for each in records if isinstance(each, dict) for leaf in _leaves(each, ()))
    paths = (path for path, value in leaves if not only_prose or is_prose(value))
    return [".".join(path).encode(errors="replace").decode() for path in dict.fromkeys(paths)][:100]


def _leaves(value: object, path: Path, depth: int = 0) -> Iterator[tuple[Path, object]]:
    if isinstance(value, dict) and value and depth < _DEEPEST:
        for key, item in value.items():
            yield from _leaves(item, (*path, key), depth + 1)
    elif isinstance(value, list) and value and depth < _DEEPEST:
        for item in value[:3]:
            yield from _leaves(item, path, depth + 1)
    elif path:
        yield path, value
