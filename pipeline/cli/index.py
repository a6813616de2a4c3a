"""Build the search index now, so that the first search does not wait for it.

`luigi --module pipeline Index --out DIR` does the same as a Luigi task.
"""

import argparse

from pipeline.cli.arguments import add_folder
from pipeline.core.arrays.kernel import KERNELS, load
from pipeline.core.engines import ENGINES
from pipeline.errors import StorageError, printable
from pipeline.loading import load_corpus
from pipeline.search.homes import open_index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("--engine", choices=ENGINES, default=ENGINES[0], help="default embedded")
    parser.add_argument("--force", action="store_true", help="build it even if it exists")


def run(arguments: argparse.Namespace) -> None:
    snapshot = load_corpus(arguments.folder).run.snapshot
    index = open_index(snapshot, arguments.engine, arguments.force, check=True)
    if not index.home.exists() and snapshot.is_current():
        raise StorageError(
            f"the index cannot be kept: {snapshot.folder.root} and your cache are read-only. "
            "Set XDG_CACHE_HOME to a folder that you can write."
        )
    for kernel in KERNELS:  # After an install, the first search would wait for these too.
        load(kernel)
    print(printable(f"The index is in {index.home}"))
