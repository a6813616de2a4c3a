"""Spans of large files and packs of small ones, so that mappers get like amounts of input."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from pipeline.core.storage.input_file import InputFile

TYPICAL_COMPRESSION = 4
# Opening a file costs about as much as reading this many bytes of it.
_FILE_COST = 8 << 10


@dataclass(frozen=True)
class Span:
    """The lines that begin in a range of a file's bytes. Or a range of rows, or of zip members."""

    file: InputFile
    start: int = 0
    end: int | None = None

    @property
    def size(self) -> int:
        return (self.file.size if self.end is None else self.end) - self.start


def cost_of(file: InputFile) -> int:
    is_packed = file.compression or file.extension == "parquet"
    return file.size * (TYPICAL_COMPRESSION if is_packed else 1)


def pack_files(
    files: Iterable[InputFile], split_bytes: int, cost_of: Callable[[InputFile], int] = cost_of
) -> Iterator[list[InputFile]]:
    """The files in order, in packs: a large file alone, and small ones together.

    A file's name decides whether it ends a pack, so a new file changes only the pack it joins.
    """
    pack: list[InputFile] = []
    load = 0
    for file in files:
        cost = cost_of(file) + min(_FILE_COST, split_bytes >> 8)
        if pack and (cost >= split_bytes // 4 or load + cost > split_bytes):
            yield pack
            pack, load = [], 0
        pack.append(file)
        load += cost
        ends_by_name = zlib.crc32(file.name.encode()) * split_bytes < cost << 32
        if cost >= split_bytes // 4 or (ends_by_name and load >= split_bytes // 4):
            yield pack
            pack, load = [], 0
    if pack:
        yield pack


def byte_spans(file: InputFile, split_bytes: int, first_cut: int = 0) -> list[Span]:
    """Ranges of about equal size. A compressed file can only be read from its start."""
    count = 1 if file.compression else max(-(-file.size // split_bytes), 1)
    count += count % 2 if count > 1 else 0  # so that no core of an even number waits at the end
    cuts = (file.size * index // count for index in range(1, count))
    return spans_between(file, [cut for cut in cuts if cut > first_cut])


def spans_between(file: InputFile, cuts: list[int]) -> list[Span]:
    return [Span(file, start or 0, end) for start, end in pairwise([0, *cuts, None])]
