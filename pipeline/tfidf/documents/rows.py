"""Documents from the rows of a table, in any format."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools
from pipeline.core.arrays.groups import slices
from pipeline.core.arrays.strings import flags, offsets_of
from pipeline.inputs.cells import as_text
from pipeline.inputs.columns import Column, TableReader, note_columns
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.lakes import cells_of
from pipeline.inputs.reading import NO_ID, Reading, names_in
from pipeline.tfidf.documents.groups import as_seen, group_names, grouping
from pipeline.tfidf.documents.places import Documents, LongDocument, Places
from pipeline.tfidf.documents.plain import in_pieces

_IDS = ("id", "_id", "doc_id", "docid")


@cache
def document_columns(reading: Reading) -> list[Column]:
    """Those of the text, then those that name a document, then those to keep."""
    texts = names_in(reading.text_column) or ["text"]
    naming = [Column((name,), "--group-by") for name, _ in grouping(reading)]
    if not naming and reading.id_column != NO_ID:
        names = (reading.id_column,) if reading.id_column else _IDS
        naming = [Column(names, "--id-column", bool(reading.id_column), "id")]
    return [
        *(Column((name,), "--text-column", use="text") for name in texts),
        *naming,
        *(Column((name,), "--keep-columns", use="keep") for name in names_in(reading.keep_columns)),
    ]


def read_table(
    read: TableReader, cursor: Cursor, longest: int
) -> Iterator[Documents | LongDocument]:
    reading = cursor.reading
    wanted = document_columns(reading)
    given = _given_by_place(cursor, wanted)
    asked = [replace(each, is_required=False) if each in given else each for each in wanted]
    for rows in read(cursor, asked):
        if not len(rows.rows):
            continue
        cursor.note("unit", "group" if reading.group_by else "row")
        found: dict[str, list[pa.Array]] = {"text": [], "id": [], "name": [], "keep": []}
        for each, cells in zip(wanted, rows.columns, strict=True):
            value = given.get(each)
            if value is not None and (cells is None or cells.null_count == len(cells)):
                cells = pa.repeat(value, len(rows.rows))
            elif cells is None:
                cells = pa.nulls(len(rows.rows), pa.null() if each.use == "keep" else pa.string())
            found[each.use].append(as_text(cells) if each.use in ("text", "name") else cells)
        texts, ids = found["text"], next(iter(found["id"]), None)
        is_good = np.ones(len(rows.rows), bool)
        if reading.group_by:
            values = list(map(as_seen, found["name"]))
            ids = group_names(cursor, values, rows.lines)
            is_good = flags(ids.is_valid()) & _any_filled([*texts, *values])
        elif ids is not None:
            is_good = flags(pc.not_equal(ids, "").fill_null(True))
            for line in rows.lines[~is_good & _any_filled(texts)]:
                cursor.reject(line, "the id is empty", "Give the record an id")
        kept = dict(zip(names_in(reading.keep_columns), found["keep"], strict=True))
        places = replace(Places.in_span(cursor, rows.rows, rows.lines, ids), kept=kept)
        if not is_good.all():
            places, texts = places[is_good], [each.filter(is_good) for each in texts]
        yield from _in_portions(cursor, places, texts, longest)


def _any_filled(columns: list[pa.Array]) -> Bools:
    return reduce(operator.or_, (flags(pc.not_equal(cells, "")) for cells in columns))


def _given_by_place(cursor: Cursor, wanted: Sequence[Column]) -> dict[Column, pa.Scalar | None]:
    """A partition's keys are columns of its files, and so are those that a table gained later."""
    cells, given = cells_of(cursor.span.file), dict[Column, pa.Scalar | None]()
    names = [name for name, _, _ in cells]
    for each in (each for each in wanted if each.use != "id" or each.is_required):
        if (at := each.find(names)) is not None:
            name, value, kind = cells[at]
            kind = kind if each.use == "keep" else "string"
            given[each] = pa.scalar(value).cast(kind) if value else None
            note_columns(cursor, [each], [name])
        elif each.names[0].partition(".")[0] in names:
            given[each] = None
    return given


def _in_portions(
    cursor: Cursor, places: Places, texts: list[pa.Array], longest: int
) -> Iterator[Documents | LongDocument]:
    offsets = offsets_of(reduce(np.add, (pc.binary_length(each).to_numpy() for each in texts)))
    for start, stop in slices(offsets, min(2 * cursor.reader.chunk_bytes, longest)):
        own = places[start:stop]
        if offsets[stop] - offsets[start] <= longest:
            yield Documents(own, _by_row([each[start:stop] for each in texts]), len(texts))
        else:
            sections = [in_pieces(cursor, each[start].as_buffer(), own.lines[0]) for each in texts]
            yield LongDocument(own, sections)


def _by_row(columns: list[pa.Array]) -> pa.Array:
    if len(columns) == 1:
        return columns[0]
    cells = pa.concat_arrays(columns)
    return cells.take(np.arange(len(cells)).reshape(len(columns), -1).T.ravel())
