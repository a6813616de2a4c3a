"""Cutting large files into spans that mappers can read side by side."""

import codecs
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pipeline.core.step import Engine, Step
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.workspace import Workspace
from pipeline.inputs.columns import Column
from pipeline.inputs.csv_header import Header, read_header
from pipeline.inputs.csv_table import Crossing, cross_span
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.parquet_table import row_spans
from pipeline.inputs.reading import Reading
from pipeline.inputs.spans import Span, byte_spans, spans_between

CutAt = Literal["rows", "lines"] | None


@dataclass(frozen=True)
class CsvSpan:
    span: Span
    header: Header


@dataclass(frozen=True)
class Crossed:
    span: Span
    crossings: list[Crossing] | None


@dataclass(frozen=True)
class ScanQuotes(Step[CsvSpan, Crossed]):
    """Whether a CSV line begins a record depends on all before it, so each span tries both."""

    def map(self, item: CsvSpan) -> Iterator[Crossed]:
        cursor = Cursor(item.span, 0, Reading(), 1 << 20, skip=lambda _: None)
        yield Crossed(item.span, cross_span(cursor, item.header))

    def size_of(self, item: CsvSpan) -> int:
        return item.span.size


def cut_file(
    file: InputFile, cut_at: CutAt, encoding: str, split_bytes: int, first_cut: int = 0
) -> list[Span]:
    if cut_at == "rows":
        return row_spans(file, split_bytes)
    if cut_at == "lines" and "\n".encode(encoding) == b"\n":
        return byte_spans(file, split_bytes, first_cut)
    return [Span(file)]


def cut_files(
    engine: Engine,
    workspace: Workspace,
    files: list[InputFile],
    reading: Reading,
    columns: Sequence[Column],
    split_bytes: int,
) -> dict[InputFile, list[Span]]:
    """Like `cut_file`, but also cuts CSV and TSV files, between their records."""
    spans, quoted = {}, []
    for file in files:
        kind, header = reading.format_of(file), None
        if kind in ("csv", "tsv") and file.size > split_bytes and reading.encoding == "utf-8":
            header = read_header(file, reading, columns)
        has_lines = header or kind == "jsonl" or (kind == "text" and reading.unit == "line")
        cut_at: CutAt = "rows" if kind == "parquet" else "lines" if has_lines else None
        first_cut = header.size + len(codecs.BOM_UTF8) if header else 0
        spans[file] = cut_file(file, cut_at, reading.encoding, split_bytes, first_cut)
        if header and reading.quotes and len(spans[file]) > 1:
            quoted += [CsvSpan(span, header) for span in spans[file]]
    scanned = defaultdict(list)
    for crossed in engine.run(ScanQuotes(workspace), quoted):
        scanned[crossed.span.file].append(crossed)
    return spans | {
        file: spans_between(file, _record_starts(each)) for file, each in scanned.items()
    }


def _record_starts(scanned: list[Crossed]) -> list[int]:
    cuts = []
    in_quotes = False
    for crossed in sorted(scanned, key=lambda crossed: crossed.span.start):
        if crossed.crossings is None:
            break
        crossing = crossed.crossings[in_quotes]
        if crossed.span.start and crossing.first_record:
            cuts.append(crossing.first_record)
        in_quotes = crossing.ends_in_quotes
    return sorted(set(cuts))
