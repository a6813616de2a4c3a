"""List when a route's errors or latency left its own normal, the worst first.

tfidf incidents output/services
tfidf incidents output/services --json
"""

import argparse
import json
from datetime import datetime

from pipeline.cli.tables import Row, table_lines
from pipeline.errors import InputError
from pipeline.loading import load_services
from pipeline.services.traffic.incidents import Incident


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out folder of a Services run")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> None:
    results = load_services(arguments.folder)
    if results.incidents is None:
        raise InputError(
            f"the logs behind {arguments.folder} have no times, so they can show no incidents. "
            "Run Services on logs that have the time of each request."
            if "period" in results.stats
            else f"{arguments.folder} is from a release that did not look for incidents. "
            "Run Services again."
        )
    if arguments.json:
        print(json.dumps(results.incidents))
    elif results.incidents:
        with_application = len(results.stats["delimiters"]) > 1
        rows = [_row(incident, with_application) for incident in results.incidents]
        print(*table_lines(rows, list(rows[0])), sep="\n")
    else:
        print("No incidents from {start} to {end}.".format_map(results.stats["period"]))


def _row(incident: Incident, with_application: bool) -> Row:
    start, end = datetime.fromisoformat(incident["start"]), datetime.fromisoformat(incident["end"])
    changes = {
        "errors": f"errors {incident['normal_error_rate']:.1%} to {incident['error_rate']:.1%}",
        "latency": f"p95 {_latency(incident['normal_p95_ms'])} to {_latency(incident['p95_ms'])}",
    }
    route = (incident["application"] * with_application, incident["method"], incident["template"])
    return {
        "start (UTC)": f"{start:%Y-%m-%d %H:%M:%S}",
        "lasted": _duration(int((end - start).total_seconds())),
        "hurt": incident["hurt"],
        "requests": incident["requests"],
        "change": ", ".join(changes[kind] for kind in incident["kinds"]),
        "route": " ".join(filter(None, route)),
    }


def _latency(ms: float | None) -> str:
    if ms is None:
        return "unknown"
    return f"{ms:g} ms" if ms < 1000 else f"{ms / 1000:g} s"


def _duration(seconds: int) -> str:
    parts = (seconds // 86_400, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60)
    return " ".join(f"{part}{unit}" for part, unit in zip(parts, "dhms", strict=True) if part)
