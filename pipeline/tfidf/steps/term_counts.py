"""Iteration 1: n, for each term of each document.

A mapper sees whole documents, so it does all the summing itself, and nothing is shuffled. Only the
documents of `--group-by` need a shuffle, which is in `group_counts`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int32s
from pipeline.core.arrays.interner import intern
from pipeline.core.step import Progress, Step
from pipeline.core.storage.file_list import FileList
from pipeline.core.storage.seals import Files
from pipeline.inputs.cursor import Cursor, NoDocumentError
from pipeline.inputs.reading import Reading
from pipeline.inputs.spans import Span
from pipeline.tfidf.documents.places import Documents, LongDocument, Places
from pipeline.tfidf.documents.reader import read_documents
from pipeline.tfidf.steps.parts import Block, Part, name_bytes_of, write_parts
from pipeline.tfidf.steps.remarks import Account, RemarksWriter
from pipeline.tfidf.steps.reuse import Earlier, earlier_blocks, earlier_remarks, merge_in_file_order
from pipeline.tfidf.text.analyser import Analyser, analyser_for
from pipeline.tfidf.text.analysis import Analysis
from pipeline.tfidf.text.tally import Tally, count_long_text, expansion

_CHUNK_BYTES = 512 << 10


@dataclass(frozen=True)
class Split:
    """One span of a large file, or a pack of small files, some perhaps counted before."""

    pack: str
    number: int
    size: int
    cost: int  # as so many bytes of plain text
    path: str  # of its first file, for a cluster's error messages
    files: FileList
    earlier: list[Earlier] = field(default_factory=list)
    start: int = 0
    end: int | None = None


@dataclass(frozen=True)
class Counted:
    pack: str
    number: int
    parts: list[Part]
    rows: int
    lines: int
    remarks: Files
    account: Account


@dataclass(frozen=True)
class CountTerms(Step[Split, Counted]):
    reading: Reading
    analysis: Analysis
    block_bytes: int
    part_bytes: int

    def map(self, split: Split) -> Iterator[Progress | Counted]:
        prefix = f"counts/{split.pack}-{split.number}"
        analyser = analyser_for(self.analysis)
        longest = max(self.block_bytes // expansion(analyser) // 8, 1)
        spans = [Span(file, split.start, split.end) for file in split.files]
        names = pa.array([span.file.name for span in spans], pa.string())
        reused = {file.name for earlier in split.earlier for file in earlier.files}
        cursor, done = None, 0

        def cursors() -> Iterator[Cursor]:
            nonlocal cursor, done
            for number, span in enumerate(spans):
                if span.file.name not in reused:
                    yield (
                        cursor := Cursor(
                            span, number, self.reading, min(_CHUNK_BYTES, longest), remarks.add
                        )
                    )
                done += span.size

        with RemarksWriter(self.workspace, f"{prefix}.jsonl") as remarks:
            for remark in earlier_remarks(self.workspace, split.earlier):
                remarks.add(remark)
            documents, is_grouped = read_documents(cursors(), longest), bool(self.reading.group_by)
            counted = count_documents(documents, analyser, names, self.block_bytes, is_grouped)
            copied = [earlier_blocks(self.workspace, earlier, names) for earlier in split.earlier]
            blocks = (
                merge_in_file_order([counted, *copied], self.block_bytes) if copied else counted
            )
            parts = []
            for part in write_parts(self.workspace, prefix, blocks, self.part_bytes):
                parts += [part] if part else []
                yield Progress(
                    (done + (cursor.reader.position - split.start if cursor else 0)) / split.size
                )
        rows, lines = (cursor.rows, cursor.lines) if cursor else (0, 0)  # for the next span
        yield Counted(
            split.pack, split.number, parts, rows, lines, remarks.written, remarks.account
        )

    def size_of(self, split: Split) -> int:
        return split.cost


def count_documents(
    documents: Iterable[Documents | LongDocument],
    analyser: Analyser,
    files: pa.Array,
    block_bytes: int,
    is_grouped: bool,
) -> Iterator[Block]:
    tally = Tally(analyser, block_bytes)
    places: list[Places] = []
    sections: list[Int32s] = []
    name_bytes = 0

    def finish_block() -> Iterator[Block]:
        nonlocal name_bytes
        if places:
            name_bytes = 0
            gathered = Places.concatenate(places)
            numbers = np.arange(len(gathered), dtype=np.int32)
            if is_grouped:
                gathered, numbers = _groups_of(gathered)
            owners = np.repeat(numbers, np.concatenate(sections))
            places.clear()
            sections.clear()
            yield Block(tally.take_counts(owners), gathered, files)

    for found in documents:
        if isinstance(found, Documents):
            tally.add(found.texts)
            places.append(found.places)
            sections.append(np.full(len(found.places), found.sections, np.int32))
            name_bytes += name_bytes_of(found.places, files)
            if tally.is_full or name_bytes > block_bytes // 2:
                yield from finish_block()
            continue
        yield from finish_block()
        try:
            for fragment, counts in enumerate(
                count_long_text(analyser, found.sections, block_bytes)
            ):
                yield Block(counts, found.places, files, fragment)
        except NoDocumentError:
            continue
    yield from finish_block()


def _groups_of(rows: Places) -> tuple[Places, Int32s]:
    """Each group's first row, and each row's group. Files stay apart, for a rerun to reuse."""
    numbers = intern(rows.ids)[1]
    if rows.files[0] != rows.files[-1]:
        keys = rows.files.astype(np.int64) << 32 | numbers
        numbers = pa.array(keys).dictionary_encode().indices.to_numpy()
    # They are numbered in order of first appearance.
    return rows[np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0], numbers
