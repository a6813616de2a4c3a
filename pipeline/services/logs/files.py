"""Reading a span of a log file, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.storage.input_file import InputFile
from pipeline.errors import InputError
from pipeline.inputs.columns import Column
from pipeline.inputs.csv_table import read_csv
from pipeline.inputs.cursor import Cursor, Remark
from pipeline.inputs.cutting import CutAt
from pipeline.inputs.lakes import cells_of
from pipeline.inputs.parquet_table import flat_schema, read_parquet
from pipeline.inputs.reading import Reading
from pipeline.inputs.spans import Span
from pipeline.inputs.streams import (
    HEAD_BYTES,
    SpanReader,
    as_utf8,
    line_offsets,
    read_head,
    whole_lines,
    with_newlines,
)
from pipeline.services.logs.har import read_har
from pipeline.services.logs.lines import PAD, UNPARSED, WITHOUT_URL, LineParser, Parsed
from pipeline.services.logs.reading import LogReading
from pipeline.services.logs.recognise import recognise, table_header
from pipeline.services.logs.rejects import MISFIT, NO_URL, UNLIKE, Account
from pipeline.services.logs.tables import TableParser

LONGEST_LINE = 1 << 20
_FIRST_ROWS = 500


def _opened(file: InputFile, reading: LogReading) -> tuple[LineParser | str, bytes]:
    """What `recognise` gives, and the head that showed it."""
    if reading.format == "parquet" or file.extension in ("parquet", "pq"):
        return "parquet", b""
    head = read_head(file, reading.encoding)
    head = b"".join(with_newlines([head], head))
    return recognise(head, reading, file.extension), head


def way_to_cut(file: InputFile, reading: LogReading) -> CutAt:
    found, _ = _opened(file, reading)
    if isinstance(found, str):
        return "rows" if found == "parquet" else None
    return "lines" if found.reads_lines_apart else None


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
        found, head = _opened(self.span.file, self.reading)
        for parsed in self._rows(found, head) if isinstance(found, str) else self._lines(found):
            if isinstance(found, str):
                parsed.formats[found] += len(parsed.requests[0])
            self.account.add(parsed)
            yield from parsed.requests

    def _chunks(self) -> Iterator[bytes]:
        return as_utf8(self._bytes, self.reading.encoding, at_start=self.span.start == 0)

    def _lines(self, parser: LineParser) -> Iterator[Parsed]:
        account, misfit = self.account, UNLIKE if self.reading.format else MISFIT
        first = next(chunks := self._chunks())
        blocks = whole_lines(with_newlines(chain([first], chunks), first), LONGEST_LINE, PAD)
        for block in chain(blocks, [b""]):
            if not isinstance(block, bytes):
                # `copytruncate` can leave any number of NULs before a good line.
                block = _beginning(chunk.lstrip(b"\0") for chunk in block)
            parsed = parser.parse(block)
            if len(odd := np.flatnonzero(parsed.fates >= WITHOUT_URL)[: account.room]):
                offsets = line_offsets(block)
                for line in odd.tolist():
                    reason = misfit if parsed.fates[line] == UNPARSED else NO_URL
                    text = block[offsets[line] : offsets[line + 1]].decode(errors="replace")
                    account.sample(account.lines + line + 1, reason, text)
            account.lines += len(parsed.fates)
            yield parsed

    def _rows(self, chosen: str, head: bytes) -> Iterator[Parsed]:
        file, account = self.span.file, self.account
        if chosen == "har":
            table = read_har(file.path, self._chunks())
            parser = TableParser(
                file.path, table.schema, LogReading(time_zone=self.reading.time_zone)
            )
            account.lines = len(table)
            columns = [table[name].combine_chunks() for name in parser.columns]
            parsed = parser.parse(columns)
            parsed.fates[parsed.fates == UNPARSED] = WITHOUT_URL  # such as `data:` and `blob:`
            yield parsed
            return

        def skip(reject: Remark) -> None:
            if chosen == "parquet":
                raise InputError(f"{file.path}: {reject.reason}. Copy the file again.")
            account.unparsed += 1
            account.sample(reject.line, reject.reason, "")

        schema = _csv_schema(head, self.reading) if chosen == "csv" else _parquet_schema(file)
        given = {name: value or "" for name, value, _ in cells_of(file) if name not in schema.names}
        schema = pa.schema([*schema, *((name, pa.string()) for name in given)])
        parser = TableParser(file.path, schema, self.reading)
        wanted = [Column((name,), "--url-column", name not in given) for name in parser.columns]

        def read(cursor: Cursor) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
            for rows in (read_csv if chosen == "csv" else read_parquet)(cursor, wanted):
                filled = (
                    pa.repeat(given[name], len(rows.lines)) if name in given else cells
                    for name, cells in zip(parser.columns, rows.columns, strict=True)
                )
                yield rows.lines, list(filled)

        reading = Reading(encoding=self.reading.encoding, on_bad_record="skip")
        for _, columns in islice(
            read(Cursor(Span(file), 0, reading, HEAD_BYTES, lambda _: None)), 1
        ):
            parser.settle([cells[:_FIRST_ROWS] for cells in columns])
        cursor = Cursor(self.span, 0, reading, self.chunk_bytes, skip)
        self._bytes = cursor.reader
        for lines, columns in read(cursor):
            parsed = parser.parse(columns)
            for row in np.flatnonzero(parsed.fates == UNPARSED)[: account.room].tolist():
                account.sample(int(lines[row]), NO_URL, ", ".join(c[row].as_py() for c in columns))
            yield parsed
        account.lines = cursor.lines


def _csv_schema(head: bytes, reading: LogReading) -> pa.Schema:
    return pa.schema((name, pa.string()) for name in table_header(head, reading))


def _parquet_schema(file: InputFile) -> pa.Schema:
    try:
        with file.location.open() as handle:
            return flat_schema(pq.read_schema(handle))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.path}: not readable as Parquet. Copy the file again.") from error


def _beginning(chunks: Iterator[bytes]) -> bytes:
    kept = b""
    for chunk in chunks:
        kept += chunk[: LONGEST_LINE - len(kept)]
    return kept or b"\n"
