"""Numbering distinct byte strings: the loop that most of a run's time goes through."""

import secrets

import numpy as np
import pyarrow as pa

from pipeline.arrays.bits import PADDING, load_word, low_bits, mix
from pipeline.arrays.kernel import Bytes, Int32s, Int64s, inline, kernel
from pipeline.arrays.strings import pack, unpack

# A string's key is two words. Up to this length they are the string itself, and its length.
_INLINE = 15
_LONG = 127 << 56
_SALT_A = 0x2D358DCCAA6C78A5
_SALT_B = 0x4B33A62ED433D4A3
_SALT_C = 0x4D5A2DA51DE1AA47
# Numbers follow first appearance, so a seed that no corpus can foresee changes no result.
_SEED = secrets.randbits(62)


@inline
def _key(data: Bytes, start: int, size: int, seed: int) -> tuple[int, int]:
    head = low_bits(load_word(data, start), 8 * size)
    if size <= _INLINE:
        return head, low_bits(load_word(data, start + 8), 8 * size - 64) | size << 56
    digest = size ^ seed
    for position in range(8, size, 8):
        word = low_bits(load_word(data, start + position), 8 * (size - position))
        digest = mix(digest ^ word ^ _SALT_A, _SALT_C)
    return head, low_bits(digest, 56) | _LONG


@inline
def _hash(head: int, tail: int, seed: int) -> int:
    return mix(mix(head ^ seed ^ _SALT_A, tail ^ _SALT_B), _SALT_C)


@kernel
def _intern(
    data: Bytes,
    starts: Int32s,
    ends: Int32s,
    count: int,
    numbers: Int32s,
    slots: Int32s,
    mask: int,
    keys: Int64s,
    heap: Bytes,
    offsets: Int32s,
    known: Int64s,
    seed: int,
) -> int:
    """Number spans until the table is full, and return how many. Slots hold a number plus 1."""
    distinct = known[0]
    for number in range(known[1], distinct):  # After the table has grown, put the old keys back.
        slot = _hash(keys[2 * number], keys[2 * number + 1], seed) & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = number + 1
    done = 0
    while done < count and distinct <= mask >> 2:
        start = starts[done]
        size = ends[done] - start
        head, tail = _key(data, start, size, seed)
        slot = _hash(head, tail, seed) & mask
        while True:
            number = slots[slot] - 1
            if number < 0:
                number = distinct
                distinct += 1
                slots[slot] = distinct
                keys[2 * number], keys[2 * number + 1] = head, tail
                stored = offsets[number]
                for position in range(size):
                    heap[stored + position] = data[start + position]
                offsets[distinct] = stored + size
                break
            if (keys[2 * number] ^ head) | (keys[2 * number + 1] ^ tail) == 0:
                if size <= _INLINE:
                    break
                stored = offsets[number]
                differs = offsets[number + 1] - stored - size
                position = 8
                while position < size and not differs:
                    word = load_word(heap, stored + position) ^ load_word(data, start + position)
                    differs = low_bits(word, 8 * (size - position))
                    position += 8
                if not differs:
                    break
            slot = (slot + 1) & mask
        numbers[done] = number
        done += 1
    known[0] = known[1] = distinct
    return done


@kernel
def _hash_all(data: Bytes, offsets: Int32s, count: int, seed: int, hashes: Int64s) -> int:
    for index in range(count):
        head, tail = _key(data, offsets[index], offsets[index + 1] - offsets[index], seed)
        hashes[index] = low_bits(_hash(head, tail, seed), 63)
    return count


class Interner:
    """Gives each distinct string a number, from 0, in order of first appearance."""

    def __init__(self, expected: int = 1 << 12) -> None:
        self._known = np.zeros(2, np.int64)  # strings stored, and how many of them have slots
        self._keys = np.empty(0, np.int64)
        self._offsets = np.zeros(1, np.int32)
        self._heap = np.empty(0, np.uint8)
        self._reserve(1 << expected.bit_length())

    def __len__(self) -> int:
        return int(self._known[0])

    @property
    def nbytes(self) -> int:
        return int(self._offsets[len(self)])

    def add(self, strings: pa.Array) -> Int32s:
        data, offsets = unpack(strings)
        return self.add_spans(data, offsets[:-1], offsets[1:])

    def add_spans(self, data: Bytes, starts: Int32s, ends: Int32s, overlap: int = 1) -> Int32s:
        """Number spans of padded `data`. No byte lies in more than `overlap` of them."""
        if (room := self.nbytes + overlap * len(data) + PADDING) > len(self._heap):
            self._heap = _grown(self._heap, self.nbytes, room + self.nbytes)
        numbers = np.empty(len(starts), np.int32)
        done = 0
        while True:
            done += _intern(
                data, starts[done:], ends[done:], len(starts) - done, numbers[done:],
                self._slots, len(self._slots) - 1, self._keys, self._heap, self._offsets,
                self._known, _SEED,
            )  # fmt: skip
            if done == len(starts):
                return numbers
            self._reserve(len(self) * (4 if len(self) < 1 << 18 else 2))

    def strings(self, kind: pa.DataType | None = None) -> pa.Array:
        return pack(self._heap[: self.nbytes], self._offsets[: len(self) + 1], kind)

    def _reserve(self, capacity: int) -> None:
        self._slots = np.zeros(4 * capacity, np.int32)
        self._keys = _grown(self._keys, 2 * len(self), 2 * capacity)
        self._offsets = _grown(self._offsets, len(self) + 1, capacity + 1)
        self._known[1] = 0


def _grown(array: "np.ndarray", used: int, size: int) -> "np.ndarray":
    larger = np.empty(size, array.dtype)
    larger[:used] = array[:used]
    return larger


def intern(strings: pa.Array) -> tuple[pa.Array, Int32s]:
    """The distinct strings, and each string's place among them."""
    interner = Interner(min(len(strings), (1 << 18) - 1))
    numbers = interner.add(strings)
    return interner.strings(strings.type), numbers


def stable_hash(strings: pa.Array, seed: int = 0) -> Int64s:
    """Non-negative hashes that are the same in every process and on every machine."""
    data, offsets = unpack(strings)
    hashes = np.empty(len(strings), np.int64)
    _hash_all(data, offsets, len(strings), seed, hashes)
    return hashes
