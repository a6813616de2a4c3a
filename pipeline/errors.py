"""Failures that a user can act on. Each kind is one line of text and one exit code."""

import errno
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# The libraries reserve far more addresses than they use memory, and with too few they abort.
_LEAST_ADDRESSES = 1 << 30


class PipelineError(Exception):
    """The message names the cause and the fix, so it is shown without a traceback."""

    exit_code = 1


class UsageError(PipelineError):
    """An option or a path makes no sense."""

    exit_code = 2


class InputError(PipelineError):
    """The input is missing, empty, broken or past a limit."""

    exit_code = 3


class BusyError(PipelineError):
    """Another run holds the output folder."""

    exit_code = 4


class StorageError(PipelineError):
    """Files cannot be written, or stored results cannot be read."""

    exit_code = 5


class ServiceError(PipelineError):
    """The scheduler or the cluster is unreachable, or failed."""

    exit_code = 6


class ChangedError(PipelineError):
    """Two runs differ in a way that `tfidf diff --fail-on` names."""

    exit_code = 7


class StoppedError(PipelineError):
    """A signal ended the run. The exit code is 128 plus its number."""

    @staticmethod
    def by(number: int) -> "StoppedError":
        name = signal.Signals(number).name
        error = StoppedError(f"stopped by {name}. Run the job again to resume.")
        error.exit_code = 128 + number
        return error


@contextmanager
def explained() -> Iterator[None]:
    """Turn the system's failures into ours."""
    try:
        yield
    except (MemoryError, OSError, ImportError, RuntimeError) as error:
        if getattr(error, "errno", None) in (None, errno.ENOMEM):
            check_addresses(4 * _LEAST_ADDRESSES, f"{str(error)[:80] or 'out of memory'}: ")
        if isinstance(error, MemoryError):
            raise PipelineError(
                "out of memory. For a job, lower --cores or --block-size."
            ) from error
        if not isinstance(error, OSError):
            raise
        fix = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Put that right"
        where = f"{error.filename}: " if error.filename else ""
        raise StorageError(f"{where}{error.strerror or error}. {fix}, and try again.") from error


@contextmanager
def needs_extra(extra: str, path: str) -> Iterator[None]:
    """For the imports that reading this file needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{path} needs the [{extra}] extra ({error.name} is missing). Install it with "
            f"`pip install '.[{extra}]'` (and for a cluster, pack again), or leave such files out "
            "with --exclude."
        ) from error


def check_addresses(least: int = _LEAST_ADDRESSES, cause: str = "") -> None:
    if 0 <= (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) < least:
        raise PipelineError(
            f"{cause}`ulimit -v` allows only {limit >> 20:,} MB of addresses, and the libraries "
            "reserve far more than they use. Lift it, and limit memory with `ulimit -d` instead."
        )


def printable(text: str) -> str:
    """A file's name must not be able to send control codes to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def print_error(error: PipelineError) -> None:
    print("error:", *printable(str(error)).split("\n"), file=sys.stderr, flush=True)
