"""Tables as lines of CSV, TSV or JSON. A dictionary's strings are escaped only once each."""

import json
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.strings import flags, rewrite
from pipeline.inputs.cells import cast

_ROWS = 1 << 14
# A spreadsheet runs a cell that starts so. One that starts with our own mark is marked again, so
# that taking one off gives the text back.
_FORMULA = r"^('*[\s\p{Z}]*[=+\-@＝＋－＠]|'*[\t\r])"
_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"
_NEEDS_QUOTES = r'[,;\t"\r\n]|^$'


def delimited_lines(table: pa.Table, separator: str) -> Iterator[pa.Buffer]:
    """Each row and a line end."""
    return _lines(table, _as_cells, ["", *[separator] * (table.num_columns - 1), "\n"], "")


def header_line(names: list[str], separator: str) -> Iterator[pa.Buffer]:
    return delimited_lines(pa.table([[name] for name in names], names), separator)


def json_lines(table: pa.Table, opening: str = "", ending: str = "\n") -> Iterator[pa.Buffer]:
    """Each row as an object, between `opening` and `ending`."""
    first, *others = (f"{json.dumps(name)}: " for name in table.column_names)
    glue = [f"{opening}{{{first}", *(f", {key}" for key in others), f"}}{ending}"]
    return _lines(table, _as_json, glue, "null")


def as_bytes(strings: pa.Array) -> pa.Buffer:
    """All the strings, end to end."""
    offsets = pa.array([0, len(strings)], pa.int64())
    whole = pa.LargeListArray.from_arrays(offsets, strings.cast(pa.large_string()))
    return pc.binary_join(whole, _large(""))[0].as_buffer()


def _lines(
    table: pa.Table, escape: Callable[[pa.Array], pa.Array], glue: list[str], null: str
) -> Iterator[pa.Buffer]:
    for batch in table.to_batches():
        columns = [_escaped(values, escape) for values in batch.columns]
        for start in range(0, len(batch), _ROWS):
            cells = [values[start : start + _ROWS].cast(pa.large_string()) for values in columns]
            cells = [each.fill_null(null) if each.null_count else each for each in cells]
            pieces = [each for pair in zip(map(_large, glue), cells, strict=False) for each in pair]
            yield as_bytes(pc.binary_join_element_wise(*pieces, _large(glue[-1]), _large("")))


def _escaped(values: pa.Array, escape: Callable[[pa.Array], pa.Array]) -> pa.Array:
    kind = values.type
    if pa.types.is_floating(kind):  # JSON has no NaN.
        is_finite = pc.is_finite(values)
        return pc.if_else(is_finite, values, None) if is_finite.false_count else values
    if pa.types.is_nested(kind) and escape is _as_json:
        return cast(values, pa.string())  # which is JSON already
    if not (pa.types.is_dictionary(kind) or pa.types.is_integer(kind) or kind == pa.bool_()):
        values = cast(values, pa.string()).dictionary_encode()
    if pa.types.is_dictionary(values.type):
        strings = escape(values.dictionary).cast(pa.large_string())
        return pa.DictionaryArray.from_arrays(values.indices, strings, safe=False)
    return values


def _as_cells(strings: pa.Array) -> pa.Array:
    is_formula = pc.and_not(_matches(strings, _FORMULA), _matches(strings, _NUMBER))
    marked = pc.if_else(is_formula, pc.binary_join_element_wise("'", strings, ""), strings)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(marked, '"', '""'), '"', "")
    return pc.if_else(_matches(marked, _NEEDS_QUOTES), quoted, marked)


def _as_json(strings: pa.Array) -> pa.Array:
    # Some readers end a line at the last three of these.
    is_odd = flags(_matches(strings, r'["\\\x00-\x1f\x7f-\x9f\x{2028}\x{2029}]'))
    escaped = rewrite(strings, is_odd, lambda text: json.dumps(text)[1:-1])
    return pc.binary_join_element_wise('"', escaped, '"', "")


def _matches(strings: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(strings, pattern)


def _large(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())
