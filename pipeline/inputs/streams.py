"""A span's bytes: decompressed, in UTF-8, and cut at the ends of lines."""

import codecs
import errno
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np
from msgspec.structs import replace

from pipeline.core.arrays.dtypes import Int32s
from pipeline.core.storage.input_file import InputFile, check_unchanged, open_input
from pipeline.errors import InputError
from pipeline.inputs.frames import decompressed
from pipeline.inputs.spans import Span

UNPACK_FIX = "Copy the file again, or if it is sound, unpack it first"
HEAD_BYTES = _STEP = 1 << 16
# Undecodable bytes become a lone surrogate, which the check of each record then finds.
codecs.register_error("pipeline.mark", lambda error: ("\udcff", error.end))
_CODECS = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<zstd>\(\xb5/\xfd|P\*M\x18)"
    rb"|(?P<xz>\xfd7zXZ\0)|(?P<lz4>\x04\x22\x4d\x18)"
)


class BrokenArchiveError(InputError):
    def __init__(self, file: InputFile, cause: object) -> None:
        self.reason = f"the {file.compression or 'archived'} data is cut short or damaged ({cause})"
        super().__init__(f"{file.path}: {self.reason}. {UNPACK_FIX}.")

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


def is_damage(error: BaseException) -> bool:
    """Whether a library failed on a file's content, which it may do in any way at all."""
    if isinstance(error, OSError):
        return error.errno in (None, errno.EINVAL)  # such as a seek to before the start
    is_ours = type(error).__module__.startswith("pipeline.")
    is_failure = isinstance(error, Exception) or type(error).__name__ == "PanicException"
    return is_failure and not (is_ours or isinstance(error, MemoryError | ImportError))


class SpanReader:
    """Iterates over a span's raw bytes, in chunks that end anywhere."""

    def __init__(self, span: Span, chunk_bytes: int) -> None:
        self.span = span
        self.chunk_bytes = chunk_bytes
        self.first_byte = self.position = span.start

    def __iter__(self) -> Iterator[bytes]:
        file = self.span.file
        if file.compression:
            yield from self._inflate()
        else:
            with open_input(file) as handle:
                yield from self._read(handle)
        check_unchanged(file)

    def _read(self, handle: BinaryIO) -> Iterator[bytes]:
        # Stopping at the listed size leaves what a growing file gains for the next run.
        end = self.span.file.size if self.span.end is None else self.span.end
        if self.span.start:
            handle.seek(self.span.start - 1)
            self.position -= 1
            for chunk in _rest_of_line(handle):
                self.position += len(chunk)
                if self.position >= end:
                    return
            self.first_byte = self.position
        chunk = b"\n"
        while self.position < end:
            if not (chunk := handle.read(min(self.chunk_bytes, end - self.position))):
                return
            self.position += len(chunk)
            if self.position >= end and not chunk.endswith(b"\n"):  # to save a block of one line
                chunk += handle.readline(min(_STEP, self.chunk_bytes - len(chunk)))
            yield chunk
        if not chunk.endswith(b"\n"):
            yield from _rest_of_line(handle)

    def _inflate(self) -> Iterator[bytes]:
        file, damage = self.span.file, None

        def pieces() -> Iterator[bytes]:
            """They end quietly, since a read that fails would drop those before the damage."""
            nonlocal damage
            try:
                yield from decompressed(handle, file)
            except Exception as error:
                if not is_damage(error):
                    raise
                damage = error

        with open_input(file) as handle, io.BufferedReader(Stream(pieces())) as stream:
            while chunk := stream.read(self.chunk_bytes):
                self.position = handle.tell()
                yield chunk
        if damage:
            raise BrokenArchiveError(file, damage) from damage


def codec_of(head: bytes) -> str | None:
    """The compression that a file's first bytes show."""
    return found.lastgroup if (found := _CODECS.match(head)) else None


def with_true_codec(file: InputFile) -> InputFile:
    """Compressed as its first bytes show, whatever its name says."""
    with open_input(file) as handle:
        codec = codec_of(handle.read(16))
    return file if codec in (None, file.compression) else replace(file, codec=codec)


def _rest_of_line(handle: BinaryIO) -> Iterator[bytes]:
    while chunk := handle.readline(_STEP):
        yield chunk
        if chunk.endswith(b"\n"):
            return


def as_utf8(chunks: Iterable[bytes], encoding: str, at_start: bool) -> Iterator[bytes]:
    """Without a byte-order mark. What does not decode comes out as invalid UTF-8."""
    recoded = iter(chunks) if encoding == "utf-8" else _recode(chunks, encoding)
    first = b""
    while codecs.BOM_UTF8.startswith(first) and (chunk := next(recoded, b"")):
        first += chunk
    return chain([first.removeprefix(codecs.BOM_UTF8) if at_start else first], recoded)


def _recode(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding, "pipeline.mark"):
            yield text.encode(errors="surrogatepass")
    except UnicodeError:  # UTF-16 or UTF-32 with no byte-order mark
        yield b"\xff"


def with_newlines(chunks: Iterable[bytes], head: bytes) -> Iterable[bytes]:
    """A lone CR ends a line only in a file whose head has no other line ends."""
    is_cr_only = b"\n" not in head and head.find(b"\r", 0, -1) >= 0
    return (chunk.replace(b"\r", b"\n") for chunk in chunks) if is_cr_only else chunks


def read_head(file: InputFile, encoding: str = "utf-8", size: int = HEAD_BYTES) -> bytes:
    """Of a broken archive, what can be decoded. Raises BrokenArchiveError if that is nothing."""
    return next(as_utf8(SpanReader(Span(file), size), encoding, at_start=True))


class Stream(io.RawIOBase):
    """Chunks as a file, for a library that reads from start to end."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._left, self._position = iter(chunks), memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(filter(None, self._chunks), b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        self._position += size
        return size


def breaks_in_head(file: InputFile) -> bool:
    try:
        list(islice(SpanReader(Span(file), HEAD_BYTES), 2))
    except BrokenArchiveError:
        return True
    return False


def whole_lines(
    chunks: Iterable[bytes], longest: int, padding: bytes = b""
) -> Iterator[bytes | Iterator[bytes]]:
    """Runs of whole lines. A line longer than `longest` comes as an iterator over its chunks.

    That limit is exact if no chunk is longer than it. `padding` follows lines that are ended.
    """
    source = iter(chunks)
    pending: list[bytes] = []
    size = 0

    def long_line(beginning: list[bytes]) -> Iterator[bytes]:
        for chunk in chain(beginning, source):
            if end := chunk.find(b"\n") + 1:
                pending.append(chunk[end:])
                yield chunk[:end]
                return
            yield chunk

    for chunk in source:
        while size + (chunk.find(b"\n") + 1 or len(chunk)) > longest:
            line = long_line([*pending, chunk])
            pending, size = [], 0
            yield line
            for _ in line:  # in case the caller gave up on it
                pass
            chunk = pending.pop() if pending else b""
        if end := chunk.rfind(b"\n") + 1:
            lines, pending, size = b"".join([*pending, memoryview(chunk)[:end], padding]), [], 0
            yield lines
        pending.append(chunk[end:])
        size += len(chunk) - end
    if size:
        yield b"".join(pending)


def line_offsets(data: bytes) -> Int32s:
    """Where each line begins, and where the last one ends."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
    return np.concatenate([[0], ends, [len(data)]], dtype=np.int32)


def lines_before(file: InputFile, position: int) -> int:
    """How many lines begin before a span does. This reads them all, so it is for errors only."""
    if position == 0:
        return 0
    return sum(chunk.count(b"\n") for chunk in SpanReader(Span(file, 0, position), 1 << 22))
