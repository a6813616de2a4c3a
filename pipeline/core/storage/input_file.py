"""One version of a user's file."""

import os
from typing import BinaryIO
from urllib.parse import quote, unquote

import msgspec

from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location, Version
from pipeline.core.storage.seals import PAGE_BYTES, checksum
from pipeline.core.storage.urls import locate
from pipeline.errors import InputError

COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "zstd": "zstd", "xz": "xz", "lz4": "lz4"}
TableCell = tuple[str, str | None, str]  # a column's name, its value as text, and its type

_SAMPLE_BYTES = 4096
_ONE_READ = 64 << 10


class InputFile(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    name: str  # its path below the folder, or below the glob's fixed prefix
    path: str  # for messages
    version: Version
    address: str  # where to read it: percent-encoded, since a path need not be UTF-8
    excerpt: tuple[int, int] | None = None  # its start and size, if `address` is of uploaded copies
    fingerprint: tuple[int, str] | None = None  # and its samples, if it may grow while it is read
    codec: str | None = None  # where its content belies its name; empty for no compression
    table_cells: tuple[TableCell, ...] = ()  # for columns that it lacks, by its table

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

    @property
    def key(self) -> str:
        """Changes whenever the file's name or contents do."""
        size, modified, changed, inode = self.version
        return f"{size:x} {modified:x} {changed:x} {inode:x} {self.name}"

    @property
    def compression(self) -> str | None:
        if self.codec is not None:
            return self.codec or None
        return COMPRESSIONS.get(self.name.rpartition(".")[2].lower())

    @property
    def extension(self) -> str:
        """In lower case, and without that of a compression."""
        _, *endings = self.name.rpartition("/")[2].lower().rsplit(".", 2)
        if endings and endings[-1] in COMPRESSIONS:
            endings.pop()
        return endings[-1] if endings else ""


def readable(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def open_input(file: InputFile) -> BinaryIO:
    try:
        return file.location.open()
    except OSError as error:
        raise InputError(f"cannot read {file.path}: {error.strerror or error}.") from error


def fingerprint(file: InputFile, samples: int) -> str:
    """A checksum of evenly spread samples of the file as it was listed, or with none, of it all."""
    with open_input(file) as handle:
        if not samples or file.size <= samples * _SAMPLE_BYTES:
            sizes = (
                min(file.size - start, PAGE_BYTES) for start in range(0, file.size, PAGE_BYTES)
            )
            return checksum("".join(checksum(handle.read(size)) for size in sizes).encode())
        starts = ((file.size - _SAMPLE_BYTES) * n // (samples - 1) for n in range(samples))
        return checksum(b"".join(handle.read(_SAMPLE_BYTES) for _ in map(handle.seek, starts)))


def check_unchanged(file: InputFile) -> None:
    """A file may grow while it is read. Any other change could mix two versions of it."""
    now = file.location.stat()
    if now is None or not (now.version == file.version or _has_only_grown(file, now.version)):
        raise InputError(f"{file.path} changed while it was being read. Run the job again.")


def _has_only_grown(file: InputFile, now: Version) -> bool:
    before = file.version
    if not now.inode:  # On HDFS, a file keeps its time for as long as its writer has it open.
        return now.modified == before.modified and now.size > before.size
    has_same_times = now[:2] == before[:2]  # It was perhaps only linked to, or given a new mode.
    if now.inode != before.inode or not (has_same_times or now.size > before.size):
        return False
    if file.fingerprint is None:
        return has_same_times and file.size <= _ONE_READ
    return fingerprint(file, file.fingerprint[0]) == file.fingerprint[1]
