"""One application's routes: the declared ones, which applications share, and then its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from pipeline.services.routes.model import Route
from pipeline.services.routes.naming import distinct_names
from pipeline.services.routes.rules import declared_routes


class Declared:
    """The rules, as they are written for one delimiter, with sessions or without."""

    def __init__(self, rules: Sequence[str], delimiter: str, has_sessions: bool) -> None:
        self.routes = declared_routes(rules, delimiter, has_sessions)
        self.regexes = tuple(route.regex for route in self.routes)
        self.named = _named(self.routes)
        self.places_by_name: dict[str, list[int]] = {}
        for place, route in enumerate(self.routes):
            self.places_by_name.setdefault(route.name, []).append(place)


_shared = lru_cache(maxsize=32)(Declared)


@dataclass(frozen=True)
class Routes:
    """Iterates in the order in which the regexes must be tried, with a distinct name for each."""

    rules: tuple[str, ...]
    delimiter: str
    has_sessions: bool
    learnt: list[Route]

    @cached_property
    def declared(self) -> Declared:
        return _shared(self.rules, self.delimiter, self.has_sessions)

    def __len__(self) -> int:
        return len(self.declared.routes) + len(self.learnt)

    def __iter__(self) -> Iterator[Route]:
        declared, names = self.declared, {route.name for route in self.learnt}
        # Only a declared route with a learnt namesake is named differently in this application.
        places = sorted(place for name in names for place in declared.places_by_name.get(name, ()))
        renamed = _named([*(declared.routes[place] for place in places), *self.learnt])
        routes = declared.named.copy()
        for place, route in zip(places, renamed, strict=False):
            routes[place] = route
        return iter(routes + renamed[len(places) :])

    def template(self, place: int) -> str:
        shared = self.declared.routes
        return (shared[place] if place < len(shared) else self.learnt[place - len(shared)]).template


def _named(routes: list[Route]) -> list[Route]:
    names = distinct_names([route.name for route in routes], [route.template for route in routes])
    return [replace(route, name=name) for route, name in zip(routes, names, strict=True)]
