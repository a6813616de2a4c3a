"""Reading requests from the rows of a CSV or Parquet table."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.strings import unpack
from pipeline.errors import InputError
from pipeline.services.logs import names
from pipeline.services.logs.fields import END, RANK, START, empty_spans, split_request_lines
from pipeline.services.logs.lines import Parsed
from pipeline.services.logs.names import LATENCY, METHOD, ROLES, URL
from pipeline.services.logs.records import Field, Records, read_requests


class TableParser:
    def __init__(
        self, source: str, schema: pa.Schema, url_column: str | None, latency_unit: str | None
    ) -> None:
        header: list[str] = schema.names
        self._chosen = names.choose(header, url_column)
        if URL not in self._chosen:
            found = ", ".join(header)[:500] or "unnamed"
            raise InputError(
                f"{source} has no column named {url_column or 'url'}. Its columns are "
                f"{found}. Name the one that holds the URLs with --url-column."
            )
        self._header, self._latency_unit = header, latency_unit
        if LATENCY in self._chosen:
            kind = schema.field(self._chosen[LATENCY][1]).type
            self._latency_unit = kind.unit if pa.types.is_duration(kind) else latency_unit
        self._weight = next((c for c in header if names.fold(c) in names.WEIGHT_COLUMNS), None)

    @property
    def columns(self) -> list[str]:
        """The only columns that `parse` needs."""
        wanted = [self._header[position] for _, position in self._chosen.values()]
        return [*wanted, self._weight] if self._weight else wanted

    def parse(self, rows: pa.RecordBatch) -> Parsed:
        """`rows` holds the `columns` as text, with no nulls."""
        fields = [Field.absent(len(rows))] * ROLES
        spans, is_filled = empty_spans(len(rows)), np.zeros(len(rows), bool)
        for role, (rank, position) in sorted(self._chosen.items()):
            data, offsets = unpack(rows[self._header[position]])
            spans[START, role], spans[END, role], spans[RANK, role] = (
                offsets[:-1],
                offsets[1:],
                rank,
            )
            if role == URL:  # A cell may hold `GET /path HTTP/1.1`.
                split_request_lines(data, spans, len(rows))
                fields[METHOD] = Field.from_spans(data, *spans[:RANK, METHOD])
            fields[role] = Field.from_spans(data, *spans[:RANK, role])
            is_filled |= spans[START, role] < spans[END, role]
        weights = _weights(rows[self._weight]) if self._weight else np.ones(len(rows), np.int64)
        found = read_requests(
            Records(fields, spans[RANK], weights), weights > 0, self._latency_unit
        )
        is_rejected = is_filled & ~found.kept & (weights != 0)
        return Parsed(
            found.table, found.kept, is_rejected, np.zeros(len(rows), bool), found.assumed_units
        )


def _weights(column: pa.Array) -> Int64s:
    """Whole numbers, perhaps with thousands separators. Anything else is -1."""
    digits = pc.replace_substring_regex(column, r"[.,]0{1,2}$|[\s,.'\pZ](\d{3})", r"\1")
    digits = pc.utf8_trim_whitespace(digits)
    is_number = pc.match_substring_regex(digits, r"^\d{1,12}$")
    return np.asarray(pc.if_else(is_number, digits, None).cast(pa.int64()).fill_null(-1))
