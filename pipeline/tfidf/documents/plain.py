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
from pipeline.inputs.streams import BrokenArchiveError, line_offsets, whole_lines
from pipeline.tfidf.documents.places import Documents, LongDocument, Places

_LINE_END = re.compile(rb"(?s).*\n")
_SPACE = re.compile(rb"(?s).*[ \t\r]")
_PUNCTUATION = re.compile('(?s).*(?:[,;!?/|<>(){}"=+-]|，|。|、|\u3000|\u00a0)'.encode())
# Text with no spaces is cut at punctuation instead, once this much of it has gathered.
_UNSPACED_BYTES = 1 << 20


def read_lines(cursor: Cursor, longest: int) -> Iterator[Documents | LongDocument]:
    for data in whole_lines(cursor.chunks(), longest):
        if not isinstance(data, bytes):
            line = cursor.take_lines(1)
            places = Places.in_span(cursor, cursor.take_rows(1), line)
            yield LongDocument(places, pieces_of(cursor, data, line[0], blank_counts=False))
            continue
        offsets = line_offsets(data)
        lines = cursor.take_lines(len(offsets) - 1)
        places, texts = (
            Places.in_span(cursor, cursor.take_rows(len(lines)), lines),
            pack(data, offsets),
        )
        documents = only(Documents(places, texts), cursor.which_are_text(data, offsets, lines))
        yield only(documents, ~flags(pc.utf8_is_space(documents.texts)))


def read_file(cursor: Cursor, longest: int) -> bytes | LongDocument:
    """A whole file as one document. Raises NoDocumentError if it is skipped."""
    chunks = cursor.chunks()
    beginning, size = [], 0
    for chunk in chunks:
        beginning.append(chunk)
        if (size := size + len(chunk)) > longest:
            pieces = pieces_of(cursor, chain(beginning, chunks), 1)
            return LongDocument(Places.of_files([cursor.number]), pieces)
    if not cursor.is_text(data := b"".join(beginning), 1):
        raise NoDocumentError
    return data


def only(documents: Documents, kept: Bools) -> Documents:
    if kept.all():
        return documents
    return Documents(documents.places[kept], documents.texts.filter(pa.array(kept)))


def pieces_of(
    cursor: Cursor, chunks: Iterable[bytes], line: int, blank_counts: bool = True
) -> Iterator[pa.Array]:
    """A long document, cut where no word crosses."""
    counts = blank_counts
    try:
        for data in _cut_between_words(chunks):
            if len(data) > LONGEST_WORD:
                limit = f"over {LONGEST_WORD >> 20} MiB with no space or punctuation"
                cursor.reject(line, f"it has a word of {limit}", "Remove it")
                raise NoDocumentError
            if not cursor.is_text(data, line):
                raise NoDocumentError
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            piece = pack(data, np.array([0, len(data)], np.int32))
            counts = counts or not pc.utf8_is_space(piece)[0].as_py()
            yield piece
    except BrokenArchiveError as error:
        cursor.reject(line, error.reason, "Copy the file again")
        raise NoDocumentError from None
    if not counts:
        raise NoDocumentError


def _cut_between_words(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending = b""
    for chunk in chunks:
        found = _LINE_END.match(chunk) or _SPACE.match(chunk)
        if not found and len(pending) > _UNSPACED_BYTES:
            found = _PUNCTUATION.match(chunk)
        if found:
            yield pending + chunk[: found.end()]
            pending = chunk[found.end() :]
        elif len(pending := pending + chunk) > LONGEST_WORD:
            break
    if pending:
        yield pending
