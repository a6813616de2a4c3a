"""Working through any number of tables in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")


def in_runs(items: Iterable[Item], size_of: Callable[[Item], int], size: int) -> list[list[Item]]:
    """The items in order, in runs of about `size`."""
    runs: dict[int, list[Item]] = {}
    taken = 0
    for item in items:
        runs.setdefault(taken // (size + 1), []).append(item)
        taken += size_of(item)
    return list(runs.values())


def in_batches(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """Join tables until they hold `size` bytes."""
    held, held_bytes = [], 0
    for table in tables:
        held.append(table)
        if (held_bytes := held_bytes + table.nbytes) >= size:
            yield _joined(held)
            held, held_bytes = [], 0
    if held_bytes:
        yield _joined(held)


def fold(merge: Callable[[pa.Table], pa.Table], tables: Iterable[pa.Table], size: int) -> pa.Table:
    """Merge one or more tables, a batch at a time. Merging merged rows must change nothing."""
    held: list[pa.Table] = []
    room = size
    for table in tables:
        if room < 0:
            held = [merge(_joined(held))]
            # Waiting for as much again keeps the work linear where merging shrinks little.
            room = max(size, held[0].nbytes)
        held.append(table)
        room -= table.nbytes
    return merge(_joined(held))


def _joined(tables: list[pa.Table]) -> pa.Table:
    """Their integers may differ in width."""
    return pa.concat_tables(tables, promote_options="permissive")
