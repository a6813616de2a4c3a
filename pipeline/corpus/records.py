"""What every reader gives, and how it reports a bad record."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from pipeline.arrays.kernel import Bools, Int32s, Int64s
from pipeline.arrays.strings import is_utf8
from pipeline.corpus.reading import Reading
from pipeline.corpus.splits import Span
from pipeline.corpus.streams import SpanReader, as_utf8, lines_before
from pipeline.errors import InputError

ENCODING_FIX = "Name the file's encoding, such as --encoding cp1252 or --encoding utf-16"
_HEAD_BYTES = 8 << 10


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


class NoDocumentError(Exception):
    """What began as a document proved blank, or was skipped as bad."""


@dataclass(frozen=True)
class Reject:
    file: str
    line: int
    reason: str


class Cursor:
    """A reader's place in one span."""

    def __init__(
        self,
        span: Span,
        number: int,
        reading: Reading,
        chunk_bytes: int,
        skip: Callable[[Reject], None],
    ) -> None:
        self.span = span
        self.number = number
        self.reading = reading
        self.reader = SpanReader(span, chunk_bytes)
        self.rows = self.lines = 0
        self._skip = skip

    def chunks(self) -> Iterator[bytes]:
        """The span in UTF-8, not yet checked. Raises NoDocumentError for a skipped binary file."""
        chunks = as_utf8(self.reader, self.reading.encoding, at_start=self.span.start == 0)
        first = next(chunks)
        if self.span.start == 0 and is_binary(first):
            self.reject(
                1,
                f"not {self.reading.encoding} text: it has NUL bytes",
                f"Leave out binary files, or name their --format. {ENCODING_FIX}",
            )
            raise NoDocumentError
        return chain([first], chunks)

    def reject(self, line: int, reason: str, fix: str = "Correct it") -> None:
        """Stop the job, or under `--on-bad-record skip` list the record and return."""
        file = self.span.file
        if self.reading.on_bad_record == "skip":
            self._skip(Reject(file.name, int(line), reason))
            return
        is_parquet = self.reading.format_of(file) == "parquet"
        line += self.span.start if is_parquet else lines_before(file, self.span.start)
        raise InputError(f"{file.path}:{line}: {reason}. {fix}, or pass --on-bad-record skip.")

    def is_text(self, data: bytes, line: int) -> bool:
        """Reject `data`, which begins on `line`, unless it is text."""
        if (position := first_fault(data)) is None:
            return True
        cause = "a NUL byte" if data[position] == 0 else "bytes that do not decode"
        reason = f"not {self.reading.encoding} text: it has {cause}"
        self.reject(line + data.count(b"\n", 0, position), reason, ENCODING_FIX)
        return False

    def which_are_text(self, data: bytes, offsets: Int32s, lines: Int64s) -> Bools:
        if first_fault(data) is None:
            return np.ones(len(lines), bool)
        bounds = zip(offsets[:-1], offsets[1:], lines, strict=True)
        return np.array([self.is_text(data[start:end], line) for start, end, line in bounds], bool)

    def take_lines(self, count: int) -> Int64s:
        self.lines += count
        return np.arange(self.lines - count + 1, self.lines + 1)

    def take_rows(self, count: int) -> Int64s:
        self.rows += count
        return np.arange(self.rows - count + 1, self.rows + 1)

    def places(self, rows: Int64s, lines: Int64s, ids: pa.Array | None = None) -> Places:
        ids = pa.nulls(len(rows), pa.string()) if ids is None else ids
        return Places(np.full(len(rows), self.number, np.int32), rows, lines, ids)


def first_fault(data: bytes) -> int | None:
    """Where the first NUL or invalid UTF-8 is."""
    try:
        if not (data.isascii() or is_utf8(data)):
            data.decode()
    except UnicodeDecodeError as error:
        return error.start
    return position if (position := data.find(0)) >= 0 else None


def is_binary(data: bytes) -> bool:
    """A stray NUL spoils one record. Among other noise, it shows that the file is not text."""
    if data.find(0, 0, _HEAD_BYTES) < 0:
        return False
    head = data[:_HEAD_BYTES]
    return head.count(0) > len(head) // 4 or "\ufffd" in head.decode(errors="replace")[:-1]
