"""The `tfidf` command. A subcommand is the module of its name, with `add_arguments` and `run`."""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from pipeline.core.arguments import Once
from pipeline.errors import PipelineError, check_addresses, explained, print_error

COMMANDS = {
    "search": "Find the documents that best match a query",
    "keywords": "Give the highest-scoring terms of one document, or of all",
    "similar": "Find the documents most like one",
    "export": "Write results as TSV, CSV, JSON Lines or .npz, or routes for other tools",
    "index": "Build the search index ahead of the first search",
    "route": "Give the service of each URL",
    "incidents": "List when a route's errors or latency left its normal",
    "diff": "Compare two runs of Services",
    "coverage": "List the shadow and dead endpoints, against an OpenAPI document",
    "scheduler": "Start luigid on 127.0.0.1, to watch jobs in a browser",
    "pack": "Pack this package and its dependencies for the nodes of a cluster",
}

_DESCRIPTION = "Use the results of `luigi --module pipeline TFIDF` and `... Services`."


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with explained():
            _run(sys.argv[1:] if argv is None else argv)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except PipelineError as error:
        _drop_unwritten()
        if isinstance(error.__cause__, BrokenPipeError):
            return 128 + signal.SIGPIPE
        print_error(error)
        return error.exit_code
    return 0


def _run(argv: Sequence[str]) -> None:
    if not argv or argv[0] not in COMMANDS:
        _overview().parse_args(argv[:1])  # prints help, the version or an error, and exits
    check_addresses()
    from pipeline.core.arrays.startup import trim_startup  # after help, which needs no Arrow

    trim_startup()
    # Only the chosen command is imported, so that none pays for the others' libraries.
    command = importlib.import_module(f"{__name__}.{argv[0]}")
    parser = argparse.ArgumentParser(
        prog=f"tfidf {argv[0]}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.register("action", None, Once)
    command.add_arguments(parser)
    command.run(parser.parse_intermixed_args(argv[1:]))


def _overview() -> argparse.ArgumentParser:
    from importlib.metadata import version

    parser = argparse.ArgumentParser(
        prog="tfidf", description=_DESCRIPTION, epilog="For more, run: tfidf COMMAND --help"
    )
    parser.add_argument("--version", action="version", version=version("tfidf-pipeline"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _drop_unwritten() -> None:
    """Python flushes once more as it exits, and would complain of that too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
