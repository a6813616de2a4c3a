"""What servers call the fields of a request: JSON keys, W3C fields, labels and column names."""

from collections.abc import Sequence
from typing import NamedTuple

URL, QUERY, METHOD, HOST, STATUS, LATENCY, CLIENT, TIME, DATE = range(9)
ROLES = 9

# A name is compared in lower case and without these, so `request_uri` is also `RequestURI`.
IGNORED = "_- :"

MILLISECONDS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}


class Name(NamedTuple):
    spelling: str
    role: int
    unit: str | None = None


def _named(role: int, spellings: str, unit: str | None = None) -> list[Name]:
    return [Name(spelling, role, unit) for spelling in spellings.split()]


# Where a record has several names for one role, the first here wins. A dot is a nested key.
NAMES = [
    *_named(URL, "requesturi request.uri requestpath requesturl httprequest.requesturl"),
    *_named(URL, "url.original url.full http.url request.url req.url url csuri clientrequesturi"),
    *_named(URL, "request requestline xenvoyoriginalpath uri csuristem urlpath url.path"),
    *_named(URL, "request.path http.path path urls fullurl pageurl page endpoint"),
    *_named(QUERY, "csuriquery querystring url.query query args"),
    *_named(METHOD, "requestmethod request.method httprequest.requestmethod http.request.method"),
    *_named(METHOD, "httpmethod http.method req.method csmethod clientrequestmethod method verb"),
    *_named(HOST, "xhostheader requesthost request.host authority url.domain req.headers.host"),
    *_named(HOST, "cshost cs(host) clientrequesthost httphost vhost host servername domain"),
    *_named(STATUS, "downstreamstatus responsecode statuscode responsestatus scstatus httpstatus"),
    *_named(STATUS, "httprequest.status http.response.statuscode http.statuscode res.statuscode"),
    *_named(STATUS, "response.status edgeresponsestatus status code"),
    *_named(LATENCY, "durationms latencyms responsetimems requesttimems timetakenms timems", "ms"),
    *_named(LATENCY, "elapsedms duration(ms) latency(ms) responsetime(ms)", "ms"),
    *_named(LATENCY, "durationus latencyus responsetimeus requesttimeus", "us"),
    *_named(LATENCY, "durationns latencyns event.duration", "ns"),
    *_named(LATENCY, "requesttime rt durationseconds latencyseconds durations latencys", "s"),
    *_named(LATENCY, "duration latency httprequest.latency responsetime timetaken elapsed"),
    *_named(LATENCY, "upstreamresponsetime urt", "s"),
    *_named(CLIENT, "remoteaddr remoteip remote clientip clientaddr client cip ip"),
    *_named(CLIENT, "downstreamremoteaddress"),
]
RANKS = {name.spelling: rank for rank, name in enumerate(NAMES)}
# After the names come the ranks of fields that are known only by their place or their shape.
UNNAMED, BARE_SECONDS, BARE_INTEGER, RANK_COUNT = range(len(NAMES), len(NAMES) + 4)

# Each of these servers writes `duration` in its own unit, and is known by another of its keys.
DURATION_UNITS = {"request.uri": "s", "downstreamstatus": "ns", "responsecode": "ms"}

# Likewise `time-taken`: seconds from CloudFront, milliseconds from IIS.
_TIME_TAKEN_UNITS = {"xedgelocation": "durationseconds"} | dict.fromkeys(
    ("sip", "sport", "scsubstatus", "scwin32status"), "durationms"
)

# In a table, a row may stand for many requests.
WEIGHT_COLUMNS = ("requests", "hits", "count")


def fold(name: str) -> str:
    return name.strip().lower().translate(dict.fromkeys(map(ord, IGNORED)))


def choose(columns: Sequence[str], url_column: str | None = None) -> dict[int, tuple[int, int]]:
    """For each role that `columns` fill, the best name's rank and its column's position."""
    chosen: dict[int, tuple[int, int]] = {}
    for position, column in enumerate(columns):
        if (rank := RANKS.get(fold(column))) is not None:
            role = NAMES[rank].role
            chosen[role] = min(chosen.get(role, (rank, position)), (rank, position))
    if url_column:
        chosen.pop(URL, None)
        if fold(url_column) in (folded := list(map(fold, columns))):
            chosen[URL] = RANKS["url"], folded.index(fold(url_column))
    if LATENCY in chosen and chosen[LATENCY][0] == RANKS["timetaken"]:
        for column in columns:
            if same_unit := _TIME_TAKEN_UNITS.get(fold(column)):
                chosen[LATENCY] = RANKS[same_unit], chosen[LATENCY][1]
    return chosen
