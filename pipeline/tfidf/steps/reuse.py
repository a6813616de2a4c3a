"""Copying unchanged files' counts out of an earlier pack, so that they are not read again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.storage.file_list import FileList
from pipeline.core.storage.workspace import Workspace
from pipeline.inputs.cursor import Remark
from pipeline.tfidf.documents.places import Places
from pipeline.tfidf.steps.parts import (
    BYTES_A_POSTING,
    Block,
    Part,
    Source,
    name_bytes_of,
    read_blocks,
)
from pipeline.tfidf.steps.remarks import read_remarks
from pipeline.tfidf.text.counts import Counts


@dataclass(frozen=True)
class Earlier:
    """An earlier run's pack, and those of its files that have not changed."""

    files: FileList
    parts: list[Part]
    remarks: list[str]


def earlier_blocks(workspace: Workspace, earlier: Earlier, names: pa.Array) -> Iterator[Block]:
    """The unchanged files' documents, with the files numbered as in `names`."""
    wanted = pa.array([file.name for file in earlier.files], pa.string())
    for part in earlier.parts:
        for block in read_blocks(workspace, Source(0, part)):
            numbers = pc.if_else(pc.is_in(block.files, wanted), pc.index_in(block.files, names), -1)
            files = numbers.to_numpy().astype(np.int32)[block.places.files]
            if len(kept := np.flatnonzero(files >= 0)):
                yield replace(block, places=replace(block.places, files=files), files=names).take(
                    kept
                )


def earlier_remarks(workspace: Workspace, packs: list[Earlier]) -> Iterator[Remark]:
    for earlier in packs:
        files = {file.name for file in earlier.files}
        for remark in (each for name in earlier.remarks for each in read_remarks(workspace, name)):
            # It may be of something inside one of the files.
            if not files.isdisjoint(accumulate(remark.file.split("/"), "{}/{}".format)):
                yield remark


def merge_in_file_order(streams: list[Iterator[Block]], block_bytes: int) -> Iterator[Block]:
    """Merge streams that are each in file order, and have no file in common."""
    pending: list[Block] = []
    for blocks in _rounds(streams):
        fragments = [block for block in blocks if block.fragment is not None]
        pending += [block for block in blocks if block.fragment is None]
        size = sum(len(block.counts.numbers) + 5 * len(block.places) for block in pending)
        names = sum(name_bytes_of(block.places, block.files) for block in pending)
        if pending and (fragments or size * BYTES_A_POSTING + names > block_bytes // 2):
            yield _merged(pending)
            pending = []
        yield from fragments
    if pending:
        yield _merged(pending)


def _rounds(streams: list[Iterator[Block]]) -> Iterator[list[Block]]:
    """From each stream, the documents that nothing still unread can come before."""
    filled = [(block for block in stream if len(block.places)) for stream in streams]
    heads = {stream: block for stream in filled if (block := next(stream, None))}
    while heads:
        frontier = min(block.places.files[-1] for block in heads.values())
        ready = []
        for stream, block in list(heads.items()):
            early = block.places.files <= frontier
            if not early.any():
                continue
            ready.append(block.take(np.flatnonzero(early)))
            if (
                following := next(stream, None)
                if early.all()
                else block.take(np.flatnonzero(~early))
            ):
                heads[stream] = following
            else:
                del heads[stream]
        yield ready


def _merged(blocks: list[Block]) -> Block:
    places = Places.concatenate([block.places for block in blocks])
    joined = Block(Counts.concatenate([block.counts for block in blocks]), places, blocks[0].files)
    return joined.take(np.argsort(places.files, kind="stable"))
