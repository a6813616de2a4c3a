"""An output folder: its lock, and the swap of one run's results for the next."""

import errno
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pipeline.core.storage.codec import encode
from pipeline.core.storage.layout import (
    FORMAT,
    PRIVATE,
    RESULT_FILES,
    RESULT_FOLDERS,
    STATS,
    is_part,
)
from pipeline.core.storage.location import Location
from pipeline.core.storage.workspace import is_whole
from pipeline.errors import BusyError, UsageError

Stats = dict[str, Any]


@dataclass(frozen=True)
class Publication:
    stats: Stats
    folders: dict[str, Location]  # moved out of the workspace
    files: dict[str, Iterable[bytes]]
    summary: str  # for the terminal and the scheduler


@dataclass(frozen=True)
class OutputFolder:
    root: Location

    @property
    def private(self) -> Location:
        return self.root / PRIVATE

    def of_run(self, kind: str, run: str) -> Location:
        """A place for something, such as an index, that goes when its run is replaced."""
        return self.private / "runs" / run / kind

    def stats(self) -> Stats | None:
        """What the published run says of itself. None if there is no such run."""
        return _read_stats(self.root / STATS)

    def holds(self, run: str) -> bool:
        stats = self.stats()
        if stats is None or (stats["format"], stats["run"]) != (FORMAT, run):
            return False
        return is_whole(self.root, stats["files"]) and not self._incoming.exists()

    def is_settled(self) -> bool:
        """False from the start of a run until one has tidied up."""
        return not self._unfinished.exists()

    @contextmanager
    def claim(self, job: str, is_sample: bool) -> Iterator[None]:
        """Lock the folder, finish any swap that a crash cut short, and check whose it is."""
        if (found := self.root.stat()) and found.kind != "folder":
            raise UsageError(f"--out {self.root} is a file. Name a folder.")
        with ExitStack() as stack:
            try:
                stack.enter_context((self.private / "lock").lock())
            except BlockingIOError:
                raise BusyError(
                    f"another run is already writing {self.root}. "
                    "Wait for it, or choose another --out."
                ) from None
            self._swap()
            self._check_owner(job, is_sample)
            if self.is_settled():
                self._unfinished.write_bytes(b"")
            yield

    def publish(
        self, stats: Stats, folders: Mapping[str, Location], files: Mapping[str, Iterable[bytes]]
    ) -> None:
        """Make these the results. The folders are moved, and `stats` gains the list of files."""
        staged = self.private / "staged"
        staged.remove()
        for name, chunks in files.items():
            with (staged / name).create() as file:
                file.writelines(chunks)
        for name, folder in folders.items():
            bring(folder, staged / name)
        sizes = {name: entry.version.size for name, entry in sorted(staged.walk())}
        described = json.loads(encode({"format": FORMAT, **stats, "files": sizes}))
        (staged / STATS).write_bytes(json.dumps(described, indent=2).encode() + b"\n")
        staged.move_to(self._incoming)  # From here on, the swap only ever goes forward.
        try:
            self._swap()
        except BaseException:  # A signal must not leave the folder without results.
            self._swap()
            raise

    def stamp(self) -> str:
        """As the last run to finish left it."""
        with suppress(FileNotFoundError):
            return (self.private / "stamp").read_bytes().decode(errors="replace")
        return ""

    def settle(self, stamp: str) -> None:
        """Delete what replaced and failed runs left behind."""
        run = (self.stats() or {}).get("run")
        for entry in (self.private / "runs").entries():
            if entry.name != run:
                with suppress(OSError):  # A reader may be indexing it. The next run tries again.
                    (self.private / "runs" / entry.name).remove()
        (self.private / "staged").remove()
        (self.private / "stamp").write_bytes(stamp.encode())
        self._unfinished.remove()

    @property
    def _incoming(self) -> Location:
        return self.private / "incoming"

    @property
    def _unfinished(self) -> Location:
        return self.private / "unfinished"

    def _swap(self) -> None:
        """All old results move out before any new one moves in. Safe to repeat from any point."""
        old = self.stats() or {"run": "none", "files": {}}
        if new := _read_stats(self._incoming / STATS):
            retired = self.of_run("retired", old["run"])
            arriving = {entry.name for entry in self._incoming.entries()} - {STATS}
            for name in arriving | (_top_names(old) - _top_names(new)):
                if (self.root / name).exists():
                    (self.root / name).move_to(retired / name)
            for name in sorted(arriving, key=lambda name: name in RESULT_FILES):
                (self._incoming / name).move_to(self.root / name)
            self._return_strangers(retired)
            (self._incoming / STATS).move_to(self.root / STATS)
        self._incoming.remove()
        self.of_run("retired", old["run"]).remove()

    def _return_strangers(self, retired: Location) -> None:
        """Put back what somebody else kept in a result folder."""
        for folder in retired.entries():
            for entry in (retired / folder.name).entries() if folder.kind == "folder" else []:
                if not is_part(entry.name):
                    (retired / folder.name / entry.name).move_to(
                        self.root / folder.name / entry.name
                    )

    def _check_owner(self, job: str, is_sample: bool) -> None:
        stats = self.stats()
        if stats and stats["job"] != job:
            raise UsageError(
                f"{self.root} holds the results of the {stats['job']} job. Choose another --out."
            )
        if stats and is_sample and not stats.get("sample"):
            raise UsageError(
                f"{self.root} holds results made from your own input, and the sample will not "
                "replace them. Name the input, or choose another --out."
            )
        # Without a readable stats.json, the scores show whether the rest is from this program.
        if stats is None and any(is_part(e.name) for e in (self.root / "scores").entries()):
            return
        ours = {STATS, *_top_names(stats)} if stats else set()
        for entry in self.root.entries():
            in_the_way = entry.name in RESULT_FILES or (
                entry.name in RESULT_FOLDERS and entry.kind != "folder"
            )
            if in_the_way and entry.name not in ours:
                raise UsageError(
                    f"{self.root / entry.name} was not written by this job, which would replace "
                    "it. Move it, or choose another --out."
                )


def _read_stats(file: Location) -> Stats | None:
    try:
        stats = json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    is_ours = isinstance(stats, dict) and {"format", "job", "run", "files"} <= stats.keys()
    return stats if is_ours else None


def _top_names(stats: Stats) -> set[str]:
    return {name.partition("/")[0] for name in stats["files"]} & {*RESULT_FILES, *RESULT_FOLDERS}


def bring(folder: Location, target: Location) -> None:
    """Move a folder, or copy it where it is on another file system."""
    if type(folder) is type(target):
        try:
            return folder.move_to(target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    for name, _ in folder.walk():
        with (folder / name).open() as source, (target / name).create() as copy:
            shutil.copyfileobj(source, copy, 1 << 22)
    return folder.remove()
