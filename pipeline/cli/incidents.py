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
from pipeline.services.report import wording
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
    if wording.is_blind(results.services):
        raise InputError(
            f"the logs behind {arguments.folder} have no statuses and no latencies to find "
            "incidents by. If the lines do have them, give Services their --log-format."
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
    return {
        "start (UTC)": f"{start:%Y-%m-%d %H:%M:%S}",
        "lasted": wording.length(int((end - start).total_seconds())),
        "hurt": incident["hurt"],
        "requests": incident["requests"],
        "change": "; ".join(wording.symptoms(incident)),
        "route": wording.route(incident, with_application),
    }
