"""Routes as the skeleton of an OpenAPI document."""

import re
from collections import defaultdict
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from pipeline.services.logs.host_map import HostMap
from pipeline.services.logs.urls import DEFAULT_APPLICATION
from pipeline.services.routes.rules import EXACT_ROUTES
from pipeline.services.routes.templates import spelt_out
from pipeline.services.service import PARAMETER, Service, shape

_METHODS = ("GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE")
_SCHEMAS = {
    "integer": {"type": "integer"},
    "uuid": {"type": "string", "format": "uuid"},
}
_PHRASES = {str(status.value): status.phrase for status in HTTPStatus}


def document(services: Sequence[Service], hosts: HostMap) -> dict[str, Any]:
    # OpenAPI tells paths apart by neither host, query nor the names of parameters.
    by_path = defaultdict(list)
    for service in services:
        by_path[shape(_path(service))].append(service)
    applications = list(dict.fromkeys(service["application"] for service in services))
    taken: set[str] = set()
    paths = {_path(same[0]): _path_item(same, taken) for same in by_path.values()}
    if len(applications) > 1:
        for same in by_path.values():
            paths[_path(same[0])]["servers"] = _servers([s["application"] for s in same], hosts)
    exact = {
        _path(same[0]): [
            {"template": spelt_out(s["template"], s["regex"])}
            | ({"name": s["name"]} if len(same) > 1 else {})
            | ({"application": s["application"]} if len(applications) > 1 else {})
            for s in same
        ]
        for same in by_path.values()
    }
    title = applications[0] if len(applications) == 1 else "Services"
    return {
        "openapi": "3.0.3",
        "info": {
            "title": "Services" if title == DEFAULT_APPLICATION else title,
            "description": "The routes that were found in an access log.",
            "version": "1",
        },
        "servers": _servers(applications, hosts),
        "paths": dict(sorted(paths.items())),
        EXACT_ROUTES: dict(sorted(exact.items())),
    }


def _path(service: Service) -> str:
    return "/" + service["template"].partition("?")[0].removeprefix("/")


def _servers(applications: list[str], hosts: HostMap) -> list[dict[str, str]]:
    hostless = {DEFAULT_APPLICATION, *hosts.names} - {pattern for pattern, _ in hosts.patterns}
    urls = ("/" if name in hostless else f"https://{name}" for name in applications)
    return [{"url": url} for url in dict.fromkeys(urls)]


def _path_item(services: list[Service], taken: set[str]) -> dict[str, Any]:
    kinds = {parameter["name"]: parameter["kind"] for parameter in services[0]["parameters"]}
    names = dict.fromkeys(found[1:-1] for found in PARAMETER.findall(_path(services[0])))
    item: dict[str, Any] = {}
    if names:
        item["parameters"] = [_path_parameter(name, kinds.get(name, "")) for name in names]
    for method in _METHODS:
        # Where the log has no methods, a route still needs one operation to be seen.
        if using := [s for s in services if method in (s["methods"] or ["GET"])]:
            item[method.lower()] = _operation(method, using, taken)
    return item


def _path_parameter(name: str, kind: str) -> dict[str, Any]:
    schema = dict(_SCHEMAS.get(kind, {"type": "string"}))
    parameter = {"name": name, "in": "path", "required": True, "schema": schema}
    return parameter | ({"description": "May span segments."} if kind == "path" else {})


def _operation(method: str, services: list[Service], taken: set[str]) -> dict[str, Any]:
    name = max(services, key=lambda service: service["requests"])["name"]
    statuses = sorted({code for s in services for code in s["statuses"] if code in _PHRASES})
    responses = {code: {"description": _PHRASES[code]} for code in statuses}
    operation: dict[str, Any] = {
        "operationId": _unique_id(method, _path(services[0]), taken),
        "summary": name,
        "responses": responses or {"default": {"description": "Not in the log"}},
    }
    if parameters := _query_parameters(services):
        operation["parameters"] = parameters
    return operation


def _unique_id(method: str, path: str, taken: set[str]) -> str:
    stem = identifier = "_".join(re.findall(r"[a-z0-9]+", f"{method} {path}".lower()))
    number = 1
    while identifier in taken:
        number += 1
        identifier = f"{stem}_{number}"
    taken.add(identifier)
    return identifier


def _query_parameters(services: list[Service]) -> list[dict[str, Any]]:
    """The parameters that choose among these routes."""
    choices = defaultdict(list)
    for service in services:
        for pair in filter(None, service["template"].partition("?")[2].split("&")):
            name, _, value = pair.partition("=")
            choices[name].append(value)
    return [
        {
            "name": name,
            "in": "query",
            "required": len(values) == len(services),
            "schema": {"type": "string"}
            | ({} if any(map(PARAMETER.search, values)) else {"enum": sorted(set(values))}),
        }
        for name, values in choices.items()
    ]
