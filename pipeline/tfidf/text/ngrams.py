"""Word and character n-grams."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int32s
from pipeline.core.arrays.groups import run_positions
from pipeline.core.arrays.interner import Interner
from pipeline.core.arrays.strings import offsets_of, padded, unpack
from pipeline.tfidf.text.tokens import Tokens

_NUMBER_BYTES = 4


def word_ngrams(tokens: Tokens, sizes: tuple[int, int], context: int = 0) -> Tokens:
    """Each text's n-grams, shortest first. None ends within the first `context` tokens."""
    if sizes == (1, 1):
        return tokens
    data = padded(tokens.numbers)
    by_size = []
    for size in range(sizes[0], sizes[1] + 1):
        firsts = tokens.offsets[:-1].copy()
        firsts[:1] += max(context - size + 1, 0)
        starts, offsets = run_positions(firsts, np.maximum(tokens.offsets[1:] - size + 1, firsts))
        if size == 1:
            by_size.append(Tokens(tokens.terms, tokens.numbers[starts], offsets))
            continue
        # An n-gram is a run of term numbers, so its bytes can be interned like a word's.
        grams = Interner(len(starts) // 2)
        starts *= _NUMBER_BYTES
        numbers = grams.add_spans(data, starts, starts + size * _NUMBER_BYTES, overlap=size)
        members = unpack(grams.strings())[0][: grams.nbytes].view(np.int32).reshape(-1, size)
        words = [tokens.terms.take(members[:, place]) for place in range(size)]
        by_size.append(Tokens(pc.binary_join_element_wise(*words, " "), numbers, offsets))
    joined = _side_by_side(by_size)
    # A user's token may hold a space, and so be spelled like an n-gram.
    has_spaces = (unpack(tokens.terms)[0] == ord(" ")).any()
    return joined.respell(joined.terms) if has_spaces else joined


def char_ngrams(words: pa.Array, sizes: tuple[int, int]) -> Tokens:
    """The n-grams of each word with a space on either side. A shorter word counts once, whole."""
    spaced = pc.binary_join_element_wise(" ", words, " ", "")
    data, bounds = unpack(spaced)
    characters = np.flatnonzero(data[: bounds[-1] + 1] & 0xC0 != 0x80).astype(np.int32)
    firsts = offsets_of(pc.utf8_length(spaced).to_numpy())
    lengths = np.diff(firsts)
    grams = Interner()
    by_size = []
    for size in range(sizes[0], sizes[1] + 1):
        counts = np.maximum(lengths - size + 1, int(size == sizes[0]))
        starts, offsets = run_positions(firsts[:-1], firsts[:-1] + counts)
        ends = np.minimum(starts + size, np.repeat(firsts[1:], counts))
        by_size.append((grams.add_spans(data, characters[starts], characters[ends], size), offsets))
    return Tokens(grams.strings(), *_interleave(by_size))


def _side_by_side(parts: list[Tokens]) -> Tokens:
    bases = offsets_of(np.array([len(part.terms) for part in parts]))
    lists = [(part.numbers + base, part.offsets) for part, base in zip(parts, bases, strict=False)]
    return Tokens(pa.concat_arrays([part.terms for part in parts]), *_interleave(lists))


def _interleave(lists: list[tuple[Int32s, Int32s]]) -> tuple[Int32s, Int32s]:
    """For each text, its numbers from the first list, then from the second, and so on."""
    offsets = offsets_of(reduce(np.add, (np.diff(own) for _, own in lists)))
    joined = np.empty(offsets[-1], np.int32)
    starts = offsets[:-1]
    for numbers, own in lists:
        ends = starts + np.diff(own)
        joined[run_positions(starts, ends)[0]] = numbers
        starts = ends
    return joined, offsets
