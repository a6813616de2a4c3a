"""Failures that a user can act on. Each kind is one line of text and one exit code."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager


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


class StoppedError(PipelineError):
    """A signal ended the run. The exit code is 128 plus its number."""


@contextmanager
def explained() -> Iterator[None]:
    """Turn the system's failures into ours."""
    try:
        yield
    except MemoryError as error:
        raise PipelineError("out of memory. For a job, lower --cores or --block-size.") from error
    except OSError as error:
        fix = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Put that right"
        where = f"{error.filename}: " if error.filename else ""
        raise StorageError(f"{where}{error.strerror or error}. {fix}, and try again.") from error


def print_error(error: PipelineError) -> None:
    print("error:", *str(error).splitlines(), file=sys.stderr, flush=True)
