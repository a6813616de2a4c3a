"""A reader's place in its span, and how it reports a bad record."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal, NoReturn, TypeVar

import msgspec
import numpy as np

from pipeline.core.arrays.dtypes import Bools, Int32s, Int64s
from pipeline.core.arrays.strings import is_utf8
from pipeline.core.storage.input_file import InputFile
from pipeline.errors import InputError
from pipeline.inputs.reading import Reading
from pipeline.inputs.spans import Span
from pipeline.inputs.streams import HEAD_BYTES, SpanReader, as_utf8, lines_before, with_newlines

Batch = TypeVar("Batch")

_SAMPLE_BYTES = 8 << 10
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

Kind = Literal["bad", "left out", "other text", "other table", "unit", "read", "unread"]


class NoDocumentError(Exception):
    """What began as a document proved blank, was skipped as bad, or was left out."""


class Remark(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A bad record, a file that was left out, or a word on how a file was read.

    "Other text" and "other table" are left out too, though they seem to hold text.
    """

    file: str
    line: int
    reason: str
    kind: Kind = "bad"
    advice: str = ""  # a whole message, should nothing else be read
    size: int = 0


class Cursor:
    """A reader's place in one span."""

    def __init__(
        self,
        span: Span,
        number: int,
        reading: Reading,
        chunk_bytes: int,
        remark: Callable[[Remark], None],
    ) -> None:
        self.number = number
        self.reading = reading
        self.reader = SpanReader(span, chunk_bytes)
        self.rows = self.lines = 0
        self.counts_rows = False  # whether its span is of rows, and not of bytes
        self.remark = remark
        self._noted: set[tuple[Kind, str]] = set()

    def on(self, file: InputFile) -> "Cursor":
        """For a file that is inside this one."""
        return Cursor(Span(file), self.number, self.reading, self.reader.chunk_bytes, self.remark)

    def decompress_as(self, codec: str) -> None:
        """Where the file's name is wrong about that. Empty for no compression."""
        file = msgspec.structs.replace(self.span.file, codec=codec)
        self.reader.span = replace(self.span, file=file)
        vars(self).pop("head", None)

    @property
    def span(self) -> Span:
        return self.reader.span

    @cached_property
    def head(self) -> bytes:
        """The file's first bytes, decompressed. Every span of a file judges it by these."""
        chunks = iter(SpanReader(Span(self.span.file), HEAD_BYTES))
        if len(head := next(chunks, b"")) < HEAD_BYTES and not self.span.file.compression:
            head += b"".join(chunks)  # which checks that it has not changed
        return head

    @property
    def text_head(self) -> bytes:
        if self.reading.encoding == "utf-8":  # for a million small files
            return self.head.removeprefix(codecs.BOM_UTF8)
        return next(as_utf8([self.head], self.reading.encoding, at_start=True))

    def chunks(self) -> Iterator[bytes]:
        """The span in UTF-8, not yet checked. Raises NoDocumentError for a skipped binary file."""
        encoding = self.reading.encoding
        if is_binary(head := self.text_head):
            if self.span.start == 0:
                self.reject(1, f"not {encoding} text: it has NUL bytes", self.encoding_fix())
            raise NoDocumentError
        span, reader = self.span, self.reader
        is_small = span.file.size < min(HEAD_BYTES, reader.chunk_bytes)
        if is_small and not (span.start or span.end or span.file.compression):
            return iter([head])
        return as_utf8(reader, encoding, at_start=span.start == 0)

    def line_chunks(self) -> Iterable[bytes]:
        return with_newlines(self.chunks(), self.text_head)

    def encoding_fix(self) -> str:
        """An encoding to try. UTF-16 has a mark, or NULs in every other byte."""
        likely = "latin-1" if self.reading.encoding == "cp1252" else "cp1252"
        if self.head.startswith(_UTF16_MARKS):
            likely = "utf-16"
        elif self.head.count(0) > len(self.head) // 4:
            likely = "utf-16-be" if self.head.startswith(b"\0") else "utf-16-le"
        return (
            f"Convert it to UTF-8, or name the encoding of all files, such as --encoding {likely}"
        )

    def note(self, kind: Kind, text: str) -> None:
        if (kind, text) not in self._noted:
            self._noted.add((kind, text))
            self.remark(Remark(self.span.file.name, 0, text, kind))

    def note_left_out(self, name: str, reason: str) -> None:
        """For one of the things that this file holds."""
        self.remark(Remark(name, 0, reason, "left out"))

    def leave_out(self, reason: str, advice: str, kind: Kind = "left out") -> NoReturn:
        """Leave out the whole file. `reason` says what it is, in words that many files share."""
        file = self.span.file
        if self.span.start == 0:
            advice = f"{file.path} is {reason}. {advice}."
            self.remark(Remark(file.name, 0, reason, kind, advice, file.size))
        raise NoDocumentError

    def reject(self, line: int, reason: str, fix: str = "Correct it") -> None:
        """Stop the job, or under `--on-bad-record skip` list the record and return."""
        file = self.span.file
        if self.reading.on_bad_record == "skip":
            self.remark(Remark(file.name, int(line), reason))
            return
        line += self.span.start if self.counts_rows else lines_before(file, self.span.start)
        raise InputError(f"{file.path}:{line}: {reason}. {fix}, or pass --on-bad-record skip.")

    def in_line_order(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Lists each batch's rejects by line, whatever the order of the checks that find them."""
        remark = self.remark
        for batch in batches:
            held: list[Remark] = []
            self.remark = held.append
            try:
                yield batch
            finally:
                self.remark = remark
            for each in sorted(held, key=lambda each: each.line):
                remark(each)

    def is_text(self, data: bytes, line: int) -> bool:
        """Reject `data`, which begins on `line`, unless it is text."""
        if (position := first_fault(data)) is None:
            return True
        cause = "a NUL byte" if data[position] == 0 else "bytes that do not decode"
        reason = f"not {self.reading.encoding} text: it has {cause}"
        fix = "Remove it" if data[position] == 0 else self.encoding_fix()
        self.reject(line + data.count(b"\n", 0, position), reason, fix)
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
