"""A reader's place in its span, and how it reports a bad record."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np

from pipeline.core.arrays.dtypes import Bools, Int32s, Int64s
from pipeline.core.arrays.strings import is_utf8
from pipeline.errors import InputError
from pipeline.inputs.reading import Reading
from pipeline.inputs.spans import Span
from pipeline.inputs.streams import HEAD_BYTES, SpanReader, as_utf8, lines_before, read_head

Batch = TypeVar("Batch")

ENCODING_FIX = "Name the file's encoding, such as --encoding cp1252 or --encoding utf-16"
_SAMPLE_BYTES = 8 << 10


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
        file, encoding = self.span.file, self.reading.encoding
        chunks = as_utf8(self.reader, encoding, at_start=self.span.start == 0)
        first = next(chunks)
        # Every span of a file must judge it by the same bytes.
        is_head = self.span == Span(file) and self.reader.chunk_bytes >= HEAD_BYTES
        if is_binary(first if is_head else read_head(file, encoding)):
            if self.span.start == 0:
                self.reject(
                    1,
                    f"not {encoding} text: it has NUL bytes",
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

    def in_line_order(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Lists each batch's rejects by line, whatever the order of the checks that find them."""
        skip = self._skip
        for batch in batches:
            held: list[Reject] = []
            self._skip = held.append
            yield batch
            self._skip = skip
            for reject in sorted(held, key=lambda reject: reject.line):
                skip(reject)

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


def first_fault(data: bytes) -> int | None:
    """Where the first NUL or invalid UTF-8 is."""
    try:
        if not (data.isascii() or is_utf8(data)):
            data.decode()
    except UnicodeDecodeError as error:
        return position if (position := data.find(0, 0, error.start)) >= 0 else error.start
    return position if (position := data.find(0)) >= 0 else None


def is_binary(data: bytes) -> bool:
    """A stray NUL spoils one record. Among other noise, it shows that the file is not text."""
    if data.find(0, 0, _SAMPLE_BYTES) < 0:
        return False
    head = data[:_SAMPLE_BYTES]
    return head.count(0) > len(head) // 4 or "\ufffd" in head.decode(errors="replace")[:-1]
