"""A table's cells: as text to score, and with their types to keep.

CSV has no types, and a JSON number may be whole in one file and not in the next. Such cells stay
as they were typed, marked by the type LOOSE, until all of the corpus's have been seen.
"""

import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.strings import offsets_of

LOOSE = pa.large_string()
# A leading zero, or more digits than the type holds, shows a code and not a number.
_NUMBERS = {
    pa.int64(): r"^(0|-?[1-9]\d*)$",
    pa.float64(): r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d{1,2})?$",
}


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_type")


def relisted(lists: pa.Array, items: pa.Array) -> pa.Array:
    """The same lists, with other items in them."""
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    return pa.ListArray.from_arrays(offsets_of(sizes), items)


def as_text(cells: pa.Array) -> pa.Array:
    """As their owner sees them, with no nulls. A list's items are joined by spaces."""
    if is_list(cells.type):
        return pc.binary_join(relisted(cells, as_text(cells.flatten())), " ")
    texts = _as_string(cells)
    texts.validate(full=True)
    return texts.fill_null("") if texts.null_count else texts


def _as_string(cells: pa.Array) -> pa.Array:
    kind = cells.type
    if kind in (pa.uuid(), pa.binary(16)):
        values = cells.cast(pa.binary(16)).to_pylist()
        return pa.array([value and str(uuid.UUID(bytes=value)) for value in values], pa.string())
    if pa.types.is_nested(kind):
        dumped = (msgspec.json.encode(value, enc_hook=str) for value in cells.to_pylist())
        return pa.array(dumped, pa.string(), cells.is_null().to_numpy(zero_copy_only=False))
    if pa.types.is_floating(kind):  # pandas makes floats of whole numbers that have a gap
        cells = cells.cast(pa.float64()) if kind == pa.float16() else cells
        is_whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**63))
        whole = pc.if_else(is_whole, cells, None).cast(pa.int64(), safe=False)
        return pc.coalesce(whole.cast(pa.string()), cells.cast(pa.string()))
    return cells.cast(pa.string())


def as_kept(cells: pa.Array) -> pa.Array:
    """The cells of a file that has types, so that no string of theirs counts as loose."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    return cells.cast(pa.string()) if cells.type in (LOOSE, pa.string_view()) else cells


def type_of(cells: pa.Array) -> pa.DataType:
    """The narrowest that holds them all."""
    if cells.type != LOOSE:
        return cells.type
    if not len(filled := _trimmed(cells).drop_null()):
        return pa.null()
    for kind, form in _NUMBERS.items():
        if pc.all(pc.match_substring_regex(filled, form)).as_py():
            with suppress(pa.ArrowInvalid):
                return filled.cast(kind).type
    return pa.string()


def _trimmed(cells: pa.Array) -> pa.Array:
    cells = pc.ascii_trim_whitespace(cells)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def common_type(kinds: Iterable[pa.DataType]) -> pa.DataType:
    schemas = [pa.schema({"": kind}) for kind in dict.fromkeys(kinds)]
    with suppress(pa.ArrowException):
        kind = pa.unify_schemas(schemas, promote_options="permissive")[0].type
        if not (kind == pa.int64() and pa.schema({"": pa.uint64()}) in schemas):
            return kind
    return pa.string()


def cast(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if cells.type == pa.null():
        return pa.nulls(len(cells), kind)
    if kind in (pa.string(), LOOSE):
        if cells.type in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(
            cells.type
        ):
            return pa.array([cell and cell.hex() for cell in cells.to_pylist()], kind)
        return _as_string(cells).cast(kind)
    if cells.type == LOOSE:
        cells = _trimmed(cells)
        return cast(
            pa.nulls(len(cells)) if (own := type_of(cells)) == pa.null() else cells.cast(own), kind
        )
    return cells if cells.type == kind else cells.cast(kind, safe=False)


def concatenate(arrays: Sequence[pa.Array]) -> pa.Array:
    """Whatever their types. Loose cells stay loose among numbers."""
    kinds = {array.type for array in arrays}
    if len(kinds) == 1:
        return pa.concat_arrays(arrays)
    kind = common_type(pa.int64() if each == LOOSE else each for each in kinds)
    if LOOSE in kinds and kind in _NUMBERS:
        kind = LOOSE
    return pa.concat_arrays([cast(array, kind) for array in arrays])
