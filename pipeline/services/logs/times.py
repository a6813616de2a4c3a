"""The times of requests as logged, in Unix seconds."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s, Int64s
from pipeline.core.arrays.interner import Interner
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.inputs.dates import cut_dates
from pipeline.services.logs.fields import (
    CASE_BIT,
    COLON,
    COMMA,
    DASH,
    DOT,
    SPACE,
    ZERO,
    skip_digits,
)
from pipeline.services.traffic.window import DAY, END_OF_TIME, NO_TIME

_NO_CLOCK, _NO_ZONE, _ZONED, _UNIX = range(4)
_PLUS, _A, _G, _M, _P, _T, _U, _Z = b"+agmptuz"
_HOUR = 3600


class Times(NamedTuple):
    seconds: Int64s
    lack_zone: Bools

    def otherwise(self, others: "Times") -> "Times":
        is_known = self.seconds != NO_TIME
        return Times(*map(np.where, [is_known] * 2, self, others))

    def in_zone(self, zone: str | None) -> Int64s:
        """Of an hour that the clocks go through twice, a time is taken to be in the first."""
        if not (zone and self.lack_zone.any()):
            return self.seconds
        local = pa.array(self.seconds, pa.timestamp("s"))
        placed = pc.assume_timezone(local, zone, ambiguous="earliest", nonexistent="earliest")
        return np.where(self.lack_zone, placed.cast(pa.int64()), self.seconds)


def read_times(data: Bytes, spans: Int32s, date_spans: Int32s, date_order: str | None) -> Times:
    """Each holds starts and then ends. A time that has no date takes it from `date_spans`."""
    count = spans.shape[1]
    seconds, kinds = np.zeros(count, np.int64), np.zeros(count, np.uint8)
    dates = np.array(date_spans, order="C")
    _read_clocks(data, np.ascontiguousarray(spans), count, dates, seconds, kinds)
    if not kinds.any():
        return Times(seconds, kinds > 0)
    interner = Interner(16)
    date_of = interner.add_spans(data, *dates)
    midnights = _midnights(tuple(interner.strings(pa.binary()).to_pylist()), date_order)
    seconds += midnights[date_of] * (kinds != _UNIX)
    is_known = (kinds != _NO_CLOCK) & (seconds > 2 * DAY) & (seconds < END_OF_TIME - DAY)
    return Times(seconds * is_known, is_known & (kinds == _NO_ZONE))


@lru_cache(maxsize=4)
def _midnights(dates: tuple[bytes, ...], order: str | None) -> Int64s:
    texts = pa.array([date.decode(errors="replace").lstrip("[ ") for date in dates])
    days = pc.strptime(cut_dates(texts, "day", order), "%Y-%m-%d", "s", error_is_null=True)
    return np.asarray(days.cast(pa.int64()).fill_null(NO_TIME))


@kernel
def _read_clocks(
    data: Bytes, spans: Int32s, count: int, dates: Int32s, seconds: Int64s, kinds: Bytes
) -> int:
    """The clock is read here, and the date is only found: there are few, in many spellings."""
    for line in range(count):
        start, end = spans[line] + 0, spans[count + line] + 0
        if start == end:
            start, end = dates[line] + 0, dates[count + line] + 0
        after = skip_digits(data, start, end)
        digits = after - start
        if digits >= 10 and digits % 3 == 1 and (after == end or data[after] == DOT):
            seconds[line], kinds[line] = _number(data, start, 10), _UNIX
            continue
        hour, colon = _find_clock(data, start, end)
        if colon < end and _number(data, hour, colon - hour) <= 24 and data[colon + 1] < ZERO + 6:
            seconds[line], at = _clock(data, hour, colon, end)
            offset, kinds[line] = _zone(data, at, end)
            seconds[line] -= offset
            is_year_last = end - 4 >= at and data[end - 5] == SPACE
            if is_year_last and skip_digits(data, end - 4, end) == end:
                dates[line], dates[count + line] = start, end
            elif hour > start:
                dates[line], dates[count + line] = start, hour
    return count


@inline
def _number(data: Bytes, start: int, digits: int) -> int:
    value = 0
    for at in range(start, start + digits):
        value = 10 * value + data[at] - ZERO
    return value


@inline
def _is_pair(data: Bytes, colon: int, end: int) -> bool:
    return colon < end and data[colon] == COLON and skip_digits(data, colon + 1, end) == colon + 3


@inline
def _find_clock(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """Where the hour begins, and the colon after it. A colon may also end the date."""
    hour = start
    while hour < end:
        colon = skip_digits(data, hour, end)
        is_clock = 0 < colon - hour <= 2 and _is_pair(data, colon, end)
        if is_clock and not (_is_pair(data, colon + 3, end) and _is_pair(data, colon + 6, end)):
            return hour, colon
        hour = colon + 1
    return end, end


@inline
def _clock(data: Bytes, hour: int, colon: int, end: int) -> tuple[int, int]:
    """The seconds since midnight, and where a zone may begin."""
    hours, at = _number(data, hour, colon - hour), colon + 3
    seconds = 60 * _number(data, colon + 1, 2)
    if _is_pair(data, at, end):
        seconds, at = seconds + _number(data, at + 1, 2), at + 3
    if at < end and (data[at] == DOT or data[at] == COMMA or data[at] == COLON):
        at = skip_digits(data, at + 1, end)
    if at < end and data[at] == SPACE:
        at += 1
    half = data[at] | CASE_BIT
    if at + 1 < end and (half == _A or half == _P) and data[at + 1] | CASE_BIT == _M:  # noqa: SIM109
        hours, at = hours % 12 + (12 if half == _P else 0), min(at + 3, end)
    return hours * _HOUR + seconds, at


@inline
def _zone(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Z, UTC, GMT or an offset. Other names of zones are ambiguous."""
    first, second = data[at] | CASE_BIT, data[at + 1] | CASE_BIT
    is_named = at + 2 < end and ((first == _U and second == _T) or (first == _G and second == _M))
    at += 3 if is_named else 0
    if at + 1 < end and (data[at] == _PLUS or data[at] == DASH):
        after = skip_digits(data, at + 1, end)
        digits = after - at - 1
        if digits == 4 or 0 < digits <= 2:
            hours, minutes = _number(data, at + 1, min(digits, 2)), 0
            if digits == 4 or _is_pair(data, after, end):
                minutes = _number(data, after - 2 if digits == 4 else after + 1, 2)
            if hours > 14 or minutes > 59:
                return 0, _NO_CLOCK
            offset = hours * _HOUR + minutes * 60
            return offset if data[at] == _PLUS else -offset, _ZONED
    return 0, _ZONED if is_named or (at < end and first == _Z) else _NO_ZONE
