"""For each format of one request to a line, a scan that notes spans and says which lines fit."""

import re

import numpy as np

from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s
from pipeline.services.logs import names
from pipeline.services.logs.fields import (
    QUOTE,
    RANK,
    START,
    empty_spans,
    name_table,
    split_request_lines,
)
from pipeline.services.logs.names import HOST, LATENCY, RANKS, STATUS, URL
from pipeline.services.logs.scan_columns import scan_columns
from pipeline.services.logs.scan_combined import scan_combined
from pipeline.services.logs.scan_json import DEEPEST_KEY, scan_json

_FIELDS_DIRECTIVE = re.compile(rb"#\s*fields:\s*(.*)", re.IGNORECASE)


def combined(data: Bytes, lines: Int32s, spans: Int32s) -> Bools:
    fits = np.zeros(len(lines), bool)
    scan_combined(data, lines, len(lines), name_table(), spans, fits.view(np.uint8))
    split_request_lines(data, spans, len(lines))
    return fits


def json_lines(data: Bytes, lines: Int32s, spans: Int32s, url_key: str | None) -> Bools:
    fits, parents = np.zeros(len(lines), bool), np.zeros(DEEPEST_KEY + 1, np.int64)
    scan_json(data, lines, len(lines), name_table(url_key), parents, spans, fits.view(np.uint8))
    split_request_lines(data, spans, len(lines))
    return fits


def url_list(data: Bytes, lines: Int32s, spans: Int32s) -> Bools:
    """`URL` or `METHOD URL`. With any further field, it is some other format."""
    first, last = data[lines[:, 0]], data[lines[:, 1] - 1]
    is_quoted = (first == QUOTE) & (last == QUOTE) & (lines[:, 1] - lines[:, 0] > 1)
    spans[:RANK, URL] = lines.T + np.outer([1, -1], is_quoted)
    split_request_lines(data, spans, len(lines))
    is_one_word: Bools = scan_columns(data, spans[:RANK, URL].T.copy(), {}, spans) == 1
    return is_one_word


def alb(data: Bytes, lines: Int32s, spans: Int32s) -> Bools:
    return _load_balancer(data, lines, spans, first_time=5)


def elb(data: Bytes, lines: Int32s, spans: Int32s) -> Bools:
    return _load_balancer(data, lines, spans, first_time=4)


def _load_balancer(data: Bytes, lines: Int32s, spans: Int32s, first_time: int) -> Bools:
    """The latency is the sum of the request, target and response processing times."""
    roles = dict.fromkeys(range(first_time, first_time + 3), LATENCY)
    widths = scan_columns(data, lines, roles | {first_time + 3: STATUS, first_time + 7: URL}, spans)
    spans[RANK, LATENCY] = RANKS["durationseconds"]
    return (widths > first_time + 7) & _has_quoted_request(data, spans)


def envoy(data: Bytes, lines: Int32s, spans: Int32s) -> Bools:
    """Envoy's default text format."""
    widths = scan_columns(data, lines, {1: URL, 2: STATUS, 6: LATENCY, 11: HOST}, spans)
    spans[RANK, LATENCY], spans[RANK, HOST] = RANKS["durationms"], RANKS["authority"]
    return _has_quoted_request(data, spans) & np.isin(widths, 13)


def _has_quoted_request(data: Bytes, spans: Int32s) -> Bools:
    is_quoted: Bools = data[spans[START, URL] - 1] == QUOTE
    split_request_lines(data, spans, len(is_quoted))
    return is_quoted


class W3c:
    """IIS and CloudFront. A `#Fields` directive holds until the next, from block to block."""

    def __init__(self, url_field: str | None) -> None:
        self._url_field = url_field
        self._fields: list[str] = []

    def __call__(self, data: Bytes, lines: Int32s, spans: Int32s) -> Bools:
        fits, start = np.zeros(len(lines), bool), 0
        for line in np.flatnonzero(data[lines[:, 0]] == ord("#")):
            directive = _FIELDS_DIRECTIVE.match(data[slice(*lines[line])].tobytes())
            fields = directive[1].decode(errors="replace").split() if directive else self._fields
            if fields != self._fields:
                self._scan(data, lines, spans, fits, slice(start, line))
                self._fields, start = fields, int(line)
        self._scan(data, lines, spans, fits, slice(start, len(lines)))
        split_request_lines(data, spans, len(lines))
        return fits

    def _scan(self, data: Bytes, lines: Int32s, spans: Int32s, fits: Bools, rows: slice) -> None:
        chosen = names.choose(self._fields, self._url_field)
        if URL not in chosen:
            return
        part = empty_spans(len(lines[rows]))
        roles = {position: role for role, (_, position) in chosen.items()}
        fits[rows] = scan_columns(data, lines[rows], roles, part) == len(self._fields)
        spans[..., rows] = part
        for role, (rank, _) in chosen.items():
            spans[RANK, role, rows] = rank
