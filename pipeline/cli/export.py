"""Write a run's results in another format, to standard output or a file.

From TFIDF:     tsv, csv, jsonl, or npz (the matrix, for scipy.sparse.load_npz)
From Services:  csv, prometheus, otel (for the OpenTelemetry Collector), openapi, or nginx

    tfidf export output/tfidf csv -o scores.csv

In tsv and csv, text that a spreadsheet would run as a formula gets a ' in front.
"""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from pipeline.core.storage.layout import STATS
from pipeline.core.storage.local import Local
from pipeline.core.storage.location import readers_through
from pipeline.core.storage.readers import EVERYONE, Readers, common_readers
from pipeline.core.storage.urls import locate
from pipeline.errors import UsageError
from pipeline.loading import load, load_corpus, load_services
from pipeline.tfidf.results.exports import FORMATS

if TYPE_CHECKING:
    from pipeline.search.results import Results
    from pipeline.services.results.routing import ServiceResults

_OF_SERVICES = ("prometheus", "otel", "openapi", "nginx")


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
    parser.add_argument(
        "--table",
        type=str.lower,
        help="of TFIDF: scores (default), terms or documents; "
        "of Services: services (default), methods or series",
    )
    parser.add_argument("--application", metavar="NAME", help="of Services results; default all")


def run(arguments: argparse.Namespace) -> None:
    of_one_job = load_services if arguments.format in _OF_SERVICES else load_corpus
    results: Any = (load if arguments.format == "csv" else of_one_job)(arguments.folder)
    (_export_services if results.stats["job"] == "services" else _export_corpus)(results, arguments)


def _export_services(results: "ServiceResults", arguments: argparse.Namespace) -> None:
    table, application = arguments.table, arguments.application
    if table and arguments.format != "csv":
        raise UsageError(f"{arguments.format} does not take --table. Leave it out.")
    with _output(arguments, results.stats["files"], None) as file:
        if arguments.format == "csv":
            results.to_csv(file, table or "services", application)
        elif arguments.format == "openapi":
            text = json.dumps(results.to_openapi(application), indent=2, ensure_ascii=False)
            file.write(f"{text}\n".encode())
        else:
            file.write(getattr(results, f"to_{arguments.format}")(application).encode())


def _export_corpus(results: "Results", arguments: argparse.Namespace) -> None:
    if arguments.application is not None:
        raise UsageError("the results of TFIDF have no applications. Leave out --application.")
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
