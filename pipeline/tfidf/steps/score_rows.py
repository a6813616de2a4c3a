"""Reading published scores back, one block at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.arrays.dtypes import Floats, Int32s, Int64s
from pipeline.core.arrays.groups import column
from pipeline.core.arrays.interner import Interner
from pipeline.errors import StorageError


@dataclass(frozen=True)
class ScoreRows:
    """One block's postings, in corpus order. A long document's lie in several blocks."""

    documents: Int32s  # for each posting: its document's row in the part's `documents` file
    terms: pa.Array
    numbers: Int32s  # for each posting: its term
    counts: Int64s
    scores: Floats

    def offsets(self, documents: int) -> Int32s:
        """Where each of the part's documents starts among these postings."""
        rows = np.arange(documents + 1, dtype=np.int32)
        return np.searchsorted(self.documents, rows).astype(np.int32)


def read_table(file: pa.NativeFile) -> pa.Table:
    with _intact():
        (table := pq.ParquetFile(file).read(use_threads=False)).validate(full=True)
        return table


def count_rows(file: pa.NativeFile) -> int:
    with _intact():
        return int(pq.read_metadata(file).num_rows)


def read_scores(file: pa.NativeFile, docs: pa.Array) -> Iterator[ScoreRows]:
    """`docs` are the names in the `documents` file of the same part."""
    with _intact():
        parquet = pq.ParquetFile(file, read_dictionary=["doc", "term"])
    rows_of = Interner(len(docs))
    rows_of.add(docs)
    for group in range(parquet.num_row_groups):
        with _intact():
            block = [_read_block(parquet, group, rows_of)]
            if len(rows_of) != len(docs):
                raise ValueError("its documents are not those of its run")
        yield block.pop()  # so that it is not held while the next is read


def _read_block(parquet: pq.ParquetFile, group: int, rows_of: Interner) -> ScoreRows:
    table = parquet.read_row_group(group, use_threads=False)
    pa.default_memory_pool().release_unused()  # It would keep the last blocks' memory.
    names, terms = column(table, "doc"), column(table, "term")
    return ScoreRows(
        rows_of.add(names.dictionary)[names.indices.to_numpy()],
        terms.dictionary,
        terms.indices.to_numpy(),
        table["count"].to_numpy(),
        table["score"].to_numpy(),
    )


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise StorageError(
            f"a result file cannot be read: {error}. Run the job again, with --force."
        ) from error
