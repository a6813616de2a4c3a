"""The search index, memory-mapped."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.best import best_in_runs
from pipeline.core.arrays.dtypes import Floats, Int32s, Int64s
from pipeline.core.arrays.interner import stable_hash
from pipeline.core.arrays.lookup import find_terms
from pipeline.core.arrays.strings import offsets_of
from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location
from pipeline.core.storage.stats import Stats
from pipeline.core.storage.workspace import Manifest
from pipeline.search.index_files import IndexLayout, Shard, lengths_file, partition_file
from pipeline.search.mapped import MappedFile, map_file
from pipeline.search.top_documents import Hits, Lists, top_documents
from pipeline.tfidf.scoring.scorer import inverse

_QUERIES_A_THREAD = 256


class Ranking(NamedTuple):
    """Query `i` has the hits `offsets[i]:offsets[i + 1]`, best first."""

    offsets: Int32s
    parts: Int64s
    rows: Int64s
    scores: Floats


class Index:
    def __init__(self, home: Location, manifest: Manifest[IndexLayout], stats: Stats) -> None:
        self.home, self._files = home, manifest.files
        self._is_signed = stats["settings"]["idf"] == "max"  # No other score can be negative.
        self._shards = manifest.result.shards
        self._part_starts = np.cumsum([0, *manifest.result.part_documents])
        self._buffer = cache(lambda name: map_file(home / name))
        self._file = cache(
            lambda name: MappedFile(home / name, self._buffer(name), self._files[name])
        )
        self._scales = cache(self._read_scales)
        if isinstance(home, Local):  # The next run deletes these files, so they are mapped now.
            for name in manifest.files:
                self._buffer(name)

    def find(self, terms: pa.Array) -> list[Lists]:
        """For each shard, each term's list: an empty one, where the shard lacks the term."""
        hashes = stable_hash(terms)
        return [self._find_in(shard, terms, hashes) for shard in self._shards]

    def rank(
        self,
        found: list[Lists],
        queries: Int32s,
        numbers: Int32s,
        weights: Floats,
        k: int,
        by_cosine: bool = False,
    ) -> Ranking:
        """Query `i` has the terms `numbers[queries[i]:queries[i + 1]]`, with these weights."""
        # One order for all shards, so that equal documents get sums that are equal to the last bit.
        bounds = weights * np.max([lists.peaks for lists in found], axis=0).take(numbers)
        order = best_in_runs(np.arange(len(bounds), dtype=np.int32), bounds, queries, len(bounds))[
            0
        ]
        numbers, weights = numbers.take(order), weights.take(order)
        best = None
        for number, shard in enumerate(self._shards):
            scales = self._scales(number) if by_cosine else None
            hits = self._search(shard, found[number].take(numbers), queries, weights, k, scales)
            best = _merge(best, hits, int(self._part_starts[shard.parts[0]]), k)
        assert best
        offsets, documents, scores = best
        parts = np.searchsorted(self._part_starts, documents, "right") - 1
        return Ranking(offsets, parts, documents - self._part_starts[parts], scores)

    def _find_in(self, shard: Shard, terms: pa.Array, hashes: Int64s) -> Lists:
        documents, scores, sizes = np.zeros((3, len(terms)), np.int64)
        peaks = np.zeros(len(terms))
        keys = shard.first_partition + hashes % shard.partitions
        for key in np.flatnonzero(np.bincount(keys)).tolist():
            if (name := partition_file(key)) not in self._files:
                continue
            file = self._file(name)
            table, own = file.columns, np.flatnonzero(keys == key)
            asked, rows = find_terms(
                table["term"], table["hash"].to_numpy(), terms.take(own), hashes[own]
            )
            own, offsets = own[asked], table["documents"].offsets.to_numpy()
            starts = offsets[rows].astype(np.int64)
            file.check_postings(starts, offsets[rows + 1], shard.documents)
            documents[own] = _addresses(table["documents"].values, starts)
            scores[own] = _addresses(table["scores"].values, starts)
            sizes[own], peaks[own] = offsets[rows + 1] - starts, table["peak"].to_numpy()[rows]
        return Lists(documents, scores, sizes, peaks)

    def _search(
        self,
        shard: Shard,
        lists: Lists,
        queries: Int32s,
        weights: Floats,
        k: int,
        scales: Floats | None,
    ) -> list[Hits]:
        def search(span: tuple[int, int]) -> Hits:
            own = queries[span[0] : span[1] + 1]
            terms = slice(own[0], own[-1])
            return top_documents(
                own - own[0], lists.take(terms), weights[terms], shard.documents, k,
                self._is_signed, scales,
            )  # fmt: skip

        count = len(queries) - 1
        first, *others = pairwise([*range(0, count, _QUERIES_A_THREAD), count])
        hits = [search(first)]  # which loads the kernel, before any thread needs it
        if others:
            from pipeline.core.engines.cores import available_cores

            with ThreadPoolExecutor(available_cores()) as threads:
                hits += threads.map(search, others)
        return hits

    def _read_scales(self, shard: int) -> Floats:
        files = [self._file(lengths_file(part)) for part in self._shards[shard].parts]
        lengths = np.concatenate([file.columns["length"].to_numpy() for file in files])
        files[0].require(len(lengths) == self._shards[shard].documents)
        return inverse(lengths)


def _addresses(values: pa.Array, places: Int64s) -> Int64s:
    array = values.to_numpy()
    addresses: Int64s = array.ctypes.data + array.itemsize * places
    return addresses


def _merge(
    earlier: tuple[Int32s, Int64s, Floats] | None, hits: list[Hits], first_document: int, k: int
) -> tuple[Int32s, Int64s, Floats]:
    """Each query's k best among one shard's hits and the earlier shards', in order."""
    sizes = np.concatenate([np.diff(each.offsets) for each in hits])
    keys = np.concatenate([each.documents for each in hits])
    scores = np.concatenate([each.scores for each in hits])
    documents = keys + np.int64(first_document)
    if earlier:
        offsets, earlier_documents, earlier_scores = earlier
        before = np.repeat(np.cumsum(sizes) - sizes, np.diff(offsets))
        # Negative and ascending, so that earlier hits win ties, and keep their order.
        keys = np.insert(keys, before, np.arange(-len(before), 0))
        documents = np.insert(documents, before, earlier_documents)
        scores = np.insert(scores, before, earlier_scores)
        sizes += np.diff(offsets)
    places, kept = best_in_runs(keys, scores, offsets_of(sizes), k)
    return kept, documents.take(places), scores.take(places)
