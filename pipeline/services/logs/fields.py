"""Where the fields of each line lie in a block, and the kernels that every format shares.

Spans are one array, indexed `[START, END or RANK][role][line]`. A rank is the place of the
field's name, from 1, or 0 if the line has no such field. A scan only notes positions, and then each
distinct value is copied out once. Kernels may read past a block's end, so blocks are padded.
"""

import numpy as np

from pipeline.core.arrays.bits import PADDING, bytes_between, trailing_zeros
from pipeline.core.arrays.dtypes import Bytes, Int32s
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.services.logs.names import METHOD, ROLES, URL

START, END, RANK = range(3)
TAB, NEWLINE, SPACE, QUOTE, BACKSLASH = b'\t\n "\\'
COMMA, DASH, DOT, SLASH, COLON, ZERO, NINE = b",-./:09"
CASE_BIT = 0x20
_A, _Z, _H, _P = b"azhp"


def empty_spans(count: int) -> Int32s:
    return np.zeros((3, ROLES, count), np.int32)


@inline
def slot(count: int, part: int, role: int, line: int) -> int:
    return (part * ROLES + role) * count + line


@inline
def note(spans: Int32s, count: int, role: int, line: int, start: int, end: int, rank: int) -> None:
    spans[slot(count, START, role, line)] = start
    spans[slot(count, END, role, line)] = end
    spans[slot(count, RANK, role, line)] = rank


@inline
def find(data: Bytes, byte: int, start: int, end: int) -> int:
    """The first position of `byte` from `start` on, or `end`."""
    return _find_between(data, byte, byte, start, end)


@inline
def find_space(data: Bytes, start: int, end: int) -> int:
    return _find_between(data, TAB, SPACE, start, end)


@inline
def _find_between(data: Bytes, low: int, high: int, start: int, end: int) -> int:
    while start < end:
        found = bytes_between(data, start, low, high)
        if found:
            start += trailing_zeros(found)
            break
        start += 64
    return start if start < end else end


@inline
def skip_digits(data: Bytes, at: int, end: int) -> int:
    while at < end and ZERO <= data[at] <= NINE:
        at += 1
    return at


@inline
def closing_quote(data: Bytes, start: int, end: int) -> int:
    """The first quote from `start` on that no backslash escapes, or `end`."""
    while True:
        quote = escapes = find(data, QUOTE, start, end)
        while escapes > start and data[escapes - 1] == BACKSLASH:
            escapes -= 1
        if quote == end or (quote - escapes) & 1 == 0:
            return quote
        start = quote + 1


@inline
def trim(data: Bytes, start: int, end: int) -> tuple[int, int]:
    while start < end and data[start] <= SPACE:
        start += 1
    while start < end and data[end - 1] <= SPACE:
        end -= 1
    return start, end


def line_bounds(data: Bytes) -> Int32s:
    """The start and end of each line, less the white space around it."""
    size = len(data) - PADDING
    lines = np.empty((size // 64 + 1, 2), np.int32)
    if (count := _find_lines(data, size, lines, len(lines))) > len(lines):
        lines = np.empty((count, 2), np.int32)
        _find_lines(data, size, lines, count)
    return lines[:count]


@kernel
def _find_lines(data: Bytes, size: int, lines: Int32s, room: int) -> int:
    count = start = 0
    while start < size:
        end = find(data, NEWLINE, start, size)
        if count < room:
            # Logs joined with `cat` keep their byte-order marks, and `copytruncate` leaves NULs.
            if data[start] == 0xEF and data[start + 1] == 0xBB and data[start + 2] == 0xBF:
                start += 3
            lines[2 * count], lines[2 * count + 1] = trim(data, start, end)
        start = end + 1
        count += 1
    return count


@kernel
def split_request_lines(data: Bytes, spans: Int32s, count: int) -> int:
    """Narrow each URL field of the form `GET /path HTTP/1.1` to the URL, and note its method."""
    for line in range(count):
        start = spans[slot(count, START, URL, line)] + 0
        start, end = trim(data, start, spans[slot(count, END, URL, line)] + 0)
        for _ in range(2):  # API Gateway has the method twice.
            at = start
            while at < end and _A <= data[at] | CASE_BIT <= _Z:
                at += 1
            if start < at < end and data[at] <= SPACE:
                note(spans, count, METHOD, line, start, at, 1)
                start = at + 1
        at = end
        while at > start and DOT <= data[at - 1] <= NINE:
            at -= 1
        is_versioned = start + 5 < at < end and data[at] == SLASH and data[at - 5] == SPACE
        if is_versioned and data[at - 4] | CASE_BIT == _H and data[at - 1] | CASE_BIT == _P:
            end = at - 5
        start, end = trim(data, start, end)
        spans[slot(count, START, URL, line)], spans[slot(count, END, URL, line)] = start, end
    return count
