"""Where a run's index is kept, and building it on first use."""

import errno
import os
import tempfile
from contextlib import suppress

import platformdirs

from pipeline.core.keys import digest
from pipeline.core.storage.layout import PRIVATE
from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location
from pipeline.core.storage.snapshot import Snapshot
from pipeline.errors import UsageError
from pipeline.search.index import Index
from pipeline.search.index_files import find_index, home_of

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


def open_index(
    snapshot: Snapshot, engine: str = "embedded", force: bool = False, check: bool = False
) -> Index:
    """The index lives with its run, or else in this user's cache, or else only while mapped."""
    beside, cached = home_of(snapshot), _cache_for(snapshot) / snapshot.stats["run"]
    if not force and (index := _open(snapshot, cached, check) or _open(snapshot, beside, check)):
        return index
    for home in (beside, cached) if _is_ours(snapshot, beside) else (cached,):
        try:
            if not snapshot.is_current():
                break
            if home is not beside:
                _make_room(cached)
            return _build(snapshot, home, engine, force)
        except Exception as error:
            # A later run deletes this one's files and index, which can fail a build in any way.
            is_read_only = isinstance(error, OSError) and error.errno in _READ_ONLY
            if not is_read_only and snapshot.is_current():
                raise
    with tempfile.TemporaryDirectory(prefix="tfidf-index-") as folder:
        return _build(snapshot, Local(folder), engine, force)


def _is_ours(snapshot: Snapshot, home: Location) -> bool:
    """A build deletes files there, so no link may lead it elsewhere."""
    with suppress(UsageError, PermissionError):
        snapshot.folder.check_private()
        places = (home.parent, home, home / PRIVATE)
        return not any(entry.is_link for place in places if (entry := place.stat()))
    return False


def _make_room(cached: Local) -> None:
    """The cache is private, as an index holds the corpus's words. It keeps one run of a folder."""
    cached.parent.parent.path.mkdir(parents=True, exist_ok=True, mode=0o700)
    for entry in cached.parent.entries():
        if entry.name != cached.name:
            with suppress(OSError):
                (cached.parent / entry.name).remove()


def _cache_for(snapshot: Snapshot) -> Local:
    indexes = platformdirs.user_cache_path("tfidf-pipeline") / "indexes"
    return Local(str(indexes)) / digest(os.fsencode(snapshot.folder.root.url))


def _open(snapshot: Snapshot, home: Location, check: bool) -> Index | None:
    with suppress(FileNotFoundError, PermissionError):
        if manifest := find_index(home, snapshot.stats, check):
            return Index(home, manifest, snapshot.stats)
    return None


def _build(snapshot: Snapshot, home: Location, engine: str, force: bool) -> Index:
    # A search of a built index needs none of these.
    from pipeline.core.engines import start_engine, workspace_for
    from pipeline.core.engines.monitor import Monitor
    from pipeline.core.storage.output import OutputFolder
    from pipeline.search.building import build_index

    workspace = workspace_for(engine, OutputFolder(home), None)
    runner = start_engine(engine, workspace, None, Monitor())
    return Index(home, build_index(snapshot, home, runner, workspace, force), snapshot.stats)
