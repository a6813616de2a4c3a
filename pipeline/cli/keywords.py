"""Give the highest-scoring terms of one document, or of all.

For example:

    tfidf keywords output/tfidf glaciers.txt
    tfidf keywords output/tfidf -k 3 --json
"""

import argparse
import sys
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.cli.arguments import add_answer_options, add_folder
from pipeline.cli.tables import CONTROL_CODES, REPLACEMENT, table_lines
from pipeline.core.arrays.groups import column
from pipeline.loading import load_corpus
from pipeline.tfidf.results import keywords
from pipeline.tfidf.results.lines import as_bytes, json_lines

_ROWS_A_TABLE = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument(
        "doc", metavar="DOC", nargs="?", help="a document's id, NAME or NAME:LINE; default: all"
    )
    add_answer_options(parser, "terms")


def run(arguments: argparse.Namespace) -> None:
    scored, is_all = load_corpus(arguments.folder).run, arguments.doc is None
    tables: Iterable[pa.Table] = (
        keywords.of_corpus(scored, arguments.k)
        if is_all
        else [keywords.of_document(scored, scored.find(arguments.doc), arguments.k)]
    )
    figures = []
    if arguments.explain:
        tables = (keywords.with_frequencies(scored, table) for table in tables)
        figures = ["n", "N", "m", "D"]
    if arguments.json:
        _print_json(table.select(["doc", "term", "score", *figures]) for table in tables)
        return
    for table in tables:
        if not len(table):
            print("This document has no terms.", file=sys.stderr)
        elif is_all and not figures:
            _print_lists(table)
        else:
            for batch in table.to_batches(_ROWS_A_TABLE):
                names = ["score", *figures, *["doc"] * is_all, "term"]
                print("\n".join(table_lines(batch.to_pylist(), names)))


def _print_json(tables: Iterable[pa.Table]) -> None:
    out, is_first = sys.stdout.buffer, True
    out.write(b"[")
    for table in tables:
        for rows in json_lines(table, opening=",\n", ending=""):
            out.write(rows[1:] if is_first else rows)
            is_first = False
    out.write(b"\n]\n")


def _print_lists(table: pa.Table) -> None:
    """A line for each document: its name, a tab, and its terms."""
    runs = pc.run_end_encode(column(table, "doc"))
    offsets = np.concatenate([[0], runs.run_ends.to_numpy()])
    terms = pc.binary_join(pa.ListArray.from_arrays(offsets, column(table, "term")), ", ")
    docs, terms = (
        pc.replace_substring_regex(each, CONTROL_CODES, REPLACEMENT)
        for each in (runs.values, terms)
    )
    sys.stdout.buffer.write(as_bytes(pc.binary_join_element_wise(docs, "\t", terms, "\n", "")))
