"""A service, as `services.json` lists it. No field holds a value from the log."""

import re
from typing import TypedDict

# The template and name of each application's catch-all.
UNMATCHED, UNMATCHED_NAME = "{unmatched}", "Unmatched requests"
PARAMETER = re.compile(r"\{[^{}]*\}")


class Parameter(TypedDict):
    name: str
    kind: str
    reason: str


class Figures(TypedDict):
    """Those that the log does not hold are empty or None."""

    requests: int
    methods: dict[str, int]
    statuses: dict[str, int]
    error_rate: float | None
    client_error_rate: float | None
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None


class Service(Figures):
    application: str
    template: str
    name: str
    regex: str
    distinct_urls: int
    parameters: list[Parameter]
    declared: bool
    catch_all: bool


def shape(template: str) -> str:
    """A template without the names of its parameters."""
    return PARAMETER.sub("{}", template)
