"""Documents as every reader gives them: their texts, and where they come from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Bools, Int32s, Int64s
from pipeline.inputs import cells
from pipeline.inputs.archives import inner_path
from pipeline.inputs.cursor import Cursor


@dataclass(frozen=True)
class Places:
    """Where documents come from. Rows and lines count from 1 within a span; row 0 is a file."""

    files: Int32s
    rows: Int64s
    lines: Int64s
    ids: pa.Array  # null where there is none
    members: pa.Array  # its path in an archive; of the null type, which takes no room, if none has
    kept: dict[str, pa.Array] = field(default_factory=dict)  # further columns for `documents/`

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | Bools | Int64s) -> "Places":
        def of(array: pa.Array) -> pa.Array:
            if isinstance(chosen, slice):
                return array[chosen]
            return array.filter(chosen) if chosen.dtype == bool else array.take(chosen)

        numbers = self.files[chosen], self.rows[chosen], self.lines[chosen]
        kept = {name: of(array) for name, array in self.kept.items()}
        return Places(*numbers, of(self.ids), of(self.members), kept)

    @staticmethod
    def in_span(
        cursor: Cursor, rows: Int64s, lines: Int64s, ids: pa.Array | None = None
    ) -> "Places":
        ids = pa.nulls(len(rows), pa.string()) if ids is None else ids
        members = pa.repeat(inner_path(cursor.span.file), len(rows))
        return Places(np.full(len(rows), cursor.number, np.int32), rows, lines, ids, members)

    @staticmethod
    def of_files(files: Sequence[int] | Int32s, ids: list[str] | pa.Array) -> "Places":
        numbers = np.asarray(files, np.int32)
        rows = np.zeros(len(numbers), np.int64)
        return Places(numbers, rows, rows + 1, pa.array(ids, pa.string()), pa.nulls(len(rows)))

    @staticmethod
    def of_wholes(wholes: Sequence["Whole"]) -> "Places":
        files, members, _, titles, ids, rows = zip(*wholes, strict=True)
        numbers = np.array(files, np.int32), np.array(rows, np.int64), np.maximum(rows, 1)
        kept = {"title": pa.array(titles)} if any(titles) else {}
        return Places(*numbers, pa.array(ids, pa.string()), pa.array(members), kept)

    @staticmethod
    def concatenate(parts: list["Places"]) -> "Places":
        names = dict.fromkeys(name for part in parts for name in part.kept)
        return Places(
            np.concatenate([part.files for part in parts]),
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.lines for part in parts]),
            pa.concat_arrays([part.ids for part in parts]),
            cells.concatenate([part.members for part in parts]),
            {name: cells.concatenate([part.column(name) for part in parts]) for name in names},
        )

    def column(self, name: str) -> pa.Array:
        return self.kept[name] if name in self.kept else pa.nulls(len(self))


class Whole(NamedTuple):
    """One document, from a reader that gives one at a time."""

    file: int
    member: str | None
    text: bytes
    title: str | None = None
    id: str | None = None
    row: int = 0

    @staticmethod
    def of(cursor: Cursor, text: bytes, title: str | None = None) -> "Whole":
        return Whole(cursor.number, inner_path(cursor.span.file), text, title)


@dataclass(frozen=True)
class Documents:
    """Each has `sections` texts in a row. No n-gram spans two."""

    places: Places
    texts: pa.Array
    sections: int = 1


@dataclass(frozen=True)
class LongDocument:
    """One document, too long to hold. Reading its sections' pieces may raise NoDocumentError."""

    places: Places
    sections: list[Iterator[pa.Array]]


Found = Documents | LongDocument | Whole
