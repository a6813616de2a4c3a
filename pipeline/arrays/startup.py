"""Savings for a process that is all ours: a command, or a task on a cluster."""

import gc
import sys

import pyarrow as pa


def trim_startup() -> None:
    # Where pandas is installed, Arrow's first array imports it, in every worker of every step.
    # Arrow tries only once, so let that try fail.
    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
        try:
            pa.array([0])
        finally:
            del sys.modules["pandas"]
    # What the imports made is never garbage. Forked workers, and the exit, need not visit it.
    gc.freeze()
