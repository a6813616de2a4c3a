"""The results of a TFIDF run, as `pipeline.load` gives them."""

import operator
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.arrays.groups import column
from pipeline.arrays.kernel import Floats
from pipeline.errors import UsageError
from pipeline.results import features, keywords
from pipeline.results.index import Index, Ranking
from pipeline.results.index_homes import open_index
from pipeline.results.run import Place, Run
from pipeline.results.texts import Texts
from pipeline.scoring.formulas import EUCLIDEAN
from pipeline.scoring.scorer import inverse
from pipeline.storage.snapshot import Snapshot

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset

Scored = list[tuple[str, float]]

_QUERIES_A_BATCH = 1 << 14
_HITS_A_BATCH = 1 << 21


class Results:
    """One whole run. Nothing is read until it is needed. `stats` is its `stats.json`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.stats = snapshot.stats
        self.run = Run(snapshot)
        self._texts = Texts(snapshot.stats)

    def __repr__(self) -> str:
        sizes = f"{self.stats['documents']:,} documents, {self.stats['terms']:,} terms"
        return f"<Results of {sizes}, in {self.run.snapshot.folder.root}>"

    def search(self, query: str, k: int = 10, *, query_idf: str | None = None) -> Scored:
        """The k best (doc, score) among the documents with any of the query's terms."""
        return self.search_many([query], k, query_idf=query_idf)[0]

    def search_many(
        self, queries: Iterable[str], k: int = 10, *, query_idf: str | None = None
    ) -> list[Scored]:
        """What `search` gives for each query, many times faster."""
        k = min(_checked(k), self.stats["documents"])
        answers: list[Scored] = []
        for counts in self._texts.count(queries, min(_QUERIES_A_BATCH, _HITS_A_BATCH // k)):
            found = self._index.find(counts.terms)
            m = np.sum([lists.sizes for lists in found], axis=0)
            known, weights = self._texts.weigh_queries(counts, m, query_idf)
            numbers = np.flatnonzero(m).astype(np.int32).take(known.numbers)
            ranking = self._index.rank(found, known.offsets, numbers, weights, k)
            hits = self._named(ranking)
            answers += [hits[start:stop] for start, stop in pairwise(ranking.offsets.tolist())]
        return answers

    def keywords(self, doc: str, k: int = 10) -> Scored:
        """A document's k best (term, score)."""
        table = keywords.of_document(self.run, self._find(doc), _checked(k))
        return list(zip(table["term"].to_pylist(), table["score"].to_pylist(), strict=True))

    def all_keywords(self, k: int = 10) -> Iterator[tuple[str, Scored]]:
        """Each document that has terms, in corpus order, with its keywords."""
        for table in keywords.of_corpus(self.run, _checked(k)):
            rows = zip(*(table[name].to_pylist() for name in ("doc", "term", "score")), strict=True)
            for doc, own in groupby(rows, operator.itemgetter(0)):
                yield doc, [row[1:] for row in own]

    def similar(self, doc: str, k: int = 10) -> Scored:
        """The k best (doc, cosine) among the other documents that share a term with `doc`."""
        k, place = _checked(k), self._find(doc)
        terms, weights = _unit(self.run.vector(place))
        numbers = np.arange(len(terms), dtype=np.int32)
        query = np.array([0, len(terms)], np.int32)
        ranking = self._index.rank(self._index.find(terms), query, numbers, weights, k + 1, True)
        hits = self._named(ranking._replace(scores=ranking.scores.clip(-1, 1)))
        return [hit for hit in hits if hit[0] != str(doc)][:k]

    def explain(
        self, query: str, doc: str, *, query_idf: str | None = None
    ) -> list[dict[str, Any]]:
        """Each matched `term`, with `n`, `N`, `m` and `D`. A hit is the sum of score × weight."""
        counts = next(self._texts.count([query], 1))
        m = self.run.frequencies(counts.terms)
        known, weights = self._texts.weigh_queries(counts, m, query_idf)
        place = self._find(doc)
        return self._evidence(
            place, self.run.vector(place), known.terms.take(known.numbers), weights
        )

    def explain_similar(self, doc: str, other: str) -> list[dict[str, Any]]:
        """As `explain`, for the terms of `other` that `doc` shares. They sum to the cosine."""
        terms, weights = _unit(self.run.vector(self._find(doc)))
        place = self._find(other)
        vector = self.run.vector(place)
        return self._evidence(place, vector, terms, weights * _inverse_length(vector))

    def to_scipy(self) -> tuple[Any, list[str], list[str]]:
        """A CSR matrix of all the scores, and the names of its rows and of its columns."""
        docs = [doc for part in self.run.parts for doc in self.run.docs(part).to_pylist()]
        matrix = features.corpus_matrix(self.run, self._vocabulary)
        return matrix, docs, self._vocabulary.terms.to_pylist()

    def transform(self, texts: Iterable[str]) -> Any:
        """A CSR matrix of new texts' scores, by the stored m and D, with `to_scipy`'s columns."""
        return features.text_matrix(self._texts, self._vocabulary, texts)

    def export(self, file: BinaryIO, format: str, table: str = "scores") -> None:
        """Write `scores`, `terms` or `documents` as tsv, csv or jsonl, or the matrix as npz."""
        from pipeline.results.exports import export

        export(self.run, file, format, table)

    @cached_property
    def scores(self) -> "Dataset":
        """A lazy Arrow dataset, as are `terms` and `documents`."""
        return self._dataset("scores")

    @cached_property
    def terms(self) -> "Dataset":
        return self._dataset("terms")

    @cached_property
    def documents(self) -> "Dataset":
        return self._dataset("documents")

    @cached_property
    def _index(self) -> Index:
        return open_index(self.run.snapshot)

    @cached_property
    def _vocabulary(self) -> features.Vocabulary:
        return features.Vocabulary(self.run)

    def _find(self, doc: str) -> Place:
        return self.run.find(str(doc))  # Ids are often numbers.

    def _named(self, ranking: Ranking) -> Scored:
        names = self.run.names(ranking.parts, ranking.rows)
        return list(zip(names, ranking.scores.tolist(), strict=True))

    def _evidence(
        self, place: Place, vector: pa.Table, terms: pa.Array, weights: Floats
    ) -> list[dict[str, Any]]:
        places = pc.index_in(vector["term"], terms)
        shared = keywords.described(self.run, place, vector.filter(places.is_valid()))
        table = keywords.with_frequencies(self.run, shared).drop_columns("doc")
        weights = weights.take(places.drop_null().to_numpy())
        order = np.argsort(-weights * table["score"].to_numpy(), kind="stable")
        return list(table.append_column("weight", pa.array(weights)).take(order).to_pylist())

    def _dataset(self, folder: str) -> "Dataset":
        import pyarrow.dataset as ds

        snapshot, parquet = self.run.snapshot, ds.ParquetFileFormat()
        parts = [parquet.make_fragment(snapshot.open(name)) for name in snapshot.names(folder)]
        return ds.FileSystemDataset(parts, parts[0].physical_schema, parquet)


def _checked(k: int) -> int:
    if operator.index(k) < 1:
        raise UsageError(f"k cannot be {k}. Give a whole number from 1 up.")
    return int(k)


def _unit(vector: pa.Table) -> tuple[pa.Array, Floats]:
    return column(vector, "term"), vector["score"].to_numpy() * _inverse_length(vector)


def _inverse_length(vector: pa.Table) -> Floats:
    return inverse(EUCLIDEAN.root(EUCLIDEAN.magnitude(vector["score"].to_numpy()).sum()))
