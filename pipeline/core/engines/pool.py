"""Workers that never outlive their run: forked processes where that is safe, or else threads."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import (
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing.process import BaseProcess
from typing import Any, Self

from pipeline.core.arrays.startup import keep_freed_memory, trim_startup
from pipeline.core.storage.hdfs_streams import CLOSING
from pipeline.errors import PipelineError

Work = Callable[[int, int, Callable[[], None]], list[Any]]

_TICK_SECONDS = 0.1
_work: Work


class Pool:
    """Calls `work(phase, key, on_progress)`. Forking gives the workers it and all imports free."""

    def __init__(self, work: Work, workers: int) -> None:
        self._work = work
        self._executor: Executor | None = None
        self._processes: set[BaseProcess] = set()
        self._has_failed = False
        if workers > 1 and _may_fork():
            others = set(multiprocessing.active_children())
            fork = multiprocessing.get_context("fork")
            self._executor = ProcessPoolExecutor(workers, fork, _start_worker, (work,))
            self._executor.submit(int)  # which forks them all
            self._processes = set(multiprocessing.active_children()) - others
        elif workers > 1:
            self._executor = ThreadPoolExecutor(workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._has_failed = failure is not None
        for process in self._processes if self._has_failed else ():
            process.kill()
        if self._executor:
            self._executor.shutdown()

    def run(self, phase: int, keys: Sequence[int], tick: Callable[[float], None]) -> list[Any]:
        """All the tasks' results. If several fail, the error is that of the first key."""
        results = []
        try:
            futures = self._submit(phase, keys)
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

    def _submit(self, phase: int, keys: Sequence[int]) -> list[Future[list[Any]]]:
        run = self._run_in_thread if isinstance(self._executor, ThreadPoolExecutor) else _run
        return [self._executor.submit(run, phase, key) for key in keys] if self._executor else []

    def _run_in_thread(self, phase: int, key: int) -> list[Any]:
        self._give_up_after_failure()
        return self._work(phase, key, self._give_up_after_failure)

    def _give_up_after_failure(self) -> None:
        """A thread cannot be killed."""
        if self._has_failed:
            raise CancelledError


def _may_fork() -> bool:
    """A child keeps the locks that other threads held, and a pool's worker may have no children.

    Daemon threads, such as Luigi's and a notebook's, are taken to be housekeeping.
    """
    working = [each for each in threading.enumerate() if not each.daemon and each.name != CLOSING]
    return working == [threading.current_thread()] and not multiprocessing.current_process().daemon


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
