"""The arguments that the questions to a TFIDF run share."""

import argparse


def add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out folder of a TFIDF run")


def add_answer_options(parser: argparse.ArgumentParser, noun: str) -> None:
    parser.add_argument("-k", type=_count, default=10, help=f"how many {noun}; default 10")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--explain",
        action="store_true",
        help="show each score's n (the term's count in the document), N (the document's tokens), "
        "m (the documents with the term) and D (all documents)",
    )


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"give a whole number from 1 up, not {text!r}")
    return int(text)
