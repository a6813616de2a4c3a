"""Write a run's results in another format, to standard output or a file.

From TFIDF:     tsv, csv, jsonl, or npz (the matrix, for scipy.sparse.load_npz)
From Services:  openapi, or nginx

    tfidf export output/tfidf csv -o scores.csv

In tsv and csv, text that a spreadsheet would run as a formula gets a ' in front.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pipeline.core.storage.layout import STATS
from pipeline.core.storage.local import Local
from pipeline.core.storage.location import readers_through
from pipeline.core.storage.readers import EVERYONE, Readers, common_readers
from pipeline.core.storage.urls import locate
from pipeline.errors import UsageError
from pipeline.loading import load_corpus, load_services
from pipeline.tfidf.results.exports import COLUMNS, FORMATS

_OF_SERVICES = ("openapi", "nginx")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out folder of a run")
    parser.add_argument(
        "format",
        metavar="FORMAT",
        type=str.lower,
        choices=[*FORMATS, *_OF_SERVICES],
        help="%(choices)s",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument("--table", choices=COLUMNS, help="of TFIDF results; default scores")
    parser.add_argument("--application", metavar="NAME", help="of Services results; default all")


def run(arguments: argparse.Namespace) -> None:
    is_services = arguments.format in _OF_SERVICES
    unused = "table" if is_services else "application"
    if getattr(arguments, unused) is not None:
        raise UsageError(f"{arguments.format} does not take --{unused}. Leave it out.")
    if is_services:
        from pipeline.cli.route_output import export

        services = load_services(arguments.folder)
        text = export(services, arguments.format, arguments.application)
        with _output(arguments, services.stats["files"], None) as file:
            file.write(text.encode())
        return
    results = load_corpus(arguments.folder)
    with _output(arguments, results.stats["files"], results.run.snapshot.readers) as file:
        if arguments.format == "npz" and file.isatty():
            raise UsageError("npz is not text. Name a file for it with -o.")
        results.export(file, arguments.format, arguments.table or "scores")


@contextmanager
def _output(
    arguments: argparse.Namespace, results: dict[str, int], readers: Readers | None
) -> Iterator[BinaryIO]:
    """A file appears whole or not at all. `readers` are the results', unless it is for sharing."""
    if arguments.output in (None, "-"):
        yield sys.stdout.buffer
        return
    named = Path(arguments.output)
    path, root = named.resolve(), Path(locate(arguments.folder).url).resolve()
    if not arguments.output.strip() or path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"cannot write to {arguments.output!r}. Name a file in a local folder.")
    if path in {root / name for name in (STATS, *results)}:
        raise UsageError(f"{named} is one of the results. Name another file.")
    if named.exists() and not named.is_file():  # a pipe or a device
        with named.open("wb") as file:
            yield file
        return
    through = readers_through([locate(arguments.folder)], [Local(str(path.parent))])
    readers = common_readers([readers, through]) if readers else EVERYONE
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with Local(str(draft)).create(readers) as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
