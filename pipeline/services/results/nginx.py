"""Routes as an nginx `map` block."""

import re
from collections.abc import Sequence

from pipeline.services.logs.host_map import HostMap
from pipeline.services.logs.urls import DEFAULT_APPLICATION
from pipeline.services.results import demands
from pipeline.services.service import UNMATCHED, Service

# A rewrite changes $uri and $args, and the routes were learnt from requests as they were sent.
_HEAD = """# Include this in the http block. $service is then the template of each request.
# Before using it beside a location with $1, put this in the server block: set $route $service;"""
# A log has raw UTF-8 as `\xC3\xA9`, and so do its routes. The request has the bytes themselves.
_LOGGED_BYTE = re.compile(r"\\(\\x[0-9A-Fa-f]{2})")


def map_blocks(services: Sequence[Service], hosts: HostMap) -> str:
    by_application = demands.by_application(services)
    lines, named = [_HEAD], "$service_host" if hosts.patterns else "$http_host"
    if hosts.patterns:
        rest = _quoted(hosts.rest or "$http_host")
        lines += [f"map $http_host {named} {{", f"    default {rest};"]
        lines += (f"    {_quoted('~*' + regex)} {_quoted(name)};" for regex, name in hosts.regexes)
        lines.append("}")
    lines += [f'map "{named} $request_uri" $service {{', f"    default {_value(UNMATCHED)};"]
    # Requests that named no host may have had any, so their routes are tried last.
    for name in sorted(by_application, key=lambda name: name == DEFAULT_APPLICATION):
        is_any_host = len(by_application) == 1 or name == DEFAULT_APPLICATION
        host = r"\S*" if is_any_host else rf"(?i:{re.escape(name)})\.?(?::80|:443)?"
        lines += (_entry(demand, host) for demand in by_application[name])
        if not is_any_host and DEFAULT_APPLICATION in by_application:
            key = _quoted(f"~^{host} ")
            lines.append(f"    {key} {_value(UNMATCHED)};")
    return "\n".join([*lines, "}\n"])


def _entry(demand: demands.Demand, host: str) -> str:
    query = "".join(rf"(?=[^?]*\?(?:.*&)?{pair}(?:&|$))" for pair in demand.pairs)
    query += "".join(rf"(?![^?]*\?(?:.*&)?{start})" for start in demand.barred)
    path = _LOGGED_BYTE.sub(r"(?:\g<0>|\1)", demand.path)
    key = _quoted(rf"~^{host} {query}(?:{path})(?:[?#]|$)")
    return f"    {key} {_value(demand.template)};"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _value(template: str) -> str:
    # nginx has no escape for the dollar sign that starts a variable.
    return _quoted(template.replace("$", "%24"))
