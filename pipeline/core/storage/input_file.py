"""One version of a user's file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO
from urllib.parse import quote, unquote

from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location, Version
from pipeline.core.storage.urls import locate
from pipeline.errors import InputError

COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "zstd": "zstd"}


@dataclass(frozen=True)
class InputFile:
    name: str  # its path below the folder, or below the glob's fixed prefix
    path: str  # for messages
    version: Version
    address: str  # where to read it: percent-encoded, since a path need not be UTF-8
    excerpt: tuple[int, int] | None = None  # its start and size, if `address` is of uploaded copies

    @staticmethod
    def at(url: str, name: str, version: Version) -> "InputFile":
        if url.isascii() and "%" not in url:
            return InputFile(name, url, version, url)
        return InputFile(readable(name), readable(url), version, quote(os.fsencode(url), ":/"))

    @property
    def location(self) -> Location:
        url = unquote(self.address, errors="surrogateescape")
        if self.excerpt:
            from pipeline.core.storage.hdfs import Excerpt

            return Excerpt(url, *self.excerpt, self.version)
        return Local(url) if url[0] == "/" else locate(url)  # It is in its final form already.

    @property
    def size(self) -> int:
        return self.version.size

    @cached_property
    def key(self) -> str:
        """Changes whenever the file's name or contents do."""
        size, modified, changed, inode = self.version
        return f"{size:x} {modified:x} {changed:x} {inode:x} {self.name}"

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(self.name.rpartition(".")[2].lower())

    @property
    def extension(self) -> str:
        """In lower case, and without that of a compression."""
        _, *endings = self.name.lower().rsplit(".", 2)
        if endings and endings[-1] in COMPRESSIONS:
            endings.pop()
        return endings[-1] if endings else ""


class MissingInputError(InputError):
    present: Sequence[InputFile] = ()  # where only one of several paths is missing


def readable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def open_input(file: InputFile) -> BinaryIO:
    try:
        return file.location.open()
    except OSError as error:
        raise InputError(f"cannot read {file.path}: {error.strerror or error}.") from error


def check_unchanged(file: InputFile) -> None:
    """A file may grow while it is read. Any other change could mix two versions of it."""
    now = file.location.stat()
    if now is None or (
        (now.version.size, now.version.modified) != (file.size, file.version.modified)
        and not _has_grown(file.version, now.version)
    ):
        raise InputError(f"{file.path} changed while it was being read. Run the job again.")


def _has_grown(before: Version, now: Version) -> bool:
    # HDFS gives no inode, but there a file keeps its time for as long as its writer has it open.
    is_same = now.inode == before.inode if now.inode else now.modified == before.modified
    return is_same and now.size > before.size
