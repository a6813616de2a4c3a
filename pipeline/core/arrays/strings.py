"""Arrow string arrays as the bytes and offsets that kernels read, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.core.arrays.bits import PADDING
from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s


def padded(data: Any) -> Bytes:
    """A copy of any buffer, followed by the zeros that kernels may read."""
    return np.concatenate([np.frombuffer(data, np.uint8), np.zeros(PADDING, np.uint8)])


def unpack(strings: pa.Array) -> tuple[Bytes, Int32s]:
    """The padded bytes of a `string` or `binary` array, and offsets into them from 0."""
    data, offsets = joined(strings)
    return padded(data), offsets


def joined(strings: pa.Array) -> tuple[pa.Buffer, Int32s]:
    """The same, with no copy and no padding."""
    if strings.type not in (pa.string(), pa.binary()):
        raise TypeError(f"expected string or binary, not {strings.type}")
    if len(strings) == 0:
        return pa.py_buffer(b""), np.zeros(1, np.int32)
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset)
    return (data or pa.py_buffer(b""))[bounds[0] : bounds[-1]], bounds - bounds[0]


def pack(data: Any, offsets: Int32s, kind: pa.DataType | None = None) -> pa.Array:
    """A string array over `data`, with no copy and no check of its encoding."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind or pa.string(), len(offsets) - 1, buffers)


def offsets_of(sizes: NDArray[Any]) -> Int32s:
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def flags(mask: pa.Array) -> Bools:
    result: Bools = mask.to_numpy(zero_copy_only=False)
    return result


def rewrite(strings: pa.Array, chosen: Bools, function: Callable[[str], str]) -> pa.Array:
    """Pass the chosen strings through Python, and leave the rest in Arrow."""
    if not chosen.any():
        return strings
    mask = pa.array(chosen)
    rewritten = pa.array(list(map(function, strings.filter(mask).to_pylist())), pa.string())
    return pc.replace_with_mask(strings, mask, rewritten)


def non_ascii(strings: pa.Array) -> Bools:
    return ~flags(pc.string_is_ascii(strings))


def is_utf8(data: bytes) -> bool:
    """Several times as fast as decoding."""
    try:
        pack(data, np.array([0, len(data)], np.int32)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
