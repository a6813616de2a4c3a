"""What our tasks remember, and for how long.

Luigi keeps task objects from one build to the next, so nothing may be kept on them. A build is one
`luigi` command or one call of `luigi.build`. Luigi has no hook for it, but each has its own
Worker, which is on the stack of every call to a task, in forked processes too.
"""

import inspect
from collections.abc import Callable, Hashable, Iterator, MutableMapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from luigi.worker import Worker

Value = TypeVar("Value")
Memory = MutableMapping[Hashable, Any]

_builds: WeakKeyDictionary[Any, Memory] = WeakKeyDictionary()
_call: ContextVar[Memory] = ContextVar("call")
_CURRENT = object()


def current_worker() -> Any:
    frame = inspect.currentframe()
    while frame and frame.f_code not in (Worker.add.__code__, Worker.run.__code__):
        frame = frame.f_back
    return frame and frame.f_locals["self"]


def at_end_of_build(finish: Callable[[], object]) -> None:
    """However a build ends, its Worker then closes this queue."""

    def hook() -> ExitStack:
        queue, endings = current_worker()._task_result_queue, ExitStack()
        endings.callback(queue.close)
        queue.close = endings.close
        return endings

    once(build_memory(), "endings", hook).callback(finish)


@contextmanager
def one_call(is_apart: bool = False) -> Iterator[None]:
    """The span of one `complete` or `run`, in which settings are read once."""
    token = _call.set({} if is_apart else call_memory())
    try:
        yield
    finally:
        _call.reset(token)


def call_memory() -> Memory:
    return _call.get({})


def build_memory() -> Memory:
    """Outside a build, it lasts for one call."""
    return _builds.setdefault(worker, {}) if (worker := current_worker()) else call_memory()


def once(memory: Memory, key: Hashable, find: Callable[[], Value]) -> Value:
    if key not in memory:
        memory[key] = find()
    found: Value = memory[key]
    return found


def is_fresh(key: Hashable, stamp: str | None, is_current: Callable[[], bool]) -> bool:
    """Whether something was current when this build first looked, or has been made since.

    Each making leaves a new stamp. So a job over a growing log runs once in a build, not for ever.
    """
    first = once(build_memory(), key, lambda: _CURRENT if is_current() else stamp)
    return first is _CURRENT or stamp not in (None, first)


def is_remade(key: Hashable) -> bool:
    """Whether `is_fresh` found that this build must make the thing again."""
    return build_memory().get(key, _CURRENT) is not _CURRENT
