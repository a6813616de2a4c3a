"""Iteration 3: m for each term, passed back to every block that has the term.

Only dictionaries are shuffled. A common word is one row for each block, so no key is hot.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.batches import in_batches
from pipeline.core.arrays.groups import column, partition, sum_by_key
from pipeline.core.arrays.interner import intern, stable_hash
from pipeline.core.step import Engine, Record, Reducer, Step
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Workspace
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.steps.document_lengths import Lengths
from pipeline.tfidf.steps.parts import Source, read_dictionaries, whole_documents

# What a reducer holds for each row, apart from the term itself.
_ROW_BYTES = 48
# Each batch makes a record for every partition, so small ones would flood the shuffle.
_BATCH_BYTES = 32 << 20


@dataclass(frozen=True)
class Frequencies:
    vocabulary: list[str] = field(default_factory=list)  # files of `term`, `documents`, `count`
    terms: int = 0
    largest_m: int = 0
    files: Files = field(default_factory=dict)
    folder: str = ""

    def describe(self) -> str:
        return f"{self.terms:,} terms"


@dataclass(frozen=True)
class SumFrequencies(Step[Source, Frequencies]):
    folder: str
    partitions: int
    parts: int

    def map(self, source: Source) -> Iterator[Record]:
        for rows in in_batches(self._rows(source), _BATCH_BYTES):
            keys = stable_hash(column(rows, "term")) % self.partitions
            yield from map(Record._make, partition(rows, keys))

    def _rows(self, source: Source) -> Iterator[pa.Table]:
        place = 0
        for terms, documents, counts in read_dictionaries(self.workspace, source):
            rows = {
                "term": terms,
                "documents": documents,
                "count": counts.astype(np.int64),
                "part": np.full(len(terms), source.number, np.int32),
                "place": np.arange(place, place := place + len(terms), dtype=np.int32),
            }
            yield pa.table(rows)

    def sum_terms(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Record | Frequencies]:
        # In corpus order, so that the vocabulary's order is the same on any engine.
        rows = pa.concat_tables(sorted(tables, key=_first_place)).combine_chunks()
        terms, numbers = intern(column(rows, "term"))
        m = sum_by_key(numbers, rows["documents"].to_numpy(), len(terms))
        counts = sum_by_key(numbers, rows["count"].to_numpy(), len(terms))
        name = f"{self.folder}/vocabulary-{number:06d}.arrow"
        vocabulary = pa.table({"term": terms, "documents": m, "count": counts})
        files = self.workspace.write_table(name, vocabulary)
        yield Frequencies([name], len(terms), int(m.max()), files)
        sums = pa.table({"place": rows["place"], "documents": m[numbers], "count": counts[numbers]})
        yield from map(Record._make, partition(sums, rows["part"].to_numpy()))

    def pass_back(self, part: int, tables: Iterator[pa.Table]) -> Iterator[Frequencies]:
        rows = pa.concat_tables(tables)
        order = np.empty(len(rows), np.int32)
        order[rows["place"].to_numpy()] = np.arange(len(rows), dtype=np.int32)
        sums = rows.select(["documents", "count"]).take(order)
        yield Frequencies(files=self.workspace.write_table(sums_file(self.folder, part), sums))

    def reducers(self) -> Sequence[Reducer]:
        return [Reducer(self.sum_terms, self.partitions), Reducer(self.pass_back, self.parts)]

    def size_of(self, source: Source) -> int:
        return _held_bytes(source)


def sums_file(folder: str, part: int) -> str:
    """The `documents` and `count` in the corpus of each term of a part's dictionaries."""
    return f"{folder}/sums-{part}.arrow"


def _held_bytes(source: Source) -> int:
    return source.part.term_bytes + source.part.terms * _ROW_BYTES


def _first_place(rows: pa.Table) -> tuple[int, int]:
    return rows["part"][0].as_py(), rows["place"][0].as_py()


def sum_frequencies(
    engine: Engine,
    workspace: Workspace,
    folder: str,
    counts: CorpusCounts,
    lengths: Lengths,
    partition_bytes: int,
) -> Frequencies:
    sources = [each for parts in whole_documents(counts.parts, lengths.dropped) for each in parts]
    size = sum(map(_held_bytes, sources))
    step = SumFrequencies(workspace, folder, size // partition_bytes + 1, len(sources))
    receipts = engine.run(step, sources)
    return Frequencies(
        sorted(name for each in receipts for name in each.vocabulary),
        sum(each.terms for each in receipts),
        max((each.largest_m for each in receipts), default=0),
        {name: seal for each in receipts for name, seal in each.files.items()},
        folder,
    )
