"""What a run says of its hosts, and of scanners."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pipeline.services.service import UNMATCHED, Service, shape

# Fewer hosts that are alike may well be production, staging and a preview.
_TENANTS = 5


def scanner_notes(hosts: int, requests: int, guesses: int) -> Iterator[str]:
    if hosts:
        yield (
            f"Hosts with no sign of an application, such as scanners name: {hosts:,}. Their "
            f"requests, {requests:,} in all, count under default. To keep one, give "
            "--application HOST=HOST."
        )
    if guesses:
        yield (
            f"Requests that were taken for scanners' guesses or badly formed URLs: at least "
            f"{guesses:,}. They count under {UNMATCHED}. To keep a route, put it in --rules or "
            "in the catalogue."
        )


def tenant_notes(services: Sequence[Service]) -> Iterator[str]:
    routes_by_domain = defaultdict[str, defaultdict[str, set[str]]](lambda: defaultdict(set))
    for service in services:
        domain = service["application"].partition(":")[0].partition(".")[2]
        if "." in domain and not service["catch_all"]:  # `com` is no one's domain
            routes_by_domain[domain][service["application"]].add(shape(service["template"]))
    alike = {domain: _alike(list(own.values())) for domain, own in routes_by_domain.items()}
    domain = max(sorted(alike), key=alike.__getitem__, default="")
    if domain and alike[domain] >= _TENANTS:
        yield (
            f"{alike[domain]:,} hosts under {domain} have much the same routes. If they are "
            f"tenants of one application, give --application '*.{domain}=NAME'."
        )


def _alike(hosts: list[set[str]]) -> int:
    """How many have mostly routes that several have. Every site has `/`, so that is left out."""
    hosts = [routes - {"/"} for routes in hosts]
    seen = Counter(route for routes in hosts for route in routes)
    return sum(2 * sum(seen[route] >= _TENANTS for route in own) > len(own) for own in hosts)
