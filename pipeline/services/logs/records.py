"""From the fields of any format to one table of requests."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Bytes, Int32s, Int64s
from pipeline.core.arrays.interner import Interner, intern
from pipeline.core.arrays.strings import flags
from pipeline.services.logs import notes, urls
from pipeline.services.logs.fields import RANK
from pipeline.services.logs.formats import Format, Line
from pipeline.services.logs.latency import Habits, read_latencies
from pipeline.services.logs.names import (
    CLIENT,
    DATE,
    HOST,
    LATENCY,
    LOGGER,
    METHOD,
    QUERY,
    STATUS,
    TIME,
    URL,
    VAGUE_HOSTS,
    VAGUE_URLS,
    Name,
)
from pipeline.services.logs.reading import LogReading
from pipeline.services.logs.times import Times, read_times
from pipeline.services.traffic import outcomes
from pipeline.services.traffic.window import NO_TIME


class Field(NamedTuple):
    """The distinct values of a field, and each record's place among them."""

    values: pa.Array
    places: Int32s

    @property
    def is_absent(self) -> bool:
        return len(self.values) == 1 and not self.values[0].as_py()


@dataclass(frozen=True)
class Records:
    """Lines or rows in one format. The ranks in their spans are those of `names`."""

    format: Format
    names: tuple[Name, ...]
    data: Bytes
    spans: Int32s
    wrapped_at: Times | None = None

    def field(self, role: int, rows: Bools | None = None) -> Field:
        """It is empty outside `rows`."""
        starts, ends = self.spans[:RANK, role]
        ends = ends if rows is None or rows.all() else np.where(rows, ends, starts)
        if np.array_equal(starts, ends):
            return Field(pa.array([""]), np.zeros(len(starts), np.int32))
        places = (interner := Interner()).add_spans(self.data, starts, ends)
        values = urls.printable(interner.strings(pa.binary()))
        is_encoded = self.format.escapes == "percent" and role in (URL, QUERY)
        return Field(pc.replace_substring(values, "%25", "%") if is_encoded else values, places)

    def by_name(self, role: int) -> Iterator[tuple[Name, Bools]]:
        ranks = self.spans[RANK, role]
        for rank in np.flatnonzero(np.bincount(ranks)[1:]):
            yield self.names[rank], ranks == rank + 1

    def has(self, role: int) -> Bools:
        found: Bools = self.spans[RANK, role] > 0
        return found

    def times(self, date_order: str | None) -> Times:
        own = read_times(self.data, self.spans[:RANK, TIME], self.spans[:RANK, DATE], date_order)
        own = own._replace(lack_zone=own.lack_zone & (not self.format.is_utc))
        return own.otherwise(self.wrapped_at) if self.wrapped_at else own

    def is_named(self, role: int, names: Container[Name]) -> Bools:
        by_rank = np.array([False, *(name in names for name in self.names)])
        return np.asarray(by_rank[self.spans[RANK, role]])

    def are_messages(self) -> Bools:
        """Those of a logger that repeats requests, and those with only a path to show."""
        if not (found := self.has(LOGGER)).any():
            return found
        statuses, status_of = self.field(STATUS)
        found &= self.is_named(URL, VAGUE_URLS) & ~self.has(METHOD) & ~self.has(LATENCY)
        found &= outcomes.status_codes(statuses)[status_of] == outcomes.NO_STATUS
        if self.format.other_loggers:
            loggers, logger_of = self.field(LOGGER)
            found |= flags(pc.match_substring_regex(loggers, self.format.other_loggers))[logger_of]
        return found


class Requests(NamedTuple):
    """`table` has a row for each record that was `kept`."""

    table: pa.Table
    kept: Bools
    notes: Counter[str]


def habits_in(first: Iterable[Records]) -> Habits:
    texts = defaultdict(list)
    for records in first:
        for name, rows in records.by_name(LATENCY):
            values, places = records.field(LATENCY, rows)
            texts[name].append(values.take(places[rows]))
    return Habits.of({name: pa.concat_arrays(own) for name, own in texts.items()})


def read_requests(
    records: Records, weights: Int64s, reading: LogReading, habits: Habits
) -> Requests:
    """Those that have a URL and some weight. Text is worked on once for each distinct value."""
    targets, target_of = records.field(URL)
    if not (queries := records.field(QUERY)).is_absent:
        targets, target_of = _with_queries(targets, target_of, queries)
    named_hosts, paths = urls.split_targets(targets)
    kept = (weights > 0) & flags(urls.is_url(paths))[target_of]

    (methods, method_of), (statuses, status_of) = records.field(METHOD), records.field(STATUS)
    line = records.format if isinstance(records.format, Line) else None
    if line:  # whose status is always there, if there was one
        statuses = pc.if_else(pc.equal(statuses, "-"), "0", statuses)
    outcome = outcomes.method_codes(methods)[method_of] | outcomes.status_codes(statuses)[status_of]
    times, noted = records.times(reading.date_order), Counter[str]()

    def note(text: str, rows: Bools) -> None:
        noted[text] += int(np.count_nonzero(rows & kept))

    note(notes.UNREAD_TIME, (times.seconds == NO_TIME) & records.has(TIME))
    note(notes.NO_ZONE, times.lack_zone & (not reading.time_zone))
    for text, role, applies in (
        (notes.SKIPPED_FIELDS, LATENCY, line and line.skips_fields),
        (notes.NO_SEQUEL, STATUS, line and line.sequel),
        (notes.NOT_FOUND, LATENCY, reading.latency_column),
        (notes.NOT_FOUND, TIME, reading.time_column),
    ):
        if applies:
            note(text, ~records.has(role))
    for name, rows in records.by_name(LATENCY):
        texts, text_of = records.field(LATENCY, rows)
        milliseconds, doubts = read_latencies(texts, name, reading.latency_unit, habits)
        outcome |= outcomes.latency_codes(milliseconds)[text_of]
        for text, chosen in doubts.items():
            if chosen.any():
                note(text, chosen[text_of])
    applications, application_of = _applications(records, named_hosts, target_of)
    taken = slice(None) if kept.all() else kept
    table = pa.table(
        {
            "application": pa.DictionaryArray.from_arrays(application_of[taken], applications),
            "url": pa.DictionaryArray.from_arrays(target_of[taken], paths),
            "outcome": outcome[taken].astype(np.int32),
            "time": times.in_zone(reading.time_zone)[taken].astype(np.uint32),
            "requests": weights[taken],
        }
    )
    return Requests(table, kept, +noted)


def _with_queries(
    targets: pa.Array, target_of: Int32s, query_field: Field
) -> tuple[pa.Array, Int32s]:
    """Join a query that was logged apart to its path."""
    queries, query_of = query_field
    pairs, pair_of = np.unique(target_of.astype(np.int64) << 32 | query_of, return_inverse=True)
    queries = pc.if_else(pc.equal(queries, "-"), "", pc.utf8_ltrim(queries, "?"))
    targets, queries = targets.take(pairs >> 32), queries.take(pairs & 2**32 - 1)
    is_whole = pc.or_(pc.equal(queries, ""), pc.match_substring(targets, "?"))
    joined = pc.if_else(is_whole, targets, pc.binary_join_element_wise(targets, queries, "?"))
    return joined, pair_of.astype(np.int32)


def _applications(
    records: Records, named_hosts: pa.Array, target_of: Int32s
) -> tuple[pa.Array, Int32s]:
    """The host in the URL, else the one in a field of its own, else the default."""
    in_field, in_field_of = field = records.field(HOST)
    if field.is_absent and named_hosts.null_count == len(named_hosts):
        return pa.array([urls.DEFAULT_APPLICATION]), in_field_of
    in_url, in_url_of = intern(named_hosts.fill_null(""))
    hosts = urls.normalise_hosts(pa.concat_arrays([pa.array([""]), in_url, in_field]))
    from_url, from_field = in_url_of[target_of] + 1, in_field_of + 1 + len(in_url)
    vague = set(VAGUE_HOSTS) - set(records.format.own)
    is_vague = records.is_named(HOST, vague) & ~records.has(CLIENT)
    from_field[is_vague & flags(urls.is_address(hosts))[from_field]] = 0
    chosen = np.where(flags(hosts.is_valid())[from_url], from_url, from_field)
    return hosts.fill_null(urls.DEFAULT_APPLICATION), chosen.astype(np.int32)


def whole_numbers(column: pa.Array) -> Int64s:
    """Whole numbers, perhaps with thousands separators. Anything else is -1."""
    digits = pc.replace_substring_regex(column, r"[.,]0{1,2}$|[\s,.'\pZ](\d{3})", r"\1")
    digits = pc.utf8_trim_whitespace(digits)
    is_number = pc.match_substring_regex(digits, r"^\d{1,12}$")
    return np.asarray(pc.if_else(is_number, digits, None).cast(pa.int64()).fill_null(-1))
