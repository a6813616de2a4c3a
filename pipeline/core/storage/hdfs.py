"""Locations on HDFS, through a client that needs no JVM."""

import errno
import io
import posixpath
import re
from contextlib import AbstractContextManager, suppress
from typing import Any, BinaryIO, Self

import pyarrow as pa

from pipeline.core.keys import digest
from pipeline.core.storage import hdfs_lock
from pipeline.core.storage.hdfs_client import connect, explained, library, umask
from pipeline.core.storage.hdfs_streams import HdfsReader, HdfsWriter
from pipeline.core.storage.location import Entry, Location, Version
from pipeline.core.storage.readers import EVERYONE, Readers, readers_by

SCHEME = "hdfs://"
# Each read is a request to a DataNode.
_BUFFER_BYTES = 1 << 20


class Hdfs(Location):
    def __init__(self, url: str) -> None:
        # Not urlsplit: ? and # are ordinary characters in a path.
        self.name_node, _, path = re.sub(r"^hdfs:(//)?", "", url).partition("/")
        self.path = posixpath.normpath("/" + path.lstrip("/"))
        super().__init__(f"{SCHEME}{self.name_node}{self.path}")

    @property
    def parent(self) -> Self:
        return type(self)(f"{SCHEME}{self.name_node}{posixpath.dirname(self.path)}")

    @property
    def _client(self) -> Any:
        return connect(self.name_node)

    def stat(self) -> Entry | None:
        with suppress(FileNotFoundError, NotADirectoryError), explained(self.url):
            return _entry(self._client.get_file_info(self.path))
        return None

    def entries(self) -> list[Entry]:
        with suppress(FileNotFoundError, NotADirectoryError), explained(self.url):
            found = self._client.list_status(self.path)
            return [_entry(status) for status in found if status.path != self.path]
        return []

    def open(self) -> BinaryIO:
        return self.open_range(0, None)

    def open_range(self, start: int, size: int | None) -> BinaryIO:
        with explained(self.url):
            file = self._client.read(self.path)
        reader = HdfsReader(self.url, file, start, len(file) - start if size is None else size)
        return io.BufferedReader(reader, _BUFFER_BYTES)

    def open_arrow(self) -> pa.NativeFile:
        return pa.PythonFile(self.open(), "r")

    def create(self, readers: Readers = EVERYONE) -> BinaryIO:
        mode = (0o666 if readers == EVERYONE else 0o600) & ~umask()
        options = library().WriteOptions(permission=mode, overwrite=True, create_parent=True)
        self.parent._make_folder()  # The NameNode would make it as open as the one above.
        with explained(self.url):
            file = self._client.create(self.path, options)
        if readers.startswith("group:"):
            with suppress(PermissionError), explained(self.url):  # if we are not in that group
                self._client.set_owner(self.path, group=readers.removeprefix("group:"))
                self._client.set_permission(self.path, 0o660 & ~umask())
        writer = HdfsWriter(self.url, file, lambda: len(self._client.read(self.path)))
        return io.BufferedWriter(writer, _BUFFER_BYTES)

    def make_private_folder(self) -> None:
        self.parent._make_folder()
        self._make_folder(0o700)

    def _make_folder(self, mode: int = 0o777) -> None:
        with explained(self.url):
            self._client.mkdirs(self.path, mode & ~umask(), create_parent=True)

    def is_being_written(self) -> bool:
        """Whether a live client has this file open."""
        try:
            with suppress(FileNotFoundError), explained(self.url):
                self._client.append(self.path).close()
        except FileExistsError:
            return True
        return False

    def move_to(self, target: Self) -> None:
        if target.name_node != self.name_node:
            raise OSError(errno.EXDEV, f"{target} may be on another cluster", self.url)
        target.parent._make_folder()
        with explained(self.url):
            self._client.rename(self.path, target.path, overwrite=True)

    def remove(self) -> None:
        with explained(self.url):
            self._client.delete(self.path, recursive=True)

    def lock(self) -> AbstractContextManager[None]:
        return hdfs_lock.hold(self, Hdfs.is_being_written)


class Excerpt(Hdfs):
    """The copy of a local file, inside a file of many such. It answers for its original."""

    def __init__(self, url: str, start: int, size: int, original: Version) -> None:
        super().__init__(url)
        self._range = start, size
        self._original = original

    def stat(self) -> Entry:
        return Entry(self.name, "file", self._original)

    def open(self) -> BinaryIO:
        return self.open_range(*self._range)


def _entry(status: Any) -> Entry:
    """The client gives no file id. A folder needs one, and with no links its path will do."""
    name, modified = posixpath.basename(status.path), status.modification_time * 1_000_000
    readers = readers_by(status.permission, status.isdir, f"group:{status.group}")
    if status.isdir:
        return Entry(name, "folder", Version(0, modified, 0, int(digest(status.path), 16)), readers)
    return Entry(name, "file", Version(status.length, modified, 0, 0), readers)
