"""Traffic: one row for each distinct URL of an application, with the counts of its outcomes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int32s, Int64s
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.interner import intern
from pipeline.core.arrays.strings import offsets_of, unpack
from pipeline.services.logs import outcomes
from pipeline.services.routes.model import HTTP_METHODS, MISSING_STATUSES
from pipeline.services.routes.queries import trim_queries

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
_STATUSES = np.arange(1024)
_IS_SERVED = (_STATUSES // 100 == 2) | (_STATUSES == 304)
_IS_MISSING = np.isin(_STATUSES, MISSING_STATUSES)


class Tallies(NamedTuple):
    """How often the row or service `owners[i]` had the outcome `outcomes[i]`."""

    owners: Int64s
    outcomes: Int64s
    counts: Int64s

    @classmethod
    def of(cls, traffic: pa.Table) -> "Tallies":
        lists, counts = column(traffic, "outcomes"), column(traffic, "counts")
        return cls(
            np.repeat(np.arange(len(lists)), lists.value_lengths()),
            np.asarray(lists.flatten(), np.int64),
            np.asarray(counts.flatten()),
        )

    def regroup(self, new_owners: Int64s) -> "Tallies":
        """Add up the tallies of owners that become one, and sort by the new owner."""
        keys = new_owners.astype(np.int64)[self.owners] << outcomes.BITS | self.outcomes
        keys, counts = outcomes.tally(keys, self.counts)
        if not counts.all():
            keys, counts = keys[counts != 0], counts[counts != 0]
        return Tallies(keys >> outcomes.BITS, keys & (1 << outcomes.BITS) - 1, counts)

    def starts(self) -> Int64s:
        """Where each owner's tallies begin."""
        return outcomes.run_bounds(self.owners)[:-1]


def from_requests(requests: pa.Table) -> pa.Table:
    """Each chunk of `requests` has dictionaries of its own."""
    if not len(requests):
        return SCHEMA.empty_table()
    applications = _joined(requests["application"])
    tallies = Tallies(
        np.arange(len(requests)), requests["outcome"].to_numpy(), requests["requests"].to_numpy()
    )
    return group(applications, _trimmed(_joined(requests["url"])), tallies)[0]


def _joined(chunks: pa.ChunkedArray) -> pa.Array:
    """One dictionary array. Unlike Arrow's own joining, this leaves repeats in the dictionary."""
    dictionaries = [chunk.dictionary for chunk in chunks.chunks]
    firsts = offsets_of(np.array([len(dictionary) for dictionary in dictionaries]))
    indices = [
        c.indices.to_numpy() + first for c, first in zip(chunks.chunks, firsts, strict=False)
    ]
    return _encoded(np.concatenate(indices), pa.concat_arrays(dictionaries))


def _trimmed(urls: pa.Array) -> pa.Array:
    """Most URLs have no query or fragment to trim, and need not be taken apart."""
    data, offsets = unpack(urls.dictionary)
    marks = np.flatnonzero((data == ord("?")) | (data == ord("#")))
    marked = np.searchsorted(offsets, marks.astype(np.int32), side="right") - 1
    marked = marked[outcomes.run_bounds(marked)[:-1]]
    places = np.arange(len(urls.dictionary), dtype=np.int32)
    places[marked] = np.arange(len(marked)) + len(places)
    trimmed = trim_queries(urls.dictionary.take(marked))
    return _encoded(places[urls.indices.to_numpy()], pa.concat_arrays([urls.dictionary, trimmed]))


def _encoded(indices: Int32s, dictionary: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(indices, dictionary, safe=False)


def merge(traffic: pa.Table) -> pa.Table:
    """Make one row of all those with the same application and URL."""
    applications, urls = (column(traffic, name) for name in ("application", "url"))
    return group(applications, urls, Tallies.of(traffic))[0]


def negated(traffic: pa.Table) -> pa.Table:
    """Merged with traffic that includes it, this takes it out again."""
    counts = column(traffic, "counts")
    opposite = pa.ListArray.from_arrays(counts.offsets, -counts.values.to_numpy())
    return traffic.set_column(SCHEMA.get_field_index("counts"), "counts", opposite)


def group(applications: pa.Array, urls: pa.Array, tallies: Tallies) -> tuple[pa.Table, Int64s]:
    """Traffic with one row for each distinct pair, and for each a row that it came from."""
    (applications, application_of), (urls, url_of) = _number(applications), _number(urls)
    group_of = url_of
    if application_of.min() < application_of.max():
        pairs = pa.array(url_of * len(applications) + application_of).dictionary_encode()
        group_of = np.asarray(pairs.indices, np.int64)
    tallies = tallies.regroup(group_of)
    starts = tallies.starts()
    origins = np.empty(group_of.max() + 1, np.int64)
    origins[group_of] = np.arange(len(group_of))
    origins = origins[tallies.owners[starts]]
    offsets = np.append(starts, len(tallies.owners)).astype(np.int32)
    columns = [
        applications.take(application_of[origins]),
        urls.take(url_of[origins]),
        pa.ListArray.from_arrays(offsets, tallies.outcomes.astype(np.int32)),
        pa.ListArray.from_arrays(offsets, tallies.counts),
    ]
    return pa.table(columns, schema=SCHEMA), origins


def _number(values: pa.Array) -> tuple[pa.Array, Int64s]:
    """The distinct values, and each value's place among them."""
    if pa.types.is_dictionary(values.type):
        distinct, places = _number(values.dictionary)
        return distinct, places[values.indices.to_numpy()]
    distinct, numbers = intern(values)
    return distinct, numbers.astype(np.int64)


def evidence(traffic: pa.Table) -> pa.Table:
    """What route detection needs to know of each URL."""
    tallies = Tallies.of(traffic)
    starts, statuses = tallies.starts(), outcomes.statuses_of(tallies.outcomes)
    methods = _METHOD_BITS[outcomes.methods_of(tallies.outcomes)]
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
