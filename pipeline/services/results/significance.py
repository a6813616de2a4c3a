"""Whether a figure rose between two runs by enough to matter, and by more than chance."""

import math
from statistics import NormalDist
from typing import NamedTuple

# How often two samples of the same traffic may differ in some route, for each kind of figure.
_FALSE_ALARMS = 0.005
_MISSED_BY_CHANCE = 0.001
_TRAFFIC_FACTOR = 2
_ERROR_FACTOR, _SURE_ERROR_RISE, _LEAST_ERROR_RISE, _FEWEST_ERRORS = 2, 0.1, 0.001, 5
_LATENCY_FACTOR, _LEAST_RISE_MS, _FEWEST_TIMED = 1.5, 10, 20
_RESOLUTION_MS = 1  # Many logs round a fast request to zero.


class Count(NamedTuple):
    hits: float
    out_of: float  # requests, or hours

    @property
    def rate(self) -> float:
        return self.hits / self.out_of


class Latency(NamedTuple):
    requests: int
    p50: float
    p95: float
    p99: float

    def beyond(self, percent: int, inclusive: bool) -> Count:
        """The most requests above a percentile, or the fewest at or above it."""
        return Count(self.requests * (100 - percent) // 100 + inclusive, self.requests)

    @property
    def median_variance(self) -> float:
        """Of the median's logarithm, if latencies are log-normal."""
        spread = _log_ratio(self.p50, self.p95) / NormalDist().inv_cdf(0.95)
        return math.pi / 2 * spread**2 / self.requests


class Judge:
    """The more things are compared, the more evidence each needs."""

    def __init__(self, comparisons: int) -> None:
        self._least = NormalDist().inv_cdf(_FALSE_ALARMS / max(comparisons, 1)) ** 2

    def traffic_rose(self, old: Count, new: Count) -> bool:
        return new.rate >= _TRAFFIC_FACTOR * old.rate and _deviance(old, new) > self._least

    def errors_rose(self, old: Count, new: Count) -> bool:
        needed = min((_ERROR_FACTOR - 1) * old.rate, _SURE_ERROR_RISE)
        matters = new.rate - old.rate >= max(needed, _LEAST_ERROR_RISE)
        return matters and new.hits >= _FEWEST_ERRORS and self._share_rose(old, new)

    def latency_rose(self, old: Latency, new: Latency) -> bool:
        """A percentile that lies between a fast path and a slow one jumps by chance. So it must
        pass the next one of the old run, or take the next one with it."""
        has_longer_tail = _is_slower(old.p95, new.p95) and new.p95 > old.p99
        if has_longer_tail and self._share_rose(old.beyond(99, False), new.beyond(95, True)):
            return True
        if not _is_slower(old.p50, new.p50):
            return False
        if new.p50 > old.p95 and self._share_rose(old.beyond(95, False), new.beyond(50, True)):
            return True
        shift = min(_log_ratio(old.p50, new.p50), _log_ratio(old.p95, new.p95))
        chance = math.sqrt(self._least * (old.median_variance + new.median_variance))
        return min(old.requests, new.requests) >= _FEWEST_TIMED and shift > chance

    def _share_rose(self, old: Count, new: Count) -> bool:
        misses = (Count(each.out_of - each.hits, each.out_of) for each in (old, new))
        return new.rate > old.rate and _deviance(old, new) + _deviance(*misses) > self._least


def fewest_missed(own_requests: int, other_requests: int) -> float:
    """How many requests of one route are too many to fall all in their own run by chance."""
    return math.log(_MISSED_BY_CHANCE, own_requests / (own_requests + other_requests))


def _deviance(first: Count, second: Count) -> float:
    """Their terms of the G-test for one rate, with Yates's correction."""
    rate, total = (first.hits + second.hits) / (first.out_of + second.out_of), 0.0
    for hits, out_of in (first, second):
        expected = rate * out_of
        if corrected := hits + max(-0.5, min(expected - hits, 0.5)):
            total += 2 * corrected * math.log(corrected / expected)
    return total


def _is_slower(old_ms: float, new_ms: float) -> bool:
    return new_ms >= max(_LATENCY_FACTOR * old_ms, old_ms + _LEAST_RISE_MS)


def _log_ratio(old_ms: float, new_ms: float) -> float:
    return math.log(max(new_ms, _RESOLUTION_MS) / max(old_ms, _RESOLUTION_MS))
