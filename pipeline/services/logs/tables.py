"""Reading requests from the rows of a table."""

from collections import Counter

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.strings import unpack
from pipeline.errors import InputError
from pipeline.services.logs.fields import END, RANK, START, empty_spans, split_request_lines
from pipeline.services.logs.latency import Habits
from pipeline.services.logs.lines import REQUEST, SKIPPED, UNPARSED, Parsed
from pipeline.services.logs.names import (
    LATENCY,
    NAMES,
    TIME,
    URL,
    WEIGHT_COLUMNS,
    choose,
    fold,
    with_choices,
)
from pipeline.services.logs.reading import LogReading
from pipeline.services.logs.records import Records, habits_in, read_requests, whole_numbers
from pipeline.services.logs.scans import keys_of


class TableParser:
    def __init__(self, source: str, schema: pa.Schema, reading: LogReading) -> None:
        header: list[str] = schema.names
        self._row, self._reading, self._habits = keys_of(header), reading, Habits()
        names = list(with_choices((*self._row.own, *NAMES), reading))
        self._ranks = choose(header, names)
        roles = {names[rank - 1].role for rank in self._ranks.values()}
        wanted = {
            URL: (reading.url_column or "url", "URLs with --url-column"),
            LATENCY: (reading.latency_column, "latencies with --latency-column"),
            TIME: (reading.time_column, "times with --time-column"),
        }
        for role, (name, fix) in wanted.items():
            if name and role not in roles:
                raise InputError(
                    f"{source} has no column named {name}. Its columns are "
                    f"{', '.join(header)[:500] or 'unnamed'}. Name the one that holds the {fix}."
                )
        for at, rank in self._ranks.items():
            if pa.types.is_duration(kind := schema.field(at).type):
                names[rank - 1] = names[rank - 1]._replace(unit=kind.unit)
        self._names = tuple(names)
        self.columns = [header[at] for at in self._ranks]  # the only ones that it needs
        self.columns += [column for column in header if fold(column) in WEIGHT_COLUMNS][:1]

    def settle(self, first: list[pa.Array]) -> None:
        """Decide on the latency by the table's first rows."""
        self._habits = habits_in([self._records(first)])

    def parse(self, columns: list[pa.Array]) -> Parsed:
        """They are the `columns` as text, with no nulls."""
        records, count = self._records(columns), len(columns[0])
        is_weighted = len(columns) > len(self._ranks)
        weights = whole_numbers(columns[-1]) if is_weighted else np.ones(count, np.int64)
        read = read_requests(records, weights, self._reading, self._habits)
        is_filled = (records.spans[START] < records.spans[END]).any(axis=0) & (weights != 0)
        fates = np.where(read.kept, REQUEST, np.where(is_filled, UNPARSED, SKIPPED))
        return Parsed(fates.astype(np.uint8), [read.table], Counter(), read.notes)

    def _records(self, columns: list[pa.Array]) -> Records:
        data, offsets = unpack(pa.concat_arrays(columns))
        spans = empty_spans(count := len(columns[0]))
        for at, rank in enumerate(self._ranks.values()):
            own, role = offsets[at * count : (at + 1) * count + 1], self._names[rank - 1].role
            spans[START, role], spans[END, role] = own[:-1], own[1:]
            spans[RANK, role] = rank * (own[:-1] < own[1:])
        split_request_lines(data, spans, count)  # A cell may hold `GET /path HTTP/1.1`.
        return Records(self._row, self._names, data, spans)
