"""Where a run's index is kept, and building it on first use."""

import errno
import os
from contextlib import suppress

import platformdirs

from pipeline.results.index import Index
from pipeline.steps.index_files import find_index, home_of
from pipeline.storage.codec import digest
from pipeline.storage.local import Local
from pipeline.storage.location import Location
from pipeline.storage.snapshot import Snapshot

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


def open_index(snapshot: Snapshot, engine: str = "embedded", force: bool = False) -> Index:
    """The index lives with its run. Where it cannot, it goes in this user's cache."""
    beside = home_of(snapshot)
    cached = _cache_for(snapshot) / snapshot.stats["run"]
    if not force and (index := _open(snapshot, beside) or _open(snapshot, cached)):
        return index
    try:
        if snapshot.is_current() and (index := _build(snapshot, beside, engine, force)):
            return index
    except Exception as error:
        is_read_only = isinstance(error, OSError) and error.errno in _READ_ONLY
        if not is_read_only and snapshot.is_current():
            raise
    cached.path.parent.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    for entry in cached.parent.entries():
        if entry.name != cached.name:
            with suppress(OSError):
                (cached.parent / entry.name).remove()
    if index := _build(snapshot, cached, engine, force):
        return index
    raise FileNotFoundError(errno.ENOENT, "the index was deleted as it was built", cached.url)


def _cache_for(snapshot: Snapshot) -> Local:
    indexes = platformdirs.user_cache_path("tfidf-pipeline") / "indexes"
    return Local(str(indexes)) / digest(os.fsencode(snapshot.folder.root.url))


def _open(snapshot: Snapshot, home: Location) -> Index | None:
    with suppress(FileNotFoundError, PermissionError):
        if manifest := find_index(home, snapshot.stats):
            return Index(home, manifest, is_signed=snapshot.stats["settings"]["idf"] == "max")
    return None


def _build(snapshot: Snapshot, home: Location, engine: str, force: bool) -> Index | None:
    # A search of a built index needs none of these.
    from pipeline.engines import start_engine, workspace_for
    from pipeline.engines.monitor import Monitor
    from pipeline.steps.index_build import build_index
    from pipeline.storage.output import OutputFolder

    workspace = workspace_for(engine, OutputFolder(home), None)
    build_index(snapshot, home, start_engine(engine, workspace, None, Monitor()), workspace, force)
    return _open(snapshot, home)
