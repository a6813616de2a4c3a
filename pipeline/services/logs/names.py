"""What servers call the fields of a request: keys, columns, labels and variables."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.services.logs.reading import LogReading

ROLES = 12
URL, QUERY, METHOD, HOST, STATUS, LATENCY, LOGGER, TIME, DATE, CLIENT, INNER, OTHER = range(ROLES)

# A name is compared in lower case and without these, so `request_uri` is also `RequestURI`.
IGNORED = "_- :"
_UNIT_IN_NAME = re.compile(r"(?:[_ .(-](ms|us|ns|s)\)?|[a-z](Ms|Us|Ns))$")


class Name(NamedTuple):
    spelling: str
    role: int
    unit: str = ""  # One that ends in `?` is only a custom, which --latency-unit overrides.


def named(role: int, spellings: str, unit: str = "") -> tuple[Name, ...]:
    return tuple(Name(fold(spelling), role, unit) for spelling in spellings.split())


def fold(name: str) -> str:
    return name.strip().lower().translate(dict.fromkeys(map(ord, IGNORED)))


# Numbers with no label, after a line's known fields. No key can be spelled like these.
UNLABELLED = LONE, BARE, RIVALS = (
    Name("_lone", LATENCY, "s?"),
    Name("_bare", LATENCY),
    Name("_rivals", LATENCY),
)
# Fluentd, LTSV and many tables call the client `host`, as the common format does.
VAGUE_HOSTS = named(HOST, "host server_name domain")
# A program's other records have these too, for a file or for a page that it fetches.
VAGUE_URLS = named(URL, "url path page endpoint")

# Where a record has several names for one role, the first here wins. A dot is a nested key.
NAMES = (
    *named(URL, "request_uri request.uri request_path request_url httpRequest.requestUrl"),
    *named(URL, "url.original url.full http.url request.url req.url url cs-uri ClientRequestURI"),
    *named(URL, "request request_line req x-envoy-original-path x-envoy-origin-path"),
    *named(URL, "uri cs-uri-stem url_path url.path"),
    *named(URL, "request.path http.path ClientRequestPath uri_path document_uri path urls"),
    *named(URL, "full_url page_url page endpoint resourcePath routeKey"),
    *named(QUERY, "cs-uri-query query_string url.query uri_query query args"),
    *named(METHOD, "request_method request.method httpRequest.requestMethod http.request.method"),
    *named(METHOD, "http_method http.method req.method cs-method ClientRequestMethod method verb"),
    *named(HOST, "x-host-header request_host request.host authority url.domain req.headers.host"),
    *named(HOST, "cs-host cs(Host) ClientRequestHost http_host vhost domainName"),
    *VAGUE_HOSTS,
    *named(STATUS, "DownstreamStatus response_code status_code response_status sc-status"),
    *named(STATUS, "http_status httpRequest.status http.response.status_code http.status_code"),
    *named(STATUS, "res.statusCode response.status EdgeResponseStatus"),
    *named(STATUS, "http_status_code http_code status code"),
    *named(LATENCY, "duration_ms latency_ms response_time_ms request_time_ms time_taken_ms", "ms"),
    *named(LATENCY, "time_ms elapsed_ms duration(ms) latency(ms) response_time(ms)", "ms"),
    *named(LATENCY, "duration_us latency_us response_time_us request_time_us", "us"),
    *named(LATENCY, "reqtime_microsec time_taken_us", "us"),
    *named(LATENCY, "duration_ns latency_ns time_taken_ns event.duration", "ns"),
    *named(
        LATENCY, "duration_seconds latency_seconds duration_s latency_s time-taken-fracsec", "s"
    ),
    *named(LATENCY, "request_time rt reqtime", "s?"),
    *named(LATENCY, "latency_human duration latency httpRequest.latency response_time"),
    *named(LATENCY, "time_taken elapsed"),
    *named(LATENCY, "upstream_response_time urt", "s?"),
    *named(LOGGER, "logger level severity msg message"),
    *named(TIME, "time_iso8601 time_local start_time StartUTC EdgeStartTimestamp msec"),
    *named(TIME, "@timestamp timestamp ts datetime time __REALTIME_TIMESTAMP"),
    *named(DATE, "date"),
    *named(CLIENT, "remote_addr remote_ip remote client_ip client_addr client c-ip ip"),
    *named(CLIENT, "downstream_remote_address"),
)

# In a table, a row may stand for many requests.
WEIGHT_COLUMNS = ("requests", "hits", "count")


def with_choices(names: Sequence[Name], reading: LogReading) -> tuple[Name, ...]:
    """A field that the user has named is the only one for its role."""
    given = {URL: reading.url_column, LATENCY: reading.latency_column, TIME: reading.time_column}
    chosen = {role: Name(fold(key), role, _unit(key, names)) for role, key in given.items() if key}
    return (*chosen.values(), *(name for name in names if name.role not in chosen))


def _unit(key: str, names: Sequence[Name]) -> str:
    spelt = (found[1] or found[2]).lower() if (found := _UNIT_IN_NAME.search(key)) else ""
    return next((name.unit for name in names if name.spelling == fold(key)), spelt)


def choose(columns: Sequence[str], names: Sequence[Name]) -> dict[int, int]:
    """The position of the best column for each role, and its name's rank: its place, from 1."""
    positions = {fold(column): at for at, column in reversed(list(enumerate(columns)))}
    chosen: dict[int, tuple[int, int]] = {}
    for rank, name in enumerate(names, 1):
        if name.spelling in positions and name.role not in chosen:
            chosen[name.role] = positions.pop(name.spelling), rank
    return dict(chosen.values())
