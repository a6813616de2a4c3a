"""Copying local input to where the tasks can read it."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate, groupby

from msgspec.structs import replace

from pipeline.core.storage.input_file import InputFile, check_unchanged, open_input
from pipeline.core.storage.local import Local
from pipeline.core.storage.workspace import Workspace

# Small files share a bundle: each file on HDFS costs the NameNode memory, and a wait to close.
_BUNDLE_BYTES = 128 << 20
_CHUNK_BYTES = 4 << 20
_THREADS = 4


def upload(files: list[InputFile], workspace: Workspace) -> list[InputFile]:
    """The copies are scratch: a rerun needs only their counts."""
    local = [file for file in files if isinstance(file.location, Local)]
    pool = ThreadPoolExecutor(_THREADS)
    try:
        bundles = pool.map(partial(_bundle, workspace), _in_bundles(local))
        copies = {copy.key: copy for bundle in bundles for copy in bundle}
    finally:
        pool.shutdown(cancel_futures=True)
    return [copies.get(file.key, file) for file in files]


def _in_bundles(files: list[InputFile]) -> Iterator[list[InputFile]]:
    ends = accumulate(file.size for file in files)
    return (list(own) for _, own in groupby(files, lambda _: next(ends) // _BUNDLE_BYTES))


def _bundle(workspace: Workspace, files: list[InputFile]) -> list[InputFile]:
    target = workspace.scratch()
    address = InputFile.at(target.url, target.name, files[0].version).address
    copies = []
    with target.create(workspace.readers) as bundle:
        for file in files:
            start = bundle.tell()
            with open_input(file) as original:
                shutil.copyfileobj(original, bundle, _CHUNK_BYTES)
            check_unchanged(file)
            copies.append(replace(file, address=address, excerpt=(start, bundle.tell() - start)))
    return copies
