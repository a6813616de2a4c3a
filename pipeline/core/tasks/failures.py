"""How our command fails: with one line, and the exit code of that kind of failure."""

import logging
import mmap
import os
import re
import signal
import threading
from functools import cache
from typing import Any, NoReturn

import luigi
from luigi.parameter import ParameterException
from luigi.retcodes import retcode
from luigi.rpc import RPCError

from pipeline.core.tasks.builds import current_worker
from pipeline.errors import (
    InputError,
    PipelineError,
    ServiceError,
    StoppedError,
    UsageError,
    print_error,
)


class _ExitCode:
    """Luigi's exit codes are fixed before the run, and it has no hook to choose one after.

    So this stands in for them. It is in shared memory, since tasks may fail in forked workers.
    """

    def __init__(self) -> None:
        self._shared, self._printed = mmap.mmap(-1, 1), set[str]()
        self._codes, self._process = retcode(), os.getpid()
        config = luigi.configuration.get_config()
        for name in self._codes.get_param_names():
            if not config.has_option("retcode", name):
                setattr(self._codes, name, PipelineError.exit_code)
        self._usual, self._codes.task_failed = self._codes.task_failed, self

    def __mul__(self, has_failed: int) -> int:
        """Luigi multiplies each code by whether its case arose."""
        return int(self._shared[0] or self._usual) * has_failed

    def report(self, error: object) -> None:
        is_echo = isinstance(error, StoppedError) and os.getpid() != self._process
        if isinstance(error, PipelineError) and not is_echo and str(error) not in self._printed:
            self._printed.add(str(error))
            print_error(error)
            self._shared[0] = error.exit_code
            for name in set(self._codes.get_param_names()) - {"task_failed"}:
                setattr(self._codes, name, error.exit_code)


@cache
def take_over_failures() -> None:
    report = _ExitCode().report

    def keep(record: logging.LogRecord) -> bool:
        """Luigi logs each failure with its traceback, which ours do not need."""
        error = record.exc_info[1] if record.exc_info else None
        report(error := _unanswered(error) if isinstance(error, RPCError) else error)
        return not isinstance(error, PipelineError)

    def explain_unscheduled(task: Any) -> None:
        """Luigi only warns of an error in `complete`, which is where a backfill reads its dates."""
        try:
            if not task.complete():
                report(InputError(f"the output of {task} does not exist yet."))
        except ParameterException as error:
            report(UsageError(f"{task.task_family}: {error}."))
        except PipelineError as error:
            report(error)

    def stop(number: int, _: object) -> NoReturn:
        report(error := StoppedError.by(number))
        if not (worker := current_worker()):
            raise SystemExit(error.exit_code)
        worker.handle_interrupt(
            signal.SIGUSR1, None
        )  # or it would go on to a backfill's next night
        raise error

    logging.getLogger("luigi-interface").addFilter(keep)
    on = luigi.Task.event_handler
    on(luigi.Event.FAILURE)(lambda _, error: report(error))
    on(luigi.Event.DEPENDENCY_MISSING)(explain_unscheduled)
    for event in (luigi.Event.TIMEOUT, luigi.Event.PROCESS_FAILURE):
        on(event)(lambda _, message: report(PipelineError(message)))
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGINT, stop)


def _unanswered(error: Exception) -> ServiceError:
    address = re.search(r"https?://[^\s'\"]+", str(error))
    return ServiceError(
        f"the scheduler{f' at {address[0]}' if address else ''} does not answer. "
        "Start it with `tfidf scheduler`, or name no scheduler."
    )
