"""A task's Python error, carried back to the user.

Hadoop reports only an exit code, and its logs may be out of the user's reach. So a failing task
leaves a note in the job's folder.
"""

import re
import traceback
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline import errors
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.location import Location
from pipeline.errors import InputError, PipelineError, ServiceError, UsageError

CANNOT_IMPORT = 86  # from launcher.py, which can import nothing of ours by then
CANNOT_REPORT = 87

_NO_PYTHON = (
    "the nodes cannot start Python. Set python-executable under [hadoop] in luigi.cfg to their "
    "Python, and environment to an archive from `tfidf pack`."
)
_NO_MEMORY = "a task was killed, perhaps for want of memory. Raise memory-mb under [hadoop]."
_CAUSES = {
    rf"failed with code {CANNOT_IMPORT}\b": (
        "the nodes cannot import this package. Run `tfidf pack hdfs:///PATH.tar.gz` with their "
        "version of Python, and set environment under [hadoop] in luigi.cfg to that archive."
    ),
    rf"failed with code {CANNOT_REPORT}\b": (
        "a task failed, and could not write to HDFS to say why. Check the quota and the "
        "permissions, and that tasks get HADOOP_CONF_DIR."
    ),
    r"Cannot run program|failed with code 12[67]\b": _NO_PYTHON,
    r"beyond.{0,20} memory limit|failed with code 137\b|Java heap space": _NO_MEMORY,
}
_TELLING = [
    r"Error Launching job.*",
    r"(?<=Exception in thread ).*",
    r"(?m)^Error: .*",
    r"Job \S+ failed with state.*",
]
_SHOWN_FILES = 3


@dataclass(frozen=True)
class Failure:
    kind: str  # a class in pipeline.errors
    message: str
    is_final: bool  # whether another attempt would end the same way

    @staticmethod
    def of(error: Exception, work: str) -> "Failure":
        if isinstance(error, PipelineError):
            kind = next(k for k in type(error).__mro__ if k.__module__ == errors.__name__)
            is_refusal = isinstance(error, InputError | UsageError)
            return Failure(
                kind.__name__, str(error), is_refusal and not isinstance(error.__cause__, OSError)
            )
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(frame.filename).name}:{frame.lineno}"
        kind = errors.StorageError if isinstance(error, OSError) else PipelineError
        message = f"a task failed on {work} with {type(error).__name__}: {error} ({where})"
        return Failure(kind.__name__, message, is_final=False)

    def leave_in(self, folder: Location) -> None:
        (folder / uuid.uuid4().hex).write_bytes(encode(self))

    def error(self) -> PipelineError:
        kind: type[PipelineError] = getattr(errors, self.kind)
        return kind(self.message)


def failures_in(folder: Location) -> Iterator[Failure]:
    """The latest first."""
    for entry in sorted(folder.entries(), key=lambda entry: -entry.version.modified):
        with suppress(ValueError):  # It is still being written.
            yield decode((folder / entry.name).read_bytes(), Failure)


def describe_item(item: bytes) -> str:
    """The input files that an item's JSON names, or else its intermediate files."""
    text = item.decode()
    for key in ("path", "file", "vocabulary"):
        if names := list(dict.fromkeys(re.findall(rf'"{key}":"((?:[^"\\]|\\.)*)"', text))):
            more = f" and {len(names) - _SHOWN_FILES:,} more" * (len(names) > _SHOWN_FILES)
            return ", ".join(names[:_SHOWN_FILES]) + more
    return text[:200]


def explain(output: list[str], job: str | None) -> ServiceError:
    """Why a job failed with no note left, from what `hadoop jar` printed."""
    text = "\n".join(output)
    cause = next((cause for sign, cause in _CAUSES.items() if re.search(sign, text)), None)
    if cause is None:
        telling = (found[0] for sign in _TELLING if (found := re.search(sign, text)))
        cause = f"Hadoop says: {next(telling, text[-600:] or 'nothing')[:600].rstrip('. ')}."
    logs = f" Logs: yarn logs -applicationId {job.replace('job', 'application')}" if job else ""
    return ServiceError(cause + logs)
