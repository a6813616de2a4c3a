"""The scans for formats whose fields have keys: JSON, logfmt, LTSV, and what follows a format.

A table reader wants one type for each key and stops at a broken line. Logs have `200`, `"200"` and
`"-"` under one key, and lines cut short, so these pick the few known keys out of each line.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s, Int64s
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.core.arrays.keywords import ABSENT, EMPTY_WORD, keyword_table, value_of, with_byte
from pipeline.services.logs.fields import (
    CASE_BIT,
    COLON,
    COMMA,
    DASH,
    DOT,
    QUOTE,
    RANK,
    SPACE,
    TAB,
    closing_quote,
    find,
    find_space,
    note,
    skip_digits,
    slot,
)
from pipeline.services.logs.names import HOST, INNER, LATENCY, LONE, OTHER, URL, Name, fold

_DEEPEST_KEY = 3
_OPEN, _CLOSE, _NULL, _EQUALS, _UNDERSCORE, _S, _M = b"{}n=_sm"
# What an unlabelled field is worth as a latency.
_QUOTED, _NUMBER, _WITH_UNIT = 1, 2, 3
# A key's value in the table is its signs, its rank and its role.
_ROLE_BITS, _RANK_BITS = 4, 12


class KeyScan:
    """A line fits if it has a key for the URL, or for what it wraps, and each of `signs`.

    One that has all the signs of a `better` format is left to that.
    """

    def __init__(
        self, syntax: str, names: Sequence[Name], signs: str = "", better: Sequence[str] = ()
    ) -> None:
        values = defaultdict(lambda: OTHER)
        for rank, name in reversed(list(enumerate(names, 1))):
            if name.spelling[:1] != "_" and (syntax != "extras" or name.role in (HOST, LATENCY)):
                values[name.spelling] = rank << _ROLE_BITS | name.role
        main = INNER if names[0].role == INNER else URL
        own = "|".join(name.spelling for name in names if name.role == main) + " " + signs
        bits = (1 << number for number in range(31))
        self._masks = [0] * (len(better) + 1)
        for at, each in enumerate([own, *better]):
            for sign, bit in zip(each.split(), bits, strict=False):
                self._masks[at] |= bit
                for spelling in sign.split("|"):
                    values[fold(spelling)] |= bit << _ROLE_BITS + _RANK_BITS
        self._table = keyword_table(
            (bytes(byte | CASE_BIT for byte in key.encode(errors="surrogateescape")), value)
            for key, value in values.items()
        )
        self._syntax, self._lone = syntax, names.index(LONE) + 1 if syntax == "extras" else 0

    def __call__(self, data: Bytes, lines: Int32s, spans: Int32s) -> Bools:
        signs = np.zeros(len(lines), np.int32)
        shared = data, lines, len(lines), self._table, spans, signs
        if self._syntax.startswith("json"):
            _scan_json(*shared, self._syntax != "json", np.zeros(_DEEPEST_KEY + 1, np.int64))
        else:
            _scan_pairs(*shared, self._syntax == "ltsv", self._lone)
        own, *better = (signs & mask == mask for mask in self._masks)
        fits: Bools = own & ~np.logical_or.reduce(better)
        return fits


@inline
def _hash_name(value: int, data: Bytes, start: int, end: int) -> int:
    """Fold a name as `names.fold` does, and add it to the hash `value`."""
    for at in range(start, end):
        byte = data[at]
        if byte != _UNDERSCORE and byte != DASH and byte != SPACE and byte != COLON:
            value = with_byte(value, byte | CASE_BIT)
    return value


@inline
def _offer(
    data: Bytes, found: int, start: int, stop: int, spans: Int32s, count: int, line: int
) -> int:
    """Note a key's value unless it is blank, or a better key came before. Gives the key's signs."""
    if found == ABSENT:
        return 0
    role, rank = found & (1 << _ROLE_BITS) - 1, found >> _ROLE_BITS & (1 << _RANK_BITS) - 1
    is_blank = stop == start or (stop == start + 1 and data[start] == DASH)
    if rank and not is_blank and not 0 < spans[slot(count, RANK, role, line)] <= rank:
        note(spans, count, role, line, start, stop, rank)
    return found >> _ROLE_BITS + _RANK_BITS


@kernel
def _scan_json(
    data: Bytes,
    lines: Int32s,
    count: int,
    names: Int64s,
    spans: Int32s,
    signs: Int32s,
    has_prefix: int,
    parents: Int64s,
) -> int:
    """`parents` is scratch space, for the hash of the enclosing keys at each depth."""
    for line in range(count):
        at, end = lines[2 * line] + 0, lines[2 * line + 1] + 0
        if data[at] != _OPEN:
            at = find(data, _OPEN, at, end) if has_prefix else end
        depth = key = seen = 0
        is_value = False
        while at < end:
            byte = data[at]
            at += 1
            if byte <= SPACE or byte == COMMA:
                continue
            if byte == COLON:
                is_value = True
                continue
            if byte | CASE_BIT == _OPEN:  # With this bit set, square brackets are braces.
                depth += 1
                if depth <= _DEEPEST_KEY:
                    parents[depth] = with_byte(key, DOT) if depth > 1 else EMPTY_WORD
            elif byte | CASE_BIT == _CLOSE:
                depth -= 1
                if depth == 0:
                    signs[line] = seen if at >= end - 1 else 0
                    break
            else:
                start, stop, at = _scalar(data, at - 1, end)
                if depth <= _DEEPEST_KEY and not is_value:
                    key = _hash_name(parents[depth], data, start, stop)
                elif depth <= _DEEPEST_KEY:
                    seen |= _offer(data, value_of(names, key), start, stop, spans, count, line)
            is_value = False
    return count


@inline
def _scalar(data: Bytes, start: int, end: int) -> tuple[int, int, int]:
    """The bounds of a string's text or of a number, and where to go on. Null is empty."""
    if data[start] == QUOTE:
        stop = closing_quote(data, start + 1, end)
        return start + 1, stop, stop + 1
    at = start + 1
    while at < end and data[at] > SPACE and data[at] != COMMA and data[at] | CASE_BIT != _CLOSE:
        at += 1
    return start, start if data[start] == _NULL else at, at


@kernel
def _scan_pairs(
    data: Bytes,
    lines: Int32s,
    count: int,
    names: Int64s,
    spans: Int32s,
    signs: Int32s,
    is_ltsv: int,
    lone: int,
) -> int:
    """With `lone`, the rank of the first of `names.UNLABELLED`, such numbers are noted too."""
    assign = COLON if is_ltsv else _EQUALS
    for line in range(count):
        at, end = lines[2 * line] + 0, lines[2 * line + 1] + 0
        fields = best = rivals = best_start = best_stop = 0
        while at < end:
            if data[at] <= SPACE:
                at += 1
                continue
            label = start = at
            stop = find_space(data, at, end)
            at = stop if data[at] == QUOTE else find(data, assign, at, stop)
            start = at + 1 if at < stop else start
            label_end, is_quoted = start - 1, not is_ltsv and start < end and data[start] == QUOTE
            if is_quoted:
                start += 1
                stop = closing_quote(data, start, end)
            elif is_ltsv:
                stop = find(data, TAB, start, end)
            at, fields = stop + 1, fields + 1
            if label_end > label:
                found = value_of(names, _hash_name(EMPTY_WORD, data, label, label_end))
                signs[line] |= _offer(data, found, start, stop, spans, count, line)
            # The size comes first. The client writes the referrer and the user agent.
            elif lone and fields > (3 if is_quoted else 1):
                worth, stop = _as_latency(data, start, stop, end)
                if is_quoted and not _is_seconds(data, start, stop):  # It may be any header.
                    worth = _QUOTED if worth == _NUMBER else 0
                rivals += 1 if worth and worth == best else 0
                if worth > best:
                    best, rivals, best_start, best_stop = worth, 0, start, stop
        if best and not spans[slot(count, RANK, LATENCY, line)]:
            is_seconds = best == _NUMBER and _is_seconds(data, best_start, best_stop)
            rank = lone + (2 if rivals else 0 if is_seconds else 1)
            note(spans, count, LATENCY, line, best_start, best_stop, rank)
    return count


@inline
def _is_seconds(data: Bytes, start: int, stop: int) -> bool:
    """nginx writes three decimals."""
    return stop - start > 4 and data[stop - 4] == DOT and skip_digits(data, stop - 3, stop) == stop


@inline
def _as_latency(data: Bytes, start: int, stop: int, end: int) -> tuple[int, int]:
    """Its worth, which is 0 unless it is a number, and where it ends."""
    whole = number = skip_digits(data, start, stop)
    if whole < stop and data[whole] == DOT:
        number = skip_digits(data, whole + 1, stop)
    if whole == start or (whole - start == 10 and number > whole):  # such as nginx's `$msec`
        return 0, stop
    if number < stop and data[number] != COMMA:
        return _WITH_UNIT if data[stop - 1] == _S and stop - number <= 3 else 0, stop
    is_ms = data[stop] == SPACE and data[stop + 1] == _M and data[stop + 2] == _S
    if is_ms and find_space(data, stop + 1, end) == stop + 3:
        return _WITH_UNIT, stop + 3
    return _NUMBER, stop
