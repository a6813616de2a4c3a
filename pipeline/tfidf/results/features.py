"""Scores as SciPy matrices, with one column for each term, in scikit-learn's order."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.core.arrays.dtypes import Floats, Int32s, Int64s
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.interner import stable_hash
from pipeline.core.arrays.lookup import find_terms
from pipeline.tfidf.results.run import Run
from pipeline.tfidf.results.texts import Texts

_TEXTS_A_BATCH = 1 << 16


class Vocabulary:
    """All the terms, by code point, and each one's m."""

    def __init__(self, run: Run) -> None:
        tables = list(run.tables("terms"))
        parts = [column(table, "term") for table in tables]
        terms = pa.concat_arrays([part.cast(pa.large_string()) for part in parts])
        order = pc.sort_indices(terms).to_numpy()
        self.terms = terms.take(order)
        self.m = np.concatenate([table["documents"].to_numpy() for table in tables])[order]
        hashes = np.concatenate([stable_hash(part) for part in parts])[order]
        self._columns = np.argsort(hashes).astype(np.int32)
        self._hashes, self._by_hash = hashes[self._columns], self.terms.take(self._columns)

    def columns(self, terms: pa.Array) -> Int32s:
        """Each term's column, or -1."""
        hashes = stable_hash(terms)
        order = np.argsort(hashes)  # Searches in order are several times faster.
        asked, places = find_terms(self._by_hash, self._hashes, terms.take(order), hashes[order])
        columns = np.full(len(terms), -1, np.int32)
        columns[order[asked]] = self._columns[places]
        return columns


def corpus_entries(
    run: Run, vocabulary: Vocabulary, sizes: Int64s
) -> Iterator[tuple[Int32s, Floats]]:
    """Each block's columns and scores. It adds each document's number of entries to `sizes`."""
    first = 0
    for part in run.parts:
        documents = len(run.docs(part))
        for rows in run.blocks(part):
            sizes[first : first + documents] += np.diff(rows.offsets(documents))
            yield vocabulary.columns(rows.terms).take(rows.numbers), rows.scores
        first += documents


def index_type(entries: int) -> type[np.int32] | type[np.int64]:
    return np.int32 if entries < 1 << 31 else np.int64


def row_offsets(sizes: NDArray[Any]) -> NDArray[Any]:
    offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    return offsets.astype(index_type(offsets[-1]))


def corpus_matrix(run: Run, vocabulary: Vocabulary) -> Any:
    entries, sizes = run.stats["scores"], np.zeros(run.stats["documents"], np.int64)
    columns, scores = np.empty(entries, index_type(entries)), np.empty(entries)
    start = 0
    for block_columns, block_scores in corpus_entries(run, vocabulary, sizes):
        span = slice(start, start := start + len(block_scores))
        columns[span], scores[span] = block_columns, block_scores
    return _matrix(scores, columns, sizes, len(vocabulary.terms))


def text_matrix(weigher: Texts, vocabulary: Vocabulary, texts: Iterable[str]) -> Any:
    pieces = [(np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32))]
    for counts in weigher.count(texts, _TEXTS_A_BATCH):
        columns = vocabulary.columns(counts.terms)
        known, scores = weigher.weigh(counts, np.where(columns >= 0, vocabulary.m[columns], 0))
        pieces.append((scores, columns[columns >= 0].take(known.numbers), np.diff(known.offsets)))
    scores, columns, sizes = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
    return _matrix(scores, columns, sizes, len(vocabulary.terms))


def _matrix(scores: Floats, columns: NDArray[Any], sizes: NDArray[Any], terms: int) -> Any:
    from scipy.sparse import csr_matrix  # slow to import, and an export does without it

    matrix = csr_matrix((scores, columns, row_offsets(sizes)), shape=(len(sizes), terms))
    matrix.sort_indices()
    return matrix
