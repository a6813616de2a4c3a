"""What a request must have to take a route, for tools that see its query as it was sent.

A route's regex is for a sorted query, with only the keys that choose.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.services.service import Service

# The first escaped question mark outside a character class starts the query.
_PATH_AND_QUERY = re.compile(r"\^((?:\[(?:\\.|[^\]\\])*\]|\\[^?]|[^\\\[])*?)(?:\\\?(.*))?\$")
_PAIR = re.compile(r"(?:\[(?:\\.|[^\]\\])*\]|\\[^&]|[^\\\[&])+")


class Demand(NamedTuple):
    """All but the template are regexes with no anchors."""

    template: str
    path: str
    pairs: list[str]  # whole `key=value` pairs that the query must have
    barred: list[str]  # the beginnings of pairs that it must not have


def by_application(services: Sequence[Service]) -> dict[str, list[Demand]]:
    """Each application's routes, in the order to try them."""
    grouped = defaultdict(list)
    for service in services:
        grouped[service["application"]].append(service)
    return {name: list(_demands(own)) for name, own in grouped.items()}


def _demands(services: list[Service]) -> Iterator[Demand]:
    halves = [_split(service["regex"]) for service in services]
    keys: dict[str, set[str]] = defaultdict(set)
    for path, pairs in halves:
        keys[path] |= _keys(pairs)
    for (path, pairs), service in zip(halves, services, strict=True):
        absent = sorted(keys[path] - _keys(pairs)) if pairs else []
        yield Demand(service["template"], path, pairs, [f"{key}=[A-Za-z]" for key in absent])


def _keys(pairs: list[str]) -> set[str]:
    return {pair.partition("=")[0] for pair in pairs}


def _split(regex: str) -> tuple[str, list[str]]:
    found = _PATH_AND_QUERY.fullmatch(regex)
    assert found, regex
    return found[1], _PAIR.findall(found[2] or "")
