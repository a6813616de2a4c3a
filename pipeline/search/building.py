"""Building one run's index, safely beside other builders, readers and later runs."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from pipeline.core.step import Engine
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.location import Location
from pipeline.core.storage.publishing import bring
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.storage.workspace import Manifest, Workspace
from pipeline.search.index_files import FILES, IndexLayout, find_index, manifest_name
from pipeline.search.invert_scores import Published, invert_scores

_LOCK_POLL_SECONDS = 0.05


def build_index(
    snapshot: Snapshot, home: Location, engine: Engine, workspace: Workspace, force: bool = False
) -> Manifest[IndexLayout]:
    """Leave a whole index in `home`. Its manifest comes last, so a crash leaves no index."""
    workspace = replace(workspace, readers=snapshot.readers)
    with _turn(home):
        if not force and (manifest := find_index(home, snapshot.stats, check=True)):
            return manifest  # Another process built it meanwhile.
        for stale in (*Workspace(home).manifests("index"), FILES):
            (home / stale).remove()
        workspace.root.remove()
        try:
            scores, documents = (
                [_as_input(snapshot, name, workspace) for name in snapshot.names(folder)]
                for folder in ("scores", "documents")
            )
            layout, files = invert_scores(engine, workspace, scores, documents)
            bring(workspace.root / FILES, home / FILES, workspace.readers)
        finally:
            workspace.root.remove()
        manifest = Manifest(files, layout, uuid.uuid4().hex)
        Workspace(home, workspace.readers).save(manifest_name(snapshot.stats), manifest)
        return manifest


@contextmanager
def _turn(home: Location) -> Iterator[None]:
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context((home / "lock").lock())
                break
            except BlockingIOError:
                time.sleep(_LOCK_POLL_SECONDS)
        yield


def _as_input(snapshot: Snapshot, name: str, workspace: Workspace) -> Published:
    """The published file. If a later run has replaced it, a copy of what the snapshot holds."""
    file = snapshot.folder.root / name
    found = file.stat()
    if found is None or found.version.size != snapshot.stats["files"][name]:
        file = workspace.scratch()
        with snapshot.open(name) as held, file.create(workspace.readers) as copy:
            shutil.copyfileobj(held, copy)
        found = file.stat()
        assert found
    return Published(InputFile.at(file.url, name, found.version), snapshot.seals[name])
