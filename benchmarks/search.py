"""Time the questions to a finished run, and `search_many` against bm25s's Numba back end.

    python benchmarks/search.py queries CORPUS.txt OUT_DIR
    python benchmarks/search.py commands CORPUS.txt OUT_DIR

CORPUS.txt has one document on each line. It is scored into OUT_DIR with `--preset bm25`.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import BIN, measure, median

import pipeline

# Both sides take scikit-learn's word rule, which is bm25s's default, so they rank the same terms.
WORD = r"\b\w\w+\b"
QUERIES, WORDS, K, REPEATS = 5_000, 5, 10, 5


def query_sets(lines):
    """From the heaviest to the lightest: the more common a word, the longer its list."""
    rng = random.Random(1)
    texts = [re.findall(WORD, line.lower()) for line in rng.choices(lines, k=4 * QUERIES)]
    texts = [words for words in texts if len(set(words)) >= WORDS][:QUERIES]
    starts = [rng.randrange(len(words) - WORDS + 1) for words in texts]
    vocabulary = sorted({word for words in texts for word in words})
    return {
        "running text": [w[start : start + WORDS] for w, start in zip(texts, starts, strict=True)],
        "a document's words": [rng.sample(sorted(set(words)), WORDS) for words in texts],
        "the vocabulary": [rng.sample(vocabulary, WORDS) for _ in texts],
    }


def rate(search, queries):
    search(queries[:500])
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        answer = search(queries)
        seconds.append(time.perf_counter() - start)
    return len(queries) / statistics.median(seconds), answer


def compare_queries(corpus, out):
    import bm25s

    score(corpus, out, "--token-pattern", WORD)
    lines = [line for line in corpus.read_text("utf-8").split("\n") if line.strip()]
    peer = bm25s.BM25(backend="numba")
    peer.index(bm25s.tokenize(lines, stopwords=None, show_progress=False), show_progress=False)
    results = pipeline.load(out)
    cores = sorted(os.sched_getaffinity(0))
    print("Queries a second. Ours are analysed and given names; bm25s's arrive as tokens.")
    print(f"{'words from':<20}{'cores':>6}{'ours':>10}{'bm25s':>10}{'ratio':>7}{'same':>8}")
    for name, queries in query_sets(lines).items():
        for threads in sorted({len(cores), 1}, reverse=True):
            os.sched_setaffinity(0, cores[:threads])
            ours, hits = rate(results.search_many, [" ".join(words) for words in queries])
            theirs, (_, scores) = rate(
                lambda batch, n=threads: peer.retrieve(
                    batch, k=K, n_threads=n, show_progress=False
                ),
                queries,
            )
            same = statistics.mean(
                bool(np.allclose([score for _, score in own], other[: len(own)], rtol=1e-3))
                for own, other in zip(hits, scores, strict=True)
            )
            print(
                f"{name:<20}{threads:>6}{ours:>10,.0f}{theirs:>10,.0f}"
                f"{ours / theirs:>7.1f}{same:>8.1%}"
            )


def time_commands(corpus, out):
    score(corpus, out)
    doc = pipeline.load(out).documents.head(1000)["doc"][-1].as_py()
    print(f"{'tfidf':<40}{'seconds':>8}{'peak MB':>9}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, *words in (
            ["index", "--force"],
            ["search", "the history of steam engines"],
            ["search", "the history of steam engines", "--explain"],
            ["keywords", doc],
            ["similar", doc],
            ["keywords"],
            ["export", "tsv"],
            ["export", "npz", "-o", f"{scratch}/matrix.npz"],
        ):
            runs = [measure([BIN / "tfidf", name, out, *words]) for _ in range(REPEATS)]
            seconds, peak = median(runs)
            print(f"{' '.join([name, *words])[:39]:<40}{seconds:>8.2f}{peak / 1e6:>9.0f}")


def score(corpus, out, *options):
    job = ["--module", "pipeline", "Index", "--corpus", corpus, "--out", out, "--preset", "bm25"]
    subprocess.run([BIN / "luigi", *job, "--quiet", *options], check=True)


if __name__ == "__main__":
    benchmarks = {"queries": compare_queries, "commands": time_commands}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    benchmarks[arguments.benchmark](arguments.corpus, arguments.out)
