"""Numbering distinct byte strings: the loop that most of a run's time goes through."""

import secrets
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.core.arrays.bits import PADDING, load_word, low_bits, mix, store_word
from pipeline.core.arrays.dtypes import Bytes, Int32s, Int64s
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.core.arrays.strings import pack, unpack

# A string's key is two words. Up to this length they are the string itself, and its length.
_INLINE = 15
# Entry k keeps the first k - 8 bytes of a word.
_MASKS = np.array([low_bits(-1, 8 * size) for size in range(-8, _INLINE + 1)], np.int64)
_BATCH = 256
_LONG = 127 << 56
_SALT_A = 0x2D358DCCAA6C78A5
_SALT_B = 0x4B33A62ED433D4A3
_SALT_C = 0x4D5A2DA51DE1AA47
# Numbers follow first appearance, so a seed that no corpus can foresee changes no result.
_SEED = secrets.randbits(62)


@inline
def _key(data: Bytes, start: int, size: int, masks: Int64s, seed: int) -> tuple[int, int]:
    head = load_word(data, start)
    if size <= _INLINE:
        return head & masks[size + 8], load_word(data, start + 8) & masks[size] | size << 56
    digest = size ^ seed
    for position in range(8, size, 8):
        word = low_bits(load_word(data, start + position), 8 * (size - position))
        digest = mix(digest ^ word ^ _SALT_A, _SALT_C)
    return head, low_bits(digest, 56) | _LONG


@inline
def _hash(head: int, tail: int, seed: int) -> int:
    return mix(head ^ seed ^ _SALT_A, tail ^ _SALT_B)


@inline
def are_equal(left: Bytes, left_start: int, right: Bytes, right_start: int, size: int) -> bool:
    for position in range(0, size, 8):
        word = load_word(left, left_start + position) ^ load_word(right, right_start + position)
        if low_bits(word, 8 * (size - position)):
            return False
    return True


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
    batch: Int64s,
    masks: Int64s,
    seed: int,
) -> int:
    """Number spans until the table is full, and return how many.

    A slot holds a number plus 1, and that string's key is at twice that in `keys`.
    """
    distinct = known[0]
    for entry in range(known[1] + 1, distinct + 1):  # The table has grown: put the keys back.
        slot = _hash(keys[2 * entry], keys[2 * entry + 1], seed) & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = entry
    done = 0
    while done < count and distinct + _BATCH <= (mask + 1) >> 2:
        # Most spans are short, known, and in their first slot. Finding those takes no branch,
        # so the processor can wait for many cache misses at once.
        size = min(count - done, _BATCH)
        for index in range(size):
            start = starts[done + index]
            head, tail = _key(data, start, ends[done + index] - start, masks, seed)
            batch[4 * index], batch[4 * index + 1] = head, tail
            batch[4 * index + 2] = _hash(head, tail, seed) & mask
        for index in range(size):
            numbers[done + index] = slots[batch[4 * index + 2]] - 1
        others = 0
        for index in range(size):
            entry = numbers[done + index] + 1
            head, tail = batch[4 * index], batch[4 * index + 1]
            batch[4 * others + 3] = index
            others += ((keys[2 * entry] ^ head) | (keys[2 * entry + 1] ^ tail) | tail >> 60) != 0
        for other in range(others):
            index = batch[4 * other + 3]
            head, tail, slot = batch[4 * index], batch[4 * index + 1], batch[4 * index + 2]
            start = starts[done + index]
            length = ends[done + index] - start
            while slots[slot]:
                entry = slots[slot]
                if keys[2 * entry] == head and keys[2 * entry + 1] == tail:
                    stored = offsets[entry - 1]
                    if offsets[entry] - stored == length and are_equal(
                        heap, stored, data, start, length
                    ):
                        break
                slot = (slot + 1) & mask
            if not slots[slot]:
                stored = offsets[distinct]
                distinct += 1
                slots[slot] = distinct
                keys[2 * distinct], keys[2 * distinct + 1] = head, tail
                offsets[distinct] = stored + length
                for position in range(0, length, 8):
                    store_word(heap, stored + position, load_word(data, start + position))
            numbers[done + index] = slots[slot] - 1
        done += size
    known[0] = known[1] = distinct
    return done


@kernel
def _hash_all(
    data: Bytes, offsets: Int32s, count: int, masks: Int64s, seed: int, hashes: Int64s
) -> int:
    for index in range(count):
        head, tail = _key(data, offsets[index], offsets[index + 1] - offsets[index], masks, seed)
        hashes[index] = low_bits(mix(_hash(head, tail, seed), _SALT_C), 63)
    return count


class Interner:
    """Gives each distinct string a number, from 0, in order of first appearance."""

    def __init__(self, expected: int = 1 << 12) -> None:
        self._known = np.zeros(2, np.int64)  # strings stored, and how many of them have slots
        self._keys = np.full(2, -1, np.int64)  # An empty slot's key is like no string's.
        self._offsets = np.zeros(1, np.int32)
        self._heap = np.empty(0, np.uint8)
        self._reserve(1 << (expected + _BATCH).bit_length())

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
                self._known, np.empty(4 * _BATCH, np.int64), _MASKS, _SEED,
            )  # fmt: skip
            if done == len(starts):
                return numbers
            self._reserve(len(self._slots) // (1 if len(self) < 1 << 17 else 2))

    def strings(self, kind: pa.DataType | None = None) -> pa.Array:
        return pack(self._heap[: self.nbytes], self._offsets[: len(self) + 1], kind)

    def _reserve(self, capacity: int) -> None:
        self._slots = np.zeros(4 * capacity, np.int32)
        self._keys = _grown(self._keys, 2 * len(self) + 2, 2 * capacity + 2)
        self._offsets = _grown(self._offsets, len(self) + 1, capacity + 1)
        self._known[1] = 0


def _grown(array: NDArray[Any], used: int, size: int) -> NDArray[Any]:
    larger = np.empty(size, array.dtype)
    larger[:used] = array[:used]
    return larger


def intern(strings: pa.Array) -> tuple[pa.Array, Int32s]:
    """The distinct strings, and each string's place among them."""
    interner = Interner(min(len(strings), 1 << 17))
    numbers = interner.add(strings)
    return interner.strings(strings.type), numbers


def stable_hash(strings: pa.Array, seed: int = 0) -> Int64s:
    """Non-negative hashes that are the same in every process and on every machine."""
    data, offsets = unpack(strings)
    hashes = np.empty(len(strings), np.int64)
    _hash_all(data, offsets, len(strings), _MASKS, seed, hashes)
    return hashes
