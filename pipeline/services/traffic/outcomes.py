"""What became of a request (its method, latency and status) as one small integer.

Counts of outcomes add up exactly, so no summary depends on the order or the split of the input.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Floats, Int64s

# A method is the client's own text, so only these are ever shown.
METHODS = (
    *("", "OTHER", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT"),
    *("QUERY", "PURGE", "PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK"),
    *("REPORT", "SEARCH"),
)
NO_STATUS, UNANSWERED = 0, 1
# In order of outcome, a method's latencies are in order.
_LATENCY_SHIFT, METHOD_SHIFT, BITS = 10, 24, 29
STATUS_BITS = (1 << _LATENCY_SHIFT) - 1
LATENCY_BITS = (1 << METHOD_SHIFT) - 1 - STATUS_BITS

# Latency keeps three significant digits, from a microsecond to a day.
_STEPS_PER_DECADE, _LONGEST = 900, 9.99e7
_NO_LATENCY, _ZERO_LATENCY, _FIRST_STEP = 0, 1, 2
_POWERS = 10.0 ** np.arange(-3, 8)
# Whole numbers are divided, so that each is the float that its digits spell.
MILLISECONDS_BY_STEP = np.append(
    [np.nan, 0], np.outer(10 ** np.arange(len(_POWERS)), np.arange(100, 1000)) / 1e5
)


def method_codes(texts: pa.Array) -> Int64s:
    names = pc.utf8_upper(pc.utf8_trim(texts, " -"))
    return np.asarray(pc.index_in(names, pa.array(METHODS)).fill_null(1), np.int64) << METHOD_SHIFT


def status_codes(texts: pa.Array) -> Int64s:
    """Proxies write 0, 000 or -1 for a request that got no answer."""
    found = pc.extract_regex(texts, r"^\s*(?P<status>[1-9]\d\d|0+|-1)\b")
    numbers = pc.struct_field(found, "status").cast(pa.int64())
    return np.asarray(pc.max_element_wise(numbers, UNANSWERED, skip_nulls=False).fill_null(0))


def latency_codes(milliseconds: Floats) -> Int64s:
    known = np.minimum(np.nan_to_num(milliseconds), _LONGEST)
    decade = np.searchsorted(_POWERS, known, side="right") - 1
    digits = np.rint(known / _POWERS[decade] * 100).astype(np.int64)
    steps = np.where(
        decade < 0, _ZERO_LATENCY, _FIRST_STEP + decade * _STEPS_PER_DECADE + digits - 100
    )
    return np.where(np.isnan(milliseconds), _NO_LATENCY, steps) << _LATENCY_SHIFT


def steps_of(outcomes: Int64s) -> Int64s:
    """Places in `MILLISECONDS_BY_STEP`."""
    return (outcomes & LATENCY_BITS) >> _LATENCY_SHIFT


def is_error(statuses: Int64s) -> Bools:
    found: Bools = (statuses // 100 == 5) | (statuses == UNANSWERED)
    return found
