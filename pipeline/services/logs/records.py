"""From the fields of any format to one table of requests."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Bytes, Floats, Int32s, Int64s
from pipeline.core.arrays.interner import Interner, intern
from pipeline.core.arrays.strings import flags
from pipeline.services.logs import times, urls
from pipeline.services.logs.fields import RANK
from pipeline.services.logs.latency import read_times
from pipeline.services.logs.names import (
    BARE_INTEGER,
    BARE_SECONDS,
    CLIENT,
    DATE,
    DURATION_UNITS,
    HOST,
    LATENCY,
    METHOD,
    MILLISECONDS,
    NAMES,
    QUERY,
    RANK_COUNT,
    RANKS,
    STATUS,
    TIME,
    UNNAMED,
    URL,
)
from pipeline.services.traffic import outcomes

# A service whose median is past this many "seconds" more likely logs milliseconds.
_SLOW_SECONDS = 5

_UNIT_BY_RANK = np.full(RANK_COUNT, np.nan)
_UNIT_BY_RANK[: len(NAMES)] = [MILLISECONDS.get(name.unit or "", np.nan) for name in NAMES]
_UNIT_BY_RANK[BARE_SECONDS] = MILLISECONDS["s"]


class Field(NamedTuple):
    """The distinct values of a field, as bytes, and each record's place among them."""

    values: pa.Array
    places: Int32s

    @classmethod
    def absent(cls, count: int) -> "Field":
        return cls(pa.array([b""]), np.zeros(count, np.int32))

    @classmethod
    def from_spans(cls, data: Bytes, starts: Int32s, ends: Int32s) -> "Field":
        if np.array_equal(starts, ends):
            return cls.absent(len(starts))
        interner = Interner()
        places = interner.add_spans(data, starts, ends)
        return cls(interner.strings(pa.binary()), places)

    @property
    def is_absent(self) -> bool:
        return len(self.values) == 1 and not self.values[0].as_py()

    def text(self) -> tuple[pa.Array, Int32s]:
        return urls.printable(self.values), self.places


@dataclass(frozen=True)
class Records:
    """Both are indexed by role. A rank stands for the name that a record gave its field."""

    fields: list[Field]
    ranks: Int32s
    weights: Int64s | None = None
    seconds: Int64s | None = None

    @classmethod
    def from_spans(cls, data: Bytes, spans: Int32s) -> "Records":
        # Of the client it matters only whether it is named.
        fields = [Field.from_spans(data, *spans[:RANK, role]) for role in range(CLIENT)]
        seconds = times.read_times(data, spans[:RANK, TIME], spans[:RANK, DATE], None).seconds
        return cls(fields, spans[RANK], None, seconds)


@dataclass(frozen=True)
class Requests:
    """`table` has `application`, `url`, `outcome` and `requests` for each `kept` record."""

    table: pa.Table
    kept: Bools
    assumed_units: set[str]


def read_requests(records: Records, wanted: Bools, latency_unit: str | None) -> Requests:
    """The `wanted` records that have a URL. Text is worked on once for each distinct value."""
    targets, target_of = records.fields[URL].text()
    if not records.fields[QUERY].is_absent:
        targets, target_of = _with_queries(targets, target_of, records.fields[QUERY])
    named_hosts, paths = urls.split_targets(targets)
    kept = wanted & flags(urls.is_url(paths))[target_of]

    methods, method_of = records.fields[METHOD].text()
    statuses, status_of = records.fields[STATUS].text()
    milliseconds, assumed_units = _latencies(records, kept, latency_unit)
    outcome = (
        outcomes.method_codes(methods)[method_of]
        | outcomes.status_codes(statuses)[status_of]
        | (outcomes.latency_codes(milliseconds) if milliseconds is not None else 0)
    )
    applications, application_of = _applications(records, named_hosts, target_of)
    weights = np.ones(len(kept), np.int64) if records.weights is None else records.weights
    table = pa.table(
        {
            "application": pa.DictionaryArray.from_arrays(application_of[kept], applications),
            "url": pa.DictionaryArray.from_arrays(target_of[kept], paths),
            "outcome": outcome[kept].astype(np.int32),
            "time": (0 * weights if records.seconds is None else records.seconds)[kept].astype(
                np.uint32
            ),
            "requests": weights[kept],
        }
    )
    return Requests(table, kept, assumed_units)


def _with_queries(
    targets: pa.Array, target_of: Int32s, query_field: Field
) -> tuple[pa.Array, Int32s]:
    """Join a query that was logged apart to its path."""
    queries, query_of = query_field.text()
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
    is_named = named_hosts.null_count < len(named_hosts)
    in_url, in_url_of = (
        intern(named_hosts.fill_null("")) if is_named else Field.absent(len(named_hosts)).text()
    )
    in_field, in_field_of = records.fields[HOST].text()
    hosts = urls.normalise_hosts(pa.concat_arrays([pa.array([""]), in_url, in_field]))
    from_url, from_field = in_url_of[target_of] + 1, in_field_of + 1 + len(in_url)
    # Fluentd and many tables call the client `host`, as the common format does.
    is_vague = (records.ranks[HOST] >= RANKS["host"]) & (records.ranks[CLIENT] == UNNAMED)
    from_field[is_vague & flags(urls.is_address(hosts))[from_field]] = 0
    chosen = np.where(flags(hosts.is_valid())[from_url], from_url, from_field)
    return hosts.fill_null(urls.DEFAULT_APPLICATION), chosen.astype(np.int32)


def _latencies(records: Records, kept: Bools, unit: str | None) -> tuple[Floats | None, set[str]]:
    """Each record's latency in milliseconds, and the units that nothing in the log settled."""
    if records.fields[LATENCY].is_absent:
        return None, set()
    texts, text_of = records.fields[LATENCY].text()
    numbers, written_scales = read_times(texts)
    numbers, scales, ranks = numbers[text_of], written_scales[text_of], records.ranks[LATENCY]

    def settle(rows: Bools | bool, scale: Floats | float) -> None:
        np.copyto(scales, scale, where=np.isnan(scales) & rows)

    if unit:
        settle(True, MILLISECONDS[unit])
    settle(True, _UNIT_BY_RANK[ranks])
    for key, server_unit in DURATION_UNITS.items():
        has_key = records.ranks[NAMES[RANKS[key]].role] == RANKS[key]
        settle(has_key & (ranks == RANKS["duration"]), MILLISECONDS[server_unit])

    assumed = set()
    is_open = np.isnan(scales) & kept & ~np.isnan(numbers)
    for rank in np.flatnonzero(np.bincount(ranks[is_open])):
        rows = is_open & (ranks == rank)
        has_fractions = (numbers[rows] % 1).any() and np.median(numbers[rows]) < _SLOW_SECONDS
        guess = "us" if rank == BARE_INTEGER else "s" if has_fractions else "ms"
        settle(rows, MILLISECONDS[guess])
        assumed.add(guess)
    return numbers * scales, assumed
