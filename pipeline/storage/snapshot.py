"""One published run, as a reader sees it while later runs come and go."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import pyarrow as pa

from pipeline.errors import StorageError
from pipeline.storage.layout import FORMAT, STATS
from pipeline.storage.location import Location
from pipeline.storage.output import OutputFolder, Stats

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
                    f"{root} holds no results: it has no readable {STATS}. "
                    "Name the --out folder of a finished run."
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

    def open(self, name: str) -> pa.NativeFile:
        """On local disk, what this gives stays readable after the run has been replaced."""
        run = self.stats["run"]
        opened = _open(self.folder.root / name)
        # During a swap the file is retired, and the one in its place may be the next run's.
        opened = _open(self.folder.of_run("retired", run) / name) or opened
        if (self.folder.stats() or {}).get("run") != run:
            raise ReplacedError(f"a newer run has replaced {self.folder.root}. Load it again.")
        if opened is None or opened.size() != self.stats["files"][name]:
            raise StorageError(
                f"{self.folder.root / name} is missing or cut short. Run the job again."
            )
        return opened


def _open(file: Location) -> pa.NativeFile | None:
    try:
        return file.open_arrow()
    except FileNotFoundError:
        return None
