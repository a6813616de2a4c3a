"""One application's routes: the declared ones, which applications share, and then its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import pyarrow as pa

from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import Route, Rule
from pipeline.services.routes.naming import distinct_names
from pipeline.services.routes.templates import BRACED, declared_routes


def rules_by_application(
    rules: Iterable[Rule], applications: Iterable[str]
) -> dict[str, tuple[Rule, ...]]:
    """Those with no rules of their own share one tuple."""
    own = defaultdict(list)
    for rule in rules:
        own[rule.application].append(rule)
    shared = tuple(own[""])
    return {name: (*own[name], *shared) if name in own else shared for name in applications}


class Declared:
    """The rules, as they are written for one delimiter, with sessions or without."""

    def __init__(self, rules: Sequence[Rule], delimiter: str, has_sessions: bool) -> None:
        self.routes = declared_routes(rules, delimiter, has_sessions)
        self.regexes = tuple(route.regex for route in self.routes)
        self.templates = frozenset(route.template for route in self.routes)
        self.named = _named(self.routes)
        self.places_by_name: dict[str, list[int]] = {}
        for place, route in enumerate(self.routes):
            self.places_by_name.setdefault(route.name, []).append(place)


_shared = lru_cache(maxsize=32)(Declared)


@dataclass(frozen=True)
class Routes:
    """Iterates in the order in which the regexes must be tried, with a distinct name for each."""

    rules: tuple[Rule, ...]
    delimiter: str
    has_sessions: bool
    learnt: list[Route]
    has_fixed_names: bool = False  # as a catalogue gives them
    added: list[Rule] = field(default_factory=list)  # for the catalogue
    taken: dict[str, list[str]] = field(default_factory=dict)  # learnt templates, by the rule's
    guesses: int = 0  # sampled requests that have no route, as they looked like a scanner's

    @cached_property
    def declared(self) -> Declared:
        return _shared(self.rules, self.delimiter, self.has_sessions)

    def __len__(self) -> int:
        return len(self.declared.routes) + len(self.learnt)

    def __iter__(self) -> Iterator[Route]:
        if self.has_fixed_names:
            return iter(self.declared.named + self.learnt)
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

    def places(self, urls: list[str]) -> list[int]:
        """The place of each URL's route, or -1."""
        if not (urls and len(self)):
            return [-1] * len(urls)
        matcher = Matcher({"": [route.regex for route in self.learnt]}, {"": self.declared.regexes})
        places: list[int] = matcher.assign(pa.array([""] * len(urls)), pa.array(urls))[0].tolist()
        return places

    def labels(self, urls: list[str]) -> list[str | None]:
        return [None if place < 0 else self.template(place) for place in self.places(urls)]

    def used_by(self, urls: list[str], earlier: "Routes") -> list[Route]:
        """The learnt routes that these URLs go to, with no template that `earlier` has."""
        used, taken = set(self.places(urls)), {route.template for route in earlier.learnt}
        routes = []
        for place, route in enumerate(self.learnt, len(self.declared.routes)):
            if place not in used:
                continue
            while route.template in taken or route.template in earlier.declared.templates:
                if not route.parameters:
                    break
                route = _for_other_values(route)
            else:
                taken.add(route.template)
                routes.append(route)
        return routes


def _for_other_values(route: Route) -> Route:
    """It takes what its namesake, which may want an integer, leaves."""
    parameters = tuple(replace(each, name=f"other_{each.name}") for each in route.parameters)
    return replace(route, template=BRACED.sub(r"{other_\1}", route.template), parameters=parameters)


def _named(routes: list[Route]) -> list[Route]:
    names = distinct_names([route.name for route in routes], [route.template for route in routes])
    return [replace(route, name=name) for route, name in zip(routes, names, strict=True)]
