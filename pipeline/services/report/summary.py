"""The few lines that end a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.core.storage.layout import REJECTS
from pipeline.services.report import rankings, wording
from pipeline.services.service import Service
from pipeline.services.traffic.incidents import Incident

_WORST_INCIDENTS = 3


def summarise(
    services: Sequence[Service], stats: Mapping[str, Any], incidents: Sequence[Incident]
) -> str:
    def route(entry: Service | Incident) -> str:
        return wording.route(entry, stats["applications"] > 1)[:80]

    lines = [
        f"Requests: {stats['requests']:,} ({', '.join(stats['log_formats'])}). "
        f"Distinct URLs: {stats['distinct_urls']:,}. Services: {stats['services']:,}."
    ]
    if stats["period"]:
        found = "" if wording.is_blind(services) else f" Incidents: {len(incidents):,}."
        lines.append(f"Period: {wording.period(stats['period'])}.{found}")
    if stats["rejected"]:
        lines.append(f"Rejected lines: {stats['rejected']:,}. See {REJECTS}.")
    if stats["server_messages"]:
        lines.append(f"Other lines of the server's, passed over: {stats['server_messages']:,}.")
    lines += stats["notes"]
    if incidents:
        lines += ["", "Worst incidents"]
    for incident in incidents[:_WORST_INCIDENTS]:
        hurt = f"{incident['hurt']:,} requests hurt"
        lines.append(f"  {route(incident)}  {wording.period(incident)}")
        lines.append(f"    {hurt}: {'; '.join(wording.symptoms(incident))}")
    busiest = rankings.top(services, lambda service: service["requests"])
    digits, width = len(f"{busiest[0]['requests']:,}"), max(len(route(s)) for s in busiest)
    lines += ["", "Busiest services"]
    lines += (
        f"  {s['requests']:>{digits},}  {route(s):<{width}}  {s['name'][:40]}" for s in busiest
    )
    return "\n".join("".join(c if c.isprintable() else "\ufffd" for c in line) for line in lines)
