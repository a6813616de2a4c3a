"""Where a CSV file's records end, which a line end alone does not tell."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays.bits import bytes_between, low_bits, trailing_zeros, without_lowest_bit
from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s
from pipeline.core.arrays.kernel import kernel
from pipeline.core.arrays.strings import padded

_QUOTE, _LF, _CR = b'"\n\r'


@kernel
def _scan(
    data: Bytes,
    size: int,
    separator: int,
    quotes: int,
    in_quotes: Bools,
    ends: Int32s,
    lines: Int32s,
    broken: Bools,
) -> int:
    inside = in_quotes[0]
    records = line = opened_on = 0
    escaped = -1
    quote = _QUOTE if quotes else _LF
    for window in range(0, size, 64):
        marks = bytes_between(data, window, _LF, _LF) | bytes_between(data, window, _CR, _CR)
        marks |= bytes_between(data, window, quote, quote)
        marks = low_bits(marks, size - window)
        while marks:
            at = window + trailing_zeros(marks)
            marks = without_lowest_bit(marks)
            following = data[at + 1]
            if data[at] != _QUOTE:
                if data[at] == _LF or following != _LF:
                    line += 1
                    if not inside:
                        ends[records], lines[records] = at + 1, line
                        records += 1
            elif not inside:
                before = data[at - 1] if at else _LF
                inside = (before == separator) | (before == _LF) | (before == _CR)
                opened_on = line
            elif at != escaped:
                if following == _QUOTE:
                    escaped = at + 1
                else:
                    inside = False
                    ends_cell = (following == separator) | (following == _LF) | (following == _CR)
                    # A stray quote has swallowed rows, up to the next one that it met.
                    broken[records] |= line > opened_on and not ends_cell
    in_quotes[0] = inside
    return records


@dataclass(frozen=True)
class Scan:
    ends: Int32s
    lines: Int32s  # how many lines there are up to each record's end
    broken: Bools
    ends_in_quotes: bool


def scan_records(data: bytes, separator: str, quotes: bool, in_quotes: bool = False) -> Scan:
    """Find the whole records in bytes that begin at the start of a line."""
    most = np.count_nonzero(np.frombuffer(data, np.uint8) <= _CR)
    ends, lines = np.empty((2, most), np.int32)
    broken = np.zeros(most + 1, bool)
    state = np.array([in_quotes])
    count = _scan(padded(data), len(data), ord(separator), quotes, state, ends, lines, broken)
    return Scan(ends[:count], lines[:count], broken[:count], bool(state[0]))
