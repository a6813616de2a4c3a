"""Compare two runs of Services: new and gone routes, and changes in errors, latency and traffic.

    tfidf diff output/monday output/tuesday --fail-on new,regression

A change is listed only if it is large enough to matter, and too large to be chance.
The exit code is 7 if there is one of a kind that --fail-on names.
"""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pipeline.cli.tables import table_lines
from pipeline.errors import ChangedError
from pipeline.loading import load_services
from pipeline.services.report import wording
from pipeline.services.results.comparison import Changes, Run, compare

_KINDS = {kind: [kind] for kind in ("new", "gone", "errors", "latency")}
_KINDS["regression"] = ["errors", "latency"]
_MOST_LINES = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the --out folder of the earlier run")
    parser.add_argument("new", metavar="NEW", help="that of the later run")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--fail-on",
        metavar="KINDS",
        type=_kinds,
        action="extend",
        default=[],
        help="any of new, gone, errors, latency and regression (errors or latency), with commas",
    )


def run(arguments: argparse.Namespace) -> None:
    results = map(load_services, (arguments.old, arguments.new))
    old, new = (Run.of(each.stats, each.services) for each in results)
    changes = compare(old, new)
    names_hosts = len({route["application"] for route in old.routes + new.routes}) > 1
    print(json.dumps(changes) if arguments.json else "\n".join(_lines(changes, names_hosts)))
    found = {
        "new": sum(not route["rare"] for route in changes["new"]),
        "gone": sum(not route["rare"] for route in changes["gone"]),
        "errors": sum(change["rose"] for change in changes["errors"]),
        "latency": sum(change["rose"] for change in changes["latency"]),
    }
    if failed := [f"{kind}: {n:,}" for kind, n in found.items() if n and kind in arguments.fail_on]:
        raise ChangedError(f"routes have changed as --fail-on forbids ({', '.join(failed)}).")


def _kinds(text: str) -> list[str]:
    try:
        return [kind for name in text.lower().split(",") for kind in _KINDS[name.strip()]]
    except KeyError as error:
        raise argparse.ArgumentTypeError(f"{error} is not one of {', '.join(_KINDS)}") from None


def _lines(changes: Changes, names_hosts: bool) -> Iterator[str]:
    def route(entry: Mapping[str, Any]) -> str:
        return wording.route(entry, names_hosts)

    yield f"Old  {wording.totals(changes['before'])}"
    yield f"New  {wording.totals(changes['after'])}"
    yield from changes["notes"]
    tables: dict[str, list[dict[str, Any]]] = {}
    for heading, routes in (("New routes", changes["new"]), ("Gone routes", changes["gone"])):
        tables[heading] = [
            {"requests": each["requests"], "route": route(each) + "  (rare)" * each["rare"]}
            for each in routes
        ]
    for kind in ("errors", "latency", "traffic"):
        tables[kind.title()] = [
            {
                "change": "up" if change["rose"] else "down",
                "old": wording.side(change["before"]),
                "new": wording.side(change["after"]),
                "route": route(change),
            }
            for change in changes[kind]
        ]
    for heading, rows in tables.items():
        yield from _table(heading, rows) if rows else ()
    if not any(tables.values()):
        yield "\nNo route is new or gone, and none has changed by more than noise."


def _table(heading: str, rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    yield f"\n{heading}"
    yield from (f"  {line}" for line in table_lines(rows[:_MOST_LINES], list(rows[0])))
    if len(rows) > _MOST_LINES:
        yield f"  and {len(rows) - _MOST_LINES:,} more, which --json lists"
