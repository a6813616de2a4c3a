"""What changed between two runs of Services, for the report and for `tfidf diff`."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, NotRequired, TypedDict, TypeVar

import msgspec
import pyarrow as pa

from pipeline.services.logs.urls import DEFAULT_APPLICATION
from pipeline.services.results.significance import Count, Judge, Latency, fewest_missed
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.noise import HABIT
from pipeline.services.service import PARAMETER, Service, shape

Figure = TypeVar("Figure")


class Period(TypedDict):
    start: str
    end: str


class Measures(TypedDict):
    """Those of a service's figures that every release has written."""

    requests: int
    statuses: dict[str, int]
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None


class Route(Measures):
    application: str
    template: str
    name: str
    catch_all: bool
    by_method: NotRequired[dict[str, Measures]]


@dataclass(frozen=True)
class Run:
    period: Period | None
    routes: list[Route]
    requests: int
    days: int | None = None  # that have requests

    @staticmethod
    def of(stats: Mapping[str, Any], services: Sequence[Mapping[str, Any]]) -> "Run":
        requests = sum(service["requests"] for service in services)
        routes = msgspec.convert(services, list[Route])
        return Run(stats.get("period"), routes, requests, stats.get("days"))

    @cached_property
    def hours(self) -> float:
        """Zero if the log has no times."""
        if not self.period:
            return 0
        start, end = map(datetime.fromisoformat, (self.period["start"], self.period["end"]))
        return min((end - start).total_seconds() / 3600, 24 * (self.days or math.inf))


class Totals(TypedDict):
    period: Period | None
    requests: int
    per_hour: float | None


class Unpaired(TypedDict):
    application: str
    template: str
    name: str
    requests: int
    rare: bool  # The other run may only have missed it.


class Change(TypedDict):
    application: str
    template: str
    method: str  # empty for the whole route
    rose: bool
    before: dict[str, float]
    after: dict[str, float]


class Changes(TypedDict):
    before: Totals
    after: Totals
    new: list[Unpaired]
    gone: list[Unpaired]
    errors: list[Change]
    latency: list[Change]
    traffic: list[Change]
    notes: list[str]


class _Pair(NamedTuple):
    route: Route
    method: str
    old: Measures
    new: Measures


def compare(old: Run, new: Run) -> Changes:
    """Each list has the rises first, and then the busiest first."""
    paired, gone, arrived = _pair(old.routes, new.routes)
    whole = [_Pair(after, "", before, after) for before, after in paired]
    methods = [pair for both in paired if not both[1]["catch_all"] for pair in _methods(*both)]
    judge = Judge(len(methods))
    is_timed = bool(old.hours and new.hours)
    unit = "per_hour" if is_timed else "share"
    old_size, new_size = (run.hours if is_timed else run.requests for run in (old, new))

    def traffic(pair: _Pair) -> tuple[Count, Count]:
        return Count(pair.old["requests"], old_size), Count(pair.new["requests"], new_size)

    # One request shows that a route is new, unless the old run was too small to tell.
    fewest_new = fewest_missed(new.requests, old.requests) * (new.requests > 2 * old.requests)
    return Changes(
        before=_totals(old),
        after=_totals(new),
        new=_unpaired(arrived, fewest_new),
        gone=_unpaired(gone, fewest_missed(old.requests, new.requests)),
        errors=_changed(
            methods,
            lambda pair: (_errors(pair.old), _errors(pair.new)),
            judge.errors_rose,
            lambda each: {"requests": each.out_of, "errors": each.hits, "error_rate": each.rate},
        ),
        latency=_changed(
            methods,
            lambda pair: (_latency(pair.old), _latency(pair.new)),
            judge.latency_rose,
            lambda each: dict(zip(("requests", "p50_ms", "p95_ms", "p99_ms"), each, strict=True)),
        ),
        traffic=_changed(
            whole,
            traffic,
            judge.traffic_rose,
            lambda each: {"requests": each.hits, unit: each.rate},
        ),
        notes=[
            f"{kind} not compared, as {which} run has none."
            for kind, figure in (("Statuses are", _errors), ("Latencies are", _latency))
            for which, run in (("the old", old), ("the new", new))
            if not any(map(figure, run.routes))
        ],
    )


def without_strays(old: Run, new: Run) -> Run:
    """Less the hosts that are gone and had no busy route. Only scanners may have named them."""
    busy = (route for route in old.routes if route["requests"] >= HABIT and not route["catch_all"])
    kept = {DEFAULT_APPLICATION, *(route["application"] for route in (*busy, *new.routes))}
    return replace(old, routes=[route for route in old.routes if route["application"] in kept])


def without_values(old: Run, services: Sequence[Service]) -> Run:
    """Less the routes that are now cases of another. Their words may be values, such as names."""
    _, gone, _ = _pair(old.routes, msgspec.convert(services, list[Route]))
    if not gone:
        return old
    regexes: dict[str, list[str]] = {route["application"]: [] for route in gone}
    for service in (s for s in services if s["application"] in regexes and not s["catch_all"]):
        regexes[service["application"]].append(service["regex"])
    urls = [PARAMETER.sub("0", route["template"]) for route in gone]
    hosts = pa.array([route["application"] for route in gone])
    places, _ = Matcher(regexes).assign(hosts, pa.array(urls))
    taken = {id(route) for route, place in zip(gone, places, strict=True) if place >= 0}
    return replace(old, routes=[route for route in old.routes if id(route) not in taken])


def _pair(
    old: Sequence[Route], new: Sequence[Route]
) -> tuple[list[tuple[Route, Route]], list[Route], list[Route]]:
    """The routes that both have, and the rest of each.

    The names of parameters and a last slash go by what each run happened to see.
    """
    paired = []
    forms: list[Callable[[str], str]] = [str, lambda template: shape(template).rstrip("/")]
    for form in forms:
        waiting, unknown = defaultdict(list), []
        for route in old:
            waiting[route["application"], route["catch_all"], form(route["template"])].append(route)
        for route in new:
            key = route["application"], route["catch_all"], form(route["template"])
            if namesakes := waiting.get(key):
                paired.append((namesakes.pop(0), route))
            else:
                unknown.append(route)
        old, new = [route for left in waiting.values() for route in left], unknown
    return paired, list(old), list(new)


def _methods(old: Route, new: Route) -> Iterator[_Pair]:
    """A failing POST hides among healthy GETs, and more slow POSTs make no route slower."""
    before, after = old.get("by_method", {}), new.get("by_method", {})
    if before.keys().isdisjoint(after):
        yield _Pair(new, "", old, new)
        return
    # A new method may be slower than the others, but should fail no more than they did.
    others: Measures = {**old, "p50_ms": None}  # type: ignore[typeddict-unknown-key]
    yield from (_Pair(new, name, before.get(name, others), after[name]) for name in sorted(after))


def _changed(
    pairs: Sequence[_Pair],
    measure: Callable[[_Pair], tuple[Figure | None, Figure | None]],
    rose: Callable[[Figure, Figure], bool],
    fields: Callable[[Figure], dict[str, float]],
) -> list[Change]:
    found = []
    for pair in pairs:
        old, new = measure(pair)
        if old and new and ((has_risen := rose(old, new)) or rose(new, old)):
            change = Change(
                application=pair.route["application"],
                template=pair.route["template"],
                method=pair.method,
                rose=has_risen,
                before=fields(old),
                after=fields(new),
            )
            found.append(change)
    return sorted(found, key=lambda change: (not change["rose"], -change["after"]["requests"]))


def _errors(measures: Measures) -> Count | None:
    statuses = measures["statuses"]
    failed = sum(count for status, count in statuses.items() if status[0] in "05")
    return Count(failed, sum(statuses.values())) if statuses else None


def _latency(measures: Measures) -> Latency | None:
    p50, p95, p99 = measures["p50_ms"], measures["p95_ms"], measures["p99_ms"]
    if p50 is None or p95 is None or p99 is None:
        return None
    return Latency(measures["requests"], p50, p95, p99)


def _totals(run: Run) -> Totals:
    per_hour = run.requests / run.hours if run.hours else None
    return Totals(period=run.period, requests=run.requests, per_hour=per_hour)


def _unpaired(routes: Sequence[Route], rare_below: float) -> list[Unpaired]:
    return [
        Unpaired(
            application=route["application"],
            template=route["template"],
            name=route["name"],
            requests=route["requests"],
            rare=route["requests"] < rare_below,
        )
        for route in sorted(routes, key=lambda route: -route["requests"])
        if not route["catch_all"]
    ]
