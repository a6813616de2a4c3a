"""Find the documents that best match a query. The first search of a run builds its index.

The query is analysed as the corpus was. A document with any of its terms is a hit.

    tfidf search output/tfidf "honey bees"
"""

import argparse
from functools import partial

from pipeline.cli.arguments import add_answer_options, add_folder
from pipeline.cli.tables import print_hits
from pipeline.loading import load_corpus
from pipeline.tfidf.results.texts import QUERY_IDFS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("words", metavar="QUERY", nargs="+", help="the words to look for")
    add_answer_options(parser, "documents")
    parser.add_argument("--tokenizer", metavar="MODULE:FUNCTION", help="if the job had one")
    parser.add_argument(
        "--query-idf",
        metavar="IDF",
        choices=QUERY_IDFS,
        help=f"weigh the query by another idf than the documents: {', '.join(QUERY_IDFS)}",
    )


def run(arguments: argparse.Namespace) -> None:
    results, query = load_corpus(arguments.folder, arguments.tokenizer), " ".join(arguments.words)
    hits = results.search(query, arguments.k, query_idf=arguments.query_idf)
    explain = partial(results.explain, query, query_idf=arguments.query_idf)
    nothing = "No document has any of the query's terms."
    print_hits(hits, arguments.json, explain if arguments.explain else None, nothing)
