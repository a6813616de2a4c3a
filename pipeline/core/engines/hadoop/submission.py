"""Following a streaming job to its end, and stopping one that nobody is waiting for."""

import logging
import re
import subprocess
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from pipeline.core.engines.hadoop.failures import explain, failures_in
from pipeline.core.storage.location import Location
from pipeline.errors import PipelineError

_log = logging.getLogger("luigi-interface")

_JOB = re.compile(r"(?:Submitted application application|Running job: job)(_\d+_\d+)")
_TRACKING = re.compile(r"url to track the job: (\S+)")
_PROGRESS = re.compile(r" map (\d+)% reduce (\d+)%")
_ATTEMPT_FAILED = re.compile(r"Task Id : \S+, Status : FAILED")
_STACK_FRAME = re.compile(r"\s+(at |\.\.\. )")
_KEPT_LINES = 500
_KILL_SECONDS = 30


@dataclass
class Submission:
    hadoop: list[str]
    running: Location  # a folder with an empty file for each job that is under way
    failures: Location
    on_link: Callable[[str], None]
    on_progress: Callable[[float, float], None]  # the shares done of the map and the reduce
    _job: str | None = None

    def run(self, command: list[str]) -> None:
        self._job = None
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as client:
            try:
                output = self._follow(client.stdout or ())
            except BaseException:
                client.kill()
                with suppress(OSError, PipelineError):  # The first error is the one to tell.
                    self.stop_jobs()
                raise
        if client.returncode == 0:
            self.running.remove()
            return
        self.stop_jobs()  # The client may have died alone.
        failure = next(failures_in(self.failures), None)
        raise failure.error() if failure else explain(output, self._job)

    def stop_jobs(self) -> None:
        """This run's job, or one that a killed run left running."""
        for entry in self.running.entries():
            with suppress(subprocess.TimeoutExpired):
                command = [*self.hadoop, "job", "-kill", entry.name]
                subprocess.run(command, capture_output=True, timeout=_KILL_SECONDS)
        self.running.remove()

    def _follow(self, lines: Iterable[str]) -> list[str]:
        kept = deque[str](maxlen=_KEPT_LINES)
        for line in map(str.rstrip, lines):
            _log.info("%s", line)
            if not _STACK_FRAME.match(line):
                kept.append(line)
            if found := _JOB.search(line):
                self._job = f"job{found[1]}"
                (self.running / self._job).write_bytes(b"")
            elif found := _TRACKING.search(line):
                self.on_link(found[1])
            elif found := _PROGRESS.search(line):
                self.on_progress(int(found[1]) / 100, int(found[2]) / 100)
            elif _ATTEMPT_FAILED.search(line):
                for failure in failures_in(self.failures):
                    if failure.is_final:
                        raise failure.error()
        return list(kept)
