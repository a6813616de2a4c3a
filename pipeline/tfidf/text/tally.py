"""Counting any amount of text in bounded memory."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.interner import intern
from pipeline.tfidf.text.analyser import Analyser, Gathering
from pipeline.tfidf.text.counts import Counts
from pipeline.tfidf.text.fragments import TERM_COUNTS, sum_counts
from pipeline.tfidf.text.ngrams import word_ngrams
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

    def take_tokens(self) -> Tokens:
        tokens = self._gathering.tokens()
        self._restart()
        return tokens

    def take_counts(self) -> Counts:
        return Counts.of(word_ngrams(self.take_tokens(), self._analyser.analysis.ngrams))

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
    analyser: Analyser, pieces: Iterable[pa.Array], block_bytes: int
) -> Iterator[Counts]:
    """One document's counts, as fragments that share no term. All is read before any is given."""
    return sum_counts(_count_pieces(analyser, pieces, block_bytes), block_bytes)


def _count_pieces(
    analyser: Analyser, pieces: Iterable[pa.Array], block_bytes: int
) -> Iterator[pa.Table]:
    sizes = analyser.analysis.ngrams
    tally = Tally(analyser, block_bytes)
    context = pa.array([], pa.string())  # the words that n-grams carry over from the last block

    def count_block() -> pa.Table:
        nonlocal context
        tokens = _after(context, tally.take_tokens())
        counts = Counts.of(word_ngrams(tokens, sizes, len(context)))
        context = tokens.terms.take(tokens.numbers[::-1][: sizes[1] - 1][::-1])
        return pa.table([counts.terms, counts.term_counts.astype(np.int64)], schema=TERM_COUNTS)

    for piece in pieces:
        tally.add(piece)
        if tally.is_full:
            yield count_block()
    yield count_block()


def _after(context: pa.Array, tokens: Tokens) -> Tokens:
    """All the texts as one, with `context` in front."""
    terms, numbers = tokens.terms, tokens.numbers
    if len(context):
        terms, renumbered = intern(pa.concat_arrays([terms, context]))
        numbers = np.concatenate([renumbered[-len(context) :], numbers])
    return Tokens(terms, numbers, np.array([0, len(numbers)], np.int32))
