"""Routes as nginx `map` blocks."""

import re
from collections.abc import Sequence

from pipeline.services.logs.urls import DEFAULT_APPLICATION
from pipeline.services.results import demands
from pipeline.services.service import UNMATCHED, Service

# nginx's $uri is decoded and normalised, and the routes were learnt from paths as logged.
_HEAD = r"""# Include this in the http block. $service is then the template of each request.
map $request_uri $service_path {
    "~^(?<service_path_as_sent>[^?#]*)" $service_path_as_sent;
}

map "$args $http_host $service_path" $service {"""


def map_blocks(services: Sequence[Service]) -> str:
    by_application = demands.by_application(services)
    lines = [_HEAD, f"    default {_value(UNMATCHED)};"]
    # Requests that named no host may have had any, so their routes are tried last.
    for name in sorted(by_application, key=lambda name: name == DEFAULT_APPLICATION):
        is_any_host = len(by_application) == 1 or name == DEFAULT_APPLICATION
        host = r"\S*" if is_any_host else rf"(?i:{re.escape(name)})\.?(?::80|:443)?"
        lines += (_entry(demand, host) for demand in by_application[name])
        if not is_any_host and DEFAULT_APPLICATION in by_application:
            key = _quoted(rf"~^\S* {host} ")
            lines.append(f"    {key} {_value(UNMATCHED)};")
    return "\n".join([*lines, "}\n"])


def _entry(demand: demands.Demand, host: str) -> str:
    query = "".join(rf"(?=(?:\S*&)?{pair}[& ])" for pair in demand.pairs)
    query += "".join(rf"(?!(?:\S*&)?{start})" for start in demand.barred)
    key = _quoted(rf"~^{query}\S* {host} (?:{demand.path})$")
    return f"    {key} {_value(demand.template)};"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _value(template: str) -> str:
    # nginx has no escape for the dollar sign that starts a variable.
    return _quoted(template.replace("$", "%24"))
