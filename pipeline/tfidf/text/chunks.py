"""The first, rough cut of text: chunks that no word crosses.

This is the only pass over every byte. The exact word rule then runs on distinct chunks alone.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.bits import bytes_between, low_bits, trailing_zeros, without_lowest_bit
from pipeline.core.arrays.dtypes import Bytes, Int32s
from pipeline.core.arrays.interner import Interner
from pipeline.core.arrays.kernel import kernel
from pipeline.core.arrays.strings import unpack


@kernel
def _find_chunks(
    data: Bytes,
    texts: Int32s,
    count: int,
    spaces_only: int,
    starts: Int32s,
    ends: Int32s,
    offsets: Int32s,
) -> int:
    opened = closed = 0
    for text in range(count):
        stop = texts[text + 1]
        carry = 0
        for at in range(texts[text], stop + 1, 64):
            if spaces_only:
                inside = ~(bytes_between(data, at, 9, 13) | bytes_between(data, at, 32, 32))
            else:
                inside = (
                    bytes_between(data, at, 0x61, 0x7A)  # a-z
                    | bytes_between(data, at, 0x30, 0x39)  # 0-9
                    | bytes_between(data, at, 0x5F, 0x5F)  # _
                    | bytes_between(data, at, 0x27, 0x27)  # '
                    | bytes_between(data, at, 0x80, 0xFF)
                )
            inside = low_bits(inside, stop - at)
            follows = inside << 1 | carry
            carry = inside >> 63 & 1
            first, last = inside & ~follows, ~inside & follows
            while first:
                starts[opened] = at + trailing_zeros(first)
                first = without_lowest_bit(first)
                opened += 1
            while last:
                ends[closed] = at + trailing_zeros(last)
                last = without_lowest_bit(last)
                closed += 1
        offsets[text + 1] = opened
    return opened


def number_chunks(texts: pa.Array, chunks: Interner, spaces_only: bool) -> tuple[Int32s, Int32s]:
    """The numbers of the texts' chunks, in order, and each text's offset among them.

    ASCII white space ends a chunk. Unless `spaces_only`, so does ASCII punctuation.
    Every rule lowers ASCII, and doing that first leaves fewer distinct chunks.
    """
    data, bounds = unpack(pc.ascii_lower(texts))
    starts, ends = np.empty((2, len(data) // 2 + len(bounds)), np.int32)
    offsets = np.zeros(len(bounds), np.int32)
    found = _find_chunks(data, bounds, len(texts), spaces_only, starts, ends, offsets)
    return chunks.add_spans(data, starts[:found], ends[:found]), offsets
