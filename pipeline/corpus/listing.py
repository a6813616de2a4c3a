"""Which files a path, folder or glob stands for."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from urllib.parse import quote, unquote

from pipeline.errors import InputError
from pipeline.storage.layout import PRIVATE, RESULT_FILES, STATS, is_part
from pipeline.storage.local import Local
from pipeline.storage.location import Entry, Location, Version
from pipeline.storage.urls import locate

COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "zstd": "zstd"}

_WILDCARD = re.compile(r"[*?[]")
_HOUSEKEEPING = re.compile(
    rf"\..*|.*\._COPYING_|~\$.*|Thumbs\.db|desktop\.ini|__MACOSX|{PRIVATE}(-[0-9a-f]{{16}})?"
    r"|_temporary|_logs|_delta_log|_spark_metadata",
    re.DOTALL,
)


class MissingInputError(InputError):
    pass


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
            from pipeline.storage.hdfs import Excerpt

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


def list_files(path: Location) -> list[InputFile]:
    """The input files, by name. No run's results are among them."""
    if found := path.stat():
        if found.kind != "folder":
            return [_input_file(path.parent, "", found)]
        files = list(_walk(path, "", ["**"], frozenset([found.version.inode])))
        problem = f"{path} holds no input files"
    else:
        root, pattern = path, list[str]()
        while _WILDCARD.search(root.url) and not root.exists():
            root, pattern = root.parent, [root.name, *pattern]
        files = (
            list({file.name: file for file in _walk(root, "", pattern, frozenset())}.values())
            if pattern
            else []
        )
        problem = f"no file matches {path}" if pattern else f"{path} does not exist"
    if not files:
        raise MissingInputError(f"{problem}. Give the path of a file, a folder or a quoted glob.")
    return sorted(files, key=lambda file: file.name)


def _walk(
    folder: Location, prefix: str, pattern: list[str], above: frozenset[int]
) -> Iterator[InputFile]:
    """Files that match `pattern`, one part for each level. A matching folder gives all it has."""
    first, rest = pattern[0], pattern[1:]
    if first == "**" and rest:
        yield from _walk(folder, prefix, rest, above)
    for entry in _visible(folder.entries(), first):
        if first != "**" and entry.name != first and not fnmatchcase(entry.name, first):
            continue
        if entry.kind != "folder":
            if not rest:
                yield _input_file(folder, prefix, entry)
        elif entry.version.inode not in above:  # A link may point back up.
            deeper = pattern if first == "**" else rest or ["**"]
            inodes = above | {entry.version.inode}
            yield from _walk(folder / entry.name, f"{prefix}{entry.name}/", deeper, inodes)


def _visible(entries: list[Entry], pattern: str) -> Iterator[Entry]:
    names = {entry.name for entry in entries}
    from_hadoop = any(name.startswith("part-") for name in names)
    # One of these may be missing: deleted, or in the middle of being replaced.
    is_output = len(names & {PRIVATE, STATS, "scores"}) >= 2
    for entry in entries:
        name = entry.name
        is_marker = name[0] == "_" and entry.kind == "file" and (from_hadoop or "." not in name)
        is_result = is_part(name) or (name in RESULT_FILES and is_output)
        is_asked_for = pattern[0] == name[0] == "."
        if is_asked_for or not (is_marker or is_result or _HOUSEKEEPING.fullmatch(name)):
            yield entry


def _input_file(folder: Location, prefix: str, entry: Entry) -> InputFile:
    url = f"{folder.url.removesuffix('/')}/{entry.name}"
    if entry.kind != "file":
        raise InputError(f"{url} is a pipe, a device or a broken link. Give a regular file.")
    return InputFile.at(url, prefix + entry.name, entry.version)


def readable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
