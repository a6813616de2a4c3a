"""Summing one document's counts, when its vocabulary may not fit in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.batches import in_batches
from pipeline.core.arrays.groups import column, partition, sum_by_key
from pipeline.core.arrays.interner import Interner, stable_hash
from pipeline.tfidf.text.counts import Counts

TERM_COUNTS = pa.schema({"term": pa.string(), "count": pa.int64()})

_SPILL_FILES = 32
# What a term costs in a table, apart from its own bytes.
_TERM_BYTES = 12


def sum_counts(blocks: Iterator[Counts], block_bytes: int) -> Iterator[Counts]:
    """One or more fragments that share no term. All blocks are read before any is given."""
    tables = (
        pa.table([c.terms, c.term_counts.astype(np.int64)], schema=TERM_COUNTS) for c in blocks
    )
    batches = in_batches(_sum(tables, block_bytes, depth=1), block_bytes // 4)
    for sums in chain([next(batches, TERM_COUNTS.empty_table())], batches):
        yield Counts.of_one_document(column(sums, "term"), sums["count"].to_numpy())


def _sum(tables: Iterator[pa.Table], block_bytes: int, depth: int) -> Iterator[pa.Table]:
    terms = Interner()
    sums = np.zeros(0, np.int64)
    for table in tables:
        numbers = terms.add(column(table, "term"))
        added = sum_by_key(numbers, table["count"].to_numpy(), len(terms))
        added[: len(sums)] += sums
        sums = added
        if terms.nbytes + _TERM_BYTES * len(terms) > block_bytes and len(terms) > _SPILL_FILES:
            so_far = iter([pa.table([terms.strings(), sums], schema=TERM_COUNTS)])
            del terms, sums, added
            yield from _sum_through_disk(chain(so_far, tables), block_bytes, depth)
            return
    if len(terms):
        yield pa.table([terms.strings(), sums], schema=TERM_COUNTS)


def _sum_through_disk(
    tables: Iterator[pa.Table], block_bytes: int, depth: int
) -> Iterator[pa.Table]:
    with ExitStack() as stack:
        # Files with no name leave nothing behind, however the process ends.
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(_SPILL_FILES)]
        writers = [pa.ipc.new_stream(file, TERM_COUNTS) for file in files]
        for table in tables:
            keys = stable_hash(column(table, "term"), seed=depth) % _SPILL_FILES
            for key, rows in partition(table, keys):
                writers[key].write(rows)
        for file, writer in zip(files, writers, strict=True):
            writer.close()
            file.seek(0)
            spilled = (pa.table(batch) for batch in pa.ipc.open_stream(file))
            yield from _sum(spilled, block_bytes, depth + 1)
