"""Which services deserve a look, and what became of the requests that fit none."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from pipeline.services.routes.model import MISSING_STATUSES
from pipeline.services.service import Service

WORST = 10
# Fewer requests than this say little about a service's speed.
_ENOUGH_REQUESTS = 10


def top(
    services: Iterable[Service],
    figure: Callable[[Service], float | None],
    count: int | None = WORST,
) -> list[Service]:
    return sorted(filter(figure, services), key=lambda service: -(figure(service) or 0))[:count]


def slowest(services: Sequence[Service]) -> list[Service]:
    routes = [service for service in services if not service["catch_all"]]
    trusted = [service for service in routes if service["requests"] >= _ENOUGH_REQUESTS]
    return top(trusted or routes, lambda service: service["p95_ms"])


def most_failing(services: Sequence[Service]) -> list[Service]:
    """By their counts of errors, with the quiet ones that mostly fail. 4xx fill any room left."""
    failing = top(services, lambda service: service["errors"], None)
    broken = [service for service in failing[WORST:] if (service["error_rate"] or 0) >= 0.5]
    if len(failing) >= WORST:
        return failing[:WORST] + broken[:WORST]
    others = (service for service in services if not (service["errors"] or service["catch_all"]))
    return failing + top(others, client_errors, WORST - len(failing))


def client_errors(service: Service) -> int:
    return sum(count for status, count in service["statuses"].items() if status[0] == "4")


def unmatched_causes(catch_alls: Sequence[Service]) -> list[tuple[str, list[str], int]]:
    """Each cause with its statuses and its requests, the commonest first."""
    requests, statuses = Counter[str](), dict[str, set[str]]()
    for service in catch_alls:
        unknown = service["requests"] - sum(service["statuses"].values())
        for status, count in [*service["statuses"].items(), ("", unknown)]:
            requests[cause := _cause(status)] += count
            statuses.setdefault(cause, set()).add(status)
    return [(cause, sorted(statuses[cause]), n) for cause, n in (+requests).most_common()]


def _cause(status: str) -> str:
    if not status:
        return "With no status, and left out of the learning as probes, or too long or rare."
    if int(status) in MISSING_STATUSES:
        return "The server has no such route: scanners, typos and dead links."
    if status[0] in "123":
        return "Served or redirected, but they look like probes, or are too long or rare to learn."
    return "Refused or failed, and they look like probes, or were never served."
