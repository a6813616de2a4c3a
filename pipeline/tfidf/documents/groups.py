"""The name of the document that `--group-by` puts a row in."""

from functools import partial
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.strings import flags, non_ascii, rewrite
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.dates import LENGTHS, cut_dates, needs_order
from pipeline.inputs.reading import Reading, names_in

_NO_VALUE = "(none)"


def grouping(reading: Reading) -> list[tuple[str, str | None]]:
    """Each column, and the unit that its dates are cut to."""
    split = ((text, *text.rpartition(":")[::2]) for text in names_in(reading.group_by))
    return [
        (name, unit.lower()) if name and unit.lower() in LENGTHS else (text, None)
        for text, name, unit in split
    ]


def as_seen(values: pa.Array) -> pa.Array:
    """Values that differ only in the spaces around them, or in how an accent is stored, are one.

    So are 1 and 1.0, since pandas writes the latter in each file where the column has a gap.
    """
    values = pc.replace_substring_regex(pc.utf8_trim_whitespace(values), r"^(-?\d+)\.0$", r"\1")
    if not non_ascii(values).any():
        return values
    distinct = values.dictionary_encode()
    spellings = rewrite(
        distinct.dictionary, non_ascii(distinct.dictionary), partial(normalize, "NFC")
    )
    return spellings.take(distinct.indices)


def group_names(cursor: Cursor, columns: list[pa.Array], lines: Int64s) -> pa.Array:
    """Null for a row that is skipped as bad."""
    values = []
    for cells, (name, unit) in zip(columns, grouping(cursor.reading), strict=True):
        cut = cut_dates(cells, unit, cursor.reading.date_order) if unit else cells
        is_bad = flags(cut.is_null())
        for line, text in zip(lines[is_bad], cells.filter(is_bad).to_pylist(), strict=True):
            if not cursor.reading.date_order and needs_order(text):
                problem, fix = "may have the day or the month first", "Give --date-order dmy or mdy"
            else:
                problem, fix = "is not a date", "Write it as 2027-01-31"
            cursor.reject(line, f"{name!r} {problem}: {text[:40]!r}", fix)
        values.append(pc.if_else(pc.equal(cut, ""), _NO_VALUE, cut))
    return pc.binary_join_element_wise(*map(_escaped, values[:-1]), values[-1], "/")


def _escaped(values: pa.Array) -> pa.Array:
    """So that (a/b, c) and (a, b/c) are two groups."""
    return pc.replace_substring(
        pc.replace_substring_regex(values, "%(2F|25)", r"%25\1"), "/", "%2F"
    )
