"""Routes as a transform processor of the OpenTelemetry Collector."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence

import yaml

from pipeline.services.logs.host_map import HostMap
from pipeline.services.logs.urls import DEFAULT_APPLICATION
from pipeline.services.results import demands
from pipeline.services.routes.patterns import escape
from pipeline.services.service import Service

_HEAD = "# Add transform/http_route to the processors of a traces pipeline.\n"
_HTTP_ROUTE = 'span.attributes["http.route"]'
_PATH, _QUERY, _HOST, _PORT, _APPLICATION, _ROUTE = (
    f'span.cache["{name}"]' for name in ("path", "query", "host", "port", "application", "route")
)


def configuration(services: Sequence[Service], hosts: HostMap) -> str:
    routes = demands.by_application(services)
    is_by_host = len(routes) > 1
    statements = [
        *_last_of(_PATH, "http.url", "url.full", "http.target", "url.path"),
        *(_choose_application(routes, hosts) if is_by_host else ()),
        *_cut_target(),
    ]
    for name, own in routes.items():
        guards = [f"{_ROUTE} == nil", *[f"{_APPLICATION} == {_text(name)}"] * is_by_host]
        for demand in own:
            tests = " and ".join([*guards, *_tests(demand)])
            statements.append(f"set({_ROUTE}, {_text(demand.template)}) where {tests}")
    statements.append(f"set({_HTTP_ROUTE}, {_ROUTE}) where {_ROUTE} != nil")
    unrouted = f'span.kind == SPAN_KIND_SERVER and ({_HTTP_ROUTE} == nil or {_HTTP_ROUTE} == "")'
    group = {"context": "span", "conditions": [unrouted], "statements": statements}
    processor = {"error_mode": "ignore", "trace_statements": [group]}
    document = {"processors": {"transform/http_route": processor}}
    return _HEAD + yaml.safe_dump(document, sort_keys=False, width=math.inf, allow_unicode=True)


def _last_of(place: str, *attributes: str) -> Iterator[str]:
    for name in attributes:
        yield f'set({place}, span.attributes["{name}"]) where span.attributes["{name}"] != nil'


def _choose_application(names: Iterable[str], hosts: HostMap) -> Iterator[str]:
    yield f"set({_HOST}, {_PATH}) where {_PATH} != nil"
    yield _replace(_HOST, r"^\w+://(?:[^/?#]*@)?|[/?#].*", "")
    yield from _last_of(_HOST, "net.host.name", "http.host", "server.address")
    yield from _last_of(_PORT, "net.host.port", "server.port")
    yield f'set({_HOST}, Concat([{_HOST}, {_PORT}], ":")) where {_PORT} != nil'
    yield f"set({_APPLICATION}, {_text(hosts.rest or DEFAULT_APPLICATION)})"
    # A span may have a port that the log left out. A name that has the port is longer, and wins.
    for name in sorted(
        (name for name in names if name != DEFAULT_APPLICATION and not hosts.rest), key=len
    ):
        is_host = _matches(_HOST, rf"(?i)^{escape(name)}\.?(?::\d+)*$")
        yield f"set({_APPLICATION}, {_text(name)}) where {is_host}"
    for regex, name in reversed(hosts.regexes):
        yield f"set({_APPLICATION}, {_text(name)}) where {_matches(_HOST, '(?i)' + regex)}"


def _cut_target() -> Iterator[str]:
    yield _replace(_PATH, "#.*", "")
    yield _replace(_PATH, r"^\w+://[^/?]*/?", "/")
    yield f"set({_QUERY}, {_PATH}) where {_PATH} != nil"
    yield _replace(_QUERY, r"^[^?]*\??", "")
    yield from _last_of(_QUERY, "url.query")
    yield _replace(_PATH, r"\?.*", "")


def _tests(demand: demands.Demand) -> Iterator[str]:
    yield _matches(_PATH, f"^(?:{demand.path})$")
    # Some libraries leave the question mark at the start of url.query.
    yield from (_matches(_QUERY, rf"(?:^\??|&){pair}(?:&|$)") for pair in demand.pairs)
    yield from ("not " + _matches(_QUERY, rf"(?:^\??|&){start}") for start in demand.barred)


def _matches(place: str, regex: str) -> str:
    return f"IsMatch({place}, {_text(regex)})"


def _replace(place: str, regex: str, replacement: str) -> str:
    return f"replace_pattern({place}, {_text(regex)}, {_text(replacement)}) where {place} != nil"


def _text(text: str) -> str:
    """OTTL has JSON's escapes. The Collector would expand `${...}`, and reads `$$` as `$`."""
    return json.dumps(text, ensure_ascii=False).replace("$", "$$")
