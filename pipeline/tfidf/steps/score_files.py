"""The Parquet layout of the scores, chosen to be quick to write and to read back."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.arrays.dtypes import Floats
from pipeline.tfidf.text.counts import Counts

_NAMES = pa.dictionary(pa.int32(), pa.string())
_COLUMNS = {"doc": _NAMES, "term": _NAMES, "count": pa.int64(), "score": pa.float64()}
SCORES_SCHEMA = pa.schema(pa.field(name, kind, nullable=False) for name, kind in _COLUMNS.items())
DOCUMENTS_SCHEMA = pa.schema({"doc": pa.string(), "tokens": pa.int64()})


def scores_writer(file: BinaryIO) -> pq.ParquetWriter:
    """Give it one block for each row group, so that the block's dictionaries go in as they are."""
    return pq.ParquetWriter(
        file,
        SCORES_SCHEMA,
        compression="none",
        use_dictionary=["doc", "term"],
        column_encoding={"count": "DELTA_BINARY_PACKED"},
        dictionary_pagesize_limit=1 << 30,
        write_batch_size=1 << 16,
        max_rows_per_page=1 << 16,
        write_statistics=False,
        # Readers then see plain strings, which join and group across files with no fuss.
        store_schema=False,
    )


def scores_table(docs: pa.Array, counts: Counts, scores: Floats) -> pa.Table:
    documents = np.repeat(np.arange(len(docs), dtype=np.int32), np.diff(counts.offsets))
    columns = [
        pa.DictionaryArray.from_arrays(documents, docs, safe=False),
        pa.DictionaryArray.from_arrays(counts.numbers, counts.terms, safe=False),
        counts.counts.astype(np.int64),
        scores,
    ]
    return pa.table(columns, schema=SCORES_SCHEMA)
