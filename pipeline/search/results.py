"""The results of a TFIDF run with their index, as `pipeline.load` gives them."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Floats
from pipeline.core.arrays.groups import column
from pipeline.search.homes import open_index
from pipeline.search.index import Index, Ranking
from pipeline.search.mapped import DamagedIndexError
from pipeline.tfidf.results import keywords
from pipeline.tfidf.results.corpus import CorpusResults, Scored, checked_k
from pipeline.tfidf.results.run import Place
from pipeline.tfidf.scoring.formulas import EUCLIDEAN
from pipeline.tfidf.scoring.scorer import inverse
from pipeline.tfidf.text.counts import Counts

_QUERIES_A_BATCH = 1 << 14
_HITS_A_BATCH = 1 << 21


class Results(CorpusResults):
    """Adds the questions that need the index, which the first of them builds."""

    def search(self, query: str, k: int = 10, *, query_idf: str | None = None) -> Scored:
        """The k best (doc, score) among the documents with any of the query's terms."""
        return self.search_many([query], k, query_idf=query_idf)[0]

    def search_many(
        self, queries: Iterable[str], k: int = 10, *, query_idf: str | None = None
    ) -> list[Scored]:
        """What `search` gives for each query, many times faster."""
        k = min(checked_k(k), self.stats["documents"])
        answers: list[Scored] = []
        for counts in self._texts.count(queries, min(_QUERIES_A_BATCH, _HITS_A_BATCH // k)):
            ranking = self._ask_index(partial(self._rank, counts, k, query_idf))
            hits = self._named(ranking)
            answers += [hits[start:stop] for start, stop in pairwise(ranking.offsets.tolist())]
        return answers

    def similar(self, doc: str, k: int = 10) -> Scored:
        """The k best (doc, cosine) among the other documents that share a term with `doc`."""
        k, place = checked_k(k), self._find(doc)
        terms, weights = _unit(self.run.vector(place))
        numbers = np.arange(len(terms), dtype=np.int32)
        query = np.array([0, len(terms)], np.int32)
        ranking = self._ask_index(
            lambda index: index.rank(index.find(terms), query, numbers, weights, k + 1, True)
        )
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

    @cached_property
    def _index(self) -> Index:
        return open_index(self.run.snapshot)

    def _ask_index(self, ask: Callable[[Index], Ranking]) -> Ranking:
        try:
            return ask(self._index)
        except DamagedIndexError:
            self._index = open_index(self.run.snapshot, force=True)
            return ask(self._index)

    def _rank(self, queries: Counts, k: int, query_idf: str | None, index: Index) -> Ranking:
        found = index.find(queries.terms)
        m = np.sum([lists.sizes for lists in found], axis=0)
        known, weights = self._texts.weigh_queries(queries, m, query_idf)
        numbers = np.flatnonzero(m).astype(np.int32).take(known.numbers)
        return index.rank(found, known.offsets, numbers, weights, k)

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


def _unit(vector: pa.Table) -> tuple[pa.Array, Floats]:
    return column(vector, "term"), vector["score"].to_numpy() * _inverse_length(vector)


def _inverse_length(vector: pa.Table) -> Floats:
    return inverse(EUCLIDEAN.root(EUCLIDEAN.magnitude(vector["score"].to_numpy()).sum()))
