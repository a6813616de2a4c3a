"""An output folder: whose it is, its lock, and whether it holds a run."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.core.keys import digest
from pipeline.core.storage.layout import (
    FORMAT,
    PRIVATE,
    REPORT,
    RESULT_FILES,
    STATS,
    is_part,
)
from pipeline.core.storage.location import Entry, Location
from pipeline.core.storage.seals import are_intact
from pipeline.core.storage.stats import RUN, Stats, read_stats, seals_of, top_names
from pipeline.errors import BusyError, UsageError

_PRIVATE_NAMES = {"lock", "work", "runs", "staged", "incoming", "unfinished", "stamp", "stats"}
_OPENINGS = {
    STATS: b'{\n  "format": ',
    REPORT: b'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
}
_BOOT = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class OutputFolder:
    root: Location

    @property
    def private(self) -> Location:
        return self.root / PRIVATE

    @property
    def incoming(self) -> Location:
        """A whole new run, from when it is committed until it is in place."""
        return self.private / "incoming"

    def of_run(self, kind: str, run: str) -> Location:
        """A place for something, such as an index, that goes when its run is replaced."""
        return self.private / "runs" / run / kind

    def stats(self) -> Stats | None:
        """What the published run says of itself. None if there is no such run."""
        return read_stats(self.root / STATS)

    def holds(self, run: str) -> bool:
        """Its files are read and checked, unless they are untouched since they were published."""
        stats = self.stats()
        if not stats or (stats["format"], stats["run"]) != (FORMAT, run) or self.incoming.exists():
            return False
        is_untouched = _read(self.of_run("versions", run)) == self._versions(stats)
        return is_untouched or are_intact(self.root, seals_of(stats))

    def is_settled(self) -> bool:
        """False from the start of a run until one has tidied up."""
        return not self._unfinished.exists()

    def stamp(self) -> str:
        """As the last run to finish left it."""
        return _read(self.private / "stamp")

    def own_names(self) -> set[str]:
        """The files and folders here that a run of ours wrote."""
        stats, new = self.last_stats(), read_stats(self.incoming / STATS)
        names = {STATS, *top_names(stats)} if stats else set()
        if new and (self.incoming / "cleared").exists():
            return {STATS, *top_names(new), *names}
        return {name for name in names if not (stats and self._is_replaced(name, stats))}

    def last_stats(self) -> Stats | None:
        """If stats.json is lost or damaged, our copy says whose scores are still there."""
        return self.stats() or (read_stats(self.private / "stats") if self._has_scores() else None)

    def _has_scores(self) -> bool:
        return any(is_part(entry.name) for entry in (self.root / "scores").entries())

    @contextmanager
    def claim(self, job: str, names: Collection[str], is_sample: bool) -> Iterator[None]:
        """Lock the folder for a job that writes these names, if nothing of another's is there."""
        if (found := self.root.stat()) and found.kind != "folder":
            raise UsageError(f"--out {self.root} is a file. Name a folder.")
        if not self.check_private():
            self.check_owner(job, names, is_sample)  # so that a refusal leaves no trace
        with ExitStack() as stack:
            try:
                stack.enter_context((self.private / "lock").lock())
            except BlockingIOError:
                raise BusyError(
                    f"another run is already writing {self.root}. "
                    "Wait for it, or choose another --out."
                ) from None
            self.check_owner(job, names, is_sample)
            if self.is_settled():
                self._unfinished.write_bytes(b"")
            yield

    def check_private(self) -> bool:
        """Whether the private folder exists. We delete from it freely, so it must be ours."""
        if (found := self.private.stat()) and (found.is_link or found.kind != "folder"):
            raise in_the_way(self.private)
        # NFS and file browsers leave hidden files.
        entries = [entry for entry in self.private.entries() if not entry.name.startswith(".")]
        is_ours = self._bears_our_marks(entries)
        for entry in entries:
            if entry.is_link or not (is_ours and entry.name in _PRIVATE_NAMES):
                raise in_the_way(self.private / entry.name)
        return found is not None

    def _bears_our_marks(self, entries: list[Entry]) -> bool:
        """Any one will do, since people remove what looks like a stale lock."""
        sizes = {entry.name: entry.version.size for entry in entries}
        if "lock" in sizes or sizes.get("unfinished") == 0 or read_stats(self.private / "stats"):
            return True
        # A search of a copy makes only a folder named for the run.
        runs = [entry.name for entry in (self.private / "runs").entries()]
        return all(map(RUN.fullmatch, runs)) if runs else sizes.keys() <= {"runs"}

    def settle(self, stamp: str) -> None:
        """Delete what replaced and failed runs left behind. The results must be intact."""
        stats = self.stats() or {"run": None}
        for entry in (self.private / "runs").entries():
            if entry.name == stats["run"]:
                self.of_run("versions", entry.name).write_bytes(self._versions(stats).encode())
                continue
            with suppress(OSError):  # A reader may be indexing it. The next run tries again.
                (self.private / "runs" / entry.name).remove()
        (self.private / "staged").remove()
        (self.private / "stamp").write_bytes(stamp.encode())
        self._unfinished.remove()

    @property
    def _unfinished(self) -> Location:
        return self.private / "unfinished"

    def _versions(self, stats: Stats) -> str:
        """A power cut can damage a file and leave its times, so this changes with each boot."""
        ours = (entry for entry in self.root.entries() if entry.name in top_names(stats))
        entries = (e for top in ours for e in (self.root / top.name).entries() or [top])
        return digest(sorted(entry[:3] for entry in entries), _BOOT.exists() and _BOOT.read_text())

    def _is_replaced(self, name: str, stats: Stats) -> bool:
        """By a file of somebody's own. Damage keeps a file's size, or else its beginning."""
        if (
            name not in _OPENINGS
            or not (found := (self.root / name).stat())
            or found.kind != "file"
        ):
            return False
        published = (self.private / "stats").stat()
        size = stats["files"].get(name, published and published.version.size)
        if found.version.size == size or (name == STATS and self.stats()):
            return False
        with (self.root / name).open() as file:
            return not _OPENINGS[name].startswith(file.read(len(_OPENINGS[name])))

    def check_owner(self, job: str, names: Collection[str], is_sample: bool) -> None:
        stats = read_stats(self.incoming / STATS) or self.last_stats()
        if stats and stats["job"] != job:
            raise UsageError(
                f"{self.root} holds the results of the {stats['job']} job. Choose another --out."
            )
        if stats and is_sample and not stats.get("sample"):
            raise UsageError(
                f"{self.root} holds results made from your own input, and the sample will not "
                "replace them. Name the input, or choose another --out."
            )
        ours = self.own_names()
        others = sorted(
            entry.name
            for entry in self.root.entries()
            if entry.name in names and not (entry.name in ours and _is_of_our_kind(entry))
        )
        if others and not stats and self._has_scores():
            raise UsageError(
                f"{self.root / others[0]} was not written by this job, as far as it can tell "
                f"without an intact {STATS}. Restore that file, or choose another --out, or move "
                f"all of these out of the folder: {', '.join(others)}."
            )
        if others:
            raise in_the_way(*(self.root / name for name in others))


def _is_of_our_kind(entry: Entry) -> bool:
    return not entry.is_link and entry.kind == ("file" if entry.name in RESULT_FILES else "folder")


def in_the_way(location: Location, *others: Location) -> UsageError:
    rest = "".join(f" and {other.name}" for other in others)
    return UsageError(
        f"{location} was not written by this job, which needs that name. "
        f"Move it{rest}, or choose another --out."
    )


def _read(file: Location) -> str:
    with suppress(FileNotFoundError):
        return file.read_bytes().decode(errors="replace")
    return ""
