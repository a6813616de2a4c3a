"""Processor instructions for kernels. Each body says what `compiler` emits in its place."""

from pipeline.core.arrays.dtypes import Bytes

# Kernels may read this far past the bytes that they are given.
PADDING = 64


def _signed(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def load_word(data: Bytes, position: int) -> int:
    """Eight bytes as one little-endian integer."""
    return int.from_bytes(data[position : position + 8].tobytes(), "little", signed=True)


def store_word(data: Bytes, position: int, word: int) -> int:
    data[position : position + 8] = list(word.to_bytes(8, "little", signed=True))
    return word


def bytes_between(data: Bytes, position: int, low: int, high: int) -> int:
    """One bit for each of 64 bytes, set where low <= byte <= high."""
    window = data[position : position + 64]
    return _signed(sum(1 << bit for bit, byte in enumerate(window) if low <= byte <= high))


def trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1 if value else 64


def without_lowest_bit(value: int) -> int:
    return _signed(value & (value - 1))


def low_bits(value: int, count: int) -> int:
    """The lowest `count` bits: none if it is negative, and all from 64 up."""
    return _signed(value & ((1 << max(count, 0)) - 1))


def mix(left: int, right: int) -> int:
    """The two halves of a 128-bit product, folded together: the core of a hash function."""
    product = (left % 2**64) * (right % 2**64)
    return _signed(product ^ (product >> 64))
