"""Keeping an output folder's lock from one task of a run to the next."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from luigi.rpc import RemoteScheduler

from pipeline.core.tasks import command
from pipeline.core.tasks.builds import at_end_of_build, build_memory, current_worker, once


@contextmanager
def holding(
    job: str, claim: Callable[[], AbstractContextManager[None]], is_last: bool
) -> Iterator[None]:
    """Afterwards the lock is kept, unless the run has ended or may go on in another process."""

    def take() -> ExitStack:
        (stack := ExitStack()).enter_context(claim())
        return stack

    stack = once(build_memory(), ("claim", job), take)
    is_kept = False
    try:
        yield
        is_kept = not is_last and _goes_on_here()
    finally:
        if is_kept:
            at_end_of_build(stack.close)
        else:
            build_memory().pop(("claim", job), None)
            stack.close()


def _goes_on_here() -> bool:
    """A central scheduler may give the next task to another worker, unless it is our command's."""
    if (
        not (worker := current_worker())
        or multiprocessing.current_process() in worker._running_tasks.values()
    ):
        return False
    return command.is_running() or not isinstance(worker._scheduler, RemoteScheduler)
