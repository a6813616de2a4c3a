"""An application's routes when a catalogue holds some: those, and then whatever is new."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from pipeline.services.routes.application import Routes
from pipeline.services.routes.model import Route, Rule
from pipeline.services.routes.naming import distinct_names
from pipeline.services.routes.templates import examples_of, form_of, route_of, spelt_out, tidy

_LISTED = "The catalogue lists it."


def with_catalogue(found: Routes, entries: Sequence[Rule], urls: list[str]) -> Routes:
    """Of the routes that were found, only those are added that take URLs that no entry does."""
    known = _listed(found, entries)
    labels = known.labels(urls)
    new = found.used_by([url for url, label in zip(urls, labels, strict=True) if not label], known)
    if not new:
        return known
    added = list(_entries_for(_without_new_keys(new, known), known))
    return replace(_listed(found, [*entries, *added]), added=added)


def _without_new_keys(new: list[Route], known: Routes) -> list[Route]:
    """A new key in a path's query would take from its entries the URLs that have both keys."""
    keys: dict[str, set[str]] = defaultdict(set)
    for route in known.learnt:
        keys[_path(route.template)] |= _keys(route)
    routes: dict[str, Route] = {}
    for route in new:
        if (own := keys[_path(route.template)]) and _keys(route) - own:
            bare = spelt_out(route.template.partition("?")[0], route.regex)
            route, _ = route_of(Rule(bare, is_exact=True), None, known.has_sessions)
        routes.setdefault(route.template, route)
    listed = {route.template for route in known}
    return [route for template, route in routes.items() if template not in listed]


def _keys(route: Route) -> set[str]:
    return set(re.findall(r"([^&=]+)=", route.template.partition("?")[2]))


def _path(template: str) -> str:
    return form_of(template.partition("?")[0])


def _entries_for(new: list[Route], known: Routes) -> Iterator[Rule]:
    """A name that is in use stays with its route."""
    old = list(known)
    taken, both = {route.name for route in old}, [*old, *new]
    names = distinct_names([tidy(route.name) for route in both], [route.template for route in both])
    for route, name in zip(new, names[len(old) :], strict=True):
        numbered = (f"{name} {number}" if number > 1 else name for number in count(1))
        taken.add(free := next(each for each in numbered if each not in taken))
        yield Rule(spelt_out(route.template, route.regex), free, is_exact=True)


def _listed(found: Routes, entries: Sequence[Rule]) -> Routes:
    """In the file's order, so that an addition takes nothing from an earlier entry.

    But an entry that an earlier one would wholly hide goes before that one.
    """
    seen, routes, keys = set(found.declared.templates), [], []
    judged = {route.regex: route.parameters for route in found.learnt}
    for entry in entries:
        route, key = route_of(entry, None, found.has_sessions)
        if route.template not in seen:
            seen.add(route.template)
            evidence = judged.get(route.regex) or [
                replace(parameter, reason=_LISTED) for parameter in route.parameters
            ]
            pairs = zip(evidence, route.parameters, strict=True)
            parameters = tuple(replace(known, name=own.name) for known, own in pairs)
            routes.append(replace(route, parameters=parameters, declared=False))
            keys.append(key)
    examples = [url for route in routes for url in examples_of(route)]
    firsts = replace(found, rules=(), learnt=routes).places(examples)

    def rank(place: int) -> tuple[int, object]:
        first, second = firsts[2 * place : 2 * place + 2]
        return first if 0 <= first == second else place, keys[place]

    ordered = [routes[place] for place in sorted(range(len(routes)), key=rank)]
    return replace(found, learnt=ordered, has_fixed_names=True)
