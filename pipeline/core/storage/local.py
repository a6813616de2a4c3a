"""Locations on this machine's file system."""

import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Self

import pyarrow as pa

from pipeline.core.storage.location import Entry, Location, Version

_BUFFER_BYTES = 8192


class Local(Location):
    @property
    def path(self) -> Path:
        return Path(self.url)

    def stat(self) -> Entry | None:
        return _entry(self.url.rpartition("/")[2], self.url)

    def entries(self) -> list[Entry]:
        try:
            with os.scandir(self.url) as found:
                entries = [_entry(entry.name, entry.path) for entry in found]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [entry for entry in entries if entry]

    def open(self) -> BinaryIO:
        # A Path, or asking the system for a buffer size, costs as much as reading a small file.
        return open(self.url, "rb", _BUFFER_BYTES)  # noqa: PTH123

    def open_arrow(self) -> pa.NativeFile:
        return pa.memory_map(os.fsencode(self.url))

    def create(self) -> BinaryIO:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return self.path.open("wb")

    def move_to(self, target: Self) -> None:
        target.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.replace(target.path)

    def remove(self) -> None:
        if self.path.is_dir() and not self.path.is_symlink():
            shutil.rmtree(self.path)
        else:
            self.path.unlink(missing_ok=True)

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self.create() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            try:
                yield
            finally:  # Closing would not be enough, if another thread has forked meanwhile.
                fcntl.flock(file, fcntl.LOCK_UN)


def _entry(name: str, path: str) -> Entry | None:
    try:
        found = os.stat(path)  # noqa: PTH116
    except (FileNotFoundError, NotADirectoryError):
        return Entry(name, "other", Version(0, 0, 0, 0)) if os.path.lexists(path) else None
    version = Version(found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)
    if stat.S_ISREG(found.st_mode):
        return Entry(name, "file", version)
    return Entry(name, "folder" if stat.S_ISDIR(found.st_mode) else "other", version)
