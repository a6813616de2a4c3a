"""Corpora to ask questions of, and the `tfidf` command as users run it."""

import json
import subprocess

import pipeline
from tests.support.jobs import BIN, score

TFIDF = str(BIN / "tfidf")


def scored(folder, texts, **options):
    """Score a dict of ids and texts into `folder`/out, and load the results."""
    folder.mkdir(exist_ok=True)
    corpus = folder / "corpus.jsonl"
    corpus.write_text("".join(json.dumps({"id": i, "text": t}) + "\n" for i, t in texts.items()))
    published = score(corpus, folder / "out", **options)
    return pipeline.load(folder / "out"), published


def tfidf(*arguments, **keywords):
    words = [TFIDF, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=300, **keywords)
