"""Knowing a log again after logrotate has renamed, linked or compressed it."""

import zlib

from pipeline.core.storage.input_file import InputFile
from pipeline.inputs.streams import BrokenArchiveError, read_head

_SAMPLE_BYTES = 4096


def without_twins(files: list[InputFile]) -> list[InputFile]:
    """Leave out further links to a file, and the archive that is being made of one."""
    by_name = {file.name: file for file in files}
    kept: dict[object, InputFile] = {}
    for file in files:
        original = by_name.get(file.name.rpartition(".")[0]) if file.compression else None
        if not (original and _is_archive_of(original, file)):
            kept.setdefault(file.version if file.version.inode else file, file)
    return list(kept.values())


def _is_archive_of(original: InputFile, archive: InputFile) -> bool:
    try:
        return not archive.size or read_head(original) == read_head(archive)
    except BrokenArchiveError:
        return original.size > 0


def fingerprint(file: InputFile) -> int:
    """A checksum of the two ends of the file as it was listed."""
    size = min(file.size, _SAMPLE_BYTES)
    with file.location.open() as handle:
        head = handle.read(size)
        handle.seek(file.size - size)
        return zlib.crc32(head + handle.read(size))


def is_same_log(file: InputFile, earlier: InputFile, earlier_fingerprint: int) -> bool:
    if file.name == earlier.name:
        return file.version == earlier.version
    # A rename changes the ctime, which otherwise guards against a reused inode.
    is_renamed = file.version._replace(changed=0) == earlier.version._replace(changed=0)
    is_read_alike = _kind(file) == _kind(earlier)
    return is_renamed and is_read_alike and fingerprint(file) == earlier_fingerprint


def _kind(file: InputFile) -> tuple[str | None, str]:
    return file.compression, file.extension if file.extension.isalpha() else "log"
