"""The Services report. It is given only what is safe to share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from markupsafe import Markup, escape

from pipeline.core.page import shell
from pipeline.services.report import rankings, route_tree, timeline, wording
from pipeline.services.results.comparison import Changes
from pipeline.services.service import PARAMETER, Figures, Service
from pipeline.services.traffic.incidents import Incident

_MOST_APPLICATIONS, _MOST_LISTED, _MOST_REASONS, _MOST_MARKS = 50, 100, 500, 2_000


def render(
    services: Sequence[Service],
    stats: Mapping[str, Any],
    incidents: Sequence[Incident],
    series: Iterable[pa.RecordBatch],
    changes: Changes | None,
) -> str:
    """`changes` are those since the run to compare with, if there is one."""
    busiest = rankings.top(services, lambda service: service["requests"], None)
    slowest, failing = rankings.slowest(busiest), rankings.most_failing(busiest)
    named = set(map(_key, [*slowest, *failing, *incidents[:_MOST_LISTED]]))
    shown = sorted(busiest, key=lambda service: _key(service) not in named)[: shell.MOST_ROWS]
    shown.sort(key=lambda service: (service["catch_all"], -service["requests"]))
    places = {_key(service): place for place, service in enumerate(shown)}
    catch_alls = [service for service in busiest if service["catch_all"]]
    applications = _applications(busiest, stats["delimiters"])[:_MOST_APPLICATIONS]
    return shell.render(
        Path(__file__).with_name("report.html"),
        stats=stats,
        services=shown,
        places=places,
        most_requests=busiest[0]["requests"],
        errors=sum(service["errors"] for service in services),
        with_status=sum(sum(service["statuses"].values()) for service in services),
        has_latency=any(service["p50_ms"] is not None for service in services),
        incidents=incidents,
        slowest=slowest,
        failing=failing,
        changes=changes,
        is_new=set(map(_key, changes["new"] if changes else [])),
        most_listed=_MOST_LISTED,
        catch_alls=catch_alls,
        causes=rankings.unmatched_causes(catch_alls),
        applications=applications,
        trees=_trees(shown, applications),
        reasons=_reasons(shown),
        most_reasons=_MOST_REASONS,
        data=shell.as_script(_data(shown, places, stats, incidents, series)),
        marked=_marked,
        client_errors=rankings.client_errors,
        wording=wording,
    )


def _key(entry: Mapping[str, Any]) -> timeline.Key:
    return entry["application"], entry["template"]


def _data(
    shown: Sequence[Service],
    places: Mapping[timeline.Key, int],
    stats: Mapping[str, Any],
    incidents: Sequence[Incident],
    series: Iterable[pa.RecordBatch],
) -> dict[str, Any]:
    """What report.js draws, and shows when a service is opened."""
    data: dict[str, Any] = {
        "services": [
            [service["regex"], service["statuses"], _method_rows(service)] for service in shown
        ],
        "incidents": [
            [
                places.get(_key(each)),
                *map(timeline.seconds, (each["start"], each["end"])),
                f"{each['method']} {wording.period(each)}: {'; '.join(wording.symptoms(each))}",
            ]
            for each in incidents[:_MOST_MARKS]
        ],
    }
    if stats["period"]:
        whole, each = timeline.draw(series, stats, list(places))
        data["whole"] = [whole.axis, whole.lines(0)[:2]]
        data["each"] = [each.axis, [each.lines(place) for place in places.values()]]
    return data


def _method_rows(service: Service) -> list[str]:
    def cells(figures: Figures) -> list[str]:
        counts = map(shell.count, (figures["requests"], figures["errors"]))
        rates = map(shell.percent, (figures["error_rate"], figures["client_error_rate"]))
        latencies = map(shell.duration, (figures["p50_ms"], figures["p95_ms"], figures["p99_ms"]))
        return [*counts, *rates, *latencies]

    methods: Mapping[str, Figures] = service["by_method"] or {"Any": service}
    return ["|".join([method, *cells(figures)]) for method, figures in methods.items()]


def _applications(
    services: Sequence[Service], delimiters: Mapping[str, str]
) -> list[dict[str, Any]]:
    members = defaultdict(list)
    for service in services:
        members[service["application"]].append(service)
    rows: list[dict[str, Any]] = [
        {
            "name": name,
            "delimiter": delimiters[name],
            "services": len(own),
            "requests": sum(service["requests"] for service in own),
            "distinct_urls": sum(service["distinct_urls"] for service in own),
        }
        for name, own in members.items()
    ]
    return sorted(rows, key=lambda row: -row["requests"])


def _trees(
    services: Sequence[Service], applications: list[dict[str, Any]]
) -> list[route_tree.Branch]:
    trees = (
        route_tree.grow(
            row["name"],
            row["delimiter"],
            (s for s in services if s["application"] == row["name"] and not s["catch_all"]),
        )
        for row in applications
    )
    return [tree for tree in trees if tree.children]


def _reasons(services: Sequence[Service]) -> list[dict[str, Any]]:
    """One row for each dynamic part, however many routes lie below it."""
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for service in services:
        for parameter in service["parameters"]:
            before, name, _ = service["template"].partition(f"{{{parameter['name']}}}")
            place = {"application": service["application"], "template": before + name}
            row = rows.setdefault(
                (service["application"], before + name), {**parameter, **place, "services": 0}
            )
            row["services"] += 1
    return list(rows.values())


def _marked(template: str) -> Markup:
    """A template as HTML, with its parameters set apart."""
    return Markup(PARAMETER.sub(r"<var>\g<0></var>", str(escape(shell.clip(template)))))
