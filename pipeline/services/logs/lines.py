"""Reading a block of whole lines in a known format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s
from pipeline.core.arrays.strings import padded
from pipeline.services.logs import layouts
from pipeline.services.logs.fields import empty_spans, line_bounds
from pipeline.services.logs.names import QUERY, URL
from pipeline.services.logs.records import Field, Records, read_requests
from pipeline.services.logs.scan_json import unescape

Scan = Callable[[Bytes, Int32s, Int32s], Bools]


@dataclass(frozen=True)
class Parsed:
    """Lines or rows count from 0. Blank ones and comments are neither requests nor rejects."""

    requests: pa.Table
    kept: Bools  # gave a request
    unparsed: Bools  # not in the format
    without_url: Bools  # in the format, such as a connection that timed out or a TLS probe
    assumed_units: set[str]


class LineParser:
    """Give it one file's blocks in order, since a W3C directive holds until the next."""

    def __init__(
        self, log_format: str, latency_unit: str | None = None, url_field: str | None = None
    ) -> None:
        self._format, self._latency_unit = log_format, latency_unit
        scans: dict[str, Scan] = {
            "combined": layouts.combined,
            "w3c": layouts.W3c(url_field),
            "alb": layouts.alb,
            "elb": layouts.elb,
            "envoy": layouts.envoy,
            "json": partial(layouts.json_lines, url_key=url_field),
            "list": layouts.url_list,
        }
        self._scan = scans[log_format]

    def parse(self, block: bytes | memoryview) -> Parsed:
        data = padded(block)
        lines = line_bounds(data)
        is_record = (lines[:, 0] < lines[:, 1]) & (data[lines[:, 0]] != ord("#"))
        spans = empty_spans(len(lines))
        fits = self._scan(data, lines, spans) & is_record
        records = Records.from_spans(data, spans)
        if self._format == "json":
            for role in (URL, QUERY):
                values, places = records.fields[role]
                records.fields[role] = Field(unescape(values), places)
        found = read_requests(records, fits, self._latency_unit)
        if self._format == "list":
            fits = found.kept
        return Parsed(
            found.table, found.kept, is_record & ~fits, fits & ~found.kept, found.assumed_units
        )
