"""Parquet, a few rows at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.storage.input_file import InputFile, check_unchanged
from pipeline.errors import InputError
from pipeline.inputs.columns import Column, Rows, find_columns
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.spans import Span, spans_between

_MOST_ROWS = 4096


@contextmanager
def _open(file: InputFile) -> Iterator[pq.ParquetFile]:
    with file.location.open() as handle:
        yield pq.ParquetFile(handle, buffer_size=1 << 20, pre_buffer=False)


def row_spans(file: InputFile, split_bytes: int) -> list[Span]:
    try:
        with _open(file) as parquet:
            groups = [parquet.metadata.row_group(i) for i in range(parquet.num_row_groups)]
    except (pa.ArrowException, OSError):
        return [Span(file)]  # The mapper reports it.
    cuts = []
    row = load = 0
    for group in groups:
        if load >= split_bytes:
            cuts.append(row)
            load = 0
        # A reader must decode its way into a row group, so more cuts than one cost too much.
        if group.total_byte_size > 2 * split_bytes and group.num_rows > 1:
            cuts.append(row + group.num_rows * 4 // 7)
        row += group.num_rows
        load += group.total_byte_size
    return spans_between(file, cuts)


def read_parquet(cursor: Cursor, wanted: Sequence[Column]) -> Iterator[Rows]:
    file = cursor.span.file
    try:
        with _open(file) as parquet:
            fields = list(parquet.schema_arrow)
            indices = find_columns(wanted, [field.name for field in fields], file.path)
            chosen = [None if index is None else fields[index] for index in indices]
            for field, each in zip(chosen, wanted, strict=True):
                if field and pa.types.is_nested(field.type):
                    raise InputError(
                        f"{file.path}: {field.name!r} holds {field.type}, not text. "
                        f"Name another {each.option}."
                    )
            for batch in _batches(parquet, cursor, {field.name for field in chosen if field}):
                columns = [field and _as_text(batch[field.name]) for field in chosen]
                yield Rows(cursor.take_rows(len(batch)), cursor.take_lines(len(batch)), columns)
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        cursor.reject(cursor.lines + 1, f"not readable as Parquet ({cause})", "Copy the file again")
    check_unchanged(file)


def _batches(parquet: pq.ParquetFile, cursor: Cursor, names: set[str]) -> Iterator[pa.RecordBatch]:
    start = cursor.span.start
    end = parquet.metadata.num_rows if cursor.span.end is None else cursor.span.end
    first = 0
    for index in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(index)
        row, first = first, first + group.num_rows
        if first <= start or row >= end:
            continue
        fitting = 2 * cursor.reader.chunk_bytes * group.num_rows // max(group.total_byte_size, 1)
        size = min(max(fitting, 1), _MOST_ROWS)
        for batch in parquet.iter_batches(size, [index], list(names), use_threads=False):
            if row + len(batch) > start:
                yield batch[max(start - row, 0) : end - row]
            if (row := row + len(batch)) >= end:
                return


def _as_text(cells: pa.Array) -> pa.Array:
    texts = cells.cast(pa.string())
    texts.validate(full=True)
    return texts.fill_null("") if texts.null_count else texts
