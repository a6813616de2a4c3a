"""The rows of a Parquet file."""

import io
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.core.storage.input_file import InputFile, check_unchanged
from pipeline.errors import InputError
from pipeline.inputs.cells import as_kept, as_text, is_list, relisted
from pipeline.inputs.columns import Column, Rows, find_columns, listed
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.parquet_batches import open_parquet, read_batches
from pipeline.inputs.spans import Span, spans_between

Path = tuple[str, ...]  # a column's name, and those of the fields within it

_STRINGS = (pa.string(), pa.large_string(), pa.string_view())


def row_spans(file: InputFile, split_bytes: int) -> list[Span]:
    try:
        with file.location.open() as handle:
            parquet = open_parquet(handle)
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
    file, cursor.counts_rows = cursor.span.file, True
    try:
        with file.location.open() as handle:
            parquet = open_parquet(handle)
            schema = parquet.schema_arrow
            chosen = _choose(cursor, schema, wanted)
            names = {path[0] for path in chosen if path}
            if any(pa.types.is_dictionary(schema.field(name).type) for name in names):
                parquet = open_parquet(handle, metadata=_without_arrow_types(parquet.metadata))
            for batch in read_batches(handle, parquet, cursor.span, names):
                yield from _rows(cursor, batch, schema, list(zip(wanted, chosen, strict=True)))
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        cursor.reject(cursor.lines + 1, f"not readable as Parquet ({cause})", "Copy the file again")
    check_unchanged(file)


def _choose(cursor: Cursor, schema: pa.Schema, wanted: Sequence[Column]) -> list[Path | None]:
    fields = list(_fields(schema))
    names = [".".join(path) for path, _ in fields]
    prose = [name for name, (_, kind) in zip(names, fields, strict=True) if kind in _STRINGS]
    indices = find_columns(cursor, wanted, names, prose, 0)
    for each, index in zip(wanted, indices, strict=True):
        if index is not None and each.use != "keep" and pa.types.is_nested(fields[index][1]):
            inner = listed(name for name in names if name.startswith(f"{names[index]}."))
            raise InputError(
                f"{cursor.span.file.path}: {names[index]!r} holds records, not text. "
                f"Name {f'one of {inner}' if inner else 'another column'} with {each.option}."
            )
    return [None if index is None else fields[index][0] for index in indices]


def flat_schema(schema: pa.Schema) -> pa.Schema:
    """Each column that holds no records, by the name that `read_parquet` knows it by."""
    fields = ((".".join(path), kind) for path, kind in _fields(schema))
    return pa.schema(field for field in fields if not pa.types.is_nested(field[1]))


def _fields(fields: Iterable[pa.Field], above: Path = ()) -> Iterator[tuple[Path, pa.DataType]]:
    """Each column and each field within one, with the type of its items if it is a list."""
    for field in fields:
        kind = field.type
        while is_list(kind):
            kind = kind.value_type
        yield (*above, field.name), kind
        if pa.types.is_struct(kind):
            yield from _fields(kind, (*above, field.name))


def _reach(cells: pa.Array, path: Path) -> pa.Array:
    if not path:
        return cells
    if not is_list(cells.type):
        return _reach(pc.struct_field(cells, [path[0]]), path[1:])
    return relisted(cells, _reach(cells.flatten(), path))


def _without_arrow_types(metadata: pq.FileMetaData) -> pq.FileMetaData:
    """Else each batch of a categorical column comes with a copy of its whole dictionary."""
    metadata.write_metadata_file(footer := io.BytesIO())
    return pq.read_metadata(io.BytesIO(footer.getvalue().replace(b"ARROW:schema", b"ARROW:unused")))


def _rows(
    cursor: Cursor,
    batch: pa.RecordBatch,
    schema: pa.Schema,
    chosen: list[tuple[Column, Path | None]],
) -> Iterator[Rows]:
    def cells_of(wanted: Column, path: Path) -> pa.Array:
        cells, written_as = batch[path[0]], schema.field(path[0]).type
        cells = _reach(
            cells if pa.types.is_dictionary(written_as) else cells.cast(written_as), path[1:]
        )
        return as_kept(cells) if wanted.use == "keep" else as_text(cells)

    try:
        columns = [cells_of(wanted, path) if path else None for wanted, path in chosen]
    except pa.ArrowInvalid:
        if half := len(batch) // 2:
            yield from _rows(cursor, batch[:half], schema, chosen)
            yield from _rows(cursor, batch[half:], schema, chosen)
        else:
            cursor.take_rows(1)
            cursor.reject(cursor.take_lines(1)[0], "a cell is not UTF-8 text")
    else:
        yield Rows(cursor.take_rows(len(batch)), cursor.take_lines(len(batch)), columns)
