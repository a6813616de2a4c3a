"""A lock on HDFS that dies with its holder.

Each contender holds an empty file open in the lock's folder, and then looks for others' files.
HDFS lets only one client have a file open, until that client has been silent for a minute. So a
file that can be opened is a dead run's, and no clocks are compared.

A contender's file is named by a token that is kept under a local lock. Whoever gets that lock
next has outlived the last holder, and takes over its file without the minute's wait.
"""

import errno
import fcntl
import os
import random
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from pipeline.core.keys import digest
from pipeline.core.storage.location import Location

File = TypeVar("File", bound=Location)

# Two that arrive together both stand back, and then try again at different times.
_TRIES = 3
_PAUSE_SECONDS = 0.1, 0.4


@contextmanager
def hold(folder: File, is_being_written: Callable[[File], bool]) -> Iterator[None]:
    for _ in range(_TRIES):
        with ExitStack() as stack:
            if _contend(folder, is_being_written, stack):
                yield
                return
        time.sleep(random.uniform(*_PAUSE_SECONDS))
    raise BlockingIOError(errno.EAGAIN, "held by another run", folder.url)


def _contend(folder: File, is_being_written: Callable[[File], bool], stack: ExitStack) -> bool:
    try:
        token = stack.enter_context(_local_token(folder.url))
    except BlockingIOError:
        return False
    stack.callback((folder / token).remove)
    stack.enter_context((folder / token).create())
    for other in (folder / entry.name for entry in folder.entries() if entry.name != token):
        if is_being_written(other):
            return False
        other.remove()
    return True


@contextmanager
def _local_token(url: str) -> Iterator[str]:
    path = Path(tempfile.gettempdir(), f"tfidf-{os.getuid()}-{digest(url)}.lock")
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not (token := file.read()).isalnum():
            token = uuid.uuid4().hex
            file.write(token)
            file.flush()
        try:
            yield token
        finally:
            path.unlink(missing_ok=True)
