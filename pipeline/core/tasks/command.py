"""Making `luigi --module pipeline ...` behave as a command should.

Left alone, Luigi logs every step, waits a minute for a scheduler that is not there, and exits 0
after a failure. All of this sets only defaults, and only for that command: a program that calls
`luigi.build`, or runs its own module, keeps its own choices.
"""

import datetime
import logging
import sys
import uuid
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

from luigi.cmdline_parser import CmdlineParser
from luigi.configuration import LuigiTomlParser, get_config

from pipeline.core.arrays.startup import trim_startup
from pipeline.core.tasks.failures import take_over_failures
from pipeline.errors import printable

_DEFAULTS: dict[tuple[str, str], object] = {
    ("core", "log_level"): "ERROR",
    (
        "core",
        "no_lock",
    ): True,  # It matches only the same command line. The output has its own lock.
    ("core", "rpc-connect-timeout"): 3,
    ("core", "rpc-retry-attempts"): 2,
    ("core", "rpc-retry-wait"): 1,
    ("worker", "wait_jitter"): 0.1,
    ("RangeDaily", "task_limit"): 1_000_000,
}
_ADDRESS = ("host", "port", "url")


def is_running() -> bool:
    parser = CmdlineParser.get_instance()
    return bool(parser and parser.known_args.core_module == "pipeline")


def adopt() -> None:
    if is_running():
        _adopt(CmdlineParser.get_instance())


def id_suffix() -> str:
    """Each command is a run of its own in the scheduler.

    So its failure stays on show after the next has run, and a killed one holds up no other.
    """
    return _adopt(CmdlineParser.get_instance()) if is_running() else ""


def say(text: str) -> None:
    if not is_running():
        logging.getLogger("luigi-interface").info("%s", text)
        return
    encoding = sys.stdout.encoding or "utf-8"
    with suppress(BrokenPipeError):
        print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def how_to_watch() -> str:
    if not is_running() or _names_scheduler(CmdlineParser.get_instance().known_args):
        return ""
    return "\nTo watch in a browser, run `tfidf scheduler` and add --scheduler-host localhost."


@cache
def _adopt(parser: Any) -> str:
    """Gives the command's suffix."""
    typed, config = parser.known_args, get_config()
    # Luigi warns of settings that it does read, and of its own RangeDaily's default.
    warnings.filterwarnings("ignore", 'Parameter "param_name" with value "None"')
    warnings.filterwarnings("ignore", "The configuration contains the parameter 'rpc")
    defaults = _DEFAULTS | {("core", "local_scheduler"): not _names_scheduler(typed)}
    if typed.root_task == "RangeDaily" and not typed.days_forward:  # Today's input is unfinished.
        today = datetime.date.fromtimestamp(int(typed.now)) if typed.now else datetime.date.today()
        defaults["RangeDaily", "stop"] = today.isoformat()
    for (section, name), value in defaults.items():
        if isinstance(config, LuigiTomlParser):
            config.set(section, name, config.get(section, name, value))
        elif not config.has_option(section, name):
            config.set(section, name.replace("-", "_"), str(value))
    take_over_failures()
    trim_startup()
    return f"_{uuid.uuid4().hex[:8]}"


def _names_scheduler(typed: Any) -> bool:
    names = [f"{start}{end}" for start in ("scheduler_", "default-scheduler-") for end in _ADDRESS]
    is_typed = any(getattr(typed, f"core_scheduler_{end}") for end in _ADDRESS)
    return is_typed or any(get_config().has_option("core", name) for name in names)
