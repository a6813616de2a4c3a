"""The few lines that end a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipeline.core.storage.layout import REJECTS, STATS
from pipeline.services.report import rankings, wording
from pipeline.services.service import Service
from pipeline.services.traffic.incidents import Incident

_WORST_INCIDENTS = 3
_RULES_SHOWN, _ROUTES_SHOWN = 3, 5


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
    if catalogue := stats.get("catalogue"):
        lines.append(f"Routes in the catalogue: {catalogue['routes']:,}.")
    if undeclared := sum(bool(service.get("undeclared_methods")) for service in services):
        lines.append(f"Rules that got undeclared methods: {undeclared:,}. See `tfidf coverage`.")
    if taken := sorted(stats.get("taken_by_rules", ()), key=lambda each: -len(each["routes"])):
        lines += ["", f"Learnt routes that a rule took (all are under taken_by_rules in {STATS})"]
    for each in taken[:_RULES_SHOWN]:
        shortest = sorted(each["routes"], key=len)[:_ROUTES_SHOWN]
        lines.append(f"  {each['rule']} took {len(each['routes']):,}: {', '.join(shortest)[:200]}")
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
