"""How many tasks a phase gets, and which items go to which mapper."""

import heapq
import math
from collections.abc import Sequence

# A task takes seconds to start, so it should have at least several times that to do.
_TASK_BYTES = 512 << 20


def count_tasks(count: int, size: int, task_bytes: int | None) -> int:
    """For `count` items or partitions, of `size` bytes in all. Each task gets as many as the next.

    A small job's tasks grow in number and in size together, until each is full.
    """
    wanted = size / task_bytes if task_bytes else max(size / _TASK_BYTES, math.isqrt(count), 2)
    each = math.ceil(count / max(math.ceil(wanted), 1))
    return math.ceil(count / max(each, 1))


def deal_out(sizes: Sequence[int], tasks: int) -> list[list[int]]:
    """The indices of each task's items. The largest goes first, to whoever has least."""
    dealt: list[list[int]] = [[] for _ in range(tasks)]
    loads = [(0, task) for task in range(tasks)]
    for index in sorted(range(len(sizes)), key=lambda index: -sizes[index]):
        load, task = loads[0]
        dealt[task].append(index)
        heapq.heapreplace(loads, (load + max(sizes[index], 1), task))
    return [sorted(own) for own in dealt]
