"""Traffic against a specification: what is served and not declared, and the reverse."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypedDict

import pyarrow as pa

from pipeline.services.routes.application import rules_by_application
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import MISSING_STATUSES, Route, Rule
from pipeline.services.routes.templates import declared_routes
from pipeline.services.service import Figures, Service


class Endpoint(TypedDict):
    method: str  # empty where the log or the specification has none
    template: str


class Shadow(Endpoint):
    application: str
    requests: int
    certain: bool  # If not, its service has declared URLs too, and the method may be theirs.


class Coverage(TypedDict):
    shadow: list[Shadow]
    dead: list[Endpoint]


def coverage(
    services: Sequence[Service],
    assignments: Iterable[pa.RecordBatch],
    delimiters: Mapping[str, str],
    rules: Sequence[Rule],
) -> Coverage:
    """URLs are matched one by one, so it does not matter which routes the run put them in."""
    own_rules = rules_by_application(rules, delimiters)
    lists = {(own_rules[name], delimiter) for name, delimiter in delimiters.items()}
    routes = {key: declared_routes(*key, has_sessions=True) for key in lists}
    declared = {name: routes[own_rules[name], delimiter] for name, delimiter in delimiters.items()}
    reached = _reached(assignments, declared)
    shadow: list[Shadow] = []
    alive: set[tuple[str, str]] = set()
    for service in services:
        places = reached[service["application"], service["template"]]
        hit = [declared[service["application"]][place] for place in places if place >= 0]
        shadow += _shadows(service, hit, places[-1])
        for route in hit:
            used = {*service["methods"], *["GET"] * ("HEAD" in service["methods"])}
            alive.update((route.template, method) for method in ["", *(used or route.methods)])
    endpoints = {
        (route.template, method)
        for own in routes.values()
        for route in own
        for method in route.methods or [""]
    }
    return Coverage(
        shadow=sorted(shadow, key=lambda each: -each["requests"]),
        dead=[Endpoint(method=m, template=template) for template, m in sorted(endpoints - alive)],
    )


def _reached(
    assignments: Iterable[pa.RecordBatch], declared: Mapping[str, list[Route]]
) -> dict[tuple[str, str], Counter[int]]:
    """For each service, the requests to each declared route. Those to none are at -1."""
    regexes = {name: tuple(route.regex for route in own) for name, own in declared.items()}
    matcher = Matcher(dict.fromkeys(declared, ()), regexes)
    reached: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for batch in assignments:
        places, _ = matcher.assign(batch["application"], batch["url"])
        rows = pa.table(batch).append_column("place", pa.array(places))
        groups = rows.group_by(["application", "template", "place"], use_threads=False)
        for row in groups.aggregate([("requests", "sum")]).to_pylist():
            reached[row["application"], row["template"]][row["place"]] += row["requests_sum"]
    return reached


def _shadows(service: Service, hit: list[Route], outside: int) -> Iterator[Shadow]:
    """`outside` counts the service's requests to URLs that are not declared."""
    for method, requests in (service["methods"] or {"": service["requests"]}).items():
        figures = service.get("by_method", {}).get(method, service)
        if _refused(figures) == figures["requests"]:
            continue
        is_certain = not any(route.allows(method) for route in hit)
        if is_certain or outside:
            yield Shadow(
                method=method,
                template=service["template"],
                application=service["application"],
                requests=requests if is_certain else min(requests, outside),
                certain=is_certain,
            )


def _refused(figures: Figures) -> int:
    """The requests whose answer says that there is no such endpoint. A 400 comes from one."""
    return sum(figures["statuses"].get(str(code), 0) for code in MISSING_STATUSES if code != 400)
