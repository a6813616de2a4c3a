"""Reading Parquet about a megabyte at a time, however long its rows are."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.inputs.spans import Span

_MOST_ROWS = 4096
_MOST_NESTED_ROWS = 512
_BATCH_BYTES = 1 << 20
# What a batch may come to, if each of its rows repeats the longest value that it could.
_WORST_BATCH_BYTES = 32 << 20

# Numbers from parquet.thrift: a page header's fields, two kinds of encoding, and Thrift's types.
_SIZE, _STORED_SIZE, _DATA_PAGE, _DICTIONARY_PAGE, _DATA_PAGE_V2 = 2, 3, 5, 7, 8
_VALUES, _ENCODING, _ENCODING_V2 = 1, 2, 4
_BY_DICTIONARY, _BY_PREFIX = (2, 8), 7
_BOOLEANS, _INTEGERS, _BINARY, _STRUCT = (1, 2), (4, 5, 6), 8, 12


def open_parquet(handle: BinaryIO, **options: Any) -> pq.ParquetFile:
    return pq.ParquetFile(handle, buffer_size=1 << 20, pre_buffer=False, **options)


def read_batches(
    handle: BinaryIO, parquet: pq.ParquetFile, span: Span, names: set[str]
) -> Iterator[pa.RecordBatch]:
    return _gathered(_batches(handle, parquet, span, names))


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Small batches joined, since each has a cost. The rows before any damage are all given."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    damage = None
    try:
        for batch in batches:
            held.append(batch)
            rows, size = rows + len(batch), size + batch.get_total_buffer_size()
            if 2 * rows > _MOST_ROWS or 2 * size > _BATCH_BYTES:
                yield pa.concat_batches(held) if len(held) > 1 else batch
                held, rows, size = [], 0, 0
    except (pa.ArrowException, OSError) as error:
        damage = error
    if held:
        yield pa.concat_batches(held)
    if damage:
        raise damage


def _batches(
    handle: BinaryIO, parquet: pq.ParquetFile, span: Span, names: set[str]
) -> Iterator[pa.RecordBatch]:
    start = span.start
    end = parquet.metadata.num_rows if span.end is None else span.end
    first = 0
    for index in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(index)
        row, first = first, first + group.num_rows
        if first <= start or row >= end:
            continue
        chunks = map(group.column, range(group.num_columns))
        pages = [
            _pages(handle, parquet, index, chunk)
            for chunk in chunks
            if chunk.path_in_schema in names and chunk.physical_type == "BYTE_ARRAY"
        ]
        # In a list, a page's values are not its rows. So nested columns go by their mean.
        within = tuple(f"{name}." for name in names)
        chunks = map(group.column, range(group.num_columns))
        nested = sum(
            c.total_uncompressed_size for c in chunks if c.path_in_schema.startswith(within)
        )
        fitting = min(_BATCH_BYTES * group.num_rows // max(nested, 1), _MOST_NESTED_ROWS)
        sizes = _batch_sizes([*pages, repeat((_MOST_ROWS, fitting))] if nested else pages)
        for batch in parquet.iter_batches(next(sizes), [index], list(names), use_threads=False):
            if row + len(batch) > start:
                yield batch[max(start - row, 0) : end - row]
            if (row := row + len(batch)) >= end:
                return
            parquet.reader.set_batch_size(next(sizes))


def _batch_sizes(columns: list[Iterator[tuple[int, int]]]) -> Iterator[int]:
    """No batch runs on into the next page, whose rows may be far longer."""
    left, fitting = [0] * len(columns), [0] * len(columns)
    while True:
        for number, pages in enumerate(columns):
            while left[number] <= 0:
                left[number], fitting[number] = next(pages, (_MOST_ROWS, _MOST_ROWS))
        yield (size := max(min([_MOST_ROWS, *left, *fitting]), 1))
        left = [rows - size for rows in left]


def _pages(
    handle: BinaryIO, parquet: pq.ParquetFile, group: int, chunk: pq.ColumnChunkMetaData
) -> Iterator[tuple[int, int]]:
    """Each page's rows, and how many of them fit in a batch. Arrow does not tell of its pages."""
    position = chunk.dictionary_page_offset or chunk.data_page_offset
    rows_left, fitting_entries = chunk.num_values, _MOST_ROWS
    # Where a header makes no sense, Arrow reports the damage.
    with suppress(LookupError, TypeError, ValueError, ArithmeticError, RecursionError):
        while rows_left > 0:
            handle.seek(position)
            header = _read_struct(handle)
            position, size = handle.tell() + header[_STORED_SIZE], max(header[_SIZE], 1)
            if _DICTIONARY_PAGE in header:
                if size > _WORST_BATCH_BYTES:  # too large to hold once more, so go by the mean
                    fitting_entries = _BATCH_BYTES * header[_DICTIONARY_PAGE][_VALUES] // size
                elif size * min(rows_left, _MOST_ROWS) > _WORST_BATCH_BYTES:
                    longest = _longest_entry(handle, parquet, group, chunk.path_in_schema)
                    fitting_entries = _WORST_BATCH_BYTES // (longest or size)
                continue
            page = header.get(_DATA_PAGE) or header[_DATA_PAGE_V2]
            rows, encoding = (
                page[_VALUES],
                page[_ENCODING if _DATA_PAGE in header else _ENCODING_V2],
            )
            fitting = _BATCH_BYTES * rows // size
            if encoding in _BY_DICTIONARY:
                fitting = fitting_entries
            elif encoding == _BY_PREFIX:
                fitting = min(fitting, _WORST_BATCH_BYTES // size)
            yield rows, fitting
            rows_left -= rows


def _longest_entry(handle: BinaryIO, parquet: pq.ParquetFile, group: int, name: str) -> int | None:
    encoded = open_parquet(handle, metadata=parquet.metadata, read_dictionary=[name])
    cells = next(encoded.iter_batches(1, [group], [name], use_threads=False))[name]
    if not pa.types.is_dictionary(cells.type):
        return None
    longest: int | None = pc.max(pc.binary_length(cells.dictionary)).as_py()
    return longest


def _read_struct(handle: BinaryIO) -> dict[int, Any]:
    """The numbers and inner structs of a struct in Thrift's compact form, by field."""
    fields: dict[int, Any] = {}
    field = 0
    while mark := handle.read(1)[0]:
        field, kind = field + (mark >> 4), mark & 15
        if kind in _INTEGERS:
            fields[field] = _read_varint(handle) >> 1  # None that we need is negative.
        elif kind == _STRUCT:
            fields[field] = _read_struct(handle)
        elif kind == _BINARY:
            handle.seek(_read_varint(handle) + handle.tell())
        elif kind not in _BOOLEANS:
            raise ValueError(kind)
    return fields


def _read_varint(handle: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        value |= ((byte := handle.read(1)[0]) & 0x7F) << shift
        if byte < 0x80:
            break
    return value
