"""A service, as `services.json` lists it. No field holds a value from the log."""

import re
from typing import NotRequired, TypedDict

# The template and name of each application's catch-all.
UNMATCHED, UNMATCHED_NAME = "{unmatched}", "Unmatched requests"
PARAMETER = re.compile(r"\{[^{}]*\}")


class Parameter(TypedDict):
    name: str
    kind: str
    reason: str


class Figures(TypedDict):
    """Those that the log does not hold are empty or None. Release 0.1 stored only the required."""

    requests: int
    statuses: dict[str, int]
    errors: NotRequired[int]
    error_rate: float | None
    client_error_rate: float | None
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None


class RouteFigures(Figures):
    methods: dict[str, int]
    by_method: NotRequired[dict[str, Figures]]


class Service(RouteFigures):
    application: str
    template: str
    name: str
    regex: str
    distinct_urls: int
    parameters: list[Parameter]
    declared: bool
    catch_all: bool
    undeclared_methods: NotRequired[list[str]]


def shape(template: str) -> str:
    """A template without the names of its parameters."""
    return PARAMETER.sub("{}", template)
