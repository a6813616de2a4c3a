"""A bounded sketch of the results, for the summary and the report."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Floats
from pipeline.tfidf.scoring.formulas import Numbers

TERMS_SHOWN = 50
DOCUMENTS_SHOWN = 500
KEYWORDS_SHOWN = 8
# The counts at which the Zipf curve is measured.
ZIPF_COUNTS: list[int] = sorted({round(2 ** (step / 4)) for step in range(200)})


class Term(NamedTuple):
    weight: float
    term: str
    documents: int
    occurrences: int


@dataclass(frozen=True)
class Keywords:
    doc: str
    tokens: int
    terms: list[tuple[str, float]]


@dataclass(frozen=True)
class Highlights:
    frequent: list[Term] = field(default_factory=list)
    # By the tf-idf that a term has, on average, in the documents that have it.
    distinctive: list[Term] = field(default_factory=list)
    # For each of ZIPF_COUNTS: the terms that occur at least that often, which is its rank.
    zipf_ranks: list[int] = field(default_factory=lambda: [0] * len(ZIPF_COUNTS))
    keywords: list[Keywords] = field(default_factory=list)  # of the corpus's first documents

    @staticmethod
    def of_terms(terms: pa.Array, m: Numbers, counts: Numbers, documents: int) -> "Highlights":
        def top(weights: Floats) -> list[Term]:
            return [
                Term(float(weights[i]), terms[i].as_py(), int(m[i]), int(counts[i]))
                for i in best(terms, weights, TERMS_SHOWN)
            ]

        ranks = len(counts) - np.searchsorted(np.sort(counts), ZIPF_COUNTS)
        distinctive = [term for term in top(counts / m * np.log(documents / m)) if term.weight > 0]
        return Highlights(top(counts.astype(float)), distinctive, ranks.tolist())

    @staticmethod
    def merge(parts: list["Highlights"]) -> "Highlights":
        def top(terms: Iterable[Term]) -> list[Term]:
            return sorted(terms, key=lambda term: (-term.weight, term.term))[:TERMS_SHOWN]

        return Highlights(
            top(term for part in parts for term in part.frequent),
            top(term for part in parts for term in part.distinctive),
            np.sum([part.zipf_ranks for part in parts], axis=0).tolist(),
            [keywords for part in parts for keywords in part.keywords],
        )


def best(terms: pa.Array, weights: Floats, limit: int, numbers: Numbers | None = None) -> Numbers:
    """Where the highest weights are, with ties by term. `numbers` gives each weight's term."""
    least = np.partition(weights, -limit)[-limit] if len(weights) > limit else -np.inf
    near = np.flatnonzero(weights >= least)
    table = pa.table(
        {"weight": weights[near], "term": terms.take(near if numbers is None else numbers[near])}
    )
    order = (
        pc.select_k_unstable(table, limit, [("weight", "descending"), ("term", "ascending")])
        if len(near)
        else pa.array(near)
    )
    chosen: Numbers = near[order.to_numpy()]
    return chosen
