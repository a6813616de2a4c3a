"""Bounds checks for kernels' real machine code: every array is put next to forbidden memory."""

import ctypes
import mmap
from collections import Counter
from functools import cache

import numpy as np

from pipeline.core.arrays import kernel

FENCE, ROOM = 1 << 28, 1 << 26

_LIBC = ctypes.CDLL(None)
_LIBC.mmap.restype = ctypes.c_ssize_t
_LIBC.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_LIBC.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


@cache
def _pen(_position):
    """Bytes between two fences, for the argument at one position."""
    base = _LIBC.mmap(None, ROOM + 2 * FENCE, 0, mmap.MAP_PRIVATE | mmap.MAP_ANON, -1, 0)
    assert _LIBC.mprotect(base + FENCE, ROOM, mmap.PROT_READ | mmap.PROT_WRITE) == 0
    return np.frombuffer((ctypes.c_char * ROOM).from_address(base + FENCE), np.uint8)


def _penned(array, position, at_end):
    start = ROOM - array.nbytes if at_end else 0
    # An empty slice would point at the pen's start, wherever it was cut.
    copy = np.ndarray(array.shape, array.dtype, _pen(position), start)
    copy[...] = array
    return copy, _pen(position).ctypes.data + start


def name_of(function):
    return f"{function.__module__}.{function.__name__}"


def fence_kernels():
    """From now on an overrun kills this process. Returns a live count of each kernel's calls."""
    calls, load, raw = Counter(), kernel.load, kernel._raw

    def checked(argument, dtype):
        value = raw(argument, dtype)
        return value if dtype is None else argument

    def fenced(function):
        def call(*arguments):
            calls[name_of(function)] += 1
            arrays = {n: each for n, each in enumerate(arguments) if isinstance(each, np.ndarray)}
            for at_end in (False, True):
                copies, values = {}, list(arguments)
                for position, array in arrays.items():
                    copies[position], values[position] = _penned(array, position, at_end)
                result = load(function)(*values)
            for position, array in arrays.items():
                if array.flags.writeable:
                    array[...] = copies[position]
                else:
                    assert array.tobytes() == copies[position].tobytes(), "wrote to a constant"
            return result

        return call

    kernel.load, kernel._raw = fenced, checked
    return calls
