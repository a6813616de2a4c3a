"""The Services report. It is given only what is safe to share."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from pipeline.core.page import shell
from pipeline.core.storage.layout import REJECTS
from pipeline.services.report import route_tree
from pipeline.services.service import PARAMETER, Service, shape

_WORST, _MOST_APPLICATIONS, _MOST_CHANGES = 10, 50, 200
# Fewer requests than this say little about a service's speed or health.
_ENOUGH_REQUESTS = 10


def render(
    services: Sequence[Service], stats: Mapping[str, Any], previous: Sequence[Service] | None
) -> str:
    """`previous` are the services of the run to compare with, if there is one."""
    busiest = _top(services, lambda service: service["requests"], len(services))
    routes = [service for service in busiest if not service["catch_all"]]
    shown = sorted(busiest[: shell.MOST_ROWS], key=lambda service: service["catch_all"])
    trusted = [s for s in routes if s["requests"] >= _ENOUGH_REQUESTS] or routes
    new = [] if previous is None else _missing_from(previous, routes)
    gone = _missing_from(routes, previous or [])
    applications = _applications(busiest, stats["delimiters"])
    return shell.render(
        Path(__file__).with_name("report.html"),
        stats=stats,
        services=shown,
        most_requests=busiest[0]["requests"],
        collapsed=1 - len(services) / stats["distinct_urls"],
        unmatched=sum(s["requests"] for s in services if s["catch_all"]) / stats["requests"],
        has_status=any(service["statuses"] for service in services),
        has_latency=any(service["p50_ms"] is not None for service in services),
        slowest=_top(trusted, lambda service: service["p95_ms"], _WORST),
        failing=_most_failing(trusted),
        compared=previous is not None,
        new=new,
        gone=_top(gone, lambda service: service["requests"], len(gone)),
        most_changes=_MOST_CHANGES,
        is_new={(service["application"], service["template"]) for service in new},
        applications=applications[:_MOST_APPLICATIONS],
        trees=_trees(shown, applications[:_MOST_APPLICATIONS]),
        reasons=_reasons(shown)[: shell.MOST_ROWS],
        marked=_marked,
    )


def summarise(services: Sequence[Service], stats: Mapping[str, Any]) -> str:
    """The few lines that end a run."""
    lines = [
        f"Requests: {stats['requests']:,} ({', '.join(stats['log_formats'])}). "
        f"Distinct URLs: {stats['distinct_urls']:,}. Services: {stats['services']:,}."
    ]
    if stats["rejected"]:
        lines.append(f"Rejected lines: {stats['rejected']:,}. See {REJECTS}.")
    lines += stats["notes"]
    busiest = _top(services, lambda service: service["requests"], _WORST)
    hosts = [s["application"] + " " if stats["applications"] > 1 else "" for s in busiest]
    routes = [(host + s["template"])[:70] for host, s in zip(hosts, busiest, strict=True)]
    digits, width = len(f"{busiest[0]['requests']:,}"), max(map(len, routes))
    lines += ["", "Busiest services"]
    for route, service in zip(routes, busiest, strict=True):
        line = f"  {service['requests']:>{digits},}  {route:<{width}}  {service['name'][:40]}"
        lines.append("".join(c if c.isprintable() else "\ufffd" for c in line))
    return "\n".join(lines)


def _top(
    services: Sequence[Service], figure: Callable[[Service], float | None], count: int
) -> list[Service]:
    return sorted(filter(figure, services), key=lambda service: -(figure(service) or 0))[:count]


def _most_failing(services: Sequence[Service]) -> list[Service]:
    """The server's own errors rank above those that it blames on the client."""
    rates = [(s["error_rate"], s["client_error_rate"]) for s in services]
    failing = filter(lambda index: any(rates[index]), range(len(services)))
    return [services[i] for i in sorted(failing, key=rates.__getitem__, reverse=True)[:_WORST]]


def _missing_from(others: Sequence[Service], services: Sequence[Service]) -> list[Service]:
    """A parameter that only changed its name makes no new service."""
    known = {(service["application"], shape(service["template"])) for service in others}
    routes = (service for service in services if not service["catch_all"])
    return [s for s in routes if (s["application"], shape(s["template"])) not in known]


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
