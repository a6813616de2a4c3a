"""A row of the table of formats, compiled to its scans."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s
from pipeline.core.arrays.interner import Interner
from pipeline.services.logs.escapes import unescape
from pipeline.services.logs.fields import END, RANK, START, empty_spans, split_request_lines
from pipeline.services.logs.formats import FORMATS, PLAIN, WRAPPERS, Format, Keys, Line
from pipeline.services.logs.names import (
    CLIENT,
    INNER,
    LATENCY,
    NAMES,
    STATUS,
    UNLABELLED,
    fold,
    with_choices,
)
from pipeline.services.logs.notation import names_of, pieces_of, steps_of
from pipeline.services.logs.reading import LogReading
from pipeline.services.logs.records import Records
from pipeline.services.logs.scan_keys import KeyScan
from pipeline.services.logs.scan_line import LineScan
from pipeline.services.logs.times import Times

# So many of its key's later lines may show that a request was not alone.
_LOOKAHEAD = 32


class Scan:
    """`columns` are those of a W3C log, whose keys stand above its lines."""

    def __init__(self, row: Format, reading: LogReading, columns: Sequence[str] = ()) -> None:
        self.row, self.is_wrapper = row, row in WRAPPERS
        self._scans: list[LineScan | KeyScan]
        self._extras: KeyScan | None = None
        self._sequel: LineScan | None = None
        self._is_escaped = row.escapes == "json"
        self.names = with_choices((*row.own, *NAMES), LogReading() if self.is_wrapper else reading)
        if isinstance(row, Line):
            self.names = (*with_choices((), reading), *names_of(row), *UNLABELLED)
            steps = [steps_of(pieces_of(each), self.names) for each in (row.layout, row.sequel)]
            self._scans = [LineScan(steps[0], is_loose=row.names != "custom")]
            self._sequel = LineScan(steps[1], is_loose=True) if row.sequel else None
            self._extras = KeyScan("extras", self.names) if row.layout.endswith("extras") else None
        elif columns:
            layouts = ((steps_of(_between(columns, mark), self.names), mark) for mark in "\t ")
            self._scans = [LineScan(steps, is_loose=mark == " ") for steps, mark in layouts]
        elif isinstance(row, Keys):
            earlier = FORMATS[: FORMATS.index(row)] if row in FORMATS else ()
            better = [e.signs for e in earlier if isinstance(e, Keys) and e.syntax == row.syntax]
            self._scans = [KeyScan(row.syntax, self.names, row.signs, better)]
            self._is_escaped = "json" in row.syntax

    def __call__(self, data: Bytes, lines: Int32s) -> tuple[Bools, Int32s]:
        """Which lines fit, and the spans of all."""
        spans = empty_spans(len(lines))
        fits = self._scans[0](data, lines, spans)
        for scan in self._scans[1:]:
            if not fits.all():
                fits |= scan(data, lines * ~fits[:, None], spans)
        if self._extras and fits.any():
            self._extras(data, spans[:RANK, INNER].T.copy(), spans)
        if self._sequel and fits.any():
            later = empty_spans(len(lines))
            _add_sequels(data, fits, spans, self._sequel(data, lines, later), later)
        if self.is_wrapper:  # A record of a request may have a message too.
            fits &= spans[RANK, STATUS] == 0
        return fits, spans

    def records(self, data: Bytes, spans: Int32s, wrapped_at: Times | None) -> Records:
        """From the spans of lines that fit."""
        if self._is_escaped:
            data = data.copy()  # Should no format fit what a wrapper holds, it is scanned again.
            for role in (*range(CLIENT), INNER):
                unescape(data, spans[START, role], spans[END, role], is_trimmed=role == INNER)
        if not self.is_wrapper:
            split_request_lines(data, spans, spans.shape[2])
        return Records(self.row, self.names, data, spans, wrapped_at)


compiled = lru_cache(maxsize=256)(Scan)


def keys_of(columns: Sequence[str], otherwise: Keys = PLAIN) -> Keys:
    """The format whose signs these columns have."""
    folded = set(map(fold, columns))
    for row in FORMATS:
        signs = row.signs.split() if isinstance(row, Keys) and row.own else []
        if signs and all(folded.intersection(map(fold, sign.split("|"))) for sign in signs):
            return row  # type: ignore[return-value]
    return otherwise


def _between(columns: Sequence[str], mark: str) -> list[tuple[str, str]]:
    """In capitals, no column is taken for a variable that has a shape."""
    marks = [mark] * (len(columns) - 1) + [""]
    return [("", ""), *zip(map(str.upper, columns), marks, strict=True)]


def _add_sequels(data: Bytes, starts: Bools, spans: Int32s, ends: Bools, later: Int32s) -> None:
    """A sequel belongs to the line before it with its key, unless threads share that key."""
    lines = np.flatnonzero(starts | ends)
    key_spans = np.where(starts, spans[:RANK, INNER], later[:RANK, INNER])[:, lines]
    keys = Interner().add_spans(data, *np.ascontiguousarray(key_spans))
    order = np.argsort(keys, kind="stable")
    lines, keys = lines[order], keys[order]
    # If the open requests soon fall below what a pair leaves, an earlier one was running too.
    open_after = np.cumsum(np.where(starts[lines], 1, -1))
    is_alone = ~starts[lines]
    for ahead in range(1, _LOOKAHEAD):
        is_own = keys[ahead:] == keys[:-ahead]
        is_alone[:-ahead] &= ~(is_own & (open_after[ahead:] < open_after[:-ahead]))
    (paired,) = ((keys[1:] == keys[:-1]) & starts[lines[:-1]] & is_alone[1:]).nonzero()
    for role in (STATUS, LATENCY):
        spans[:, role, lines[paired]] = later[:, role, lines[paired + 1]]
