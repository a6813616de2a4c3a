"""Plain text, by line or by file."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools
from pipeline.core.arrays.strings import flags, pack
from pipeline.inputs.cursor import Cursor, NoDocumentError
from pipeline.inputs.reading import LONGEST_WORD
from pipeline.inputs.streams import UNPACK_FIX, BrokenArchiveError, line_offsets, whole_lines
from pipeline.tfidf.documents.places import Documents, Found, LongDocument, Places, Whole

TEXT_EXTENSIONS = "txt text md markdown rst log"
BINARY, BINARY_ADVICE = "a binary file", "Convert it to text"
_LINE_END = re.compile(rb"(?s).*\n")
_SPACE = re.compile(rb"(?s).*[ \t\r]")
_PUNCTUATION = re.compile('(?s).*(?:[,;!?/|<>(){}"=+-]|，|。|、|\u3000|\u00a0)'.encode())
# Whatever the block size, a document up to this long is one piece.
PIECE_BYTES = 4 << 20


def read_text(cursor: Cursor, longest: int) -> Iterator[Found]:
    if cursor.reading.unit == "line":
        cursor.note("unit", "line")
        return _read_lines(cursor, longest)
    return iter([_read_file(cursor, longest)])


def _read_lines(cursor: Cursor, longest: int) -> Iterator[Documents | LongDocument]:
    for data in whole_lines(cursor.line_chunks(), longest):
        if not isinstance(data, bytes):
            line = cursor.take_lines(1)
            places = Places.in_span(cursor, cursor.take_rows(1), line)
            yield LongDocument(places, [pieces_of(cursor, data, line[0], blank_counts=False)])
            continue
        offsets = line_offsets(data)
        lines = cursor.take_lines(len(offsets) - 1)
        places, texts = (
            Places.in_span(cursor, cursor.take_rows(len(lines)), lines),
            pack(data, offsets),
        )
        documents = only(Documents(places, texts), cursor.which_are_text(data, offsets, lines))
        yield only(documents, ~flags(pc.utf8_is_space(documents.texts)))


def _read_file(cursor: Cursor, longest: int) -> Whole | LongDocument:
    """A whole file as one document. Raises NoDocumentError if it is skipped."""
    chunks = cursor.chunks()
    beginning, size = [], 0
    for chunk in chunks:
        beginning.append(chunk)
        if (size := size + len(chunk)) > longest:
            pieces = pieces_of(cursor, chain(beginning, chunks), 1)
            return LongDocument(Places.of_wholes([Whole.of(cursor, b"")]), [pieces])
    _check(cursor, data := b"".join(beginning), 1)
    return Whole.of(cursor, data)


def _check(cursor: Cursor, data: bytes, line: int) -> None:
    """A NUL spoils a line, or a file that is said to be text. It shows any other to be none."""
    reading = cursor.reading
    if b"\0" in data and reading.unit == "file" and not (reading.format or _is_named_text(cursor)):
        cursor.leave_out(BINARY, BINARY_ADVICE)
    if not cursor.is_text(data, line):
        raise NoDocumentError


def _is_named_text(cursor: Cursor) -> bool:
    return cursor.span.file.extension in TEXT_EXTENSIONS.split()


def only(documents: Documents, kept: Bools) -> Documents:
    if kept.all():
        return documents
    return Documents(documents.places[kept], documents.texts.filter(pa.array(kept)))


def pieces_of(
    cursor: Cursor, chunks: Iterable[bytes], line: int, blank_counts: bool = True
) -> Iterator[pa.Array]:
    """A long document's pieces, each checked to be text."""
    counts, first_line = blank_counts, line
    try:
        for data in cut_between_words(cursor, chunks, line):
            _check(cursor, data, line)
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            piece = as_piece(data)
            counts = counts or not pc.utf8_is_space(piece)[0].as_py()
            yield piece
    except BrokenArchiveError as error:
        cursor.reject(first_line, error.reason, UNPACK_FIX)
        raise NoDocumentError from None
    if not counts:
        raise NoDocumentError


def in_pieces(cursor: Cursor, data: bytes | pa.Buffer, line: int) -> Iterator[pa.Array]:
    """Of a long text that is in memory."""
    step = cursor.reader.chunk_bytes
    chunks = (bytes(data[at : at + step]) for at in range(0, len(data), step))
    return map(as_piece, cut_between_words(cursor, chunks, line))


def as_piece(data: bytes) -> pa.Array:
    return pack(data, np.array([0, len(data)], np.int32))


def cut_between_words(cursor: Cursor, chunks: Iterable[bytes], line: int) -> Iterator[bytes]:
    """Where the cuts fall depends on the text alone, and not on how it came in chunks."""
    pending = bytearray()
    reach = PIECE_BYTES
    for chunk in chunks:
        pending += chunk
        while len(pending) > reach:
            cuts = (cut.match(pending, 0, reach) for cut in (_LINE_END, _SPACE, _PUNCTUATION))
            if found := next(filter(None, cuts), None):
                yield bytes(found[0])
                del pending[: found.end()]
                reach = PIECE_BYTES
            elif (reach := reach + PIECE_BYTES) > LONGEST_WORD:
                limit = f"over {LONGEST_WORD >> 20} MiB with no space or punctuation"
                cursor.reject(line, f"it has a word of {limit}", "Remove it")
                raise NoDocumentError
    if pending:
        yield bytes(pending)
