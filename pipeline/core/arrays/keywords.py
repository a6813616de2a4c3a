"""A fixed set of words that a kernel can look up. It knows a word by a hash of its bytes."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.kernel import inline

EMPTY_WORD = 1
ABSENT = -1
_SLOTS = 1 << 14


@inline
def with_byte(word: int, byte: int) -> int:
    """The hash of a word that is one byte longer."""
    return (word * 131 + byte) & 0xFFFFFFFFFFFFF


def keyword_table(values: Iterable[tuple[bytes, int]]) -> Int64s:
    """Open-addressed hashes, and then their values. A repeated word keeps its first value."""
    table = [0] * _SLOTS + [ABSENT] * _SLOTS
    for spelling, value in values:
        word = reduce(with_byte, spelling, EMPTY_WORD)
        slot = word % _SLOTS
        while table[slot]:
            slot = (slot + 1) % _SLOTS
        table[slot], table[_SLOTS + slot] = word, value
    return np.array(table, np.int64)


@inline
def value_of(table: Int64s, word: int) -> int:
    slot = word & (_SLOTS - 1)
    while table[slot] != 0 and table[slot] != word:
        slot = (slot + 1) & (_SLOTS - 1)
    return table[_SLOTS + slot] + 0  # type: ignore[no-any-return]
