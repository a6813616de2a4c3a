"""Letting Luigi find our tasks by name, whichever of the two is imported first.

Importing Luigi here would add half again to the time of a search, which has no use for it.
"""

import gc
import importlib
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from pipeline.errors import PipelineError, StoppedError, check_addresses, explained, print_error


def register_with_luigi(modules: Iterable[str]) -> None:
    """`modules` hold the tasks. The first is TFIDF's."""
    if "luigi" in sys.modules:
        _add_hook(*modules)
    else:
        sys.meta_path.insert(0, _AfterLuigi(partial(_add_hook, *modules)))


@cache
def import_tasks(*modules: str) -> None:
    was_collecting = gc.isenabled()
    gc.disable()  # Imports make no garbage, and looking for it would take a fifth of their time.
    try:
        for module in ("numpy", *modules):  # NumPy loads faster near the top of the stack.
            importlib.import_module(module)
    finally:
        if not gc.get_freeze_count():  # This files them as old, without the search.
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()


def _add_hook(*modules: str) -> None:
    import luigi

    class Hook(luigi.Config):  # type: ignore[misc]
        """Luigi asks every class for its name whenever it looks up a task.

        That is also the only call that we get between its parsing a command and reading its own
        settings, when the root task is not ours, as in a backfill.
        """

        @classmethod
        def get_task_family(cls) -> str:
            _prepare(*modules)
            return "pipeline"


def _prepare(*modules: str) -> None:
    from luigi.cmdline_parser import CmdlineParser

    # Luigi publishes its parser only once that is done, and so after our imports.
    frames = (frame for frame, _ in traceback.walk_stack(None))
    parsing = next((f for f in frames if f.f_code is CmdlineParser.__init__.__code__), None)
    found = parsing.f_locals if parsing else getattr(CmdlineParser.get_instance(), "__dict__", {})
    if (typed := found.get("known_args")) is None and parsing:
        return  # It is only looking for --module so far.
    if typed and typed.core_module == "pipeline":
        if typed.root_task == "TFIDF" and not typed.core_help_all:
            modules = modules[:1]  # The others would add a tenth to its start.
        if modules[0] not in sys.modules:
            _start_command(*modules)
    import_tasks(*modules)
    from pipeline.core.tasks import command

    command.adopt()


def _start_command(*modules: str) -> None:
    """Until the command has its own handlers, a failure or a signal still gets one line."""

    def fail(error: PipelineError) -> NoReturn:
        print_error(error)
        os._exit(error.exit_code)  # A library's import would turn an exception into its own.

    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: fail(StoppedError.by(number)))
    try:
        check_addresses()
        with explained():
            import_tasks(*modules)
    except PipelineError as error:
        fail(error)


class _AfterLuigi:
    """An import finder that changes no import. It calls back once Luigi is in, and then leaves."""

    def __init__(self, call_back: Callable[[], None]) -> None:
        self._call_back = call_back

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self and name == "luigi")
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_call_back(module: ModuleType) -> None:
                execute(module)
                if self in sys.meta_path:
                    sys.meta_path.remove(self)
                    self._call_back()

            spec.loader.exec_module = execute_and_call_back  # type: ignore[method-assign]
        return spec
