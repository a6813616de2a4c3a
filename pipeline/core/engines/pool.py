"""Forked workers that never outlive their run."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, Self

from pipeline.core.arrays.startup import keep_freed_memory, trim_startup
from pipeline.errors import PipelineError

Work = Callable[[int, int, Callable[[], None]], list[Any]]

_TICK_SECONDS = 0.1
_work: Work


class Pool:
    """Calls `work(phase, key, on_progress)`. Forking gives the workers it and all imports free."""

    def __init__(self, work: Work, workers: int) -> None:
        self._work = work
        self._others = set(multiprocessing.active_children())
        self._executor = None
        if workers > 1:
            fork = multiprocessing.get_context("fork")
            self._executor = ProcessPoolExecutor(workers, fork, _start_worker, (work,))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._executor:
            for worker in set(multiprocessing.active_children()) - self._others if failure else ():
                worker.kill()
            self._executor.shutdown()

    def run(self, phase: int, keys: Sequence[int], tick: Callable[[float], None]) -> list[Any]:
        """All the tasks' results. If several fail, the error is that of the first key."""
        results = []
        try:
            futures = (
                [self._executor.submit(_run, phase, key) for key in keys] if self._executor else []
            )
            for index, key in enumerate(keys):
                if futures:
                    while wait([futures[index]], _TICK_SECONDS).not_done:
                        tick(index / len(keys))
                    results += futures[index].result()
                else:
                    results += self._work(phase, key, partial(tick, index / len(keys)))
                tick((index + 1) / len(keys))
        except BrokenProcessPool as error:
            raise PipelineError(
                "a worker process was killed, perhaps for want of memory. Try fewer --cores."
            ) from error
        return results


def _start_worker(work: Work) -> None:
    global _work
    _work = work
    trim_startup()
    keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """After `kill -9`, an orphan would go on writing, and hold the output folder's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _run(phase: int, key: int) -> list[Any]:
    return _work(phase, key, lambda: None)
