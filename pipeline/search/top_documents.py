"""The exact k best documents for weighted terms: MaxScore, one posting list at a time.

A query's lists are summed in order of the most that each can add. The k-th best sum so far is a
floor for the result. A document that cannot reach the floor with all that the later lists could
add is dropped, or never taken up. So the long lists of common words, which come last, are mostly
just probed for the few documents that are left.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays.best import gather_best
from pipeline.core.arrays.dtypes import Floats, Int32s, Int64s
from pipeline.core.arrays.groups import reduce_runs
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.core.arrays.strings import offsets_of

# Sums and bounds round differently, so the floor is set a hair low.
_MARGIN = 1 - 1e-9
# A binary search costs about as much as reading this many postings.
_PROBE_COST = 32


@dataclass(frozen=True)
class Lists:
    """Posting lists wherever they are mapped in memory. Each one's documents ascend."""

    documents: Int64s  # the address of its int32 documents
    scores: Int64s  # the address of its float64 scores
    sizes: Int64s
    peaks: Floats  # its highest score

    def take(self, chosen: Int32s | slice) -> "Lists":
        return Lists(*(values[chosen] for values in vars(self).values()))


@dataclass(frozen=True)
class Hits:
    """Query `i` has the hits `offsets[i]:offsets[i + 1]`."""

    offsets: Int32s
    documents: Int32s
    scores: Floats


@inline
def _drop_below(least: float, held: int, documents: Int32s, sums: Floats, slots: Int32s) -> int:
    kept = 0
    for slot in range(held):
        document, total = documents[slot], sums[slot]
        documents[kept], sums[kept] = document, total
        stays = total >= least
        kept += stays
        slots[document] = kept * stays
    return kept


@inline
def _find_all(
    postings: Int32s, start: int, size: int, documents: Int32s, held: int, places: Int32s
) -> None:
    """Binary searches in step, and with no branch, so that their cache misses overlap."""
    for slot in range(held):
        places[slot] = 0
    while size > 1:
        half = size >> 1
        for slot in range(held):
            is_past = (postings[start + places[slot] + half] - documents[slot] - 1) >> 63
            places[slot] += half & is_past
        size -= half


@kernel
def _search(
    queries: Int32s,
    count: int,
    k: int,
    postings: Int32s,
    posting_starts: Int64s,
    scores: Floats,
    score_starts: Int64s,
    sizes: Int64s,
    weights: Floats,
    bounds: Floats,
    prunes: int,
    scales: Floats,
    is_scaled: int,
    slots: Int32s,
    documents: Int32s,
    sums: Floats,
    places: Int32s,
    hit_offsets: Int32s,
    hit_documents: Int32s,
    hit_scores: Floats,
) -> int:
    """`documents` and `sums` hold the candidates. `slots` gives a document's place, plus 1."""
    hits = 0
    for query in range(count):
        first, stop = queries[query], queries[query + 1]
        for term in range(stop - 2, first - 1, -1):
            bounds[term] += bounds[term + 1]  # the most that this list and the later ones add
        held = 0
        floor = -np.inf
        for term in range(first, stop):
            start, at = posting_starts[term], score_starts[term]
            size, weight = sizes[term], weights[term]
            if prunes and k <= held <= size * 4:  # so that this costs no more than the list would
                gather_best(documents, sums, 0, held, places, 0, k)
                floor = sums[places[0]] * _MARGIN
                if floor > bounds[term]:
                    held = _drop_below(floor - bounds[term], held, documents, sums, slots)
            if floor > bounds[term] and held * _PROBE_COST < size:
                _find_all(postings, start, size, documents, held, places)
                for slot in range(held):
                    if postings[start + places[slot]] == documents[slot]:
                        sums[slot] += weight * scores[at + places[slot]]
                continue
            least = floor - bounds[term + 1] if term + 1 < stop else floor
            for place in range(size):
                document, value = postings[start + place], weight * scores[at + place]
                if slots[document]:
                    sums[slots[document] - 1] += value
                elif value >= least:
                    documents[held], sums[held] = document, value
                    held += 1
                    slots[document] = held
        for slot in range(held):
            slots[documents[slot]] = 0
            if is_scaled:
                sums[slot] *= scales[documents[slot]]
        gather_best(documents, sums, 0, held, places, 0, min(k, held))
        for node in range(min(k, held)):
            hit_documents[hits], hit_scores[hits] = documents[places[node]], sums[places[node]]
            hits += 1
        hit_offsets[query + 1] = hits
    return hits


def top_documents(
    queries: Int32s,
    lists: Lists,
    weights: Floats,
    documents: int,
    k: int,
    is_signed: bool,
    scales: Floats | None = None,
) -> Hits:
    """Each query's k best documents, in no order. Query `i` has the lists from `queries[i]`.

    A document's score is its weighted sum, times its scale. Nothing is skipped where there are
    scales, or where `is_signed` says that a score or a weight may be negative.
    """
    k = min(k, documents)
    matches = np.minimum(reduce_runs(np.add, lists.sizes, queries), documents)
    most, room = int(matches.max(initial=0)) + 1, offsets_of(np.minimum(matches, k))[-1]
    hits = Hits(np.zeros_like(queries), np.empty(room, np.int32), np.empty(room))
    # A kernel's array is a bare pointer, so an index from any one reaches every mapped file.
    postings, scores = np.empty(1, np.int32), np.empty(1)
    found = _search(
        queries, len(queries) - 1, k,
        postings, (lists.documents - postings.ctypes.data) // postings.itemsize,
        scores, (lists.scores - scores.ctypes.data) // scores.itemsize,
        lists.sizes, weights, weights * lists.peaks, not is_signed and scales is None,
        scores if scales is None else scales, scales is not None,
        np.zeros(documents, np.int32), np.empty(most, np.int32), np.empty(most),
        np.empty(most, np.int32), hits.offsets, hits.documents, hits.scores,
    )  # fmt: skip
    return Hits(hits.offsets, hits.documents[:found], hits.scores[:found])
