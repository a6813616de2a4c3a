"""The index step, keyed by shard and term: from scores by document to scores by term.

A mapper turns each block around, so a shuffled row is a term with all its postings in one block.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int32s
from pipeline.core.arrays.groups import column, reduce_runs
from pipeline.core.arrays.interner import intern, stable_hash
from pipeline.core.arrays.strings import offsets_of
from pipeline.core.step import Engine, Record, Reducer, Step
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.seals import Files, Seal
from pipeline.core.storage.snapshot import checked
from pipeline.core.storage.workspace import Workspace
from pipeline.search.index_files import (
    INDEX_FORMAT,
    IndexLayout,
    Shard,
    lengths_file,
    partition_file,
)
from pipeline.search.inversion import invert
from pipeline.tfidf.scoring.formulas import EUCLIDEAN
from pipeline.tfidf.steps.score_rows import ScoreRows, count_rows, read_scores, read_table

# Sizes are those of the score files, at about 12 bytes a posting.
PARTITION_BYTES = 24 << 20
SHARD_BYTES = 2 << 30
SHARD_DOCUMENTS = 1 << 21


@dataclass(frozen=True)
class Published:
    file: InputFile
    seal: Seal

    def open(self) -> pa.NativeFile:
        return checked(self.file.location.open_arrow(), self.seal, self.file.path)


@dataclass(frozen=True)
class ScoredPart:
    number: int
    scores: Published
    documents: Published
    first_document: int  # within its shard
    first_partition: int
    partitions: int


@dataclass(frozen=True)
class Written:
    files: Files


@dataclass(frozen=True)
class InvertScores(Step[ScoredPart, Written]):
    partitions: int

    def map(self, part: ScoredPart) -> Iterator[Record | Written]:
        with part.documents.open() as file:
            docs = column(read_table(file), "doc")
        squares = np.zeros(len(docs))
        with part.scores.open() as file:
            for rows in read_scores(file, docs):
                offsets = rows.offsets(len(docs))
                squares += reduce_runs(np.add, EUCLIDEAN.magnitude(rows.scores), offsets)
                yield from _by_term(rows, part)
                del rows  # before the next block is read
        lengths = pa.table({"length": EUCLIDEAN.root(squares)})
        yield Written(self.workspace.write_table(lengths_file(part.number), lengths, by_page=True))

    def join_lists(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Written]:
        pa.default_memory_pool().release_unused()
        rows = pa.concat_tables(tables)
        terms, numbers = intern(column(rows, "term"))
        hashes = stable_hash(terms)
        by_hash = np.argsort(hashes)
        ranks = _inverse(by_hash)[numbers]
        order = np.argsort(ranks.astype(np.int64) << 32 | rows["first"].to_numpy())
        documents, scores = (column(rows, name).take(order) for name in ("documents", "scores"))
        offsets = documents.offsets.to_numpy()[offsets_of(np.bincount(ranks))]
        lists = {
            "hash": hashes[by_hash],
            "term": terms.take(by_hash),
            "peak": reduce_runs(np.maximum, scores.values.to_numpy(), offsets),
            "documents": pa.ListArray.from_arrays(offsets, documents.values),
            "scores": pa.ListArray.from_arrays(offsets, scores.values),
        }
        yield Written(
            self.workspace.write_table(partition_file(number), pa.table(lists), by_page=True)
        )

    def reducers(self) -> Sequence[Reducer]:
        return [Reducer(self.join_lists, self.partitions)]

    def size_of(self, part: ScoredPart) -> int:
        return part.scores.seal.size


def _by_term(rows: ScoreRows, part: ScoredPart) -> Iterator[Record]:
    keys = (stable_hash(rows.terms) % part.partitions).astype(np.uint16)
    order = np.argsort(keys, kind="stable")
    offsets, documents, scores = invert(
        _inverse(order)[rows.numbers], rows.documents, rows.scores, len(order)
    )
    documents += part.first_document
    lists = {
        "term": rows.terms.take(order),
        "first": np.full(len(order), part.first_document + rows.documents[0], np.int32),
        "documents": pa.ListArray.from_arrays(offsets, documents),
        "scores": pa.ListArray.from_arrays(offsets, scores),
    }
    table, bounds = pa.table(lists), offsets_of(np.bincount(keys))
    for key in range(len(bounds) - 1):
        if bounds[key] < bounds[key + 1]:
            yield Record(part.first_partition + key, table[bounds[key] : bounds[key + 1]])


def _inverse(order: "np.ndarray") -> Int32s:
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def invert_scores(
    engine: Engine, workspace: Workspace, scores: list[Published], documents: list[Published]
) -> tuple[IndexLayout, Files]:
    counts = [_rows_in(file) for file in documents]
    shards = list(_shards([each.seal.size for each in scores], counts))
    copies = engine.reachable([each.file for each in scores + documents])
    reachable = [
        Published(copy, each.seal) for copy, each in zip(copies, scores + documents, strict=True)
    ]
    parts = []
    for shard in shards:
        firsts = offsets_of(np.array([counts[part] for part in shard.parts])).tolist()
        for part, first in zip(shard.parts, firsts, strict=False):
            files = reachable[part], reachable[len(scores) + part]
            parts.append(ScoredPart(part, *files, first, shard.first_partition, shard.partitions))
    receipts = engine.run(InvertScores(workspace, sum(s.partitions for s in shards)), parts)
    written = {name: seal for each in receipts for name, seal in each.files.items()}
    return IndexLayout(INDEX_FORMAT, shards, counts), dict(sorted(written.items()))


def _rows_in(documents: Published) -> int:
    with documents.open() as opened:
        return count_rows(opened)


def _shards(sizes: list[int], counts: list[int]) -> Iterator[Shard]:
    parts: list[int] = []
    size = documents = first_partition = 0
    for part in range(len(sizes)):
        parts.append(part)
        size, documents = size + sizes[part], documents + counts[part]
        if size >= SHARD_BYTES or documents >= SHARD_DOCUMENTS or part == len(sizes) - 1:
            partitions = size // PARTITION_BYTES + 1
            yield Shard(documents, parts, first_partition, partitions)
            parts, size, documents, first_partition = [], 0, 0, first_partition + partitions
