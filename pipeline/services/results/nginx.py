"""Routes as nginx `map` blocks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pipeline.services.logs.urls import DEFAULT_APPLICATION
from pipeline.services.service import UNMATCHED, Service

# nginx's $uri is decoded and normalised, and the routes were learnt from paths as logged.
_HEAD = r"""# Include this in the http block. $service is then the template of each request.
map $request_uri $service_path {
    "~^(?<service_path_as_sent>[^?#]*)" $service_path_as_sent;
}

map "$args $http_host $service_path" $service {"""

# The first escaped question mark outside a character class starts the query.
_PATH_AND_QUERY = re.compile(r"\^((?:\[(?:\\.|[^\]\\])*\]|\\[^?]|[^\\\[])*?)(?:\\\?(.*))?\$")
_PAIR = re.compile(r"(?:\[(?:\\.|[^\]\\])*\]|\\[^&]|[^\\\[&])+")


def map_blocks(services: Sequence[Service]) -> str:
    by_application = defaultdict(list)
    for service in services:
        by_application[service["application"]].append(service)
    lines = [_HEAD, f"    default {_value(UNMATCHED)};"]
    # Requests that named no host may have had any, so their routes are tried last.
    for name in sorted(by_application, key=lambda name: name == DEFAULT_APPLICATION):
        is_any_host = len(by_application) == 1 or name == DEFAULT_APPLICATION
        host = r"\S*" if is_any_host else rf"(?i:{re.escape(name)})\.?(?::80|:443)?"
        lines += _entries(by_application[name], host)
        if not is_any_host and DEFAULT_APPLICATION in by_application:
            key = _quoted(rf"~^\S* {host} ")
            lines.append(f"    {key} {_value(UNMATCHED)};")
    return "\n".join([*lines, "}\n"])


def _entries(services: list[Service], host: str) -> Iterator[str]:
    """A route's regex is for a sorted query with only the keys that choose; $args is as sent."""
    halves = [_split(service["regex"]) for service in services]
    keys: dict[str, set[str]] = defaultdict(set)
    for path, pairs in halves:
        keys[path] |= _keys(pairs)
    for (path, pairs), service in zip(halves, services, strict=True):
        absent = sorted(keys[path] - _keys(pairs)) if pairs else []
        query = "".join(rf"(?=(?:\S*&)?{pair}[& ])" for pair in pairs)
        query += "".join(rf"(?!(?:\S*&)?{key}=[A-Za-z])" for key in absent)
        key = _quoted(rf"~^{query}\S* {host} (?:{path})$")
        yield f"    {key} {_value(service['template'])};"


def _keys(pairs: list[str]) -> set[str]:
    return {pair.partition("=")[0] for pair in pairs}


def _split(regex: str) -> tuple[str, list[str]]:
    """A route's regex for the path, and one for each query parameter that it demands."""
    found = _PATH_AND_QUERY.fullmatch(regex)
    assert found, regex
    return found[1], _PAIR.findall(found[2] or "")


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _value(template: str) -> str:
    # nginx has no escape for the dollar sign that starts a variable.
    return _quoted(template.replace("$", "%24"))
