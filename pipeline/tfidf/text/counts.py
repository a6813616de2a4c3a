"""How often each term stands in each of a block's documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.core.arrays.dtypes import Bools, Int32s, Int64s
from pipeline.core.arrays.groups import reduce_runs
from pipeline.core.arrays.interner import Interner
from pipeline.core.arrays.kernel import kernel
from pipeline.core.arrays.strings import offsets_of
from pipeline.tfidf.text.tokens import Tokens

_ONE = np.ones(1, np.int32)


@kernel
def _count(
    tokens: Int32s,
    weights: Int32s,
    weighted: int,
    texts: Int32s,
    order: Int32s,
    owners: Int32s,
    count: int,
    places: Int32s,
    numbers: Int32s,
    counts: Int32s,
    offsets: Int32s,
) -> int:
    size = 0
    for index in range(count):
        text = order[index]
        first = offsets[owners[text]]
        for position in range(texts[text], texts[text + 1]):
            term = tokens[position]
            # A mask, not a branch: whether a term is new to its document cannot be predicted.
            place = places[term]
            is_new = (place - first) >> 63
            place += (size - place) & is_new
            numbers[size], counts[size] = term, 0
            counts[place] += weights[position * weighted]
            places[term] = place
            size -= is_new
        offsets[owners[text] + 1] = size
    return size


@kernel
def _take(
    numbers: Int32s,
    counts: Int32s,
    starts: Int32s,
    offsets: Int32s,
    count: int,
    ranks: Int32s,
    used: Int32s,
    new_numbers: Int32s,
    new_counts: Int32s,
) -> int:
    """Copy some documents' postings, and number their terms afresh. Returns how many those are."""
    size = 0
    for document in range(count):
        shift = starts[document] - offsets[document]
        for posting in range(offsets[document], offsets[document + 1]):
            term = numbers[posting + shift]
            is_new = (ranks[term] - 1) >> 63  # a mask
            used[size] = term
            size -= is_new
            ranks[term] += size & is_new
            new_numbers[posting], new_counts[posting] = ranks[term] - 1, counts[posting + shift]
    return size


@kernel
def _total(numbers: Int32s, counts: Int32s, size: int, totals: Int32s) -> int:
    for posting in range(size):
        totals[2 * numbers[posting]] += 1
        totals[2 * numbers[posting] + 1] += counts[posting]
    return size


@dataclass(frozen=True)
class Counts:
    """A sparse matrix of documents by terms, with the block's own dictionary.

    Document `i` has the postings `offsets[i]:offsets[i + 1]`, in order of first appearance.
    """

    terms: pa.Array
    term_documents: NDArray[Any]  # for each term: this block's share of m
    term_counts: NDArray[Any]  # for each term: this block's share of its count in the corpus
    offsets: Int32s
    numbers: Int32s  # for each posting: its term
    counts: NDArray[Any]  # for each posting: n

    @staticmethod
    def of(tokens: Tokens, owners: Int32s | None = None, weights: Int32s | None = None) -> "Counts":
        """`owners` gives each text's document, of which each has a text. Else each text is one."""
        if owners is None:
            owners = np.arange(len(tokens.offsets) - 1, dtype=np.int32)
        order = np.argsort(owners, kind="stable").astype(np.int32)
        numbers, counts = (np.empty(len(tokens.numbers) + 1, np.int32) for _ in range(2))
        offsets = np.zeros(owners.max(initial=-1) + 2, np.int32)
        places = np.full(len(tokens.terms), -1, np.int32)
        size = _count(
            tokens.numbers, _ONE if weights is None else weights, weights is not None,
            tokens.offsets, order, owners, len(owners), places, numbers, counts, offsets,
        )  # fmt: skip
        return Counts.from_postings(tokens.terms, offsets, numbers[:size], counts[:size])

    @staticmethod
    def from_postings(
        terms: pa.Array, offsets: Int32s, numbers: Int32s, counts: NDArray[Any]
    ) -> "Counts":
        """Terms with no posting are left out."""
        totals = np.zeros((len(terms), 2), np.int32)
        _total(numbers, counts.astype(np.int32, copy=False), len(numbers), totals)
        used = totals[:, 0] > 0
        if not used.all():
            terms, totals, numbers = (
                terms.filter(pa.array(used)),
                totals[used],
                _ranks(used)[numbers],
            )
        return Counts(terms, totals[:, 0].copy(), totals[:, 1].copy(), offsets, numbers, counts)

    @staticmethod
    def of_one_document(terms: pa.Array, counts: NDArray[Any]) -> "Counts":
        size = len(terms)
        offsets = np.array([0, size], np.int32)
        numbers = np.arange(size, dtype=np.int32)
        return Counts(terms, np.ones(size, np.int32), counts, offsets, numbers, counts)

    @staticmethod
    def concatenate(blocks: Sequence["Counts"], owners: Int32s | None = None) -> "Counts":
        """Documents with the same owner are added up."""
        terms = Interner()
        numbers = np.concatenate([terms.add(block.terms)[block.numbers] for block in blocks])
        offsets = offsets_of(np.concatenate([np.diff(block.offsets) for block in blocks]))
        counts = np.concatenate([block.counts for block in blocks], dtype=np.int32)
        if owners is None:
            return Counts.from_postings(terms.strings(), offsets, numbers, counts)
        return Counts.of(Tokens(terms.strings(), numbers, offsets), owners, counts)

    def lengths(self) -> Int64s:
        """N, for each document."""
        return reduce_runs(np.add, self.counts, self.offsets)

    def take_documents(self, documents: NDArray[Any]) -> "Counts":
        starts = self.offsets[documents]
        offsets = offsets_of(self.offsets[documents + 1] - starts)
        numbers, counts, used = np.empty((3, offsets[-1] + 1), np.int32)
        size = _take(
            self.numbers, self.counts.astype(np.int32, copy=False), starts, offsets, len(starts),
            np.zeros(len(self.terms), np.int32), used, numbers, counts,
        )  # fmt: skip
        return Counts.from_postings(
            self.terms.take(used[:size]), offsets, numbers[:-1], counts[:-1]
        )

    def keep_terms(self, kept: Bools) -> "Counts":
        if kept.all():
            return self
        postings = kept.take(self.numbers)
        return Counts(
            self.terms.filter(pa.array(kept)),
            self.term_documents[kept],
            self.term_counts[kept],
            offsets_of(reduce_runs(np.add, postings, self.offsets)),
            _ranks(kept).take(self.numbers.compress(postings)),
            self.counts.compress(postings),
        )


def _ranks(kept: Bools) -> Int32s:
    return np.cumsum(kept, dtype=np.int32) - np.int32(1)
