"""Give the template and name of the service that each URL belongs to.

tfidf route output/services /cart/add/42
tail -f urls.txt | tfidf route output/services
"""

import argparse

from pipeline.cli import route_output
from pipeline.loading import load_services


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out folder of a Services run")
    parser.add_argument(
        "urls", metavar="URL", nargs="*", help="a path or a full URL; default: standard input"
    )
    parser.add_argument("--application", metavar="NAME", help="whose routes to use")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> None:
    results = load_services(arguments.folder)
    route_output.route(results, arguments.urls, arguments.application, arguments.json)
