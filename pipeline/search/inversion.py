"""From postings in document order to postings in term order."""

import numpy as np

from pipeline.core.arrays.dtypes import Floats, Int32s
from pipeline.core.arrays.kernel import kernel
from pipeline.core.arrays.strings import offsets_of


@kernel
def _scatter(
    numbers: Int32s,
    documents: Int32s,
    scores: Floats,
    size: int,
    places: Int32s,
    new_documents: Int32s,
    new_scores: Floats,
) -> int:
    for posting in range(size):
        place = places[numbers[posting]]
        places[numbers[posting]] = place + 1
        new_documents[place], new_scores[place] = documents[posting], scores[posting]
    return size


def invert(
    numbers: Int32s, documents: Int32s, scores: Floats, terms: int
) -> tuple[Int32s, Int32s, Floats]:
    """Each term's offset, and the documents and scores by term. Documents keep their order."""
    offsets = offsets_of(np.bincount(numbers, minlength=terms))
    by_term = np.empty_like(documents), np.empty_like(scores)
    _scatter(numbers, documents, scores, len(numbers), offsets.copy(), *by_term)
    return offsets, *by_term
