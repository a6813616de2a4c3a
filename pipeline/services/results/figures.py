"""A service's figures, from the results of any release."""

from collections import Counter

from pipeline.services.service import Figures, Service


def errors_of(figures: Figures) -> int | None:
    """None where the log has no statuses."""
    statuses = figures["statuses"]
    counted = sum(count for status, count in statuses.items() if status.startswith("5"))
    return figures.get("errors", counted) if statuses else None


def by_method(service: Service) -> dict[str, Figures]:
    """Requests whose method is not known are under an empty one, so that the counts add up."""
    if not (known := service.get("by_method")):
        return {"": service}
    if not (requests := service["requests"] - sum(own["requests"] for own in known.values())):
        return known
    statuses = Counter(service["statuses"])
    for own in known.values():
        statuses -= Counter(own["statuses"])
    rest = Figures(
        requests=requests,
        statuses=statuses,
        errors=service["errors"] - sum(own["errors"] for own in known.values()),
        error_rate=None,
        client_error_rate=None,
        p50_ms=None,
        p95_ms=None,
        p99_ms=None,
    )
    return known | {"": rest}
