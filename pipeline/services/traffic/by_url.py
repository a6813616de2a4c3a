"""Traffic: one row for each distinct URL of an application, with its methods and statuses."""

from collections.abc import Container

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int32s
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.interner import intern
from pipeline.services.logs.urls import DEFAULT_APPLICATION
from pipeline.services.routes import answers
from pipeline.services.routes.model import HTTP_METHODS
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
# These may fault the request and not its URL. A URL that also fails is there to be faulted.
_IS_BAD_REQUEST = np.isin(np.arange(len(answers.BY_STATUS)), (400, 405))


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
    columns = [
        applications.dictionary_decode(),
        urls,
        *(pa.ListArray.from_arrays(bounds, each) for each in lists),
    ]
    return pa.table(columns, schema=SCHEMA)


def merge(traffic: pa.Table) -> pa.Table:
    """Make one row of all those with the same application and URL. Negative counts take away."""
    names, urls, places = distinct_pairs(column(traffic, "application"), column(traffic, "url"))
    tallies = tallies_of(traffic)
    return table(names, urls, tallies._replace(owners=places.astype(np.int64)[tallies.owners]))


def known_or_default(hosts: pa.Array, applications: Container[str]) -> pa.Array:
    """A host that is no application counts as the default one."""
    return pa.array([h if h in applications else DEFAULT_APPLICATION for h in hosts.to_pylist()])


def without_strays(traffic: pa.Table, applications: Container[str]) -> pa.Table:
    """With the rows of hosts that are no application merged into those of the default one."""
    hosts, host_of = intern(column(traffic, "application"))
    names = known_or_default(hosts, applications)
    if names.equals(hosts):
        return traffic
    traffic = traffic.set_column(0, "application", names.take(host_of))
    is_default = pc.equal(traffic["application"], DEFAULT_APPLICATION)
    others = traffic.filter(pc.invert(is_default))
    return pa.concat_tables([others, merge(traffic.filter(is_default))])


def distinct_pairs(applications: pa.Array, urls: pa.Array) -> tuple[pa.Array, pa.Array, Int32s]:
    return pair_up(*intern(applications), *intern(urls))


def pair_up(
    names: pa.Array, name_of: Int32s, urls: pa.Array, url_of: Int32s
) -> tuple[pa.Array, pa.Array, Int32s]:
    """The distinct pairs, with applications as a dictionary array, and each row's place there."""
    if name_of.min() < name_of.max():
        pairs = pa.array(url_of.astype(np.int64) << 32 | name_of).dictionary_encode()
        keys, url_of = pairs.dictionary.to_numpy(), pairs.indices.to_numpy()
        urls, name_of = urls.take(keys >> 32), keys.astype(np.int32)
    return pa.DictionaryArray.from_arrays(name_of[: len(urls)], names), urls, url_of


def evidence(traffic: pa.Table) -> pa.Table:
    """What route detection needs to know of each URL."""
    tallies = tallies_of(traffic)
    starts, statuses = run_bounds(tallies.owners)[:-1], tallies.outcomes & outcomes.STATUS_BITS
    methods = _METHOD_BITS[tallies.outcomes >> outcomes.METHOD_SHIFT]
    kinds = answers.BY_STATUS[statuses]
    got = np.bitwise_or.reduceat(kinds, starts)
    is_missing = kinds == answers.MISSING
    bad = np.flatnonzero(_IS_BAD_REQUEST[statuses])
    is_missing[bad] = got[tallies.owners[bad]] & answers.FAILED == 0
    return pa.table(
        {
            "application": traffic["application"],
            "url": traffic["url"],
            "requests": np.add.reduceat(tallies.counts, starts),
            "methods": np.bitwise_or.reduceat(methods, starts),
            "answers": got,
            "missing": np.add.reduceat(tallies.counts * is_missing, starts),
        }
    )
