"""A log's requests as they are kept between runs, from which any window of time can be cut."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.core.arrays.dtypes import Int32s, Int64s
from pipeline.core.arrays.interner import Interner, intern
from pipeline.core.arrays.strings import offsets_of, unpack
from pipeline.core.storage.seals import Seal
from pipeline.core.storage.workspace import Workspace
from pipeline.services.logs.host_map import HostMap
from pipeline.services.routes.queries import trim_queries
from pipeline.services.traffic.by_url import pair_up
from pipeline.services.traffic.tallies import Tallies
from pipeline.services.traffic.window import DAY, END_OF_TIME, NO_TIME, Period, Window

# A batch is one row, since its lists differ in length.
_TYPES = pa.string(), pa.int32(), pa.string(), pa.int32(), pa.int32(), pa.uint32(), pa.int64()


class Requests(NamedTuple):
    """Distinct pairs of an application and a URL, and for each request its place among them."""

    applications: pa.Array  # a dictionary array
    urls: pa.Array
    places: Int32s
    outcomes: Int32s
    times: NDArray[np.uint32]
    weights: Int64s  # empty if each is 1

    @classmethod
    def of(cls, parsed: pa.Table) -> "Requests":
        """Each chunk of `parsed` has dictionaries of its own."""
        hosts, host_of = _joined(parsed["application"])
        names, name_of = intern(hosts)
        pairs = pair_up(names, name_of[host_of], *_trimmed(*_joined(parsed["url"])))
        outcomes, times, weights = (parsed[name].to_numpy() for name in parsed.column_names[2:])
        return cls(*pairs, outcomes, times, weights[:0] if (weights == 1).all() else weights)

    def stored(self) -> pa.RecordBatch:
        parts = self.applications.dictionary, self.applications.indices, *self[1:]
        lists = [pa.ListArray.from_arrays([0, len(values)], values) for values in parts]
        return pa.record_batch(lists, schema=SCHEMA)

    def within(self, window: Window) -> "Requests":
        if window == Window():
            return self
        times = self.times.astype(np.int64)
        kept = (window.since <= times) & (times < window.until)
        used, places = np.unique(self.places[kept], return_inverse=True)
        return Requests(
            self.applications.take(used),
            self.urls.take(used),
            places.astype(np.int32),
            self.outcomes[kept],
            self.times[kept],
            self.weights[kept] if len(self.weights) else self.weights,
        )

    def tallies(self, owners: Int32s | Int64s) -> Tallies:
        counts = self.weights if len(self.weights) else np.ones(len(owners), np.int64)
        return Tallies(np.asarray(owners, np.int64), self.outcomes.astype(np.int64), counts)

    @property
    def period(self) -> Period:
        is_timed = self.times != NO_TIME
        first = self.times.min(where=is_timed, initial=END_OF_TIME - 1)
        untimed = self.weights[~is_timed].sum() if len(self.weights) else (~is_timed).sum()
        days = self.times[is_timed] // DAY
        found = frozenset(np.flatnonzero(np.bincount(days)).tolist())
        return Period(int(first), int(self.times.max()), int(untimed), found)


SCHEMA = pa.schema(zip(("names", *Requests._fields), map(pa.list_, _TYPES), strict=True))


@dataclass(frozen=True)
class Cut:
    """The requests of one stored file that are in a window."""

    file: str
    seal: Seal
    window: Window

    def read(self, workspace: Workspace, hosts: HostMap) -> Iterator[Requests]:
        """With the name that `hosts` gives in place of each host. A pair may then be repeated."""
        with (workspace.root / self.file).open_arrow() as file:
            reader = pa.ipc.open_file(file)
            for index in range(reader.num_record_batches):
                names, name_of, urls, *rest = (each.values for each in reader.get_batch(index))
                if hosts.names:
                    names = pa.array(map(hosts.application, names.to_pylist()), pa.string())
                applications = pa.DictionaryArray.from_arrays(name_of, names, safe=False)
                whole = Requests(applications, urls, *(each.to_numpy() for each in rest))
                if len((requests := whole.within(self.window)).places):
                    yield requests


def _joined(chunks: pa.ChunkedArray) -> tuple[pa.Array, Int32s]:
    """The dictionaries one after another, and each value's place in them."""
    dictionaries = [chunk.dictionary for chunk in chunks.chunks]
    firsts = offsets_of(np.array([len(dictionary) for dictionary in dictionaries]))
    indices = [
        c.indices.to_numpy() + first for c, first in zip(chunks.chunks, firsts, strict=False)
    ]
    return pa.concat_arrays(dictionaries), np.concatenate(indices)


def _trimmed(urls: pa.Array, url_of: Int32s) -> tuple[pa.Array, Int32s]:
    """The distinct ones that are used. Most have no query or fragment, and are not taken apart."""
    data, offsets = unpack(urls)
    is_used, is_marked = np.zeros((2, len(urls)), bool)
    is_used[url_of] = True
    for mark in b"?#":
        found = np.flatnonzero(data == mark).astype(np.int32)
        is_marked[np.searchsorted(offsets, found, side="right") - 1] = True
    plain, marked = np.flatnonzero(is_used & ~is_marked), np.flatnonzero(is_used & is_marked)
    interner, places = Interner(min(len(urls), 1 << 17)), np.empty(len(urls), np.int32)
    places[plain] = interner.add_spans(data, offsets[plain], offsets[plain + 1])
    places[marked] = interner.add(trim_queries(urls.take(marked)))
    return interner.strings(), places[url_of]
