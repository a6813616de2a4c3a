"""The results of a TFIDF run: keywords, features and exports."""

import operator
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, BinaryIO

from pipeline.core.storage.snapshot import Snapshot
from pipeline.errors import UsageError
from pipeline.tfidf.results import features, keywords
from pipeline.tfidf.results.run import Place, Run
from pipeline.tfidf.results.texts import Texts

if TYPE_CHECKING:
    from pyarrow.dataset import Dataset

Scored = list[tuple[str, float]]


class CorpusResults:
    """One whole run. Nothing is read until it is needed. `stats` is its `stats.json`."""

    def __init__(self, snapshot: Snapshot, tokenizer: str | None = None) -> None:
        self.stats = snapshot.stats
        self.run = Run(snapshot)
        self._texts = Texts(snapshot.stats, tokenizer)

    def __repr__(self) -> str:
        sizes = f"{self.stats['documents']:,} documents, {self.stats['terms']:,} terms"
        return f"<Results of {sizes}, in {self.run.snapshot.folder.root}>"

    def keywords(self, doc: str, k: int = 10) -> Scored:
        """A document's k best (term, score)."""
        table = keywords.of_document(self.run, self._find(doc), checked_k(k))
        return list(zip(table["term"].to_pylist(), table["score"].to_pylist(), strict=True))

    def all_keywords(self, k: int = 10) -> Iterator[tuple[str, Scored]]:
        """Each document that has terms, in corpus order, with its keywords."""
        for table in keywords.of_corpus(self.run, checked_k(k)):
            rows = zip(*(table[name].to_pylist() for name in ("doc", "term", "score")), strict=True)
            for doc, own in groupby(rows, operator.itemgetter(0)):
                yield doc, [row[1:] for row in own]

    def to_scipy(self) -> tuple[Any, list[str], list[str]]:
        """A CSR matrix of all the scores, and the names of its rows and of its columns."""
        docs = [doc for part in self.run.parts for doc in self.run.docs(part).to_pylist()]
        matrix = features.corpus_matrix(self.run, self._vocabulary)
        return matrix, docs, self._vocabulary.terms.to_pylist()

    def transform(self, texts: Iterable[str]) -> Any:
        """A CSR matrix of new texts' scores, by the stored m and D, with `to_scipy`'s columns."""
        return features.text_matrix(self._texts, self._vocabulary, texts)

    def export(self, file: BinaryIO, format: str, table: str = "scores") -> None:
        """Write `scores`, `terms` or `documents` as tsv, csv or jsonl, or the matrix as npz."""
        from pipeline.tfidf.results.exports import export

        export(self.run, file, format, table)

    @cached_property
    def scores(self) -> "Dataset":
        """A lazy Arrow dataset, as are `terms` and `documents`."""
        return self._dataset("scores")

    @cached_property
    def terms(self) -> "Dataset":
        return self._dataset("terms")

    @cached_property
    def documents(self) -> "Dataset":
        return self._dataset("documents")

    @cached_property
    def _vocabulary(self) -> features.Vocabulary:
        return features.Vocabulary(self.run)

    def _find(self, doc: str) -> Place:
        return self.run.find(str(doc))  # Ids are often numbers.

    def _dataset(self, folder: str) -> "Dataset":
        import pyarrow.dataset as ds

        snapshot, parquet = self.run.snapshot, ds.ParquetFileFormat()
        parts = [parquet.make_fragment(snapshot.open(name)) for name in snapshot.names(folder)]
        return ds.FileSystemDataset(parts, parts[0].physical_schema, parquet)


def checked_k(k: int) -> int:
    if operator.index(k) < 1:
        raise UsageError(f"k cannot be {k}. Give a whole number from 1 up.")
    return int(k)
