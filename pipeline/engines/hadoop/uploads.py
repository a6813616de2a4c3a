"""Copying local input to where the tasks can read it."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from pipeline.corpus.listing import InputFile
from pipeline.corpus.splits import group_files
from pipeline.corpus.streams import check_unchanged, open_input
from pipeline.storage.local import Local
from pipeline.storage.workspace import Workspace

# Small files share a bundle: each file on HDFS costs the NameNode memory, and a wait to close.
_BUNDLE_BYTES = 128 << 20
_CHUNK_BYTES = 4 << 20
_THREADS = 4


def upload(files: list[InputFile], workspace: Workspace) -> list[InputFile]:
    """The copies are scratch: a rerun needs only their counts."""
    local = [file for file in files if isinstance(file.location, Local)]
    pool = ThreadPoolExecutor(_THREADS)
    try:
        bundles = pool.map(partial(_bundle, workspace), group_files(local, _BUNDLE_BYTES))
        copies = {copy.key: copy for bundle in bundles for copy in bundle}
    finally:
        pool.shutdown(cancel_futures=True)
    return [copies.get(file.key, file) for file in files]


def _bundle(workspace: Workspace, files: list[InputFile]) -> list[InputFile]:
    target = workspace.scratch()
    address = InputFile.at(target.url, target.name, files[0].version).address
    copies = []
    with target.create() as bundle:
        for file in files:
            start = bundle.tell()
            with open_input(file) as original:
                shutil.copyfileobj(original, bundle, _CHUNK_BYTES)
            check_unchanged(file)
            copies.append(replace(file, address=address, excerpt=(start, bundle.tell() - start)))
    return copies
