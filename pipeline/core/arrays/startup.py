"""Savings for a process that is all ours: a command, or a task on a cluster."""

import ctypes
import gc
import sys

import pyarrow as pa

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_BYTES = 32 << 20


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def trim_startup() -> None:
    # Where pandas is installed, Arrow's first array imports it, in every worker of every step.
    # Arrow tries only once, so let that try fail.
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(finder)
    # What the imports made is never garbage. Forked workers, and the exit, need not visit it.
    gc.freeze()


def keep_freed_memory() -> None:
    """Each block needs the arrays that the last one freed. glibc would hand those back to the
    system, and a tenth of a run would go on faulting them in again."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _KEPT_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 4 * _KEPT_BYTES)
        # One heap for Arrow and NumPy, or each would keep its own peak.
        pa.set_memory_pool(pa.system_memory_pool())
