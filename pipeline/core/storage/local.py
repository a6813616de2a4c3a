"""Locations on this machine's file system."""

import ctypes
import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

import pyarrow as pa

from pipeline.core.storage.location import Entry, Location, Version
from pipeline.core.storage.readers import EVERYONE, OWNER, Readers, readers_by

_BUFFER_BYTES = 8192
_START_WRITING = 2  # SYNC_FILE_RANGE_WRITE


class Local(Location):
    @property
    def path(self) -> Path:
        return Path(self.url)

    def stat(self) -> Entry | None:
        return _entry(self.url.rpartition("/")[2], self.url, os.path.islink(self.url))  # noqa: PTH114

    def entries(self) -> list[Entry]:
        try:
            with os.scandir(self.url) as found:
                entries = [_entry(entry.name, entry.path, entry.is_symlink()) for entry in found]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [entry for entry in entries if entry]

    def open(self) -> BinaryIO:
        # A Path, or asking the system for a buffer size, costs as much as reading a small file.
        return open(self.url, "rb", _BUFFER_BYTES)  # noqa: PTH123

    def open_arrow(self) -> pa.NativeFile:
        return pa.memory_map(os.fsencode(self.url))

    def create(self, readers: Readers = EVERYONE) -> BinaryIO:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.unlink(missing_ok=True)  # which may be a link, or have another mode
        kind, _, group = readers.partition(":")
        mode = 0o666 if readers == EVERYONE else 0o660 if kind == "gid" else 0o600
        descriptor = os.open(self.url, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        if kind == "gid":
            try:
                os.fchown(descriptor, -1, int(group))
            except OSError:  # We are not in that group.
                os.fchmod(descriptor, 0o600)
        return os.fdopen(descriptor, "wb")

    def make_private_folder(self) -> None:
        self.path.mkdir(0o700, parents=True, exist_ok=True)

    def resolved(self) -> Self:
        return type(self)(os.path.realpath(self.url))

    def sync(self, wait: bool = True) -> None:
        descriptor = os.open(self.url, os.O_RDONLY)
        try:
            if wait:
                os.fsync(descriptor)
            elif start := getattr(ctypes.CDLL(None), "sync_file_range", None):
                start(descriptor, ctypes.c_int64(0), ctypes.c_int64(0), _START_WRITING)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Some file systems cannot sync a folder.
                raise
        finally:
            os.close(descriptor)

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
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(self.url, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            try:
                yield
            finally:  # Closing would not be enough, if another thread has forked meanwhile.
                fcntl.flock(file, fcntl.LOCK_UN)


def _entry(name: str, path: str, is_link: bool) -> Entry | None:
    try:
        found = os.stat(path)  # noqa: PTH116
    except (FileNotFoundError, NotADirectoryError):
        return Entry(name, "other", Version(0, 0, 0, 0), OWNER, True) if is_link else None
    is_folder = stat.S_ISDIR(found.st_mode)
    inode = found.st_ino | found.st_dev << 64 if is_folder else found.st_ino
    version = Version(found.st_size, found.st_mtime_ns, found.st_ctime_ns, inode)
    readers = readers_by(found.st_mode, is_folder, "gid")
    if readers == "gid":
        readers = OWNER if _has_access_list(path) else f"gid:{found.st_gid}"
    if stat.S_ISREG(found.st_mode):
        return Entry(name, "file", version, readers, is_link)
    return Entry(name, "folder" if is_folder else "other", version, readers, is_link)


def _has_access_list(path: str) -> bool:
    """The group's bits then say only what the list may grant to someone."""
    with suppress(OSError, AttributeError):
        return bool(os.getxattr(path, "system.posix_acl_access"))
    return False
