"""What became of a request (its method, status and latency) as one small integer.

Counts of outcomes add up exactly, so no summary depends on the order or the split of the input.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Floats, Int64s
from pipeline.services.service import Figures

# A method is the client's own text, so only these are ever shown.
METHODS = (
    *("", "OTHER", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT"),
    *("QUERY", "PURGE", "PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK"),
    *("REPORT", "SEARCH"),
)
BITS = 29

_STATUS_SHIFT, _METHOD_SHIFT = 14, 24
# Latency keeps three significant digits, from a microsecond to a day.
_STEPS_PER_DECADE, _LOWEST_DECADE, _LONGEST = 900, -3, 9.99e7
_NO_LATENCY, _ZERO_LATENCY, _FIRST_STEP = 0, 1, 2
_POWERS = 10.0 ** np.arange(_LOWEST_DECADE, 8)


def method_codes(texts: pa.Array) -> Int64s:
    names = pc.utf8_upper(pc.utf8_trim(texts, " -"))
    return _integers(pc.index_in(names, pa.array(METHODS)).fill_null(1))


def status_codes(texts: pa.Array) -> Int64s:
    """Zero stands for no status."""
    found = pc.extract_regex(texts, r"^\s*(?P<status>[1-9]\d\d)\b")
    return _integers(pc.struct_field(found, "status").cast(pa.int64()).fill_null(0))


def _integers(values: pa.Array) -> Int64s:
    return np.asarray(values, np.int64)


def latency_steps(milliseconds: Floats) -> Int64s:
    known = np.minimum(np.nan_to_num(milliseconds), _LONGEST)
    decade = np.searchsorted(_POWERS, known, side="right") - 1
    digits = np.rint(known / _POWERS[decade] * 100).astype(np.int64)
    steps = np.where(
        decade < 0, _ZERO_LATENCY, _FIRST_STEP + decade * _STEPS_PER_DECADE + digits - 100
    )
    return np.where(np.isnan(milliseconds), _NO_LATENCY, steps)


def _milliseconds(step: int) -> float:
    if step == _ZERO_LATENCY:
        return 0.0
    decade, digits = divmod(step - _FIRST_STEP, _STEPS_PER_DECADE)
    return float(f"{digits + 100}e{decade + _LOWEST_DECADE - 2}")


def pack(methods: Int64s, statuses: Int64s, latencies: Int64s) -> Int64s:
    return methods << _METHOD_SHIFT | statuses << _STATUS_SHIFT | latencies


def methods_of(outcomes: Int64s) -> Int64s:
    return outcomes >> _METHOD_SHIFT


def statuses_of(outcomes: Int64s) -> Int64s:
    return (outcomes & (1 << _METHOD_SHIFT) - 1) >> _STATUS_SHIFT


def run_bounds(ordered: Int64s) -> Int64s:
    """Where each run of equal values begins, and where the last one ends."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return changes.nonzero()[0]


def tally(keys: Int64s, counts: Int64s) -> tuple[Int64s, Int64s]:
    """The distinct `keys` in order, and the sum of `counts` for each."""
    # Most counts are 1, and sorting keys alone is several times faster than sorting an order.
    ordered = np.sort(keys)
    bounds = run_bounds(ordered)
    distinct, totals = ordered[bounds[:-1]], bounds[1:] - bounds[:-1]
    (others,) = (counts != 1).nonzero()
    np.add.at(totals, np.searchsorted(distinct, keys[others]), counts[others] - 1)
    return distinct, totals


def describe(outcomes: Int64s, counts: Int64s) -> Figures:
    methods, method_counts = tally(methods_of(outcomes), counts)
    statuses, status_counts = tally(statuses_of(outcomes), counts)
    answered = int(status_counts[statuses > 0].sum())
    steps, step_counts = tally(outcomes & (1 << _STATUS_SHIFT) - 1, counts)
    timed = steps != _NO_LATENCY
    steps, reached = steps[timed], np.cumsum(step_counts[timed])

    def rate(hundreds: int) -> float | None:
        found = int(status_counts[statuses // 100 == hundreds].sum())
        return found / answered if answered else None

    def percentile(rank: int) -> float | None:
        """The smallest latency that this share of the requests did not exceed."""
        if not len(steps):
            return None
        return _milliseconds(int(steps[np.searchsorted(reached * 100, reached[-1] * rank)]))

    by_use = np.argsort(-method_counts, kind="stable")
    return Figures(
        requests=int(counts.sum()),
        methods={METHODS[methods[i]]: int(method_counts[i]) for i in by_use if methods[i]},
        statuses={str(statuses[i]): int(status_counts[i]) for i in np.flatnonzero(statuses)},
        error_rate=rate(5),
        client_error_rate=rate(4),
        p50_ms=percentile(50),
        p95_ms=percentile(95),
        p99_ms=percentile(99),
    )
