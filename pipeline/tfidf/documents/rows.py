"""Documents from the rows of a table, in any format."""

from collections.abc import Iterator

import pyarrow.compute as pc

from pipeline.core.arrays.groups import slices
from pipeline.core.arrays.strings import flags, offsets_of
from pipeline.inputs.columns import Column, TableReader
from pipeline.inputs.csv_table import read_csv
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.jsonl_table import read_jsonl
from pipeline.inputs.parquet_table import read_parquet
from pipeline.inputs.reading import Reading
from pipeline.tfidf.documents.places import Documents, LongDocument, Places
from pipeline.tfidf.documents.plain import as_piece, cut_between_words, only

TABLE_READERS: dict[str, TableReader] = {
    "csv": read_csv,
    "tsv": read_csv,
    "jsonl": read_jsonl,
    "parquet": read_parquet,
}


def document_columns(reading: Reading) -> list[Column]:
    return [
        Column((reading.text_column or "text",), "--text-column"),
        Column((reading.id_column or "id",), "--id-column", is_required=bool(reading.id_column)),
    ]


def read_table(cursor: Cursor, longest: int) -> Iterator[Documents | LongDocument]:
    read = TABLE_READERS[cursor.reading.format_of(cursor.span.file)]
    for rows in read(cursor, document_columns(cursor.reading)):
        texts, ids = rows.columns
        documents = Documents(Places.in_span(cursor, rows.rows, rows.lines, ids), texts)
        if ids is not None:
            nameless = flags(pc.equal(ids, "").fill_null(False))
            for line in rows.lines[nameless & flags(pc.not_equal(texts, ""))]:
                cursor.reject(line, "the id is empty", "Give the record an id")
            documents = only(documents, ~nameless)
        yield from _in_portions(cursor, documents, longest)


def _in_portions(
    cursor: Cursor, documents: Documents, longest: int
) -> Iterator[Documents | LongDocument]:
    offsets = offsets_of(pc.binary_length(documents.texts).to_numpy())
    step = cursor.reader.chunk_bytes
    for start, stop in slices(offsets, min(2 * step, longest)):
        places = documents.places[start:stop]
        if offsets[stop] - offsets[start] <= longest:
            yield Documents(places, documents.texts[start:stop])
        else:
            data = documents.texts[start].as_buffer()
            chunks = (bytes(data[at : at + step]) for at in range(0, len(data), step))
            pieces = cut_between_words(cursor, chunks, places.lines[0])
            yield LongDocument(places, map(as_piece, pieces))
