"""Making `luigi --module pipeline ...` behave as a command should.

Left alone, Luigi logs every step, waits a minute for a scheduler that is not there, and exits 0
after a failure. All of this sets only defaults, and only for that command: a program that calls
`luigi.build`, or runs its own module, keeps its own choices.
"""

import logging
import re
import signal
import sys
import threading
import uuid
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

import luigi
from luigi.cmdline_parser import CmdlineParser
from luigi.retcodes import retcode
from luigi.rpc import RPCError

from pipeline.core.arrays.startup import trim_startup
from pipeline.errors import PipelineError, ServiceError, StoppedError

_DEFAULTS = {
    "core": {
        "log_level": "ERROR",
        "no_lock": "true",  # It matches only the same command line. The output has its own lock.
        "rpc-connect-timeout": "3",
        "rpc-retry-attempts": "2",
        "rpc-retry-wait": "1",
    },
    "worker": {"wait_jitter": "0.1"},
}
_SCHEDULER = re.compile(r"(default.)?scheduler.(host|port|url)")
_FAILURES = (
    "unhandled_exception",
    "missing_data",
    "task_failed",
    "already_running",
    "scheduling_error",
    "not_run",
)


@dataclass
class _Command:
    has_scheduler: bool
    exit_codes: Any = None
    reported: set[str] = field(default_factory=set)


_command: _Command | None = None


def asks_for_pipeline(argv: Sequence[str]) -> bool:
    return bool(re.search(r"(^| )--module[ =]pipeline( |$)", " ".join(argv[1:])))


def adopt_arguments(argv: Sequence[str]) -> None:
    """For a root task that is not ours, such as RangeDaily, import time is the last chance."""
    _configure(any(_SCHEDULER.match(word[2:]) for word in argv if word.startswith("--")))


def adopt(task: Any) -> None:
    """Called as each of our tasks is made."""
    if not (parser := CmdlineParser.get_instance()):
        return
    typed = vars(parser.known_args)
    if typed["root_task"] == task.task_family and task.attempt is None:
        _configure(any(typed.get(f"core_scheduler_{name}") for name in ("host", "port", "url")))
        # The tasks form a chain, and each uses all cores. One process keeps the lock throughout.
        typed["core_workers"] = "1"
        # luigid will not rerun an id that it saw done in the last ten seconds.
        task.task_id += f"_{uuid.uuid4().hex[:8]}"


def is_talking(task: Any) -> bool:
    return _command is not None and not task.plan.quiet


def say(task: Any, text: str) -> None:
    if is_talking(task):
        encoding = sys.stdout.encoding or "utf-8"
        with suppress(BrokenPipeError):
            print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def how_to_watch() -> str:
    if _command and _command.has_scheduler:
        return ""
    return "\nTo watch in a browser, run `tfidf scheduler` and add --scheduler-host localhost."


def _configure(names_scheduler: bool) -> None:
    global _command
    config = luigi.configuration.get_config()
    configured = config.options("core") if config.has_section("core") else []
    is_first = _command is None
    _command = _Command(names_scheduler or any(map(_SCHEDULER.fullmatch, configured)))
    local = {} if _command.has_scheduler else {"local_scheduler": "true"}
    defaults = _DEFAULTS | {
        "core": _DEFAULTS["core"] | local,
        "retcode": dict.fromkeys(_FAILURES, "1"),
    }
    for section, options in defaults.items():
        for name, value in options.items():
            spellings = {name.replace("_", "-"), name.replace("-", "_")}
            if not any(config.has_option(section, spelling) for spelling in spellings):
                config.set(section, name.replace("-", "_"), value)
    _command.exit_codes = retcode()
    if is_first:
        trim_startup()
        # Luigi warns of settings that it does read, and of its own RangeDaily's default.
        warnings.filterwarnings("ignore", 'Parameter "param_name" with value "None"')
        warnings.filterwarnings("ignore", "The configuration contains the parameter 'rpc")
        logging.getLogger("luigi-interface").addFilter(_report_failure)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, _stop)
            signal.signal(signal.SIGINT, _stop)


def _stop(number: int, _: object) -> NoReturn:
    error = StoppedError(f"stopped by {signal.Signals(number).name}. Run the job again to resume.")
    error.exit_code = 128 + number
    raise error


def _report_failure(record: logging.LogRecord) -> bool:
    """Luigi logs each failure with its traceback. Ours become one line, and an exit code."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, RPCError):
        address = re.search(r"https?://[^\s'\"]+", str(error))
        error = ServiceError(
            f"the scheduler{f' at {address[0]}' if address else ''} does not answer. "
            "Start it with `tfidf scheduler`, or name no scheduler."
        )
    if isinstance(error, PipelineError):
        report(error)
    return not isinstance(error, PipelineError)


def report(error: PipelineError) -> None:
    if _command and (line := " ".join(str(error).splitlines())) not in _command.reported:
        _command.reported.add(line)
        print("error:", line, file=sys.stderr, flush=True)
        for name in _FAILURES:  # Luigi reads this same object once the run is over.
            setattr(_command.exit_codes, name, error.exit_code)
