"""Documents whose text a library takes out of a file."""

import io
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from pipeline.core.storage.input_file import check_unchanged, open_input
from pipeline.inputs.cursor import Cursor, NoDocumentError
from pipeline.inputs.reading import LONGEST_RECORD
from pipeline.inputs.streams import Stream
from pipeline.tfidf.documents.places import Whole

_LONGEST_TITLE = 1000


class Extract(NamedTuple):
    text: str
    title: str | None

    def whole(self, cursor: Cursor) -> Whole:
        title = " ".join((self.title or "").split())[:_LONGEST_TITLE].encode(errors="replace")
        text = self.text.encode(errors="replace").replace(b"\0", b"")
        return Whole.of(cursor, text, title.decode() or None)


class UnreadableError(Exception):
    """A bad record. With no `fix`, it needs another encoding."""

    def __init__(self, reason: str, fix: str | None = None, line: int = 1) -> None:
        self.reason, self.fix, self.line = reason, fix, line


class NoTextError(Exception):
    """A sound file with no text to give, which is left out."""

    def __init__(self, reason: str, advice: str) -> None:
        self.reason, self.advice = reason, advice


def read_extract(
    extract: Callable[[Cursor, BinaryIO], Extract], cursor: Cursor, _: int
) -> Iterator[Whole]:
    file = cursor.span.file
    try:
        with (
            io.BufferedReader(Stream(cursor.reader))
            if file.compression
            else open_input(file) as handle
        ):
            found = extract(cursor, handle)
    except NoTextError as error:
        cursor.leave_out(error.reason, error.advice)
    except UnreadableError as error:
        cursor.reject(error.line, error.reason, error.fix or cursor.encoding_fix())
        raise NoDocumentError from None
    check_unchanged(file)
    cursor.reader.position = file.size
    yield found.whole(cursor)


def read_whole(handle: BinaryIO) -> bytes:
    chunks, size = [], 0
    while chunk := handle.read(1 << 20):
        chunks.append(chunk)
        if (size := size + len(chunk)) > LONGEST_RECORD:
            raise too_long()
    return b"".join(chunks)


def too_long() -> UnreadableError:
    return UnreadableError(
        f"it is over the limit of {LONGEST_RECORD >> 20} MiB", "Cut it into smaller files"
    )
