"""Reading blocks of whole lines: wrappers come off, and each line finds its format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.bits import PADDING
from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s, Int64s
from pipeline.core.arrays.interner import Interner
from pipeline.core.arrays.strings import flags, padded
from pipeline.core.storage.codec import encode
from pipeline.services.logs import notation
from pipeline.services.logs.fields import RANK, line_bounds
from pipeline.services.logs.formats import (
    FORMAT_NAMES,
    FORMATS,
    LIST,
    W3C,
    WRAPPERS,
    Format,
    Keys,
    Line,
    Message,
)
from pipeline.services.logs.names import INNER, OTHER, STATUS
from pipeline.services.logs.reading import LogReading
from pipeline.services.logs.records import Records, habits_in, read_requests, whole_numbers
from pipeline.services.logs.scans import Scan, compiled, keys_of
from pipeline.services.logs.times import Times
from pipeline.services.traffic.outcomes import METHODS

# What became of a line. Blank lines and comments are skipped.
SKIPPED, REQUEST, MESSAGE, WITHOUT_URL, UNPARSED = FATES = range(5)
PAD = bytes(PADDING)  # A block that ends with this need not be copied.
FIELDS_DIRECTIVE = re.compile(rb"#\s*fields:\s*(.*)", re.IGNORECASE)

_COLOUR = re.compile(rb"(?:\x1b|\\u001[bB]|#033)\[[0-9;]*m")
_VERBS = f"(?:{'|'.join(METHODS[2:])})"
_LIKE_A_REQUEST = rf'\b{_VERBS}(?:\\?"|\s+\\?"?(?:/|https?:))|[=:]{_VERBS}\b|(?i:"{_VERBS}\\?".*/)'
_MAY_BE_A_REQUEST = rf"{_LIKE_A_REQUEST}|\b{_VERBS}\b.*/|/.*\b{_VERBS}\b"
_MOST_WRAPPERS = 4
_SOFTWARE = re.compile(rb"#Software: *(.*)")
# journald writes a message that has colours as a list of its bytes.
_BYTE_LIST = re.compile(rb'(?<="MESSAGE":)\[((?:(?:1?\d?\d|2[0-4]\d|25[0-5])\b,?)+)\]')


@dataclass
class Parsed:
    fates: Bytes  # of each line or row
    requests: list[pa.Table] = field(default_factory=list)
    formats: Counter[str] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class _Lines:
    data: Bytes
    bounds: Int32s
    numbers: Int64s  # in the block
    weights: Int64s  # how many lines each stands for
    wrappers: tuple[Format, ...] = ()
    wrapped_at: Times | None = None

    def where(self, chosen: Bools) -> "_Lines":
        if chosen.all():
            return self
        at = self.wrapped_at
        times = at and Times(at.seconds[chosen], at.lack_zone[chosen])
        own = self.bounds[chosen], self.numbers[chosen], self.weights[chosen]
        return _Lines(self.data, *own, self.wrappers, times)

    def match(self, regex: str) -> Bools:
        places = (interner := Interner()).add_spans(self.data, *self.bounds.T.copy())
        return flags(pc.match_substring_regex(interner.strings(pa.binary()), regex))[places]


@dataclass(frozen=True)
class _Found:
    row: Format
    lines: _Lines
    records: Records | None = None  # unless they are messages, or a wrapper


class LineParser:
    """Give it a file's blocks in order, and then an empty one.

    `head` is the file's beginning. It tells which formats to try first, and settles the latency.
    """

    def __init__(self, reading: LogReading, head: bytes) -> None:
        order = reading.date_order or notation.date_order(reading.format or "")
        self._reading = replace(reading, date_order=order)
        self._rows = self._likely = _rows_for(reading.format)
        self._columns: tuple[str, ...] = ()
        self._software = re.findall(r"\w+", b" ".join(_SOFTWARE.findall(head)).decode("latin-1"))
        self._held: list[bytes] = []
        first = list(self._scan(*_lines_of(_without_colours(head))))
        # A wrapper is only worth trying first if something was found in it.
        used = {r for f in first if f.row not in WRAPPERS for r in (f.row, *f.lines.wrappers)}
        self._is_chatty = any(map(_is_chatty, used))
        repeats = [Message("", row.other_lines, True) for row in used if row.other_lines]
        last = max((at for at, row in enumerate(self._rows) if row in used), default=0)
        # A row after the messages would take them too.
        used.update(row for row in self._rows[:last] if isinstance(row, Message))
        self._likely, self._columns = [*repeats, *(row for row in self._rows if row in used)], ()
        has_sequels = any(isinstance(row, Line) and row.sequel for row in used)
        self.reads_lines_apart = not has_sequels and self._rows != [W3C]
        self._habits = habits_in(found.records for found in first if found.records)
        self._fitting = [found.lines.numbers for found in first if found.records]

    def fitting(self, count: int) -> int:
        """How many of the head's first lines are in some format."""
        return sum(int((numbers < count).sum()) for numbers in self._fitting)

    def parse(self, block: bytes) -> Parsed:
        if not (block or self._held):
            return Parsed(np.zeros(0, np.uint8))
        held, self._held = len(self._held), [*self._held, _without_colours(block)]
        lines, fates = _lines_of(b"".join(self._held))
        parsed, waiting = Parsed(fates), [lines.numbers[:0]]
        is_output = np.full(len(fates), self._is_chatty)  # of a program, which prints anything
        for found in self._scan(lines, fates):
            numbers, records = found.lines.numbers, found.records
            is_output[numbers if found.row in WRAPPERS else slice(None)] |= _is_chatty(found.row)
            if records is None:
                continue
            is_request = ~records.are_messages()
            fates[numbers] = np.where(
                is_request, WITHOUT_URL if found.row not in LIST else UNPARSED, MESSAGE
            )
            if isinstance(found.row, Line) and found.row.sequel and block:
                waits = ~records.has(STATUS) & (numbers >= held)  # for one more block
                waiting.append(numbers[waits])
                fates[numbers[waits]], is_request = REQUEST, is_request & ~waits
            read = read_requests(
                records, is_request * found.lines.weights, self._reading, self._habits
            )
            fates[numbers[read.kept]] = REQUEST
            parsed.requests.append(read.table)
            parsed.formats[found.row.names.split()[0]] += len(read.table)
            parsed.notes += read.notes
        if len((odd := lines.where((fates == UNPARSED) & is_output)).numbers):
            fates[odd.numbers[~odd.match(_MAY_BE_A_REQUEST)]] = MESSAGE
        bounds = lines.bounds[np.sort(np.concatenate(waiting))]
        self._held = [lines.data[start:end].tobytes() + b"\n" for start, end in bounds]
        return replace(parsed, fates=fates[held:])

    def _scan(self, lines: _Lines, fates: Bytes) -> Iterator[_Found]:
        if self._rows == [W3C]:
            yield from self._scan_w3c(lines, fates)
            return
        for rows in (self._likely, self._rows)[self._likely is self._rows :]:
            yield from self._try(rows, lines, fates)

    def _scan_w3c(self, lines: _Lines, fates: Bytes) -> Iterator[_Found]:
        """A `#Fields` directive holds until the next, from block to block."""
        start, runs = 0, []
        for number in np.flatnonzero(lines.data[lines.bounds[:, 0]] == ord("#")):
            if found := FIELDS_DIRECTIVE.match(lines.data[slice(*lines.bounds[number])].tobytes()):
                columns = tuple(found[1].decode(errors="replace").split())
                if columns != self._columns:
                    runs.append((self._columns, start, int(number)))
                    self._columns, start = columns, int(number)
        for columns, first, end in [*runs, (self._columns, start, len(fates))]:
            if columns:
                row = replace(keys_of([*columns, *self._software], W3C), names="w3c")
                own = lines.where(
                    (first <= lines.numbers) & (lines.numbers < end) & (fates == UNPARSED)
                )
                scan = compiled(row, self._reading, columns)
                yield from self._apply(scan, [], own, fates)

    def _try(self, rows: Sequence[Format], lines: _Lines, fates: Bytes) -> Iterator[_Found]:
        for row in rows:
            lines = lines.where(fates[lines.numbers] == UNPARSED)
            if not len(lines.numbers):
                return
            if isinstance(row, Message):
                found = lines.where(lines.match(row.regex))
                if len(found.numbers) and not row.may_quote_request:
                    found = found.where(~found.match(_LIKE_A_REQUEST))
                fates[found.numbers] = MESSAGE
                yield from [_Found(row, found)] if len(found.numbers) else []
            elif len(lines.wrappers) < _MOST_WRAPPERS or row not in WRAPPERS:
                yield from self._apply(compiled(row, self._reading), rows, lines, fates)

    def _apply(
        self, scan: Scan, rows: Sequence[Format], lines: _Lines, fates: Bytes
    ) -> Iterator[_Found]:
        fits, spans = scan(lines.data, lines.bounds)
        if not fits.any():
            return
        lines, spans = lines.where(fits), spans if fits.all() else spans.compress(fits, axis=2)
        records = scan.records(lines.data, spans, lines.wrapped_at)
        if not scan.is_wrapper:
            fates[lines.numbers] = WITHOUT_URL
            yield _Found(scan.row, lines, records)
            return
        bounds, wrappers = spans[:RANK, INNER].T.copy(), (*lines.wrappers, scan.row)
        fates[lines.numbers[bounds[:, 0] == bounds[:, 1]]] = SKIPPED
        weights = lines.weights
        if records.has(OTHER).any():
            repeats, repeats_of = records.field(OTHER)
            weights = weights * whole_numbers(repeats)[repeats_of]
        inner = _Lines(records.data, bounds, lines.numbers, weights, wrappers, records.times(None))
        yield _Found(scan.row, lines)
        yield from self._try(rows, inner, fates)


def _is_chatty(row: Format) -> bool:
    return row.is_chatty or row in WRAPPERS or isinstance(row, Message)


def _rows_for(chosen: str | None) -> list[Format]:
    if chosen in ("w3c", "list"):
        return [W3C] if chosen == "w3c" else [*LIST]
    if chosen and chosen not in FORMAT_NAMES:
        messages = (row for row in FORMATS if isinstance(row, Message))
        return [*WRAPPERS, notation.users_line(chosen), *messages]
    rows: list[Format] = [*WRAPPERS]
    for row in FORMATS:
        if isinstance(row, Keys) and row.names.split()[0] == chosen and "json" in row.names[1:]:
            rows.append(replace(row, signs=""))  # The user's word is sign enough.
        elif not chosen or isinstance(row, Message) or chosen in row.names.split():
            rows.append(row)
    return rows


def _without_colours(block: bytes) -> bytes:
    if b"{" in block[:256] and b'"MESSAGE":[' in block:
        block = _BYTE_LIST.sub(_as_string, block)
    has_any = any(mark[:1] in block and mark in block for mark in (b"\x1b", b"\\u001", b"#033"))
    return _COLOUR.sub(b"", block) if has_any else block


def _as_string(listed: re.Match[bytes]) -> bytes:
    return encode(bytes(map(int, listed[1].rstrip(b",").split(b","))).decode(errors="replace"))


def _lines_of(block: bytes) -> tuple[_Lines, Bytes]:
    data = np.frombuffer(block, np.uint8) if block.endswith(PAD) else padded(block)
    bounds = line_bounds(data)
    is_record = (bounds[:, 0] < bounds[:, 1]) & (data[bounds[:, 0]] != ord("#"))
    numbers, weights = np.arange(len(bounds)), np.ones(len(bounds), np.int64)
    return _Lines(data, bounds, numbers, weights), is_record * np.uint8(UNPARSED)
