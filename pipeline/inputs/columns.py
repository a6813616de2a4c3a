"""Tables as the format readers give them, and finding a column by its name."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn

import pyarrow as pa

from pipeline.core.arrays.dtypes import Int64s
from pipeline.errors import InputError
from pipeline.inputs.cursor import Cursor, Kind, is_binary

SAMPLE_ROWS = 50
# Two words, or some characters of a script that has no spaces.
_PROSE = re.compile(r"[^\W\d]{2}\W* +\W*[^\W\d]|[\u0e00-\u109f\u3040-\u9fff]{4}")


@dataclass(frozen=True)
class Column:
    """A column that is wanted, under any of several names, in any letter case."""

    names: tuple[str, ...]
    option: str  # how a user names another
    is_required: bool = True
    use: Literal["text", "id", "name", "keep"] = "name"

    def find(self, found: Sequence[str]) -> int | None:
        """Raises ValueError where two columns could be meant."""
        return next((at for name in self.names if (at := find_name(name, found)) is not None), None)

    def missing_from(self, found: Iterable[str]) -> str:
        return f"there is no {self.names[0]!r} column (the columns are {listed(found) or 'none'})"


@dataclass(frozen=True)
class Rows:
    """The wanted columns of some good rows. None stands for an absent column.

    They are strings, apart from those to keep.
    """

    rows: Int64s
    lines: Int64s
    columns: list[pa.Array | None]


TableReader = Callable[[Cursor, Sequence[Column]], Iterator[Rows]]


def find_name(name: str, found: Sequence[str]) -> int | None:
    exact = [index for index, other in enumerate(found) if other == name]
    matches = exact or [i for i, other in enumerate(found) if loosely(other) == loosely(name)]
    if len(matches) > 1:
        raise ValueError(f"more than one column is named {name!r}")
    return matches[0] if matches else None


def find_columns(
    cursor: Cursor, wanted: Sequence[Column], found: Sequence[str], prose: Sequence[str], line: int
) -> list[int | None]:
    """`prose` are those of the columns that seem to hold text."""
    where = f"{cursor.span.file.path}:{line}" if line else cursor.span.file.path
    try:
        indices = [column.find(found) for column in wanted]
    except ValueError as error:
        raise InputError(f"{where}: {error}. Rename one of them.") from None
    texts = [index for each, index in zip(wanted, indices, strict=True) if each.use == "text"]
    if texts and texts.count(None) == len(texts):
        leave_out_table(cursor, wanted, found, "other table" if prose else "left out")
    for column, index in zip(wanted, indices, strict=True):
        if index is None and column.is_required and column.use != "text":
            units = " A date is cut by :day, :month or :year." * (":" in column.names[0])
            raise InputError(
                f"{where}: {column.missing_from(found)}. Name one with {column.option}.{units}"
            )
    if texts:
        note_columns(cursor, wanted, [None if at is None else found[at] for at in indices], prose)
    return indices


def leave_out_table(
    cursor: Cursor, wanted: Sequence[Column], found: Iterable[str], kind: Kind
) -> NoReturn:
    advice = 'Write each record as an object, such as {"text": "..."}'
    if names := listed(found):
        advice = f"Its columns are {names}. Name those with text in --text-column"
    if not is_binary(cursor.text_head):
        advice += ", or score the file as it stands with --format text"
    cursor.leave_out(f"a table with no {wanted[0].names[0]!r} column", advice, kind)


def note_columns(
    cursor: Cursor, wanted: Sequence[Column], names: Sequence[str | None], prose: Iterable[str] = ()
) -> None:
    """`names` are those that the file has for the wanted columns."""
    for column, name in zip(wanted, names, strict=True):
        if name is not None:
            cursor.note("read", f"{column.option} {name.strip()}")
    for name in (name for name in prose if name not in names):
        cursor.note("unread", name.strip())


def is_prose(cell: object) -> bool:
    return isinstance(cell, str) and bool(_PROSE.search(cell, 0, 1000))


def prose_among(names: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    found = {at for row in rows for at, cell in enumerate(row) if is_prose(cell)}
    return [name for at, name in enumerate(names) if at in found and name.strip()]


def listed(names: Iterable[str]) -> str:
    return ", ".join(repr(name[:40]) for name in list(names)[:30])


def loosely(name: str) -> str:
    return name.strip().casefold()
