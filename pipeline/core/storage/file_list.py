"""Lists of input files that stay small when there are millions, in the workers' memory too."""

import heapq
from bisect import insort
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from operator import itemgetter

import msgspec
import pyarrow as pa

from pipeline.core.storage.input_file import InputFile, fingerprint
from pipeline.core.storage.readers import Readers
from pipeline.errors import InputError

RESULT = "a result of this pipeline"  # as a reason to leave a file out

_FILES_AT_ONCE = 4096
_MOST_NAMED = 1000
# Only so many of the latest files may grow during a run, as each costs some reading beforehand.
_MOST_GROWING = 8192
# The latest files are read whole, up to so many bytes in all, and the others sampled.
_WHOLE_BYTES, _SAMPLES = 64 << 20, 32
_DECODER = msgspec.msgpack.Decoder(list[InputFile])


@dataclass(frozen=True)
class FileList:
    count: int
    size: int
    compressed: list[tuple[bytes, int]]

    @staticmethod
    def of(files: Iterable[InputFile]) -> "FileList":
        source, compressed = iter(files), []
        count = size = 0
        while some := list(islice(source, _FILES_AT_ONCE)):
            data = msgspec.msgpack.encode(some)
            compressed.append((pa.compress(data, "zstd", asbytes=True), len(data)))
            count, size = count + len(some), size + sum(file.version.size for file in some)
        return FileList(count, size, compressed)

    def __iter__(self) -> Iterator[InputFile]:
        for data, size in self.compressed:
            yield from _DECODER.decode(pa.decompress(data, size, "zstd"))


def with_fingerprints(files: FileList) -> Iterator[InputFile]:
    """By these a reader tells a file that has grown from one that was written again, longer."""
    local = (file for file in files if file.version.inode)
    marked, room = {}, _WHOLE_BYTES
    for file in heapq.nlargest(_MOST_GROWING, local, key=lambda file: file.version.modified):
        with suppress(InputError):  # Its reader will say so.
            samples = 0 if file.size <= room else _SAMPLES
            room -= 0 if samples else file.size
            mark = samples, fingerprint(file, samples)
            marked[file.name] = msgspec.structs.replace(file, fingerprint=mark)
    return (marked.get(file.name, file) for file in files)


@dataclass
class LeftOut:
    """Files that are not read, as stats.json gives them. A whole folder counts as one."""

    count: int = 0
    reasons: dict[str, int] = field(default_factory=dict)
    files: list[dict[str, str]] = field(default_factory=list)  # the first thousand

    def add(self, name: str, reason: str) -> None:
        self.include(LeftOut(1, {reason: 1}, [{"file": name, "reason": reason}]))

    def include(self, other: "LeftOut") -> None:
        self.count += other.count
        sums = {why: self.reasons.get(why, 0) + n for why, n in other.reasons.items()}
        self.reasons = dict(sorted((self.reasons | sums).items()))
        for each in other.files:  # By name, so that a rerun lists what a fresh run does.
            insort(self.files, each, key=itemgetter("file"))
        del self.files[_MOST_NAMED:]


@dataclass(frozen=True)
class Input:
    """What a job's paths stand for."""

    files: FileList
    readers: Readers
    left_out: LeftOut


class MissingInputError(InputError):
    present: Iterable[InputFile] = ()  # where only one of several paths is missing
