"""Knowing a log again after logrotate has renamed, linked or compressed it."""

from contextlib import suppress

import numpy as np

from pipeline.core.storage.file_list import FileList, LeftOut
from pipeline.core.storage.input_file import InputFile, fingerprint
from pipeline.inputs.lakes import cells_of
from pipeline.inputs.spans import Span
from pipeline.inputs.streams import BrokenArchiveError, SpanReader, as_utf8, read_head

_HEAD_BYTES = 64 << 10


def without_twins(files: FileList) -> tuple[FileList, LeftOut]:
    """Leaves out further links to a file, and the shorter of a log and its archive."""
    stems = {file.name.rpartition(".")[0] for file in files if file.compression}
    plain = {file.name: file for file in files if file.name in stems}
    twins: dict[str, str] = {}
    for file in files if plain else ():
        if file.compression and (original := plain.get(file.name.rpartition(".")[0])):
            twins |= _twin_among(original, file)
    inodes = np.fromiter((file.version.inode for file in files), np.uint64)
    numbers, counts = np.unique(inodes[inodes > 0], return_counts=True)
    shared, first = set(numbers[counts > 1].tolist()), dict[object, str]()
    first |= {file.version: file.name for file in files if file.name in twins} if shared else {}
    for file in (file for file in files if file.version.inode in shared and file.name not in twins):
        if first.setdefault(file.version, file.name) != file.name:
            twins[file.name] = "a second name of another file"
    left_out = LeftOut()
    for name, reason in sorted(twins.items()):
        left_out.add(name, reason)
    return FileList.of(file for file in files if file.name not in twins), left_out


def _twin_among(plain: InputFile, archive: InputFile) -> dict[str, str]:
    """Either may be unfinished, if it is being made from the other."""
    head, size = read_head(plain, size=_HEAD_BYTES), 0
    with suppress(BrokenArchiveError):
        for chunk in as_utf8(SpanReader(Span(archive), _HEAD_BYTES), "utf-8", at_start=True):
            if not chunk.startswith(head[size : size + len(chunk)]):
                return {}
            size += len(chunk)
            if size > plain.size:
                return {plain.name: "the beginning of the archive beside it, which is read"}
    if not size and archive.size:
        return {archive.name: "a damaged or unfinished archive, beside a log of its name"}
    return {archive.name: "an archive of the log beside it, which is read"}


def ends_of(file: InputFile) -> str:
    return fingerprint(file, samples=2)


def is_same_log(file: InputFile, earlier: InputFile, earlier_fingerprint: str) -> bool:
    if file.name == earlier.name:
        return file.version == earlier.version
    # A rename changes the ctime, which otherwise guards against a reused inode.
    is_renamed = file.version._replace(changed=0) == earlier.version._replace(changed=0)
    is_read_alike = _kind(file) == _kind(earlier)
    return is_renamed and is_read_alike and ends_of(file) == earlier_fingerprint


def _kind(file: InputFile) -> tuple[object, ...]:
    return file.compression, file.extension if file.extension.isalpha() else "log", *cells_of(file)
