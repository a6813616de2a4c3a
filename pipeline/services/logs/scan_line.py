"""The scan for every format whose fields are known by their places in the line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.services.logs.fields import (
    COLON,
    COMMA,
    DASH,
    END,
    QUOTE,
    SPACE,
    ZERO,
    closing_quote,
    find,
    find_space,
    note,
    skip_digits,
    slot,
)

# How far a field reaches. Text may hold its own stop, and what is enclosed may not.
NOTHING, WORD, TEXT, ENCLOSED, CODE = range(5)
# The columns of a compiled step.
_EXTENT, _TEXT_START, _TEXT_END, _STOP, _ROLE, _RANK, _IS_MORE, _HAS, _FIRST = range(9)
_LAST, _WIDTH = _FIRST + 2, _FIRST + 4
ANY = "\0\xff"
_FAILED = -1
# So that no line can take long.
_MOST_RETRIES = 500


class Step(NamedTuple):
    """A field, and the text after it."""

    extent: int
    text: str
    stop: str = ""  # the field ends at this character, or with none, at the end of the line
    role: int = 0
    rank: int = 0  # 0 for a field that is not noted
    is_more: bool = False  # of the field before
    has: str = ""
    first: str = ANY  # the range of its first byte
    last: str = ANY


class LineScan:
    """If it `is_loose`, a space in the format stands for any run of spaces and tabs."""

    def __init__(self, steps: Sequence[Step], is_loose: bool) -> None:
        texts, rows = b"", []
        for step in steps:
            start, texts = len(texts), texts + step.text.encode(errors="surrogateescape")
            stop, has = (
                f"{c}\0".encode(errors="surrogateescape")[0] for c in (step.stop, step.has)
            )
            bounds = map(ord, step.first + step.last)
            rows.append([step.extent, start, len(texts), stop, *step[3:6], has, *bounds])
        self._program = np.array(rows, np.int32), len(rows), np.frombuffer(texts + b"\0", np.uint8)
        self._is_loose = is_loose

    def __call__(self, data: Bytes, lines: Int32s, spans: Int32s) -> Bools:
        fits, marks = np.zeros(len(lines), bool), np.zeros(2 * self._program[1], np.int32)
        _scan(data, lines, len(lines), *self._program, self._is_loose, marks, spans, fits)
        return fits


@kernel
def _scan(
    data: Bytes,
    lines: Int32s,
    count: int,
    steps: Int32s,
    size: int,
    texts: Bytes,
    is_loose: int,
    marks: Int32s,
    spans: Int32s,
    fits: Bools,
) -> int:
    """Each field is as short as it can be. `marks` holds where each began and stopped."""
    for line in range(count):
        start, end = lines[2 * line] + 0, lines[2 * line + 1] + 0
        index, retries, search = 0, 0, start
        while 0 <= index < size and retries < _MOST_RETRIES:
            row = index * _WIDTH
            stop = _field_end(data, steps[row + _EXTENT], steps[row + _STOP], start, search, end)
            if stop != _FAILED and _has_shape(data, steps, row, start, stop):
                marks[2 * index], marks[2 * index + 1] = start, stop
                start = search = _after_text(data, steps, row, texts, is_loose, stop, end)
                index += 1
                if start != _FAILED and (index < size or start == end):
                    continue
            index, retries = index - 1, retries + 1
            while index >= 0 and not _may_grow(steps, index * _WIDTH):
                index -= 1
            if index >= 0:
                start, search = marks[2 * index] + 0, marks[2 * index + 1] + 1
        if index == size:
            fits[line] = True
            _note_fields(data, steps, size, marks, spans, count, line)
    return count


@inline
def _field_end(data: Bytes, extent: int, byte: int, start: int, search: int, end: int) -> int:
    if extent == NOTHING:
        return start
    if extent == ENCLOSED:
        return closing_quote(data, start, end) if byte == QUOTE else find(data, byte, start, end)
    if extent == CODE:
        return _code_end(data, byte, start, end)
    if search > end:
        return _FAILED
    if extent == WORD and byte <= SPACE:
        return _word_end(data, start, end)
    stop = find(data, byte, search, end) if byte else end
    is_found = (stop < end or not byte) and (
        extent == TEXT or find_space(data, start, stop) == stop
    )
    return stop if is_found else _FAILED


@inline
def _code_end(data: Bytes, byte: int, start: int, end: int) -> int:
    """200, "200", 0, 000, -1 or a dash."""
    quotes = 1 if data[start] == QUOTE else 0
    sign = 1 if data[start] == DASH else 0
    first = min(start + quotes + sign, end)
    digits = skip_digits(data, first, end) - first
    stop = first + digits + quotes
    is_code = digits == 3 or (digits <= 1 and sign == 1) or (digits == 1 and data[first] == ZERO)
    is_whole = stop == end or (stop < end and (data[stop] <= SPACE or data[stop] == byte))
    return stop if is_code and is_whole else _FAILED


@inline
def _word_end(data: Bytes, start: int, end: int) -> int:
    """A word may be in quotes, or be one of nginx's lists: `0.1, 0.2 : 0.3`."""
    quote = closing_quote(data, start + 1, end) if data[start] == QUOTE else end
    if quote < end:
        return find_space(data, quote, end)
    stop = find_space(data, start, end)
    while start < stop < end - 2 and data[stop] == SPACE:
        is_group = data[stop + 1] == COLON and data[stop + 2] == SPACE
        if not (is_group or data[stop - 1] == COMMA):
            break
        stop = find_space(data, stop + (3 if is_group else 1), end)
    return stop


@inline
def _has_shape(data: Bytes, steps: Int32s, row: int, start: int, stop: int) -> bool:
    if start < stop and not (
        steps[row + _FIRST] <= data[start] <= steps[row + _FIRST + 1]
        and steps[row + _LAST] <= data[stop - 1] <= steps[row + _LAST + 1]
    ):
        return False
    return not steps[row + _HAS] or find(data, steps[row + _HAS], start, stop) < stop


@inline
def _after_text(
    data: Bytes, steps: Int32s, row: int, texts: Bytes, is_loose: int, at: int, end: int
) -> int:
    for place in range(steps[row + _TEXT_START], steps[row + _TEXT_END]):
        if at == end:  # The spaces before an empty last field have been trimmed.
            if is_loose or texts[place] > SPACE:
                return _FAILED
        elif is_loose and texts[place] == SPACE and data[at] <= SPACE:
            while at < end and data[at] <= SPACE:
                at += 1
        elif data[at] == texts[place]:
            at += 1
        else:
            return _FAILED
    return at


@inline
def _may_grow(steps: Int32s, row: int) -> bool:
    extent, byte = steps[row + _EXTENT], steps[row + _STOP]
    return bool((extent == TEXT and byte > 0) or (extent == WORD and byte > SPACE))


@inline
def _note_fields(
    data: Bytes, steps: Int32s, size: int, marks: Int32s, spans: Int32s, count: int, line: int
) -> None:
    for index in range(size):
        row, start, stop = index * _WIDTH, marks[2 * index] + 0, marks[2 * index + 1] + 0
        if steps[row + _IS_MORE]:
            spans[slot(count, END, steps[row + _ROLE], line)] = stop
        elif steps[row + _RANK]:
            is_word = steps[row + _EXTENT] != TEXT and stop - start > 1
            if is_word and data[start] == QUOTE and data[stop - 1] == QUOTE:
                start, stop = start + 1, stop - 1
            note(spans, count, steps[row + _ROLE], line, start, stop, steps[row + _RANK])
