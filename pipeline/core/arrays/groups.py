"""Working on rows by group: ragged lists, sums by key, and partitions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.core.arrays.dtypes import Int32s, Int64s
from pipeline.core.arrays.strings import offsets_of


def reduce_runs(operation: np.ufunc, values: NDArray[Any], offsets: Int32s) -> NDArray[Any]:
    """Reduce each run `values[offsets[i]:offsets[i + 1]]`. An empty run gives 0."""
    dtype = np.float64 if values.dtype.kind == "f" else np.int64
    filled = offsets[1:] > offsets[:-1]
    result = np.zeros(len(filled), dtype)
    result[filled] = operation.reduceat(values, offsets[:-1][filled], dtype=dtype)
    return result


def run_positions(starts: Int32s, ends: Int32s) -> tuple[Int32s, Int32s]:
    """Every position from each start up to its end, and each run's offset among them."""
    offsets = offsets_of(ends - starts)
    positions = np.repeat(starts - offsets[:-1], ends - starts)
    positions += np.arange(offsets[-1], dtype=np.int32)
    return positions, offsets


def sum_by_key(keys: Int32s, values: NDArray[Any], size: int) -> Int64s:
    sums = np.zeros(size, np.int64)
    np.add.at(sums, keys, values.astype(np.int64, copy=False))
    return sums


def partition(table: pa.Table, keys: NDArray[Any]) -> Iterator[tuple[int, pa.Table]]:
    """The rows of each small non-negative key, in their own order."""
    sizes = np.bincount(keys)
    if np.count_nonzero(sizes) > 1:
        # NumPy sorts the narrow integer types by radix.
        table = table.take(np.argsort(keys.astype(np.min_scalar_type(len(sizes))), kind="stable"))
    starts = np.cumsum(sizes) - sizes
    for key in np.flatnonzero(sizes):
        yield int(key), table.slice(starts[key], sizes[key])


def column(table: pa.Table, name: str) -> pa.Array:
    """One column as one contiguous array."""
    chunks = table[name]
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def slices(offsets: NDArray[Any], size: int) -> Iterator[tuple[int, int]]:
    """Ranges of whole runs, each holding at most `size` values, or else one run."""
    start = 0
    while start < len(offsets) - 1:
        fitting = (
            int(np.searchsorted(offsets, min(int(offsets[start]) + size, offsets[-1]), "right")) - 1
        )
        stop = max(fitting, start + 1)
        yield start, stop
        start = stop
