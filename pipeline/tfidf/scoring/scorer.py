"""From n, N, m and D to scores."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays.dtypes import Floats, Int32s, Int64s
from pipeline.core.arrays.groups import reduce_runs, slices
from pipeline.tfidf.scoring.formulas import IDF, LOGS, NORMS, TF, Context, Numbers
from pipeline.tfidf.scoring.weighting import Weighting
from pipeline.tfidf.text.counts import Counts

# Postings scored at a time: few enough for every intermediate array to stay in the CPU's cache.
_BATCH = 1 << 15


@dataclass(frozen=True)
class _Postings:
    """Whole documents' postings, or a fragment of one document's."""

    offsets: Int32s
    numbers: Int32s
    n: Floats

    def each(self, values: Numbers) -> Numbers:
        """Each document's value, for each of its postings."""
        return np.repeat(values.astype(np.float64), np.diff(self.offsets))


@dataclass(frozen=True)
class Scorer:
    weighting: Weighting
    documents: int
    tokens: int

    def idf(self, m: Numbers, largest_m: Numbers | int) -> Floats:
        """`--idf max` measures against `largest_m`, and the others against D."""
        whole = largest_m if self.weighting.idf == "max" else self.documents
        formula = IDF[self.weighting.idf]
        return formula(m.astype(np.float64), whole, LOGS[self.weighting.log_base])

    def score(self, counts: Counts, m: Numbers, lengths: Int64s) -> Floats:
        """A score for each posting of whole documents, given each term's m and each one's N."""
        scores = np.empty(len(counts.numbers))
        idf = self.idf(m, 1)
        for start, stop in slices(counts.offsets, _BATCH):
            span = slice(counts.offsets[start], counts.offsets[stop])
            offsets = counts.offsets[start : stop + 1] - counts.offsets[start]
            postings = _Postings(offsets, counts.numbers[span], counts.counts[span].astype(float))
            weights = self._weigh(postings, m, idf, lengths[start:stop])
            if norm := NORMS[self.weighting.norm]:
                sums = reduce_runs(np.add, norm.magnitude(weights), offsets)
                np.multiply(weights, postings.each(inverse(norm.root(sums))), out=scores[span])
            else:
                scores[span] = weights
        return scores

    def score_fragments(
        self, read: Callable[[], Iterable[tuple[Counts, Numbers]]], length: int
    ) -> Iterator[Floats]:
        """Scores for each fragment of one long document. `read` gives them, with m, each time."""
        peaks = np.max([(c.counts.max(initial=0), m.max(initial=0)) for c, m in read()], axis=0)

        def weights() -> Iterator[Floats]:
            for counts, m in read():
                postings = _Postings(counts.offsets, counts.numbers, counts.counts.astype(float))
                yield self._weigh(postings, m, self.idf(m, 1), np.array([length]), peaks)

        scale = np.ones(1)
        if norm := NORMS[self.weighting.norm]:
            scale = inverse(norm.root([sum(norm.magnitude(part).sum() for part in weights())]))
        return (part * scale for part in weights())

    def _weigh(
        self,
        postings: _Postings,
        m: Numbers,
        idf: Floats,
        lengths: Int64s,
        peaks: Numbers | None = None,
    ) -> Floats:
        """tf times idf. A fragment is told its whole document's largest n and m, as `peaks`."""

        def largest(values: Numbers, peak: int) -> Numbers:
            if peaks is not None:
                return peaks[peak : peak + 1]
            return postings.each(reduce_runs(np.maximum, values, postings.offsets))

        weighting = self.weighting
        context = Context(
            LOGS[weighting.log_base],
            self.documents,
            self.tokens,
            weighting.bm25_k1,
            weighting.bm25_b,
            length=lambda: postings.each(lengths),
            largest_count=lambda: largest(postings.n, 0),
        )
        tf = TF[weighting.tf](postings.n, context)
        if weighting.idf == "max":
            each_m = m.take(postings.numbers)
            return tf * self.idf(each_m, largest(each_m, 1))
        return tf * idf.take(postings.numbers)


def inverse(sizes: Floats) -> Floats:
    """A document whose scores are all zero keeps them."""
    return 1 / np.where(sizes > 0, sizes, 1.0)
