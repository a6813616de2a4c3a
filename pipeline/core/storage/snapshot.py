"""One published run, as a reader sees it while later runs come and go."""

import ctypes
import mmap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import pyarrow as pa

from pipeline.core.storage.layout import FORMAT, STATS
from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.readers import Readers
from pipeline.core.storage.seals import Files, Seal, checksum, fits
from pipeline.core.storage.stats import Stats, seals_of
from pipeline.errors import StorageError

Opened = TypeVar("Opened")


class ReplacedError(StorageError):
    """A newer run took this one's place while it was being read."""


@dataclass(frozen=True)
class Snapshot:
    folder: OutputFolder
    stats: Stats

    @staticmethod
    def read(root: Location, open_run: Callable[["Snapshot"], Opened]) -> Opened:
        """Call `open_run` on the current run, again if that is replaced meanwhile."""
        folder = OutputFolder(root)
        while True:
            stats = folder.stats()
            if stats is None:
                raise StorageError(
                    f"{root} holds no results: its {STATS} is missing or damaged. "
                    "Name the --out folder of a finished run, or run the job again."
                )
            if stats["format"] != FORMAT:
                raise StorageError(
                    f"{root} has format version {stats['format']}, and this release reads "
                    f"version {FORMAT}. Upgrade tfidf-pipeline."
                )
            try:
                return open_run(Snapshot(folder, stats))
            except ReplacedError:
                continue

    def names(self, folder: str) -> list[str]:
        """The run's files in one result folder, in corpus order."""
        names = (name for name in self.stats["files"] if name.startswith(f"{folder}/"))
        return sorted(names, key=lambda name: (len(name), name))

    @cached_property
    def seals(self) -> Files:
        return seals_of(self.stats)

    @property
    def readers(self) -> Readers:
        """For anything that is made from these results."""
        return (self.folder.root / STATS).readers()

    def is_current(self) -> bool:
        return bool((self.folder.stats() or {}).get("run") == self.stats["run"])

    def open(self, name: str) -> pa.NativeFile:
        """On local disk, what this gives stays readable after the run has been replaced."""
        opened = self._find(name)
        self._check({name: opened and opened.size()})
        return checked(opened, self.seals[name], self.folder.root / name)

    def hold(self) -> "Snapshot":
        """On local disk, map every file now, so that later runs do not take any away."""
        if not isinstance(self.folder.root, Local):
            return self
        buffers = {name: as_buffer(self._find(name)) for name in self.stats["files"] if "/" in name}
        self._check({name: buffer and buffer.size for name, buffer in buffers.items()})
        return _Held(self.folder, self.stats, buffers)

    def release(self, name: str) -> None:
        """Give back the memory that reading a file took. It can be read again."""

    def _find(self, name: str) -> pa.NativeFile | None:
        opened = _open(self.folder.root / name)
        # During a swap the file is retired, and the one in its place may be the next run's.
        return _open(self.folder.of_run("retired", self.stats["run"]) / name) or opened

    def _check(self, sizes: dict[str, int | None]) -> None:
        if not self.is_current():
            raise ReplacedError(f"a newer run has replaced {self.folder.root}. Load it again.")
        for name, size in sizes.items():
            if size != self.stats["files"][name]:
                raise StorageError(
                    f"{self.folder.root / name} is missing or cut short. Run the job again."
                )


@dataclass(frozen=True)
class _Held(Snapshot):
    buffers: dict[str, pa.Buffer]
    _checked: set[str] = field(default_factory=set)

    def open(self, name: str) -> pa.NativeFile:
        if name not in self._checked:
            checked(pa.BufferReader(self.buffers[name]), self.seals[name], self.folder.root / name)
            self._checked.add(name)
            self.release(name)
        return pa.BufferReader(self.buffers[name])

    def release(self, name: str) -> None:
        buffer = self.buffers[name]
        span = ctypes.c_void_p(buffer.address), ctypes.c_size_t(buffer.size)
        ctypes.CDLL(None).madvise(*span, mmap.MADV_DONTNEED)


def checked(file: pa.NativeFile, seal: Seal, path: object) -> pa.NativeFile:
    """A published file, if it is as it was written. The first release's have no checksums."""
    is_mapped = isinstance(file, pa.MemoryMappedFile | pa.BufferReader)
    if seal.checksum and not (
        checksum(file.read_buffer()) == seal.checksum if is_mapped else fits(file, seal)
    ):
        raise StorageError(f"{path} is damaged. Run the job again, with --force.")
    file.seek(0)
    return file


def as_buffer(file: pa.NativeFile | None) -> pa.Buffer | None:
    """A mapped file's buffer outlives it, and holds no file descriptor."""
    if file is None:
        return None
    with file:
        return file.read_buffer()


def _open(file: Location) -> pa.NativeFile | None:
    try:
        return file.open_arrow()
    except FileNotFoundError:
        return None
