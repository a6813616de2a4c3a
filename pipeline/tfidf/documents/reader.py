"""The documents of a mapper's files, whatever their formats."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from pipeline.inputs.archives import MOST_NESTED, Allowance, decompressed, members
from pipeline.inputs.cursor import Cursor, NoDocumentError
from pipeline.inputs.streams import UNPACK_FIX, BrokenArchiveError
from pipeline.tfidf.documents.formats import Format, identify
from pipeline.tfidf.documents.places import Documents, Found, LongDocument, Places, Whole
from pipeline.tfidf.documents.plain import PIECE_BYTES, in_pieces

_DOCUMENT_BYTES = 64  # apart from its text


def read_documents(cursors: Iterable[Cursor], longest: int) -> Iterator[Documents | LongDocument]:
    """In file order. Small files come many to a batch."""
    small: list[Whole] = []
    size = 0
    for cursor in cursors:
        for found in _read(cursor, min(longest, PIECE_BYTES), Allowance(cursor.span.file), 0):
            if small and (not isinstance(found, Whole) or size > cursor.reader.chunk_bytes):
                yield _batch(small)
                small, size = [], 0
            if isinstance(found, Whole):
                small.append(found)
                size += len(found.text) + _DOCUMENT_BYTES
            elif len(found.places):
                yield found
    if small:
        yield _batch(small)


def _read(cursor: Cursor, longest: int, allowance: Allowance, depth: int) -> Iterator[Found]:
    try:
        kind = identify(cursor)
        if kind.needs_seeking and cursor.span.file.compression:
            with decompressed(cursor, allowance) as file:
                yield from _read_as(kind, cursor.on(file), longest, allowance, depth)
        else:
            yield from _read_as(kind, cursor, longest, allowance, depth)
    except NoDocumentError:
        return
    except BrokenArchiveError as error:
        cursor.reject(cursor.lines + 1, error.reason, UNPACK_FIX)


def _read_as(
    kind: Format, cursor: Cursor, longest: int, allowance: Allowance, depth: int
) -> Iterator[Found]:
    if kind.members and depth == MOST_NESTED:
        cursor.reject(1, f"archives are nested over the limit of {MOST_NESTED} deep", "Unpack them")
    elif kind.members:
        for member in members(cursor, kind.members(cursor), allowance):
            yield from _read(cursor.on(member), longest, allowance, depth + 1)
    elif not kind.read:
        cursor.leave_out(kind.name, kind.advice, "other table" if kind.is_table else "left out")
    elif cursor.reading.group_by and not kind.is_table:
        cursor.leave_out("not a table, so in no group", "Leave out --group-by")
    else:
        for found in kind.read(cursor, longest):
            if isinstance(found, Whole) and len(found.text) > longest:
                yield LongDocument(Places.of_wholes([found]), [in_pieces(cursor, found.text, 1)])
            else:
                yield found


def _batch(wholes: list[Whole]) -> Documents:
    texts = pa.array([whole.text for whole in wholes], pa.binary()).view(pa.string())
    return Documents(Places.of_wholes(wholes), texts)
