"""Which terms stay in the vocabulary."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.strings import flags
from pipeline.core.keys import Settings
from pipeline.tfidf.scoring.formulas import Numbers

# Tied terms are sampled this sparsely, to narrow down where the cut falls among them.
_SAMPLE_STEP = 1024


@dataclass(frozen=True)
class Pruning(Settings):
    min_documents: int = 1
    max_share: float = 1.0
    max_terms: int | None = None


@dataclass(frozen=True)
class Cutoff:
    """The last term that `--max-terms` keeps, and its count in the corpus."""

    count: int
    term: str


@dataclass(frozen=True)
class Sieve:
    """Pruning, worked out for one corpus. Any block can apply it alone."""

    pruning: Pruning
    documents: int
    cutoff: Cutoff | None = None

    def keeps(self, terms: pa.Array, m: Numbers, counts: Numbers) -> Bools:
        # Dividing keeps a term in exactly 29% of the documents, which 0.29 * 100 would not.
        kept: Bools = (m >= self.pruning.min_documents) & (
            m / self.documents <= self.pruning.max_share
        )
        if cutoff := self.cutoff:
            wins_tie = (counts == cutoff.count) & flags(pc.less_equal(terms, cutoff.term))
            kept &= (counts > cutoff.count) | wins_tie
        return kept

    def filter(self, vocabulary: pa.Table) -> pa.Table:
        m, counts = vocabulary["documents"].to_numpy(), vocabulary["count"].to_numpy()
        kept = self.keeps(column(vocabulary, "term"), m, counts)
        return vocabulary if kept.all() else vocabulary.filter(pa.array(kept))


def find_cutoff(read: Callable[[], Iterable[pa.Table]], max_terms: int) -> Cutoff | None:
    """Three passes over the vocabulary's partitions, holding one at a time. None keeps all."""
    terms_by_count: Counter[int] = Counter()
    for vocabulary in read():
        counts, terms = np.unique(vocabulary["count"].to_numpy(), return_counts=True)
        terms_by_count.update(dict(zip(counts.tolist(), terms.tolist(), strict=True)))
    places = max_terms
    for count in sorted(terms_by_count, reverse=True):
        if terms_by_count[count] >= places:
            break
        places -= terms_by_count[count]
    else:
        return None

    def ties() -> Iterable[pa.Array]:
        return (column(v.filter(pc.equal(v["count"], count)), "term") for v in read())

    return Cutoff(count, _nth_smallest(ties, places))


def _nth_smallest(read: Callable[[], Iterable[pa.Array]], place: int) -> str:
    """The term at `place`, counted from 1, among all the arrays' distinct terms."""
    samples = [
        terms.take(pc.sort_indices(terms)[_SAMPLE_STEP - 1 :: _SAMPLE_STEP]) for terms in read()
    ]
    marks = pa.concat_arrays(samples).sort()
    # The k-th mark has at least k steps of terms up to it, and under one more for each array.
    low = (place - 1) // _SAMPLE_STEP - len(samples) - 1
    high = (place - 1) // _SAMPLE_STEP
    candidates = []
    for terms in read():
        if low >= 0:
            above = terms.filter(pc.greater(terms, marks[low]))
            place -= len(terms) - len(above)
            terms = above
        if high < len(marks):
            terms = terms.filter(pc.less_equal(terms, marks[high]))
        candidates.append(terms)
    return str(pa.concat_arrays(candidates).sort()[place - 1].as_py())
