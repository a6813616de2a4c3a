"""A file or folder, on local disk or HDFS."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import BinaryIO, Literal, NamedTuple, Self

import pyarrow as pa

from pipeline.core.storage.readers import EVERYONE, OWNER, Readers, common_readers


class Version(NamedTuple):
    """Tells a file from its earlier selves without reading it."""

    size: int
    modified: int
    changed: int  # ctime, which no program can set back; 0 where there is none
    inode: int


class Entry(NamedTuple):
    name: str
    kind: Literal["file", "folder", "other"]
    version: Version  # A folder's inode is unique among all that are mounted.
    readers: Readers = OWNER
    is_link: bool = False  # The rest then describes what it leads to.


class Location(ABC):
    def __init__(self, url: str) -> None:
        self.url = url

    def __str__(self) -> str:
        return self.url

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    def __truediv__(self, name: str) -> Self:
        return type(self)(posixpath.join(self.url, name))

    @property
    def name(self) -> str:
        return posixpath.basename(self.url)

    @property
    def parent(self) -> Self:
        return type(self)(posixpath.dirname(self.url))

    def exists(self) -> bool:
        return self.stat() is not None

    def readers(self) -> Readers:
        return found.readers if (found := self.stat()) else OWNER

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    def write_bytes(self, data: bytes, readers: Readers = EVERYONE) -> None:
        with self.create(readers) as file:
            file.write(data)

    def walk(self) -> Iterator[tuple[str, Entry]]:
        """Every file below this folder, by its path from here. Links are not followed."""
        for entry in self.entries():
            if entry.kind == "folder" and not entry.is_link:
                yield from ((f"{entry.name}/{p}", e) for p, e in (self / entry.name).walk())
            else:
                yield entry.name, entry

    @abstractmethod
    def stat(self) -> Entry | None:
        """None if nothing is here."""

    @abstractmethod
    def entries(self) -> list[Entry]:
        """What this folder holds: nothing, if it is missing."""

    @abstractmethod
    def open(self) -> BinaryIO:
        """A seekable reader. Raises FileNotFoundError, and OSError for all else."""

    @abstractmethod
    def open_arrow(self) -> pa.NativeFile:
        """A reader for Arrow and Parquet, memory-mapped where that is possible."""

    @abstractmethod
    def create(self, readers: Readers = EVERYONE) -> BinaryIO:
        """A writer of a new file, for no more than `readers`. Makes the folders above it."""

    @abstractmethod
    def make_private_folder(self) -> None: ...

    def resolved(self) -> Self:
        """With any links followed."""
        return self

    def sync(self, wait: bool = True) -> None:
        """Put this file or folder on the disk, where closing it does not."""
        return

    @abstractmethod
    def move_to(self, target: Self) -> None:
        """Rename atomically, over any file at `target`. Makes the folders above it."""

    @abstractmethod
    def remove(self) -> None:
        """Delete this file or whole folder, if it is there."""

    @abstractmethod
    def lock(self) -> AbstractContextManager[None]:
        """Hold this file as a lock that dies with its holder. Raises BlockingIOError if taken."""


def readers_through(folders: Iterable[Location], outputs: Iterable[Location]) -> Readers:
    """A closed folder guards all below it. One that is also above the outputs guards those too."""
    guarding = set.intersection(*(set(_lineage(output)) for output in outputs))
    above = {url: folder for each in folders for url, folder in _lineage(each).items()}
    entries = (folder.stat() for url, folder in above.items() if url not in guarding)
    return common_readers(entry.readers for entry in entries if entry)


def _lineage(folder: Location) -> dict[str, Location]:
    """This folder and all above it, by URL."""
    found, folder = {}, folder.resolved()
    while folder.url not in found:
        found[folder.url], folder = folder, folder.parent
    return found
