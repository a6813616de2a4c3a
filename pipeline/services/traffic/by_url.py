"""Traffic: one row for each distinct URL of an application, with its methods and statuses."""

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int32s
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.interner import intern
from pipeline.services.routes.model import HTTP_METHODS, MISSING_STATUSES
from pipeline.services.traffic import outcomes
from pipeline.services.traffic.tallies import Tallies, run_bounds

SCHEMA = pa.schema(
    [
        ("application", pa.string()),
        ("url", pa.string()),
        ("outcomes", pa.list_(pa.int32())),
        ("counts", pa.list_(pa.int64())),
    ]
)

_METHOD_BITS = np.array(
    [1 << HTTP_METHODS.index(name) if name in HTTP_METHODS else 0 for name in outcomes.METHODS]
)
_STATUSES = np.arange(outcomes.STATUS_BITS + 1)
_IS_SERVED = (_STATUSES // 100 == 2) | (_STATUSES == 304)
_IS_MISSING = np.isin(_STATUSES, MISSING_STATUSES)


def tallies_of(traffic: pa.Table) -> Tallies:
    lists, counts = column(traffic, "outcomes"), column(traffic, "counts")
    return Tallies(
        np.repeat(np.arange(len(lists)), lists.value_lengths()),
        np.asarray(lists.flatten(), np.int64),
        np.asarray(counts.flatten()),
    )


def table(applications: pa.Array, urls: pa.Array, tallies: Tallies) -> pa.Table:
    """From distinct pairs, and tallies that are owned by places among them."""
    tallies = tallies.without(outcomes.LATENCY_BITS)
    bounds = run_bounds(tallies.owners).astype(np.int32)
    if len(left := tallies.owners[bounds[:-1]]) < len(urls):
        applications, urls = applications.take(left), urls.take(left)
    lists = (tallies.outcomes.astype(np.int32), tallies.counts)
    columns = [applications, urls, *(pa.ListArray.from_arrays(bounds, each) for each in lists)]
    return pa.table(columns, schema=SCHEMA)


def merge(traffic: pa.Table) -> pa.Table:
    """Make one row of all those with the same application and URL. Negative counts take away."""
    names, urls, places = distinct_pairs(column(traffic, "application"), column(traffic, "url"))
    tallies = tallies_of(traffic)
    return table(names, urls, tallies._replace(owners=places.astype(np.int64)[tallies.owners]))


def distinct_pairs(applications: pa.Array, urls: pa.Array) -> tuple[pa.Array, pa.Array, Int32s]:
    """And each row's place among them."""
    (applications, application_of), (urls, places) = _number(applications), _number(urls)
    if application_of.min() < application_of.max():
        pairs = pa.array(places.astype(np.int64) << 32 | application_of).dictionary_encode()
        keys = pairs.dictionary.to_numpy()
        return applications.take(keys & 2**32 - 1), urls.take(keys >> 32), pairs.indices.to_numpy()
    return pa.repeat(applications[application_of[0]], len(urls)), urls, places


def _number(values: pa.Array) -> tuple[pa.Array, Int32s]:
    """The distinct values, and each value's place among them."""
    if not pa.types.is_dictionary(values.type):
        return intern(values)
    indices, is_used = values.indices.to_numpy(), np.zeros(len(values.dictionary), bool)
    is_used[indices] = True
    places = np.empty(len(is_used), np.int32)
    distinct, places[is_used] = intern(values.dictionary.filter(is_used))
    return distinct, places[indices]


def evidence(traffic: pa.Table) -> pa.Table:
    """What route detection needs to know of each URL."""
    tallies = tallies_of(traffic)
    starts, statuses = run_bounds(tallies.owners)[:-1], tallies.outcomes & outcomes.STATUS_BITS
    methods = _METHOD_BITS[tallies.outcomes >> outcomes.METHOD_SHIFT]
    return pa.table(
        {
            "application": traffic["application"],
            "url": traffic["url"],
            "requests": np.add.reduceat(tallies.counts, starts),
            "methods": np.bitwise_or.reduceat(methods, starts),
            "served": np.add.reduceat(tallies.counts * _IS_SERVED[statuses], starts),
            "missing": np.add.reduceat(tallies.counts * _IS_MISSING[statuses], starts),
        }
    )
