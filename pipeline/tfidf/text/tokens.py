"""Texts as sequences of numbered terms."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int32s
from pipeline.core.arrays.interner import intern
from pipeline.core.arrays.kernel import kernel
from pipeline.core.arrays.strings import flags

_NONE, _SEVERAL = -1, -2


@kernel
def _substitute(
    numbers: Int32s,
    offsets: Int32s,
    count: int,
    only: Int32s,
    lists: Int32s,
    list_offsets: Int32s,
    room: int,
    new_numbers: Int32s,
    new_offsets: Int32s,
) -> int:
    """Return the size of the result, of which only what fits in `room` is written."""
    size = 0
    for text in range(count):
        for position in range(offsets[text], offsets[text + 1]):
            number = numbers[position]
            replacement = only[number]
            new_numbers[min(size, room)] = replacement
            size += replacement >= 0
            if replacement == _SEVERAL:
                for listed in range(list_offsets[number], list_offsets[number + 1]):
                    new_numbers[min(size, room)] = lists[listed]
                    size += 1
        new_offsets[text + 1] = size
    return size


@dataclass(frozen=True)
class Tokens:
    """Text `i` reads `terms[numbers[offsets[i]:offsets[i + 1]]]`. The terms are distinct."""

    terms: pa.Array
    numbers: Int32s
    offsets: Int32s

    @staticmethod
    def from_lists(lists: pa.Array) -> "Tokens":
        offsets = lists.offsets.to_numpy()
        return Tokens(*intern(lists.flatten()), offsets - offsets[0])

    def substitute(self, replacements: "Tokens") -> "Tokens":
        """Replace term `i`, wherever it stands, by the whole of text `i` of `replacements`."""
        sizes = np.diff(replacements.offsets)
        only = np.where(sizes, np.int32(_SEVERAL), np.int32(_NONE))
        only[sizes == 1] = replacements.numbers[replacements.offsets[:-1][sizes == 1]]
        offsets = np.zeros_like(self.offsets)
        room = len(self.numbers) + 2 * len(replacements.numbers)
        while True:
            numbers = np.empty(room + 1, np.int32)
            size = _substitute(
                self.numbers, self.offsets, len(offsets) - 1, only,
                replacements.numbers, replacements.offsets, room, numbers, offsets,
            )  # fmt: skip
            if size <= room:
                return Tokens(replacements.terms, numbers[:size], offsets)
            room = size

    def respell(self, spellings: pa.Array) -> "Tokens":
        """Give each term a new spelling. Equal ones merge, and empty ones are dropped."""
        kept = flags(pc.not_equal(spellings, ""))
        terms, numbers = intern(spellings if kept.all() else spellings.filter(pa.array(kept)))
        offsets = np.concatenate([[0], np.cumsum(kept)], dtype=np.int32)
        return self.substitute(Tokens(terms, numbers, offsets))
