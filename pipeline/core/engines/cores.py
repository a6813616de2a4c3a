"""How many workers this machine, or this container, has room for."""

import math
import os
from contextlib import suppress
from pathlib import Path

WORKER_BYTES = 400 << 20
_CGROUPS = Path("/sys/fs/cgroup")


def available_cores() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    limits: list[float] = [len(allowed) if allowed else os.cpu_count() or 1]
    limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // WORKER_BYTES)
    for folder in _own_cgroups():
        for quota in (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")):
            if (numbers := _read_numbers(folder, *quota)) and numbers[0] > 0:
                limits.append(math.ceil(numbers[0] / numbers[1]))
        for memory in ("memory.max", "memory/memory.limit_in_bytes"):
            limits += [size // WORKER_BYTES for size in _read_numbers(folder, memory)]
    return max(int(min(limits)), 1)


def _own_cgroups() -> list[Path]:
    """A limit on any group above this process binds it too."""
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        return [_CGROUPS / group for group in (own, *own.parents)]
    return []


def _read_numbers(folder: Path, *names: str) -> list[int]:
    """Nothing, where a file is absent or says "max"."""
    with suppress(OSError, ValueError):
        return [int(word) for name in names for word in (folder / name).read_text().split()]
    return []
