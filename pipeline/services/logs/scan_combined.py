"""The common and combined formats of Apache and nginx, with whatever fields were added to them.

Each line is read by itself, so a log whose format changed half-way loses nothing.
"""

from pipeline.core.arrays.dtypes import Bytes, Int32s, Int64s
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.core.arrays.keywords import EMPTY_WORD
from pipeline.services.logs.fields import (
    DOT,
    NINE,
    QUOTE,
    RANK,
    SPACE,
    ZERO,
    closing_quote,
    find,
    hash_name,
    look_up,
    note,
    slot,
)
from pipeline.services.logs.names import (
    BARE_INTEGER,
    BARE_SECONDS,
    HOST,
    LATENCY,
    STATUS,
    TIME,
    UNNAMED,
    URL,
)

_BRACKET, _EQUALS, _S = b"[=s"


@kernel
def scan_combined(
    data: Bytes, lines: Int32s, count: int, names: Int64s, spans: Int32s, fits: Bytes
) -> int:
    for line in range(count):
        start, end = lines[2 * line] + 0, lines[2 * line + 1] + 0
        time = find(data, _BRACKET, start, end)
        opening = find(data, QUOTE, time, end)
        closing = closing_quote(data, opening + 1, end)
        at = closing + 1
        while at < end and (data[at] <= SPACE or data[at] == QUOTE):
            at += 1
        after = _skip_digits(data, at, end)
        if after - at == 3 and (after == end or data[after] <= QUOTE):
            fits[line] = 1
            note(spans, count, TIME, line, time + 1, opening - 2)
            note(spans, count, URL, line, opening + 1, closing)
            note(spans, count, STATUS, line, at, after)
            note(spans, count, HOST, line, start, _virtual_host_end(data, start, time))
            _scan_extras(data, after + 1, end, names, spans, count, line)
    return count


@inline
def _skip_digits(data: Bytes, at: int, end: int) -> int:
    while at < end and ZERO <= data[at] <= NINE:
        at += 1
    return at


@inline
def _virtual_host_end(data: Bytes, start: int, time: int) -> int:
    """The end of the host in `host client ident user [time]`, or `start` if there is none."""
    first = find(data, SPACE, start, time)
    second = find(data, SPACE, first + 1, time)
    third = find(data, SPACE, second + 1, time)
    is_four_fields = find(data, SPACE, third + 1, time) == time - 1
    # A dash in second place is the ident: the first field is a client, and a space is in `user`.
    return first if is_four_fields and second - first > 2 else start


@inline
def _scan_extras(
    data: Bytes, at: int, end: int, names: Int64s, spans: Int32s, count: int, line: int
) -> None:
    """Find the latency and the host in what follows the status."""
    latency_rank = slot(count, RANK, LATENCY, line)
    fields = integers = integer_start = integer_end = 0
    while at < end:
        if data[at] <= SPACE:
            at += 1
            continue
        label = start = at
        while at < end and data[at] > QUOTE and data[at] != _EQUALS:
            at += 1
        if at < end and data[at] == _EQUALS:
            start = at = at + 1
        label_end = start - 1
        quoted = start < end and data[start] == QUOTE
        if quoted:
            start += 1
            at = closing_quote(data, start, end)
        else:
            while at < end and data[at] > SPACE:
                at += 1
        stop, at, fields = at, at + 1, fields + 1

        if label_end > label:
            rank, role = look_up(names, hash_name(EMPTY_WORD, data, label, label_end))
            is_better = rank < UNNAMED and rank < spans[slot(count, RANK, role, line)]
            if is_better and (role == LATENCY or role == HOST):  # noqa: SIM109
                note(spans, count, role, line, start, stop)
                spans[slot(count, RANK, role, line)] = rank
            continue
        whole = _skip_digits(data, start, stop)
        # The size comes first. The client writes the referrer and the user agent.
        if whole == start or fields == 1 or (quoted and fields <= 3):
            continue
        if whole == stop:
            integers, integer_start, integer_end = integers + 1, start, stop
        elif spans[latency_rank] == UNNAMED:
            number = _skip_digits(data, whole + 1, stop)
            # nginx writes times with three decimals; ratios and versions have fewer.
            is_seconds = data[whole] == DOT and number == stop and number - whole > 3
            if is_seconds or (data[stop - 1] == _S and stop - number <= 2):
                note(spans, count, LATENCY, line, start, stop)
                spans[latency_rank] = BARE_SECONDS
    # One whole number is Apache's %D. Two are more often the sizes of `combinedio`.
    if integers == 1 and spans[latency_rank] == UNNAMED:
        note(spans, count, LATENCY, line, integer_start, integer_end)
        spans[latency_rank] = BARE_INTEGER
