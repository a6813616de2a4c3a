"""Undoing JSON's escapes in spans of a block, in place."""

import numpy as np

from pipeline.core.arrays.dtypes import Bytes, Int32s
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.services.logs.fields import BACKSLASH, CASE_BIT, NINE, ZERO, find, trim

_A, _F, _U = b"afu"
# nginx's default `\x22` is no JSON, and stays as logged.
_MEANINGS = np.zeros(256, np.uint8)
_MEANINGS[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')


def unescape(data: Bytes, starts: Int32s, ends: Int32s, is_trimmed: bool = False) -> None:
    _unescape(data, starts, ends, len(starts), _MEANINGS, is_trimmed)


@kernel
def _unescape(
    data: Bytes, starts: Int32s, ends: Int32s, count: int, meanings: Bytes, is_trimmed: int
) -> int:
    for index in range(count):
        end = ends[index] + 0
        at = written = find(data, BACKSLASH, starts[index], end)
        while at < end:
            code = _code_unit(data, at, end)
            if code >= 0:
                low = _code_unit(data, at + 6, end)
                if code >> 10 == 0x36 and low >> 10 == 0x37:  # a surrogate pair
                    code, at = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF), at + 6
                written, at = _write_utf8(data, written, code), at + 6
                continue
            meaning = meanings[data[at + 1]] if data[at] == BACKSLASH and at + 1 < end else 0
            data[written] = meaning if meaning else data[at]
            written, at = written + 1, at + (2 if meaning else 1)
        ends[index] = written
        if is_trimmed:
            starts[index], ends[index] = trim(data, starts[index], written)
    return count


@inline
def _code_unit(data: Bytes, at: int, end: int) -> int:
    """Of an escape such as `\\u00e9`, or -1."""
    if at + 6 > end or data[at] != BACKSLASH or data[at + 1] != _U:
        return -1
    code = 0
    for place in range(at + 2, at + 6):
        digit = data[place]
        if not (ZERO <= digit <= NINE or _A <= digit | CASE_BIT <= _F):
            return -1
        code = code << 4 | (digit & 15) + (9 if digit > NINE else 0)
    return code


@inline
def _write_utf8(data: Bytes, at: int, code: int) -> int:
    more = 0 if code < 0x80 else 1 if code < 0x800 else 2 if code < 0x10000 else 3
    data[at] = (0xFF80 >> more | code >> 6 * more) & 0xFF if more else code
    for place in range(more):
        data[at + more - place] = 0x80 | code >> 6 * place & 0x3F
    return at + more + 1
