"""The times of requests as logged, in Unix seconds."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s, Int64s
from pipeline.core.arrays.interner import Interner, are_equal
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
    clocks, dates = (np.array(each, order="C") for each in (spans, date_spans))
    seconds, kinds, runs = (
        np.empty(count, np.int64),
        np.zeros(count, np.uint8),
        np.empty(count, np.int32),
    )
    size = _read_clocks(data, clocks, count, dates, seconds, kinds, runs)
    seconds, kinds = seconds[:size], kinds[:size]
    date_of = (interner := Interner(16)).add_spans(data, *dates[:, :size])
    if kinds.any():
        midnights = _midnights(tuple(interner.strings(pa.binary()).to_pylist()), date_order)
        seconds += midnights[date_of] * (kinds != _UNIX)
    is_known = (kinds != _NO_CLOCK) & (seconds > 2 * DAY) & (seconds < END_OF_TIME - DAY)
    return Times((seconds * is_known).take(runs), (is_known & (kinds == _NO_ZONE)).take(runs))


@lru_cache(maxsize=4)
def _midnights(dates: tuple[bytes, ...], order: str | None) -> Int64s:
    texts = pa.array([date.decode(errors="replace").lstrip("[ ") for date in dates])
    days = pc.strptime(cut_dates(texts, "day", order), "%Y-%m-%d", "s", error_is_null=True)
    return np.asarray(days.cast(pa.int64()).fill_null(NO_TIME))


@kernel
def _read_clocks(
    data: Bytes,
    spans: Int32s,
    count: int,
    dates: Int32s,
    seconds: Int64s,
    kinds: Bytes,
    runs: Int32s,
) -> int:
    """Gives the number of runs of lines that have one time, and a result for each run.

    The clock is read here, and the date is only found: there are few, in many spellings.
    """
    run, before, length = -1, 0, -1
    for line in range(count):
        start, end = spans[line] + 0, spans[count + line] + 0
        date, date_end = dates[line] + 0, dates[count + line] + 0
        if start == end:
            start, end, date = date, date_end, date_end
        if (
            end - start == length
            and date == date_end
            and are_equal(data, before, data, start, length)
        ):
            runs[line] = run
            continue
        run, before, length = run + 1, start, end - start if date == date_end else -1
        runs[line], after = run, skip_digits(data, start, end)
        digits = after - start
        hour, colon = _find_clock(data, start, end)
        if digits >= 10 and digits % 3 == 1 and (after == end or data[after] == DOT):
            seconds[run], kinds[run] = _number(data, start, 10), _UNIX
        elif colon < end and _number(data, hour, colon - hour) <= 24 and data[colon + 1] < ZERO + 6:
            clock, at = _clock(data, hour, colon, end)
            offset, kinds[run] = _zone(data, at, end)
            seconds[run] = clock - offset
            is_year_last = end - 4 >= at and data[end - 5] == SPACE
            if is_year_last and skip_digits(data, end - 4, end) == end:
                date, date_end = start, end
            elif hour > start:
                date, date_end = start, hour
        dates[run], dates[count + run] = date, date_end
    return run + 1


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
