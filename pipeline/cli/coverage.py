"""List the endpoints that are served but not declared (shadow), or declared but not used (dead).

tfidf coverage output/services openapi.yaml
tfidf coverage output/services openapi.yaml --json
"""

import argparse
import json

from pipeline.cli.tables import table_lines
from pipeline.loading import load_services


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out folder of a Services run")
    parser.add_argument("spec", metavar="SPEC", help="an OpenAPI document, or a file of templates")
    parser.add_argument("--application", metavar="NAME", help="the one that SPEC describes")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> None:
    results = load_services(arguments.folder)
    found = results.coverage(arguments.spec, arguments.application)
    if arguments.json:
        print(json.dumps(found))
        return
    print(f"Shadow endpoints, served but not declared: {len(found['shadow']):,}")
    if shadow := [{**s, "certain": "yes" if s["certain"] else "no"} for s in found["shadow"]]:
        hosts = ["application"] * (len(results.stats["delimiters"]) > 1)
        print(*table_lines(shadow, ["requests", "certain", *hosts, "method", "template"]), sep="\n")
    print(f"\nDead endpoints, declared but not requested: {len(found['dead']):,}")
    if found["dead"]:
        print(*table_lines(found["dead"], ["method", "template"]), sep="\n")
