"""Find the documents most like one, by the cosine of their scores.

For example:

    tfidf similar output/tfidf glaciers.txt
"""

import argparse
from functools import partial

from pipeline.cli.arguments import add_answer_options, add_folder
from pipeline.cli.tables import print_hits
from pipeline.loading import load_corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("doc", metavar="DOC", help="a document's id, NAME or NAME:LINE")
    add_answer_options(parser, "documents")


def run(arguments: argparse.Namespace) -> None:
    results = load_corpus(arguments.folder)
    hits = results.similar(arguments.doc, arguments.k)
    explain = partial(results.explain_similar, arguments.doc) if arguments.explain else None
    print_hits(hits, arguments.json, explain, "No other document shares a term with this one.")
