"""The documents of a mapper's files, whatever their formats."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from pipeline.inputs.cursor import Cursor, NoDocumentError
from pipeline.inputs.streams import BrokenArchiveError
from pipeline.tfidf.documents.places import Documents, LongDocument, Places
from pipeline.tfidf.documents.plain import PIECE_BYTES, read_file, read_lines
from pipeline.tfidf.documents.rows import read_table


def read_documents(cursors: Iterable[Cursor], longest: int) -> Iterator[Documents | LongDocument]:
    """In file order. Small files come many to a batch."""
    small: dict[int, bytes] = {}
    size = 0
    for cursor in cursors:
        for found in _read(cursor, min(longest, PIECE_BYTES)):
            if small and (not isinstance(found, bytes) or size > cursor.reader.chunk_bytes):
                yield _batch(small)
                small, size = {}, 0
            if isinstance(found, bytes):
                small[cursor.number] = found
                size += len(found)
            elif len(found.places):
                yield found
    if small:
        yield _batch(small)


def _read(cursor: Cursor, longest: int) -> Iterator[Documents | LongDocument | bytes]:
    try:
        if cursor.reading.format_of(cursor.span.file) != "text":
            yield from read_table(cursor, longest)
        elif cursor.reading.unit == "line":
            yield from read_lines(cursor, longest)
        else:
            yield read_file(cursor, longest)
    except NoDocumentError:
        return
    except BrokenArchiveError as error:
        cursor.reject(cursor.lines + 1, error.reason, "Copy the file again")


def _batch(files: dict[int, bytes]) -> Documents:
    texts = pa.array(files.values(), pa.binary()).view(pa.string())
    return Documents(Places.of_files(files), texts)
