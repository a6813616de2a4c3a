"""Failures that a user can act on. Each kind is one line of text and one exit code."""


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
