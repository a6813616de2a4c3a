"""Periods, incidents and changes in words, for the page and the terminal alike."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from pipeline.core.page.shell import count, duration, percent
from pipeline.services.results.comparison import Totals
from pipeline.services.service import Service
from pipeline.services.traffic.incidents import Incident
from pipeline.services.traffic.window import DAY

_UNITS = (("d", DAY), ("h", 3_600), ("min", 60), ("s", 1))


def period(times: Mapping[str, Any]) -> str:
    """From `start` to `end`, as in "2026-03-12 10:00 to 10:20 UTC (20 min)"."""
    start, end = (datetime.fromisoformat(times[key]) for key in ("start", "end"))
    seconds = int((end - start).total_seconds())
    clock = "%H:%M:%S" if seconds < 600 and (start.second or end.second) else "%H:%M"
    first = start.strftime(f"%Y-%m-%d {clock}")
    last = end.strftime(clock if start.date() == end.date() else f"%Y-%m-%d {clock}")
    return f"{first} to {last} UTC ({length(seconds)})" if seconds else f"{first} UTC"


def length(seconds: int) -> str:
    """In two units at most, rounded to the second of them."""
    place = next((n for n, (_, size) in enumerate(_UNITS[:-2]) if seconds >= size), 2)
    seconds = round(seconds / _UNITS[place + 1][1]) * _UNITS[place + 1][1]
    parts = []
    for name, size in _UNITS:
        whole, seconds = divmod(seconds, size)
        parts += [f"{whole} {name}"] * bool(whole)
    return " ".join(parts)


def route(entry: Mapping[str, Any], with_host: bool) -> str:
    parts = entry.get("method"), entry["application"] * with_host, entry["template"]
    return " ".join(filter(None, parts))


def is_blind(services: Sequence[Service]) -> bool:
    """Whether there is nothing to find incidents by."""
    return not any(each["statuses"] or each["p50_ms"] is not None for each in services)


def symptoms(incident: Incident) -> list[str]:
    errors = percent(incident["error_rate"]), percent(incident["normal_error_rate"])
    latency = duration(incident["p95_ms"]), duration(incident["normal_p95_ms"])
    texts = {
        "errors": "{} errors, normally {}".format(*errors),
        "latency": "p95 {}, normally {}".format(*latency),
    }
    return [texts[kind] for kind in incident["kinds"]]


def totals(run: Totals) -> str:
    rate = f", {_hourly(run['per_hour'])}" if run["per_hour"] else ""
    when = period(run["period"]) if run["period"] else "No times"
    return f"{when}: {count(run['requests'])} requests{rate}"


def side(figures: Mapping[str, Any]) -> str:
    """A change's `before` or `after`."""
    if "errors" in figures:
        share = percent(figures["error_rate"])
        return f"{share} ({count(figures['errors'])} of {count(figures['requests'])})"
    if "p50_ms" in figures:
        return f"p50 {duration(figures['p50_ms'])}, p95 {duration(figures['p95_ms'])}"
    if "per_hour" in figures:
        return _hourly(figures["per_hour"])
    return f"{percent(figures['share'])} of requests"


def _hourly(rate: float) -> str:
    return f"{rate:,.0f} an hour" if rate >= 10 else f"{rate:.2g} an hour"
