"""The exact word rule, run on distinct chunks."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Bytes, Int32s
from pipeline.core.arrays.interner import Interner
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.core.arrays.strings import non_ascii, unpack
from pipeline.tfidf.text.characters import (
    APOSTROPHE,
    CONSONANT,
    IDEOGRAPH,
    KANA,
    LEADING_VOWEL,
    LETTER,
    MARK,
    SEPARATOR,
    code_points,
    kinds,
)
from pipeline.tfidf.text.tokens import Tokens


@inline
def _character(data: Bytes, at: int, stop: int, table: Bytes) -> int:
    """The UTF-8 character at `at`, as its end times 16 plus its kind."""
    if at >= stop:
        return at << 4 | SEPARATOR
    point = data[at] + 0
    size = 1
    if point >= 0x80:
        size = 2 + (point >= 0xE0) + (point >= 0xF0)
        point &= 0x7F >> size
        for position in range(at + 1, at + size):
            point = point << 6 | data[position] & 0x3F
    found: int = (at + size) << 4 | table[point]
    return found


@kernel
def _find_words(
    data: Bytes,
    chunks: Int32s,
    count: int,
    table: Bytes,
    starts: Int32s,
    ends: Int32s,
    offsets: Int32s,
) -> int:
    words = 0
    for chunk in range(count):
        at, stop = chunks[chunk] + 0, chunks[chunk + 1] + 0
        previous = -1  # where the last syllable of an unspaced run began
        while at < stop:
            start = at
            first = _character(data, at, stop, table)
            kind, at = first & 15, first >> 4
            if kind != LETTER and kind < IDEOGRAPH:
                continue
            joins = LETTER if kind == LETTER else CONSONANT if kind == LEADING_VOWEL else MARK
            while True:
                following = _character(data, at, stop, table)
                if following & 15 == APOSTROPHE and kind == LETTER:
                    following = _character(data, following >> 4, stop, table)
                    if following & 15 != LETTER:
                        break
                if following & 15 != MARK and following & 15 != joins:
                    break
                at = following >> 4
                joins = LETTER if kind == LETTER else MARK
            is_word = kind == LETTER
            if not is_word:
                # With no spaces to go by, every pair of syllables is a term. So is a syllable
                # that can be a word by itself.
                run_goes_on = following & 15 >= IDEOGRAPH
                is_word = kind == IDEOGRAPH or (kind != KANA and at > first >> 4)
                if previous >= 0:
                    starts[words], ends[words] = previous, at
                    words += 1
                elif not run_goes_on:
                    is_word = True
                previous = start if run_goes_on else -1
            if is_word:
                starts[words], ends[words] = start, at
                words += 1
        offsets[chunk + 1] = words
    return words


def split_words(chunks: pa.Array, kind_of: Callable[[str], int]) -> Tokens:
    """Each chunk's words, not yet folded."""
    table = kinds(kind_of, code_points(chunks.filter(pa.array(non_ascii(chunks)))))
    data, bounds = unpack(chunks)
    starts, ends = np.empty((2, len(data)), np.int32)
    offsets = np.zeros(len(bounds), np.int32)
    found = _find_words(data, bounds, len(chunks), table, starts, ends, offsets)
    words = Interner(min(found, 1 << 17))
    numbers = words.add_spans(data, starts[:found], ends[:found], overlap=3)
    return Tokens(words.strings(), numbers, offsets)
