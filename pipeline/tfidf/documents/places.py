"""Documents as every reader gives them: their texts, and where they come from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Bools, Int32s, Int64s
from pipeline.inputs.cursor import Cursor


@dataclass(frozen=True)
class Places:
    """Where documents come from. Rows and lines count from 1 within a span; row 0 is a file."""

    files: Int32s
    rows: Int64s
    lines: Int64s
    ids: pa.Array  # null where there is none

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | Bools | Int64s) -> "Places":
        ids = (
            self.ids[chosen]
            if isinstance(chosen, slice)
            else self.ids.take(np.arange(len(self))[chosen])
        )
        return Places(self.files[chosen], self.rows[chosen], self.lines[chosen], ids)

    @staticmethod
    def in_span(
        cursor: Cursor, rows: Int64s, lines: Int64s, ids: pa.Array | None = None
    ) -> "Places":
        ids = pa.nulls(len(rows), pa.string()) if ids is None else ids
        return Places(np.full(len(rows), cursor.number, np.int32), rows, lines, ids)

    @staticmethod
    def of_files(files: Iterable[int], ids: list[str] | None = None) -> "Places":
        numbers = np.fromiter(files, np.int32)
        rows = np.zeros(len(numbers), np.int64)
        named = pa.array(ids, pa.string()) if ids else pa.nulls(len(rows), pa.string())
        return Places(numbers, rows, rows + 1, named)

    @staticmethod
    def concatenate(parts: list["Places"]) -> "Places":
        return Places(
            np.concatenate([part.files for part in parts]),
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.lines for part in parts]),
            pa.concat_arrays([part.ids for part in parts]),
        )


@dataclass(frozen=True)
class Documents:
    places: Places
    texts: pa.Array


@dataclass(frozen=True)
class LongDocument:
    """One document, too long to hold. Reading its pieces may raise NoDocumentError."""

    places: Places
    pieces: Iterator[pa.Array]
