"""Iteration 1: n, for each term of each document.

A mapper sees whole documents, so it does all the summing itself, and nothing is shuffled.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from pipeline.core.step import Progress, Step
from pipeline.core.storage.file_list import FileList
from pipeline.core.storage.seals import Files
from pipeline.inputs.cursor import Cursor, NoDocumentError
from pipeline.inputs.reading import Reading
from pipeline.inputs.spans import Span
from pipeline.tfidf.documents.places import Documents, LongDocument, Places
from pipeline.tfidf.documents.reader import read_documents
from pipeline.tfidf.steps.parts import Block, Part, name_bytes_of, write_parts
from pipeline.tfidf.steps.rejects import RejectsWriter
from pipeline.tfidf.steps.reuse import Earlier, earlier_blocks, earlier_rejects, merge_in_file_order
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
    rejects: Files
    rejected: int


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
        with RejectsWriter(self.workspace, f"{prefix}.jsonl") as rejects:
            rejects.extend(earlier_rejects(self.workspace, split.earlier))
            cursors = [
                Cursor(span, number, self.reading, min(_CHUNK_BYTES, longest), rejects.add)
                for number, span in enumerate(spans)
                if span.file.name not in reused
            ]
            counted = count_documents(
                read_documents(cursors, longest), analyser, names, self.block_bytes
            )
            copied = [earlier_blocks(self.workspace, earlier, names) for earlier in split.earlier]
            blocks = (
                merge_in_file_order([counted, *copied], self.block_bytes) if copied else counted
            )
            parts = []
            for part in write_parts(self.workspace, prefix, blocks, self.part_bytes):
                parts += [part] if part else []
                yield Progress(sum(c.reader.position - c.span.start for c in cursors) / split.size)
        rows, lines = sum(c.rows for c in cursors), sum(c.lines for c in cursors)
        yield Counted(split.pack, split.number, parts, rows, lines, rejects.written, rejects.count)

    def size_of(self, split: Split) -> int:
        return split.size


def count_documents(
    documents: Iterable[Documents | LongDocument],
    analyser: Analyser,
    files: pa.Array,
    block_bytes: int,
) -> Iterator[Block]:
    tally = Tally(analyser, block_bytes)
    places: list[Places] = []
    name_bytes = 0

    def finish_block() -> Iterator[Block]:
        nonlocal name_bytes
        if places:
            name_bytes = 0
            gathered = Places.concatenate(places)
            places.clear()
            yield Block(tally.take_counts(), gathered, files)

    for found in documents:
        if isinstance(found, Documents):
            tally.add(found.texts)
            places.append(found.places)
            name_bytes += name_bytes_of(found.places, files)
            if tally.is_full or name_bytes > block_bytes // 2:
                yield from finish_block()
            continue
        yield from finish_block()
        try:
            for fragment, counts in enumerate(count_long_text(analyser, found.pieces, block_bytes)):
                yield Block(counts, found.places, files, fragment)
        except NoDocumentError:
            continue
    yield from finish_block()
