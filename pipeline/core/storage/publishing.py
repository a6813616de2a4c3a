"""The swap of one run's results for the next. Whoever calls this has claimed the folder."""

import errno
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field

from pipeline.core.storage.file_list import LeftOut
from pipeline.core.storage.layout import RESULT_FILES, STATS, is_part
from pipeline.core.storage.location import Location
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.readers import EVERYONE, Readers
from pipeline.core.storage.seals import Files, Sealer
from pipeline.core.storage.stats import Stats, encode_stats, read_stats, top_names
from pipeline.core.storage.workspace import Workspace


@dataclass(frozen=True)
class Publication:
    stats: Stats
    parts: Files  # in the workspace, as ITERATION/FOLDER/PART
    files: dict[str, Iterable[bytes]]
    summary: str  # for the terminal and the scheduler
    shareable: tuple[str, ...] = ()
    left_out: LeftOut = field(default_factory=LeftOut)


def publish(out: OutputFolder, workspace: Workspace, results: Publication) -> None:
    staged = out.private / "staged"
    staged.remove()
    seals = {name.partition("/")[2]: seal for name, seal in results.parts.items()}
    for name, chunks in results.files.items():
        readers = EVERYONE if name in results.shareable else workspace.readers
        with (staged / name).create(readers) as file:
            (sealer := Sealer(file)).writelines(chunks)
        seals[name] = sealer.seal()
    for folder in {name.rpartition("/")[0] for name in results.parts}:
        bring(workspace.root / folder, staged / folder.partition("/")[2], workspace.readers)
    (staged / STATS).write_bytes(encode_stats(results.stats, seals), workspace.readers)
    for name in {STATS, *seals, *(name.rpartition("/")[0] for name in seals)}:
        (staged / name).sync()
    staged.move_to(out.incoming)  # From here on, the swap only ever goes forward.
    try:
        finish_swap(out)
    except BaseException:  # A signal must not leave the folder without results.
        finish_swap(out)
        raise


def finish_swap(out: OutputFolder) -> None:
    """All old results move out before any new one moves in. Safe to repeat from any point."""
    retired = out.of_run("retired", (out.stats() or {"run": "none"})["run"])
    if new := read_stats(out.incoming / STATS):
        out.private.sync()
        if not (cleared := out.incoming / "cleared").exists():
            arriving = {entry.name for entry in out.incoming.entries()}
            leaving = out.own_names() & (arriving | _dropped(out, new)) - {STATS}
            for name in sorted(leaving, key=lambda name: name == "scores"):  # which show whose
                _move_ours(out.root / name, retired / name)
            cleared.write_bytes(b"")
            out.incoming.sync()
        for name in sorted(top_names(new), key=lambda name: name in RESULT_FILES):
            _move_ours(out.incoming / name, out.root / name)
            (out.root / name).sync()
        described = out.incoming / STATS
        (out.private / "stats").write_bytes(described.read_bytes(), described.readers())
        described.move_to(out.root / STATS)
        out.root.sync()  # before the old results go
    out.incoming.remove()
    retired.remove()


def _dropped(out: OutputFolder, new: Stats) -> set[str]:
    return top_names(out.last_stats() or new) - top_names(new)


def _move_ours(source: Location, target: Location) -> None:
    """Where somebody keeps a file in one of our folders, only our parts move."""
    if not (found := source.stat()):
        return
    names = [entry.name for entry in source.entries()]
    if found.kind == "file" or (all(map(is_part, names)) and not target.exists()):
        source.move_to(target)
        return
    for name in filter(is_part, names):
        (source / name).move_to(target / name)


def bring(folder: Location, target: Location, readers: Readers) -> None:
    """Move a folder, or copy it where it is on another file system."""
    if type(folder) is type(target):
        try:
            return folder.move_to(target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    for name, _ in folder.walk():
        with (folder / name).open() as source, (target / name).create(readers) as copy:
            shutil.copyfileobj(source, copy, 1 << 22)
    return folder.remove()
