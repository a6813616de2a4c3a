"""Cutting large files into spans that mappers can read side by side."""

import codecs
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from pipeline.core.step import Engine, Step
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.workspace import Workspace
from pipeline.inputs.csv_header import Header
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
        cursor = Cursor(item.span, 0, Reading(), 1 << 20, remark=lambda _: None)
        yield Crossed(item.span, cross_span(cursor, item.header))

    def size_of(self, item: CsvSpan) -> int:
        return item.span.size


def cut_file(file: InputFile, cut_at: CutAt, encoding: str, split_bytes: int) -> list[Span]:
    if cut_at == "rows":
        return row_spans(file, split_bytes)
    if cut_at == "lines" and "\n".encode(encoding) == b"\n":
        return byte_spans(file, split_bytes)
    return [Span(file)]


def cut_tables(
    engine: Engine,
    workspace: Workspace,
    headers: dict[InputFile, Header],
    quotes: bool,
    split_bytes: int,
) -> dict[InputFile, list[Span]]:
    """Cuts CSV and TSV files in UTF-8, between their records."""
    spans = {
        file: byte_spans(file, split_bytes, header.size + len(codecs.BOM_UTF8))
        for file, header in headers.items()
    }
    several = (own for own in spans.values() if quotes and len(own) > 1)
    quoted = [
        CsvSpan(span, replace(headers[span.file], names=[], sample=[]))
        for own in several
        for span in own
    ]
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
