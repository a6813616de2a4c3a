"""Running luigid on loopback, with its state kept however it is stopped."""

import asyncio
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import luigi.server
from luigi.configuration import get_config
from tornado.httpserver import HTTPServer
from tornado.ioloop import PeriodicCallback
from tornado.netutil import bind_sockets

from pipeline.core.scheduler import history
from pipeline.core.scheduler.state import NightScheduler
from pipeline.core.storage.local import Local
from pipeline.errors import BusyError, UsageError

ADDRESS = "127.0.0.1"

_PRUNE_SECONDS, _SAVE_SECONDS = 60, 2
_DEFAULTS = {
    # Luigi forgets a task ten minutes after it ends, which is no use for a job that ran at night.
    "remove_delay": 3 * 24 * 3600,
    # For ten seconds it would refuse to run a task again, though its input had changed.
    "stable_done_cooldown_secs": 0,
}


def serve(port: int, folder: Path, on_ready: Callable[[bool], None]) -> None:
    """Until a signal stops it. `on_ready` is told whether past runs are kept."""
    try:
        sockets = bind_sockets(port, ADDRESS)
    except OSError as error:
        raise UsageError(
            f"cannot listen on port {port}: {error.strerror}. Choose another --port."
        ) from None
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(Local(str(folder / "lock")).lock())
        except BlockingIOError:
            raise BusyError(
                f"another scheduler keeps its state in {folder}. Use it, or choose another --state."
            ) from None
        past = history.open_history(folder)
        defaults = _DEFAULTS | {"state_path": str(folder / "luigid.state")}
        scheduler = NightScheduler(
            task_history_impl=past,
            record_task_history=past is not None,
            **{k: v for k, v in defaults.items() if not get_config().has_option("scheduler", k)},
        )
        scheduler.load()
        stack.callback(scheduler.dump)
        asyncio.run(_listen(scheduler, sockets, lambda: on_ready(past is not None)))


async def _listen(
    scheduler: NightScheduler, sockets: list[socket.socket], on_ready: Callable[[], None]
) -> None:
    application = luigi.server.app(scheduler)
    application.add_handlers(".*", [history.route(scheduler)])
    HTTPServer(application).add_sockets(sockets)
    PeriodicCallback(scheduler.prune, 1000 * _PRUNE_SECONDS).start()
    PeriodicCallback(scheduler.save_changes, 1000 * _SAVE_SECONDS).start()
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP):
        if not (number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN):  # nohup
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    on_ready()
    await stopped.wait()
