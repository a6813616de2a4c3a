"""A running task's progress, on the terminal and in the scheduler's web UI."""

import html
import re
import sys
import time
from collections.abc import Callable
from typing import Any, Self

from luigi.rpc import RPCError

from pipeline.core.engines.monitor import Monitor

_SCHEDULER_SECONDS = 1.0
_BAR = "{desc:<21}{percentage:3.0f}% |{bar}| {rate_fmt:>9}, {remaining} left"


class TaskMonitor(Monitor):
    def __init__(self, task: Any, show_bar: bool) -> None:
        self._task = task
        words = re.sub(r"\B([A-Z])", r" \1", type(task).__name__)
        self.label = words.capitalize().replace("urls", "URLs")
        self._next_report = 0.0
        self._bar = None
        if show_bar and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self.label, total=1, unit="B", unit_scale=True, leave=False, bar_format=_BAR
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def progress(self, done: float, total: int) -> None:
        if self._bar is not None:
            if self._bar.total != total:
                self._bar.reset(total)
            self._bar.update(int(done) - self._bar.n)
        if time.monotonic() >= self._next_report:
            message = f"{self.label}: {done / 1e6:,.1f} of {total / 1e6:,.1f} MB"
            self._report(round(100 * done / max(total, 1)), message)

    def track(self, url: str) -> None:
        _tell(self._task.set_tracking_url, url)

    def finish(self, counts: str) -> None:
        self._report(100, f"{self.label}: {counts}")

    def _report(self, percentage: int, message: str) -> None:
        task = self._task
        answered = _tell(task.set_progress_percentage, percentage) and set_status(task, message)
        # Each call to a scheduler that has gone blocks for seconds, so stop calling.
        self._next_report = time.monotonic() + _SCHEDULER_SECONDS if answered else float("inf")


def set_status(task: Any, message: str) -> bool:
    """The scheduler's page takes it as HTML, and it may quote a corpus or a log."""
    return _tell(task.set_status_message, html.escape(message, quote=False))


def _tell(call: Callable[[Any], None] | None, value: object) -> bool:
    """No job fails because nobody was listening."""
    try:
        if call:
            call(value)
    except RPCError:
        return False
    return True
