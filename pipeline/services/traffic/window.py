"""The stretch of time that a run covers, and its buckets. Times are Unix seconds."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import InputError, UsageError

NO_TIME, END_OF_TIME = 0, 2**32
MOST_BUCKETS = 100_000
# A day comes in minutes, a week in fives, and a month in half hours.
_WIDTHS, _USUAL_BUCKETS = (60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600), 2100
DAY = 86_400


class Window(NamedTuple):
    """From `since` up to, and not including, `until`. The default has untimed requests too."""

    since: int = NO_TIME
    until: int = END_OF_TIME


@dataclass(frozen=True)
class Period:
    """When some requests were made. It is false if none of them has a time."""

    first: int = END_OF_TIME
    last: int = NO_TIME
    untimed: int = 0
    days: frozenset[int] = frozenset()  # those that have any

    def __bool__(self) -> bool:
        return self.first <= self.last

    def __add__(self, other: "Period") -> "Period":
        first, last = min(self.first, other.first), max(self.last, other.last)
        return Period(first, last, self.untimed + other.untimed, self.days | other.days)

    def within(self, window: Window) -> "Period":
        untimed = self.untimed if window.since == NO_TIME else 0
        first, last = max(self.first, window.since), min(self.last, window.until - 1)
        days = frozenset(day for day in self.days if first // DAY <= day <= last // DAY)
        return Period(first, last, untimed, days)


@dataclass(frozen=True)
class Buckets:
    """They are numbered from 1, as 0 is for the requests that have no time."""

    width: int
    origin: int
    count: int

    @classmethod
    def over(cls, period: Period, chosen: int | None) -> "Buckets":
        """Days with no requests do not count, or one wrong clock would widen every bucket."""
        length = min(period.last - period.first, len(period.days) * DAY)
        width = chosen or next((each for each in _WIDTHS if length < each * _USUAL_BUCKETS), DAY)
        before = period.first // width - 1 if period else 0
        count = period.last // width - before + 1 if period else 1
        if length // width > MOST_BUCKETS:
            raise UsageError(
                f"the requests run from {iso(period.first)} to {iso(period.last)}, which is over "
                f"the limit of {MOST_BUCKETS:,} buckets. Give a wider --bucket, or leave it out."
            )
        return cls(width, before * width, count)

    def of(self, times: NDArray[np.uint32]) -> NDArray[np.int64]:
        numbers = times // self.width - np.int64(self.origin // self.width)
        return np.where(times == NO_TIME, 0, numbers)


def nothing_within(window: Window, period: Period) -> InputError:
    if not period:
        return InputError(
            "no request in the logs has a time that can be read. Leave out --since and --until, "
            "or say where the time is with --log-format or --time-column."
        )
    limits = [f"at or after {iso(window.since)}"] * (window.since > NO_TIME + 1)
    limits += [f"before {iso(window.until)}"] if window.until < END_OF_TIME else []
    return InputError(
        f"no request is {' and '.join(limits)}. The logs run from {iso(period.first)} to "
        f"{iso(period.last)}: give a --since or an --until that takes in some of that."
    )


def iso(time: int) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"
