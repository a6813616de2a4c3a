"""Counting any amount of text in bounded memory."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int32s
from pipeline.core.arrays.groups import slices
from pipeline.core.arrays.interner import intern
from pipeline.core.arrays.strings import offsets_of
from pipeline.tfidf.text.analyser import Analyser, Gathering
from pipeline.tfidf.text.counts import Counts
from pipeline.tfidf.text.fragments import sum_counts
from pipeline.tfidf.text.tokens import Tokens


class Tally:
    """Gathers texts until they fill a block. `block_bytes` is the measure of English prose."""

    def __init__(self, analyser: Analyser, block_bytes: int) -> None:
        self._analyser = analyser
        self._block_bytes = block_bytes
        self._expansion = expansion(analyser)
        self._restart()

    def add(self, texts: pa.Array) -> None:
        self._gathering.add(texts)
        self._documents += len(texts)
        self._text_bytes += texts.nbytes

    @property
    def is_full(self) -> bool:
        """Dense, varied or tiny texts cost more memory for each byte, so they fill it sooner."""
        gathering = self._gathering
        cost = max(self._text_bytes * 0.9, gathering.size * 4, gathering.chunks.nbytes * 8)
        return max(cost * self._expansion, self._documents * 64) >= self._block_bytes

    def take_words(self) -> Tokens:
        words = self._gathering.words()
        self._restart()
        return words

    def take_counts(self, owners: Int32s) -> Counts:
        """`owners` gives each text's document."""
        return self._analyser.count_words(self.take_words(), owners=owners)

    def _restart(self) -> None:
        self._gathering = Gathering(self._analyser)
        self._documents = self._text_bytes = 0


def expansion(analyser: Analyser) -> int:
    """Roughly how many times more memory the n-grams of a text take than its words."""
    analysis = analyser.analysis
    if sizes := analysis.char_ngrams:
        return 4 * (sizes[1] - sizes[0] + 1)
    return sum(2 * size - 1 for size in range(analysis.ngrams[0], analysis.ngrams[1] + 1))


def count_long_text(
    analyser: Analyser, sections: Iterable[Iterable[pa.Array]], block_bytes: int
) -> Iterator[Counts]:
    """One document's counts, as fragments that share no term. All is read before any is given."""
    counts = (each for pieces in sections for each in _count_pieces(analyser, pieces, block_bytes))
    return sum_counts(counts, block_bytes)


def _count_pieces(
    analyser: Analyser, pieces: Iterable[pa.Array], block_bytes: int
) -> Iterator[Counts]:
    tally = Tally(analyser, block_bytes)
    context = pa.array([], pa.string())  # the words that n-grams carry over

    def count_block() -> Iterator[Counts]:
        nonlocal context
        words = tally.take_words()
        if expansion(analyser) == 1:
            yield analyser.count_words(_one_text(words.terms, words.numbers))
            return
        # A piece does not shrink with the block, so its n-grams may not fit in one.
        offsets = offsets_of((pc.binary_length(words.terms).to_numpy() + 1)[words.numbers])
        for start, stop in slices(offsets, block_bytes // expansion(analyser)):
            run = pa.concat_arrays([context, words.terms.take(words.numbers[start:stop])])
            yield analyser.count_words(_one_text(*intern(run)), len(context))
            context = run[max(len(run) + 1 - analyser.analysis.ngrams[1], 0) :]

    for piece in analyser.across(pieces):
        tally.add(piece)
        if tally.is_full:
            yield from count_block()
    yield from count_block()


def _one_text(terms: pa.Array, numbers: Int32s) -> Tokens:
    return Tokens(terms, numbers, np.array([0, len(numbers)], np.int32))
