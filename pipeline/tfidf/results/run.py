"""A TFIDF run's files, read a part at a time."""

from collections.abc import Iterator
from itertools import accumulate, chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column, partition
from pipeline.core.storage.snapshot import Snapshot
from pipeline.tfidf.results.near_names import unknown_document
from pipeline.tfidf.steps.score_rows import ScoreRows, read_scores, read_table

_BYTES_REMEMBERED = 256 << 20
_POSTINGS_REMEMBERED = 8 << 20
_VECTOR = pa.schema({"term": pa.string(), "n": pa.int64(), "score": pa.float64()})


class Place(NamedTuple):
    part: int
    row: int


class Run:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.stats = snapshot, snapshot.stats
        self._scores, self._documents = snapshot.names("scores"), snapshot.names("documents")
        self.parts = range(len(self._scores))
        self._tables: dict[str, pa.Table] = {}
        self._recent: list[tuple[int, ScoreRows]] = []

    def documents(self, part: int) -> pa.Table:
        return self._table(self._documents[part])

    def docs(self, part: int) -> pa.Array:
        return column(self.documents(part), "doc")

    def tables(self, folder: str) -> Iterator[pa.Table]:
        """Each file of `terms` or `documents`."""
        return map(self._read_table, self.snapshot.names(folder))

    def blocks(self, part: int) -> Iterator[ScoreRows]:
        with self.snapshot.open(self._scores[part]) as file:
            for rows in read_scores(file, self.docs(part)):
                self.snapshot.release(self._scores[part])
                yield rows

    def find(self, doc: str) -> Place:
        name = pa.scalar(doc.encode(errors="backslashreplace").decode())
        for part in self.parts:
            if (row := pc.index(self.docs(part), name).as_py()) >= 0:
                return Place(part, row)
        raise unknown_document(name.as_py(), map(self.docs, self.parts))

    def names(self, parts: Int64s, rows: Int64s) -> list[str]:
        names = np.empty(len(rows), object)
        asked = pa.table({"place": np.arange(len(rows)), "row": rows})
        for part, own in partition(asked, parts):
            found = self.docs(part).take(column(own, "row"))
            names[own["place"].to_numpy()] = found.to_numpy(zero_copy_only=False)
        return list(names.tolist())

    def vector(self, place: Place) -> pa.Table:
        """One document's `term`, `n` and `score`."""
        return pa.concat_tables(self.fragments(place))

    def fragments(self, place: Place) -> Iterator[pa.Table]:
        """A document's vector, in one table or more."""
        yield _VECTOR.empty_table()
        for rows in self._blocks_with(place):
            bounds = np.array([place.row, place.row + 1], np.int32)
            own = slice(*rows.documents.searchsorted(bounds))
            columns = [rows.terms.take(rows.numbers[own]), rows.counts[own], rows.scores[own]]
            yield pa.table(columns, schema=_VECTOR)

    def frequencies(self, terms: pa.Array) -> Int64s:
        """m for each term, and 0 for one that is not in the vocabulary."""
        distinct = terms.dictionary_encode()
        m = np.zeros(len(distinct.dictionary), np.int64)
        for table in map(self._table, self.snapshot.names("terms")):
            places = pc.index_in(table["term"], distinct.dictionary)
            m[places.drop_null().to_numpy()] = table["documents"].filter(places.is_valid())
        each: Int64s = m.take(distinct.indices.to_numpy())
        return each

    def _blocks_with(self, place: Place) -> Iterator[ScoreRows]:
        """Recent blocks are remembered, since reading one is most of an answer's cost."""
        if len(self.docs(place.part)) == 1:
            yield from self.blocks(place.part)
            return
        recent = self._recent
        unread = ((place.part, rows) for rows in self.blocks(place.part))
        for part, rows in chain(recent, unread):
            if part == place.part and rows.documents[0] <= place.row <= rows.documents[-1]:
                recent = [(part, rows), *(each for each in recent if each[1] is not rows)]
                sizes = np.cumsum([len(each.scores) for _, each in recent])
                self._recent = recent[: 1 + int(np.sum(sizes[1:] <= _POSTINGS_REMEMBERED))]
                yield rows
                return

    def _table(self, name: str) -> pa.Table:
        if (table := self._tables.get(name)) is None:
            tables = {name: (table := self._read_table(name))} | self._tables
            sizes = accumulate(each.get_total_buffer_size() for each in tables.values())
            fitting = sum(size <= _BYTES_REMEMBERED for size in sizes)
            self._tables = dict(islice(tables.items(), max(fitting, 1)))
        return table

    def _read_table(self, name: str) -> pa.Table:
        with self.snapshot.open(name) as file:
            table = read_table(file).combine_chunks()
        self.snapshot.release(name)
        return table
