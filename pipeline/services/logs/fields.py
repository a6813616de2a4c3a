"""Where the fields of each line lie in a block, and the kernels that every format shares.

Spans are one array, indexed `[START, END or RANK][role][line]`. A scan only notes positions, and
then each distinct value of a field is copied out once. Kernels may read past a block's end, so
blocks are padded.
"""

from functools import cache

import numpy as np

from pipeline.core.arrays.bits import PADDING, bytes_between, trailing_zeros
from pipeline.core.arrays.dtypes import Bytes, Int32s, Int64s
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.core.arrays.keywords import ABSENT, keyword_table, value_of, with_byte
from pipeline.services.logs.names import METHOD, NAMES, RANKS, ROLES, UNNAMED, URL, Name, fold

START, END, RANK = range(3)
TAB, NEWLINE, SPACE, QUOTE, BACKSLASH = b'\t\n "\\'
COMMA, DASH, DOT, SLASH, COLON, UNDERSCORE, ZERO, NINE = b",-./:_09"
_CASE_BIT = 0x20
_A, _Z, _H, _P = b"azhp"


def empty_spans(count: int) -> Int32s:
    spans = np.zeros((3, ROLES, count), np.int32)
    spans[RANK] = UNNAMED
    return spans


@inline
def slot(count: int, part: int, role: int, line: int) -> int:
    return (part * ROLES + role) * count + line


@inline
def note(spans: Int32s, count: int, role: int, line: int, start: int, end: int) -> None:
    spans[slot(count, START, role, line)] = start
    spans[slot(count, END, role, line)] = end


@inline
def find(data: Bytes, byte: int, start: int, end: int) -> int:
    """The first position of `byte` from `start` on, or `end`."""
    while start < end:
        found = bytes_between(data, start, byte, byte)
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
def _trim(data: Bytes, start: int, end: int) -> tuple[int, int]:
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
            lines[2 * count], lines[2 * count + 1] = _trim(data, start, end)
        start = end + 1
        count += 1
    return count


@kernel
def split_request_lines(data: Bytes, spans: Int32s, count: int) -> int:
    """Narrow each URL field of the form `GET /path HTTP/1.1` to the URL, and note its method."""
    for line in range(count):
        start = spans[slot(count, START, URL, line)] + 0
        start, end = _trim(data, start, spans[slot(count, END, URL, line)] + 0)
        at = start
        while at < end and _A <= data[at] | _CASE_BIT <= _Z:
            at += 1
        if start < at < end and data[at] <= SPACE:
            note(spans, count, METHOD, line, start, at)
            start = at
        at = end
        while at > start and DOT <= data[at - 1] <= NINE:
            at -= 1
        is_versioned = start + 5 < at < end and data[at] == SLASH and data[at - 5] == SPACE
        if is_versioned and data[at - 4] | _CASE_BIT == _H and data[at - 1] | _CASE_BIT == _P:
            end = at - 5
        start, end = _trim(data, start, end)
        note(spans, count, URL, line, start, end)
    return count


@inline
def hash_name(value: int, data: Bytes, start: int, end: int) -> int:
    """Fold a name as `names.fold` does, and add it to the hash `value`."""
    for at in range(start, end):
        byte = data[at]
        if byte != UNDERSCORE and byte != DASH and byte != SPACE and byte != COLON:
            value = with_byte(value, byte | _CASE_BIT)
    return value


@cache
def name_table(url_key: str | None = None) -> Int64s:
    """Each name's rank and role, for `look_up`."""
    ranked = [(rank, n) for rank, n in enumerate(NAMES) if not (url_key and n.role == URL)]
    if url_key:
        ranked.insert(0, (RANKS["url"], Name(fold(url_key), URL)))
    return keyword_table(
        (bytes(byte | _CASE_BIT for byte in name.spelling.encode()), rank * ROLES + name.role)
        for rank, name in ranked
    )


@inline
def look_up(table: Int64s, name_hash: int) -> tuple[int, int]:
    """The rank and role of a name, or `UNNAMED`."""
    found = value_of(table, name_hash)
    return (UNNAMED, 0) if found == ABSENT else (found // ROLES, found % ROLES)
