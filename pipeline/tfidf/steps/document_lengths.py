"""Iteration 2: N for each document, and from those the corpus's D and tokens.

Where documents have ids, the id is the key, so a repeated one meets its twin in a reducer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column, partition
from pipeline.core.arrays.interner import intern, stable_hash
from pipeline.core.step import Engine, Record, Reducer, Step
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Workspace
from pipeline.errors import InputError
from pipeline.inputs.cursor import Remark
from pipeline.tfidf.steps.parts import Part, Source, read_blocks, whole_documents

_PARTITION_BYTES = 48 << 20
_ROW_BYTES = 40  # apart from the id
_LENGTH_CLASSES = 64


@dataclass(frozen=True, order=True)
class Repeat:
    """A document and the earlier one with its id, each as its part's number and its position."""

    second: tuple[int, int]
    first: tuple[int, int]


@dataclass(frozen=True)
class Lengths:
    documents: int = 0
    tokens: int = 0
    # Entry k counts the documents whose N has k binary digits.
    histogram: list[int] = field(default_factory=lambda: [0] * _LENGTH_CLASSES)
    repeats: int = 0
    first_repeat: Repeat | None = None
    dropped: dict[int, str] = field(default_factory=dict)  # by part: its file of repeats
    files: Files = field(default_factory=dict)

    def describe(self) -> str:
        return f"{self.documents:,} documents, {self.tokens:,} tokens"


@dataclass(frozen=True)
class SumLengths(Step[list[Source], Lengths]):
    folder: str
    partitions: int
    by_id: bool
    parts: int  # how many, if repeats are to be dropped from them

    def map(self, sources: list[Source]) -> Iterator[Record]:
        source = sources[0]
        tokens = lengths_of(self.workspace, sources)
        if not self.by_id:
            yield Record(source.number % self.partitions, pa.table({"tokens": tokens}))
            return
        blocks = read_blocks(self.workspace, source)
        docs = pa.concat_arrays([block.names(source.part.rows_before) for block in blocks])
        numbers = np.full(len(docs), source.number)
        rows = pa.table(
            {"doc": docs, "tokens": tokens, "part": numbers, "position": np.arange(len(docs))}
        )
        yield from map(Record._make, partition(rows, stable_hash(docs) % self.partitions))

    def reduce(self, _: int, tables: Iterator[pa.Table]) -> Iterator[Record | Lengths]:
        rows = pa.concat_tables(tables)
        if self.by_id and len(intern(column(rows, "doc"))[0]) < len(rows):
            rows, repeats, first = _set_repeats_apart(rows)
            yield Lengths(repeats=len(repeats), first_repeat=first)
            if self.parts:
                yield from map(Record._make, partition(repeats, repeats["part"].to_numpy()))
        tokens = rows["tokens"].to_numpy()
        histogram = np.bincount(np.frexp(tokens)[1], minlength=_LENGTH_CLASSES)
        yield Lengths(len(rows), int(tokens.sum()), histogram.tolist())

    def list_repeats(self, part: int, tables: Iterator[pa.Table]) -> Iterator[Lengths]:
        name = f"{self.folder}/{part}.arrow"
        repeats = pa.concat_tables(tables).sort_by("position").select(["position"])
        yield Lengths(dropped={part: name}, files=self.workspace.write_table(name, repeats))

    def reducers(self) -> Sequence[Reducer]:
        dropping = [Reducer(self.list_repeats, self.parts)] if self.parts else []
        return [Reducer(self.reduce, self.partitions), *dropping]

    def size_of(self, sources: list[Source]) -> int:
        return sum(source.part.size for source in sources)


def lengths_of(workspace: Workspace, sources: list[Source]) -> Int64s:
    """N for each of the documents of some parts."""
    lengths = [
        block.counts.lengths() for source in sources for block in read_blocks(workspace, source)
    ]
    joined = np.concatenate([np.empty(0, np.int64), *lengths])
    return joined if len(sources) == 1 else joined.sum(keepdims=True)


def _set_repeats_apart(rows: pa.Table) -> tuple[pa.Table, pa.Table, Repeat]:
    rows = rows.sort_by([("part", "ascending"), ("position", "ascending")])
    numbers = intern(column(rows, "doc"))[1]
    firsts = np.unique(numbers, return_index=True)[1]
    is_repeat = np.ones(len(rows), bool)
    is_repeat[firsts] = False
    earliest = int(is_repeat.argmax())
    second, first = rows.take([earliest, firsts[numbers[earliest]]]).to_pylist()
    repeat = Repeat((second["part"], second["position"]), (first["part"], first["position"]))
    return rows.take(firsts), rows.filter(is_repeat), repeat


def sum_lengths(
    engine: Engine, workspace: Workspace, folder: str, parts: list[Part], skip_repeats: bool
) -> Lengths:
    by_id = any(part.has_ids for part in parts)
    size = sum(part.documents * _ROW_BYTES + part.name_bytes * by_id for part in parts)
    partitions = size // _PARTITION_BYTES + 1
    step = SumLengths(workspace, folder, partitions, by_id, len(parts) * (by_id and skip_repeats))
    receipts = engine.run(step, whole_documents(parts))
    repeat = min((each.first_repeat for each in receipts if each.first_repeat), default=None)
    if repeat and not skip_repeats:
        second, first = (
            next(describe_repeats(workspace, parts[part], np.array([position])))
            for part, position in (repeat.second, repeat.first)
        )
        raise InputError(
            f"{second.file}:{second.line}: {second.reason}: it is also at "
            f"{first.file}:{first.line}. Make the ids unique, name another --id-column (or none, "
            "to number the rows), or pass --on-bad-record skip."
        )
    return Lengths(
        documents=sum(each.documents for each in receipts),
        tokens=sum(each.tokens for each in receipts),
        histogram=[sum(sizes) for sizes in zip(*(r.histogram for r in receipts), strict=True)],
        repeats=sum(each.repeats for each in receipts),
        dropped={part: name for each in receipts for part, name in each.dropped.items()},
        files={name: seal for each in receipts for name, seal in each.files.items()},
    )


def describe_repeats(workspace: Workspace, part: Part, positions: Int64s) -> Iterator[Remark]:
    for block in read_blocks(workspace, Source(0, part)):
        here = positions[(positions >= 0) & (positions < len(block.places))]
        positions = positions - len(block.places)
        docs = block.names(part.rows_before).take(here).to_pylist()
        files = block.paths().take(here).to_pylist()
        lines = (block.places.lines[here] + part.lines_before).tolist()
        for doc, file, line in zip(docs, files, lines, strict=True):
            yield Remark(file, line, f"the id {doc!r} is repeated")
