"""Iteration 1 for Services: n for each URL part, with an application's URLs as the document.

No mapper sees a whole document here, so the counts are shuffled. Small applications share a
partition, and a large one's terms are spread over several, as a long document's fragments.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column, partition, sum_by_key
from pipeline.core.arrays.interner import intern, stable_hash
from pipeline.core.arrays.strings import offsets_of
from pipeline.core.step import Engine, Record, Reducer, Step
from pipeline.core.storage.workspace import Workspace
from pipeline.services.routes.delimiters import cut_parts
from pipeline.services.steps.distinct_urls import Urls
from pipeline.services.traffic.by_url import without_strays
from pipeline.services.traffic.tallies import tally
from pipeline.tfidf.documents.places import Places
from pipeline.tfidf.steps.corpus_counts import CorpusCounts, CountedPack
from pipeline.tfidf.steps.parts import Block, Part, write_parts
from pipeline.tfidf.text.counts import Counts

# About what a reducer holds for the parts that one URL adds.
_BYTES_A_URL = 128


@dataclass(frozen=True)
class Document:
    application: str
    delimiter: str
    partition: int
    fragments: int  # 0 if it shares its partition


@dataclass(frozen=True)
class Counted:
    partition: int
    part: Part


@dataclass(frozen=True)
class CountParts(Step[tuple[str, int], Counted]):
    folder: str
    documents: list[Document]
    has_strays: bool

    def map(self, file: tuple[str, int]) -> Iterator[Record]:
        numbers = {document.application: n for n, document in enumerate(self.documents)}
        rows = self.workspace.read_table(file[0])
        if self.has_strays:
            rows = without_strays(rows, numbers)
        names, name_of = intern(column(rows, "application"))
        present = np.array([numbers[name] for name in names.to_pylist()])
        delimiters = np.array([ord(self.documents[number].delimiter) for number in present])
        urls = pa.table({"url": rows["url"], "doc": present[name_of]})
        for delimiter, own in partition(urls, delimiters[name_of]):
            parts = cut_parts(column(own, "url"), chr(delimiter))
            terms, term_of = intern(parts.flatten())
            docs = np.repeat(own["doc"].to_numpy(), parts.value_lengths())
            keys, counts = tally(docs << 32 | term_of, np.ones(len(docs), np.int64))
            yield from self._scatter(keys >> 32, terms.take(keys & 2**32 - 1), counts)
        # An application whose only URL is `/` has no parts, and is still a document.
        yield from self._scatter(present, pa.repeat("", len(present)), np.zeros_like(present))

    def _scatter(self, docs: Int64s, terms: pa.Array, counts: Int64s) -> Iterator[Record]:
        first, spread = np.array([(d.partition, d.fragments or 1) for d in self.documents]).T
        rows = pa.table({"doc": docs.astype(np.int32), "term": terms, "count": counts})
        return map(
            Record._make, partition(rows, first[docs] + stable_hash(terms, 2) % spread[docs])
        )

    def reduce(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Counted]:
        rows = pa.concat_tables(tables)
        docs = np.unique(rows["doc"].to_numpy())
        counts = _sum_counts(rows.filter(pa.array(rows["count"].to_numpy() > 0)), docs)
        names = [self.documents[doc].application for doc in docs]
        fragment = 0 if self.documents[docs[0]].fragments else None
        block = Block(counts, Places.of_files([0] * len(names), names), pa.array([""]), fragment)
        for part in write_parts(self.workspace, f"{self.folder}/{number}", [block], 0):
            if part:
                yield Counted(number, part)

    def reducers(self) -> Sequence[Reducer]:
        last = self.documents[-1]
        return [Reducer(self.reduce, last.partition + (last.fragments or 1))]

    def size_of(self, file: tuple[str, int]) -> int:
        return file[1]


def _sum_counts(rows: pa.Table, docs: Int64s) -> Counts:
    terms, term_of = intern(column(rows, "term"))
    # The order of the terms must not depend on the order in which they arrived.
    order = np.argsort(stable_hash(terms))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    counts = rows["count"].to_numpy()
    if len(docs) == 1:
        totals = sum_by_key(term_of, counts, len(terms))
        return Counts.of_one_document(terms.take(order), totals[order])
    keys, counts = tally(np.searchsorted(docs, rows["doc"]) << 32 | ranks[term_of], counts)
    offsets = offsets_of(np.bincount(keys >> 32, minlength=len(docs)))
    return Counts.from_postings(terms.take(order), offsets, keys.astype(np.int32), counts)


def _assign_partitions(urls: Urls, most_urls: int) -> list[Document]:
    documents = []
    partitions, room = 0, 0
    for application, size in urls.distinct.items():
        fragments = size // most_urls + 1 if size > most_urls else 0
        if size > room:
            first, room = partitions, most_urls
            partitions += fragments or 1
        room -= size
        documents.append(Document(application, urls.delimiters[application], first, fragments))
    return documents


def count_parts(
    engine: Engine, workspace: Workspace, key: str, urls: Urls, block_bytes: int
) -> CorpusCounts:
    documents = _assign_partitions(urls, block_bytes // _BYTES_A_URL + 1)
    step = CountParts(workspace, f"counts-{key}", documents, urls.stray_hosts > 0)
    counted = {
        each.partition: each.part
        for each in engine.run(step, [(name, seal.size) for name, seal in urls.partitions.items()])
    }
    for document in documents:
        own = range(document.partition, document.partition + document.fragments)
        for fragment, number in enumerate(number for number in own if number in counted):
            counted[number] = replace(counted[number], fragment=fragment)
    return CorpusCounts(key, [CountedPack(key, [counted[number] for number in sorted(counted)])])
