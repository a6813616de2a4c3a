"""Which files a path, folder or glob stands for, which are left out, and who may read them."""

import heapq
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import groupby, takewhile
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from pipeline.core.storage.file_list import RESULT, FileList, Input, LeftOut, MissingInputError
from pipeline.core.storage.input_file import InputFile, readable
from pipeline.core.storage.layout import PRIVATE, STATS, is_part
from pipeline.core.storage.location import Entry, Location, readers_through
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.readers import Readers, common_readers
from pipeline.errors import InputError
from pipeline.inputs.lakes import Snapshot, snapshot_above, snapshot_of
from pipeline.inputs.selection import MARKER, Selection, why_not_input

_WILDCARD = re.compile(r"[*?[]")
_HADOOP_PART = re.compile(r"part-(?:[mr]-)?\d{5}")
_NO_FILE = "a pipe, a device or a broken link"
_BY_NAME = attrgetter("name")
_EVERYTHING = Selection()


class _Above(NamedTuple):
    """What the folders above tell of a folder."""

    inodes: frozenset[int]
    table: Snapshot | None


def list_input(
    paths: list[Location], outputs: list[Location], selection: Selection = _EVERYTHING
) -> Input:
    """Several paths are read as if they were all that the folder above them held."""
    lister, lists, missing = _Lister(outputs, selection), [], []
    for path in paths:
        try:
            lists.append(lister.files_of(path, is_one_of_several=len(paths) > 1))
        except MissingInputError as error:
            missing.append(error)
    files = lists[0] if lists and len(paths) == 1 else FileList.of(_as_one_folder(paths, lists))
    if missing:
        missing[0].present = files
        raise missing[0]
    return Input(files, lister.readers(), lister.left_out)


def _as_one_folder(paths: list[Location], lists: list[FileList]) -> Iterator[InputFile]:
    levels = zip(*(path.parent.url.split("/") for path in paths), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return _merged(
        *((replace(f, name=f.path.split("/", depth)[-1]) for f in files) for files in lists)
    )


def _merged(*streams: Iterable[InputFile]) -> Iterator[InputFile]:
    return (next(same) for _, same in groupby(heapq.merge(*streams, key=_BY_NAME), _BY_NAME))


class _Lister:
    def __init__(self, outputs: list[Location], selection: Selection) -> None:
        self.left_out = LeftOut()
        self._outputs, self._selection, self._seen = outputs, selection, set[str]()
        self._readers: set[Readers] = set()
        self._folders: dict[str, Location] = {}  # where the files are
        self._whole: str | None = None  # the real path of a folder that is read whole

    def files_of(self, path: Location, is_one_of_several: bool) -> FileList:
        """In order of name."""
        found = path.stat()
        if found and found.kind == "other":
            raise InputError(f"{path} is {_NO_FILE}. Give a regular file, or - for standard input.")
        if found and found.kind == "file":
            if is_one_of_several and path.name == "_SUCCESS":
                self._leave_out(path.parent, "", path.name, MARKER)
                return FileList.of([])
            return FileList.of([self._take(path.parent, "", found)])
        root, pattern = path, list[str]()
        while _WILDCARD.search(root.url) and not root.exists():
            root, pattern = root.parent, [root.name, *pattern]
        if not (found or pattern):
            raise _missing(f"{path} does not exist")
        self._whole = None if pattern else f"{root.resolved()}/"
        above = _Above(frozenset([found.version.inode] if found else []), snapshot_above(root))
        if (files := FileList.of(self._walk(root, "", pattern or ["**"], above))).count:
            return files
        why = "".join(f" ({n:,} left out: {why})" for why, n in self.left_out.reasons.items())
        raise _missing(
            (f"{path} holds no input files" if found else f"no file matches {path}") + why
        )

    def readers(self) -> Readers:
        through = readers_through(self._folders.values(), self._outputs)
        return common_readers([*self._readers, through])

    def _walk(
        self, folder: Location, prefix: str, pattern: list[str], above: _Above
    ) -> Iterator[InputFile]:
        """Files that match `pattern`, a part for each level. A matching folder gives all it has."""
        matches = self._matches(folder, prefix, pattern, above)
        if pattern[0] == "**" and pattern[1:]:
            return _merged(self._walk(folder, prefix, pattern[1:], above), matches)
        return matches

    def _matches(
        self, folder: Location, prefix: str, pattern: list[str], above: _Above
    ) -> Iterator[InputFile]:
        first, rest = pattern[0], pattern[1:]
        entries = folder.entries()
        entries.sort(key=lambda entry: readable(entry.name) + "/" * (entry.kind == "folder"))
        may_be_output = any(entry.name in (PRIVATE, STATS) for entry in entries)
        results = OutputFolder(folder).own_names() if may_be_output else set()
        is_from_hadoop = any(_HADOOP_PART.match(entry.name) for entry in entries)
        if (table := snapshot_of(folder, map(_BY_NAME, entries))) is None:
            table = above.table

        def why_not(name: str, entry: Entry) -> str | None:
            is_folder = entry.kind == "folder"
            if is_part(name) or (name in results and not is_folder):
                return RESULT
            if (reason := why_not_input(name)) and not first[0] == name[0] == ".":
                return reason
            if reason := self._selection.why_not(prefix + name, is_folder):
                return reason
            if is_folder and entry.version.inode in above.inodes:
                return "a link to a folder above it"
            if is_folder:
                is_twin = entry.is_link and self._is_read_anyway(folder / name)
                return "a link to a folder that is read" if is_twin else None
            if is_from_hadoop and name[0] == "_":
                return MARKER
            if table is not None and f"{folder}/{name}" not in table:
                return "not in the Delta table's current version"
            return None if entry.kind == "file" else _NO_FILE

        for entry in entries:
            name, is_folder = entry.name, entry.kind == "folder"
            if (rest and not is_folder) or not (first in ("**", name) or fnmatchcase(name, first)):
                continue
            if reason := why_not(name, entry):
                self._leave_out(folder, prefix, name, reason)
            elif is_folder:
                deeper = pattern if first == "**" else rest or ["**"]
                below = _Above(above.inodes | {entry.version.inode}, table)
                yield from self._walk(folder / name, f"{prefix}{name}/", deeper, below)
            else:
                file = self._take(folder, prefix, entry)
                yield replace(file, table_cells=table[f"{folder}/{name}"]) if table else file

    def _is_read_anyway(self, link: Location) -> bool:
        target = link.resolved().url
        if not (self._whole and target.startswith(self._whole)):
            return False
        if any(link.name in glob.split("/") for glob in self._selection.include):
            return False
        path = target.removeprefix(self._whole)
        is_hidden = any(map(why_not_input, path.split("/")))
        return not (is_hidden or self._selection.why_not(path, is_folder=True))

    def _take(self, folder: Location, prefix: str, entry: Entry) -> InputFile:
        home = (folder / entry.name).resolved().parent if entry.is_link else folder
        self._folders[home.url] = home
        self._readers.add(entry.readers)
        url = f"{folder.url.removesuffix('/')}/{entry.name}"
        return InputFile.at(url, prefix + entry.name, entry.version)

    def _leave_out(self, folder: Location, prefix: str, name: str, reason: str) -> None:
        """The job's own results are not counted, or a rerun would differ from a fresh run."""
        is_own = any(f"{folder}/".startswith(f"{output}/") for output in self._outputs)
        if not (reason == RESULT and is_own) and (url := f"{folder}/{name}") not in self._seen:
            self._seen.add(url)  # A glob may come to it by several ways.
            self.left_out.add(readable(prefix + name), reason)


def _missing(problem: str) -> MissingInputError:
    return MissingInputError(f"{problem}. Give the path of a file, a folder or a quoted glob.")
