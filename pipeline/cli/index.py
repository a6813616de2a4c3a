"""Build the search index now, so that the first search does not wait for it.

`luigi --module pipeline Index --out DIR` does the same as a Luigi task.
"""

import argparse

from pipeline.cli.arguments import add_folder
from pipeline.engines import ENGINES
from pipeline.results.index_homes import open_index
from pipeline.results.loading import load_corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("--engine", choices=ENGINES, default=ENGINES[0], help="default embedded")
    parser.add_argument("--force", action="store_true", help="build it even if it exists")


def run(arguments: argparse.Namespace) -> None:
    snapshot = load_corpus(arguments.folder).run.snapshot
    index = open_index(snapshot, arguments.engine, arguments.force)
    print(f"The index is in {index.home}")
