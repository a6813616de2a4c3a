"""The end of iteration 1 under `--group-by`: adding up each group's counts, from every block.

A partition is a range of names, so groups come out in order of name however the work is cut. A
sample sets the ranges. A group that would crowd one has its own, and is added up through the disk.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import slices
from pipeline.core.arrays.interner import intern
from pipeline.core.step import Engine, Record, Reducer, Step
from pipeline.core.storage.workspace import Workspace
from pipeline.tfidf.documents.places import Places
from pipeline.tfidf.steps.parts import (
    BYTES_A_POSTING,
    Block,
    Part,
    Source,
    as_row,
    from_row,
    name_bytes_of,
    read_blocks,
    write_parts,
)
from pipeline.tfidf.text.counts import Counts
from pipeline.tfidf.text.fragments import sum_counts

_SAMPLES = 32  # for each partition


@dataclass(frozen=True)
class Sample:
    names: list[str]


@dataclass(frozen=True)
class Summed:
    partition: int
    parts: list[Part]


@dataclass(frozen=True)
class SampleGroups(Step[Source, Sample]):
    """A group's name, about once for every `interval` of its weight."""

    interval: int

    def map(self, source: Source) -> Iterator[Sample]:
        random = np.random.default_rng(source.number)
        for block in read_blocks(self.workspace, source):
            ends = np.cumsum(_weights(block))
            marks = np.arange(random.integers(self.interval), ends[-1], self.interval)
            yield Sample(block.places.ids.take(ends.searchsorted(marks, "right")).to_pylist())

    def size_of(self, source: Source) -> int:
        return source.part.size // 16


@dataclass(frozen=True)
class SumGroups(Step[Source, Summed]):
    folder: str
    bounds: list[str]  # the least name of each partition after the first
    large: list[int]  # the partitions of one large group
    block_bytes: int

    def map(self, source: Source) -> Iterator[Record]:
        for number, block in enumerate(read_blocks(self.workspace, source)):
            counts = block.counts.counts.astype(np.int32)  # once, and not for each partition
            block = replace(block, counts=replace(block.counts, counts=counts))
            keys, weights = self._partitions_of(block.places.ids), _weights(block)
            order = np.argsort(keys, kind="stable")
            for own in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
                # Hadoop is slow with long records.
                offsets = np.concatenate([[0], np.cumsum(weights[own])])
                for start, stop in slices(offsets, self.block_bytes // 64):
                    row = as_row(_bare(block.take(own[start:stop])))
                    place = pa.array([[source.number, number, start]])
                    yield Record(int(keys[own[0]]), pa.table(row.append_column("place", place)))

    def _partitions_of(self, names: pa.Array) -> Int64s:
        merged = pa.concat_arrays([pa.array(self.bounds, pa.string()), names])
        order = pc.sort_indices(merged).to_numpy()  # It is stable, so a bound precedes its equal.
        keys = np.empty(len(merged), np.int64)
        keys[order] = np.cumsum(order < len(self.bounds))
        return keys[len(self.bounds) :]

    def reduce(self, partition: int, tables: Iterator[pa.Table]) -> Iterator[Summed]:
        rows = (row for table in tables for row in table.to_batches(1))
        if partition in self.large:
            blocks = _sum_one(rows, self.block_bytes)
        else:
            ordered = sorted(rows, key=_place)
            blocks = iter([_sum_several(list(map(from_row, ordered)))])
        parts = write_parts(self.workspace, f"{self.folder}/{partition}", blocks, self.block_bytes)
        yield Summed(partition, list(filter(None, parts)))

    def reducers(self) -> Sequence[Reducer]:
        return [Reducer(self.reduce, len(self.bounds) + 1)]

    def size_of(self, source: Source) -> int:
        return source.part.size


def _weights(block: Block) -> Int64s:
    """As so many postings. Tokens count too, so that a partition's sums fit in 32 bits."""
    names = name_bytes_of(block.places, block.files) // len(block.places)
    weights: Int64s = np.diff(block.counts.offsets) + block.counts.lengths() // 64 + names // 4 + 8
    return weights


def _bare(block: Block) -> Block:
    """A group is of no one file."""
    places = Places.of_files(np.zeros(len(block.places), np.int32), block.places.ids)
    return Block(
        block.counts,
        replace(places, rows=places.lines, kept=block.places.kept),
        pa.array([""]),
        block.fragment,
    )


def _sum_several(blocks: list[Block]) -> Block:
    places = Places.concatenate([block.places for block in blocks])
    names, numbers = intern(places.ids)
    owners = (pc.rank(names).to_numpy() - 1).astype(np.int32)[numbers]
    counts = Counts.concatenate([block.counts for block in blocks], owners)
    return Block(counts, places[np.unique(owners, return_index=True)[1]], blocks[0].files)


def _place(row: pa.RecordBatch) -> list[int]:
    return list(row["place"][0].as_py())


def _sum_one(rows: Iterator[pa.RecordBatch], block_bytes: int) -> Iterator[Block]:
    """The rows come in any order, and every attempt must write the same bytes."""
    earliest = next(rows)

    def all_counts() -> Iterator[Counts]:
        nonlocal earliest
        for row in chain([earliest], rows):
            earliest = min(earliest, row, key=_place)
            yield from_row(row).counts

    for fragment, counts in enumerate(sum_counts(all_counts(), block_bytes)):
        first = from_row(earliest)
        order = pc.sort_indices(counts.terms).to_numpy()
        ordered = Counts.of_one_document(counts.terms.take(order), counts.counts[order])
        yield Block(ordered, first.places[:1], first.files, fragment)


def sum_groups(
    engine: Engine, workspace: Workspace, folder: str, parts: list[Part], block_bytes: int
) -> list[Part]:
    sources = [Source(number, part) for number, part in enumerate(parts)]
    interval = max(block_bytes // BYTES_A_POSTING // _SAMPLES, 1)
    samples = engine.run(SampleGroups(workspace, interval), sources)
    bounds, large, load = [], [], 0
    for name, count in sorted(Counter(name for each in samples for name in each.names).items()):
        if count >= _SAMPLES:
            bounds += [name, name + "\0"]
            large.append(len(bounds) - 1)
            load = 0
        elif (load := load + count) > _SAMPLES:
            bounds.append(name)
            load = count
    summed = engine.run(SumGroups(workspace, folder, bounds, large, block_bytes), sources)
    return [part for each in sorted(summed, key=lambda s: s.partition) for part in each.parts]
