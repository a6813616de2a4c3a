"""The k best of many entries. The higher value is better, and then the lower key."""

import numpy as np

from pipeline.core.arrays.dtypes import Floats, Int32s
from pipeline.core.arrays.kernel import inline, kernel
from pipeline.core.arrays.strings import offsets_of


@inline
def _is_worse(keys: Int32s, values: Floats, one: int, other: int) -> bool:
    is_worse: bool = values[one] < values[other] or (
        values[one] == values[other] and keys[one] > keys[other]
    )
    return is_worse


@inline
def _sink(keys: Int32s, values: Floats, heap: Int32s, root: int, size: int, node: int) -> None:
    entry = heap[root + node]
    while 2 * node + 1 < size:
        child = root + 2 * node + 1
        if child + 1 < root + size and _is_worse(keys, values, heap[child + 1], heap[child]):
            child += 1
        if not _is_worse(keys, values, heap[child], entry):
            break
        heap[root + node] = heap[child]
        node = child - root
    heap[root + node] = entry


@inline
def gather_best(
    keys: Int32s, values: Floats, start: int, stop: int, heap: Int32s, root: int, size: int
) -> None:
    """Put the places of the `size` best entries in `heap`, from `root`, with the worst first."""
    for node in range(size - 1, -1, -1):
        heap[root + node] = start + node
        _sink(keys, values, heap, root, size, node)
    if size:
        least = values[heap[root]]
        for entry in range(start + size, stop):
            if values[entry] >= least and _is_worse(keys, values, heap[root], entry):
                heap[root] = entry
                _sink(keys, values, heap, root, size, 0)
                least = values[heap[root]]


@kernel
def _best_in_runs(
    keys: Int32s, values: Floats, offsets: Int32s, runs: int, places: Int32s, kept: Int32s
) -> int:
    for run in range(runs):
        root, size = kept[run], kept[run + 1] - kept[run]
        gather_best(keys, values, offsets[run], offsets[run + 1], places, root, size)
        for last in range(size - 1, 0, -1):
            places[root], places[root + last] = places[root + last], places[root]
            _sink(keys, values, places, root, last, 0)
    return runs


def best_in_runs(keys: Int32s, values: Floats, offsets: Int32s, k: int) -> tuple[Int32s, Int32s]:
    """The places of each run's k best entries, best first, and each run's offset among them."""
    kept = offsets_of(np.minimum(np.diff(offsets), min(k, len(values))))
    places = np.empty(kept[-1], np.int32)
    _best_in_runs(keys, values, offsets, len(offsets) - 1, places, kept)
    return places, kept
