"""Where each format lets a large file be cut into spans."""

from contextlib import suppress

from pipeline.core.step import Engine
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.workspace import Workspace
from pipeline.inputs.archives import zip_spans
from pipeline.inputs.csv_header import read_header
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.cutting import cut_file, cut_tables
from pipeline.inputs.json_table import has_json_lines
from pipeline.inputs.reading import Reading
from pipeline.inputs.spans import Span
from pipeline.inputs.streams import HEAD_BYTES, BrokenArchiveError
from pipeline.tfidf.documents.formats import UNKNOWN, Format, cost_by_name, cost_of, identify
from pipeline.tfidf.documents.rows import document_columns


def peek(file: InputFile, reading: Reading) -> tuple[Format, Cursor]:
    """A file's format, ahead of its mapper, which will report any fault."""
    cursor = Cursor(Span(file), 0, reading, HEAD_BYTES, remark=lambda _: None)
    with suppress(BrokenArchiveError):
        return identify(cursor), cursor
    return UNKNOWN, cursor


def cut_files(
    engine: Engine, workspace: Workspace, files: list[InputFile], reading: Reading, split_bytes: int
) -> dict[InputFile, list[Span]]:
    spans, headers = {file: [Span(file)] for file in files}, {}
    for file in (file for file in files if cost_of(file) > split_bytes // 4):
        kind, cursor = peek(file, reading)
        if cursor.span.file.compression:
            continue
        is_json = kind.name in ("json", "jsonl")
        if kind.name == "zip":
            spans[file] = zip_spans(file, split_bytes, cost_by_name)
        elif kind.name == "parquet":
            spans[file] = cut_file(cursor.span.file, "rows", reading.encoding, split_bytes)
        elif has_json_lines(cursor) if is_json else (kind.name, reading.unit) == ("text", "line"):
            spans[file] = cut_file(file, "lines", reading.encoding, split_bytes)
        elif kind.name in ("csv", "tsv") and reading.encoding == "utf-8":
            headers[file] = read_header(cursor, document_columns(reading))
    tables = {file: header for file, header in headers.items() if header}
    return spans | cut_tables(engine, workspace, tables, reading.quotes, split_bytes)
