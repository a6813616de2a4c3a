"""New texts and queries, analysed and weighed as the corpus was."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import pyarrow as pa

from pipeline.core.arrays.dtypes import Floats, Int64s
from pipeline.core.storage.stats import Stats
from pipeline.errors import StorageError, UsageError
from pipeline.tfidf.scoring.formulas import IDF
from pipeline.tfidf.scoring.scorer import Scorer
from pipeline.tfidf.scoring.weighting import Weighting
from pipeline.tfidf.text.analyser import Analyser
from pipeline.tfidf.text.analysis import Analysis
from pipeline.tfidf.text.counts import Counts

Settings = TypeVar("Settings")

# `max` measures a term against the others of a document, and can be negative, so no query has it.
QUERY_IDFS = [name for name in IDF if name != "max"]
_BATCH_CHARACTERS = 4 << 20


class Texts:
    def __init__(self, stats: Stats, tokenizer: str | None) -> None:
        self._analysis, self._tokenizer = _settings(stats, Analysis), tokenizer
        if tokenizer and not self._analysis.tokenizer:
            raise UsageError("these results were made with no --tokenizer. Leave it out.")
        self.scorer = Scorer(_settings(stats, Weighting), stats["documents"], stats["tokens"])
        self._lock = threading.Lock()  # An analyser remembers stems, so threads take turns.

    def count(self, texts: Iterable[str], most: int) -> Iterator[Counts]:
        """The texts' counts, for up to `most` texts at a time."""
        for batch in _batches(texts, most):
            with self._lock:
                counts = self._analyser.count(_as_array(batch))
            yield counts

    def weigh(self, counts: Counts, m: Int64s) -> tuple[Counts, Floats]:
        """The counts of the terms in the vocabulary, and the scores that a document would have."""
        return _weigh(self.scorer, counts, m)

    def weigh_queries(self, counts: Counts, m: Int64s, idf: str | None) -> tuple[Counts, Floats]:
        """Under a norm, a query is weighed as a document. With none, each word counts for 1."""
        weighting = self.scorer.weighting
        if weighting.norm == "none":
            weighting = replace(weighting, tf="raw", idf="unary")
        if idf is not None and idf not in QUERY_IDFS:
            raise UsageError(f"a query's idf cannot be {idf!r}. Give {', '.join(QUERY_IDFS)}.")
        idf = idf or (weighting.idf if weighting.idf in QUERY_IDFS else "unary")
        return _weigh(replace(self.scorer, weighting=replace(weighting, idf=idf)), counts, m)

    @cached_property
    def _analyser(self) -> Analyser:
        """Results may come from a stranger, so the code that they name is never run for that."""
        if (stored := self._analysis.tokenizer) and not self._tokenizer:
            raise UsageError(
                f"these results were made with the tokenizer {stored!r}, and a text needs it too. "
                "If you trust that code, name it: with --tokenizer, or as tokenizer= in "
                "pipeline.load."
            )
        return Analyser(replace(self._analysis, tokenizer=self._tokenizer))


def _weigh(scorer: Scorer, counts: Counts, m: Int64s) -> tuple[Counts, Floats]:
    known = counts.keep_terms(m > 0)
    # Like a pruned word of the corpus, an unknown word still counts in N.
    return known, scorer.score(known, m[m > 0], counts.lengths())


def _settings(stats: Stats, kind: type[Settings]) -> Settings:
    try:
        return msgspec.convert(stats.get("settings"), kind)
    except msgspec.ValidationError as error:
        raise StorageError(f"stats.json has bad settings: {error}. Run the job again.") from None


def _batches(texts: Iterable[Any], most: int) -> Iterator[list[str]]:
    if isinstance(texts, str | bytes):
        raise TypeError("expected a list of texts, not one text")
    batch: list[str] = []
    size = 0
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"text {number} is {type(text).__name__}, not str")
        batch.append(text)
        size += len(text)
        if len(batch) >= most or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _as_array(texts: list[str]) -> pa.Array:
    # A command line that is not UTF-8 arrives with surrogates, which no term has.
    return pa.array([text.encode(errors="replace") for text in texts], pa.string())
