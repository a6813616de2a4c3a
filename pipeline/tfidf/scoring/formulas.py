"""One small function for each formula.

n is a term's count in a document, N the document's tokens, m the documents with the term, and D
all documents.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays.dtypes import Floats

Numbers = NDArray[Any]
Log = Callable[[Numbers], Floats]


@dataclass(frozen=True)
class Context:
    """What a formula may ask for. The functions give one value for each posting, on demand."""

    log: Log
    documents: int
    tokens: int
    k1: float
    b: float
    length: Callable[[], Numbers]
    largest_count: Callable[[], Numbers]


def binary_tf(n: Floats, _: Context) -> Floats:
    return np.ones_like(n)


def raw_tf(n: Floats, _: Context) -> Floats:
    return n


def relative_tf(n: Floats, context: Context) -> Floats:
    return n / context.length()


def log_tf(n: Floats, context: Context) -> Floats:
    return 1 + context.log(n)


def augmented_tf(n: Floats, context: Context) -> Floats:
    return 0.5 + 0.5 * n / context.largest_count()


def corpus_tf(n: Floats, context: Context) -> Floats:
    return n / context.tokens


def bm25_tf(n: Floats, context: Context) -> Floats:
    relative_length = context.length() / (context.tokens / context.documents)
    return n / (n + context.k1 * (1 - context.b + context.b * relative_length))


def unary_idf(m: Floats, _documents: Any, _log: Log) -> Floats:
    return np.ones_like(m)


def plain_idf(m: Floats, documents: Any, log: Log) -> Floats:
    return log(documents / m)


def smooth_idf(m: Floats, documents: Any, log: Log) -> Floats:
    return log((1 + documents) / (1 + m)) + 1


def max_idf(m: Floats, largest_m: Any, log: Log) -> Floats:
    return log(largest_m / (1 + m))


def probabilistic_idf(m: Floats, documents: Any, log: Log) -> Floats:
    return log(np.maximum((documents - m) / m, 1))


def spark_idf(m: Floats, documents: Any, log: Log) -> Floats:
    return log((documents + 1) / (m + 1))


def bm25_idf(m: Floats, documents: Any, log: Log) -> Floats:
    return log(1 + (documents - m + 0.5) / (m + 0.5))


@dataclass(frozen=True)
class Norm:
    """A document's size is `root` of the sum of `magnitude` over its scores."""

    magnitude: np.ufunc
    root: np.ufunc


TF: dict[str, Callable[[Floats, Context], Floats]] = {
    "binary": binary_tf,
    "raw": raw_tf,
    "relative": relative_tf,
    "log": log_tf,
    "augmented": augmented_tf,
    "corpus": corpus_tf,
    "bm25": bm25_tf,
}
IDF: dict[str, Callable[[Floats, Any, Log], Floats]] = {
    "unary": unary_idf,
    "plain": plain_idf,
    "smooth": smooth_idf,
    "max": max_idf,
    "probabilistic": probabilistic_idf,
    "spark": spark_idf,
    "bm25": bm25_idf,
}
EUCLIDEAN = Norm(np.square, np.sqrt)
NORMS = {"none": None, "l1": Norm(np.abs, np.positive), "l2": EUCLIDEAN}
LOGS: dict[str, Log] = {"e": np.log, "2": np.log2, "10": np.log10}
