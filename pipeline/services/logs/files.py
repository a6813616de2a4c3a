"""Reading a span of a log file, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.keys import Settings
from pipeline.core.storage.input_file import InputFile
from pipeline.errors import InputError
from pipeline.inputs.columns import Column
from pipeline.inputs.csv_table import read_csv
from pipeline.inputs.cursor import Cursor, Remark
from pipeline.inputs.parquet_table import read_parquet
from pipeline.inputs.reading import Reading
from pipeline.inputs.spans import Span
from pipeline.inputs.streams import (
    SpanReader,
    as_utf8,
    line_offsets,
    read_head,
    whole_lines,
    with_newlines,
)
from pipeline.services.logs.lines import LineParser, Parsed
from pipeline.services.logs.recognise import recognise, table_header
from pipeline.services.logs.rejects import NO_URL, Account
from pipeline.services.logs.tables import TableParser

LONGEST_LINE = 1 << 20


@dataclass(frozen=True)
class LogReading(Settings):
    """The settings that decide what a file's requests are."""

    format: str | None = None
    encoding: str = "utf-8"
    url_column: str | None = None
    latency_unit: str | None = None

    def format_of(self, file: InputFile) -> str | None:
        if self.format or file.extension in ("parquet", "pq"):
            return self.format or "parquet"
        head = read_head(file, self.encoding)
        return recognise(head, self.url_column, file.extension in ("csv", "tsv"))


@dataclass
class LogReader:
    """Iterates over tables of requests, and keeps the `account` of the lines behind them."""

    span: Span
    reading: LogReading
    chunk_bytes: int
    account: Account = field(default_factory=Account)

    def __post_init__(self) -> None:
        self._bytes = SpanReader(self.span, self.chunk_bytes)

    @property
    def share(self) -> float:
        """About how much of the span has been read."""
        size = (self.span.end or self.span.file.size) - self.span.start
        return (self._bytes.position - self.span.start) / max(size, 1)

    def __iter__(self) -> Iterator[pa.Table]:
        self.account.format = self.reading.format_of(self.span.file)
        is_table = self.account.format in ("csv", "parquet")
        for parsed in self._rows() if is_table else self._lines():
            self.account.accepted += len(parsed.requests)
            self.account.assumed_units = sorted(
                {*self.account.assumed_units, *parsed.assumed_units}
            )
            yield parsed.requests

    def _lines(self) -> Iterator[Parsed]:
        account, reading = self.account, self.reading
        # Where the head has no format, the lines further on may yet be in the commonest one.
        parser = LineParser(account.format or "combined", reading.latency_unit, reading.url_column)
        chunks = as_utf8(self._bytes, reading.encoding, at_start=self.span.start == 0)
        first = next(chunks)
        for block in whole_lines(with_newlines(chain([first], chunks), first), LONGEST_LINE):
            if not isinstance(block, bytes):
                # `copytruncate` can leave any number of NULs before a good line.
                block = _beginning(chunk.lstrip(b"\0") for chunk in block)
            parsed = parser.parse(block)
            account.unparsed += int(parsed.unparsed.sum())
            account.without_url += int(parsed.without_url.sum())
            if len(odd := np.flatnonzero(parsed.unparsed | parsed.without_url)[: account.room]):
                offsets = line_offsets(block)
                for line in odd.tolist():
                    reason = account.misfit if parsed.unparsed[line] else NO_URL
                    text = block[offsets[line] : offsets[line + 1]].decode(errors="replace")
                    account.sample(account.lines + line + 1, reason, text)
            account.lines += len(parsed.kept)
            yield parsed

    def _rows(self) -> Iterator[Parsed]:
        account, file = self.account, self.span.file
        is_csv = account.format == "csv"
        schema = self._csv_schema() if is_csv else _parquet_schema(file)
        parser = TableParser(file.path, schema, self.reading.url_column, self.reading.latency_unit)

        def skip(reject: Remark) -> None:
            if not is_csv:
                raise InputError(f"{file.path}: {reject.reason}. Copy the file again.")
            account.unparsed += 1
            account.sample(reject.line, reject.reason, "")

        reading = Reading(encoding=self.reading.encoding, on_bad_record="skip")
        cursor = Cursor(self.span, 0, reading, self.chunk_bytes, skip)
        self._bytes = cursor.reader
        wanted = [Column((name,), "--url-column") for name in parser.columns]
        for rows in (read_csv if is_csv else read_parquet)(cursor, wanted):
            parsed = parser.parse(pa.record_batch(rows.columns, parser.columns))
            account.unparsed += int(parsed.unparsed.sum())
            for row in np.flatnonzero(parsed.unparsed)[: account.room].tolist():
                cells = ", ".join(cells[row].as_py() for cells in rows.columns if cells)
                account.sample(int(rows.lines[row]), NO_URL, cells)
            yield parsed
        account.lines = cursor.lines

    def _csv_schema(self) -> pa.Schema:
        head = read_head(self.span.file, self.reading.encoding)
        return pa.schema(
            (name, pa.string()) for name in table_header(head, self.reading.url_column)
        )


def _parquet_schema(file: InputFile) -> pa.Schema:
    try:
        with file.location.open() as handle:
            return pq.read_schema(handle)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.path}: not readable as Parquet. Copy the file again.") from error


def _beginning(chunks: Iterator[bytes]) -> bytes:
    kept = b""
    for chunk in chunks:
        kept += chunk[: LONGEST_LINE - len(kept)]
    return kept or b"\n"
