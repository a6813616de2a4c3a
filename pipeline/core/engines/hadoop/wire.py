"""Records and receipts as lines of text, which is what Hadoop Streaming sorts.

A record is `KEY TAB SIZE base64(zstd(Arrow stream))`, and a receipt is `receipt TAB JSON`.
"""

import base64
from collections.abc import Iterator
from functools import cache

import pyarrow as pa

RECEIPT = b"receipt"
# Hadoop holds several copies of a line, and is slow with long ones.
_RECORD_BYTES = 4 << 20
# Hadoop's hash of a key takes it as a number in base 31, so seven letters can make it anything.
_BASE = 31
_LETTERS = 7
_FIRST_LETTER = ord("A")


@cache
def key_of(partition: int) -> bytes:
    """The number, then letters that make Hadoop's hash of the key equal to it.

    So partitions go to the reducers in turn, however many those are. Hashed as plain numbers,
    sixteen partitions would leave five of sixteen reducers idle.
    """
    number = b"%d" % partition
    shortfall = (partition - hadoop_hash(number + bytes([_FIRST_LETTER] * _LETTERS))) % (1 << 32)
    digits = (shortfall // _BASE**place % _BASE for place in reversed(range(_LETTERS)))
    return number + bytes(_FIRST_LETTER + digit for digit in digits)


def partition_of(key: bytes) -> int:
    return int(key[:-_LETTERS])


def hadoop_hash(key: bytes) -> int:
    """`Text.hashCode`, unsigned, for ASCII."""
    value = 1
    for byte in key:
        value = (_BASE * value + byte) % (1 << 32)
    return value


def encode_rows(rows: pa.Table) -> Iterator[bytes]:
    if len(rows) > 1 and rows.nbytes > _RECORD_BYTES:
        yield from encode_rows(rows[: len(rows) // 2])
        yield from encode_rows(rows[len(rows) // 2 :])
    elif len(rows):
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, rows.schema) as writer:
            writer.write(rows)
        data = stream.getvalue()
        yield b"%d %b" % (data.size, base64.b64encode(pa.compress(data, "zstd")))


def decode_rows(value: bytes) -> pa.Table:
    size, _, text = value.partition(b" ")
    return pa.ipc.open_stream(pa.decompress(base64.b64decode(text), int(size), "zstd")).read_all()
