"""The figures that `services.json` gives for a route, and for each of its methods."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from math import isnan

from pipeline.services.service import Figures, RouteFigures
from pipeline.services.traffic.outcomes import (
    LATENCY_BITS,
    METHOD_SHIFT,
    METHODS,
    STATUS_BITS,
    UNANSWERED,
    is_error,
)
from pipeline.services.traffic.tallies import Tallies, run_bounds

_METHOD_BITS = -1 << METHOD_SHIFT


def describe(tallies: Tallies) -> Iterator[tuple[int, RouteFigures]]:
    """Each owner of summed tallies, in order."""
    of_methods = groupby(_figures(tallies.by_method()), lambda each: each[0] // len(METHODS))
    wholes = _figures(tallies.without(_METHOD_BITS))
    for (owner, whole), (_, own) in zip(wholes, of_methods, strict=True):
        busiest = sorted(own, key=lambda each: -each[1]["requests"])
        by_method = {name: each for key, each in busiest if (name := METHODS[key % len(METHODS)])}
        methods = {name: each["requests"] for name, each in by_method.items()}
        yield owner, RouteFigures(**whole, methods=methods, by_method=by_method)


def _figures(tallies: Tallies) -> Iterator[tuple[int, Figures]]:
    latencies = (each.tolist() for each in tallies.percentiles(run_bounds(tallies.owners)))
    owners, codes, counts = tallies.without(LATENCY_BITS)
    failed = (counts * is_error(codes & STATUS_BITS)).tolist()
    rows = list(zip(codes.tolist(), counts.tolist(), strict=True))
    runs = pairwise(run_bounds(owners).tolist())
    for (start, end), p50, p95, p99 in zip(runs, *latencies, strict=True):
        statuses = {code: count for code, count in rows[start:end] if code}
        known, errors = sum(statuses.values()), sum(failed[start:end])
        refused = sum(count for code, count in statuses.items() if code // 100 == 4)
        figures = Figures(
            requests=sum(count for _, count in rows[start:end]),
            statuses={str(0 if code == UNANSWERED else code): n for code, n in statuses.items()},
            errors=errors,
            error_rate=errors / known if known else None,
            client_error_rate=refused / known if known else None,
            p50_ms=None if isnan(p50) else p50,
            p95_ms=None if isnan(p95) else p95,
            p99_ms=None if isnan(p99) else p99,
        )
        yield int(owners[start]), figures
