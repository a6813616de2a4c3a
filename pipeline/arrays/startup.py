"""Savings for a process that is all ours: a command, or a task on a cluster."""

import gc
import sys

import pyarrow as pa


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
