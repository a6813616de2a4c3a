"""Which files a path, folder or glob stands for."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile

from pipeline.core.storage.input_file import InputFile, MissingInputError
from pipeline.core.storage.layout import PRIVATE, RESULT_FILES, STATS, is_part
from pipeline.core.storage.location import Entry, Location
from pipeline.errors import InputError

_WILDCARD = re.compile(r"[*?[]")
_HOUSEKEEPING = re.compile(
    rf"\..*|.*\._COPYING_|~\$.*|Thumbs\.db|desktop\.ini|__MACOSX|{PRIVATE}(-[0-9a-f]{{16}})?"
    r"|_temporary|_logs|_delta_log|_spark_metadata",
    re.DOTALL,
)


def list_sources(paths: list[Location]) -> list[InputFile]:
    """Several paths are read as if they were all that the folder above them held."""
    if len(paths) == 1:
        return list_files(paths[0])
    levels = zip(*(path.parent.url.split("/") for path in paths), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    files, missing = dict[str, InputFile](), []
    for path in (path for path in paths if path.name != "_SUCCESS"):
        try:
            files |= {file.path.split("/", depth)[-1]: file for file in list_files(path)}
        except MissingInputError as error:
            missing.append(error)
    present = [replace(file, name=name) for name, file in sorted(files.items())]
    if missing:
        missing[0].present = present
        raise missing[0]
    return present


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
