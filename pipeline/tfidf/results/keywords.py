"""Documents' highest-scoring terms, as tables of `doc`, `term`, `n`, `N` and `score`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.best import best_in_runs
from pipeline.core.arrays.groups import column
from pipeline.tfidf.results.run import Place, Run
from pipeline.tfidf.scoring.highlights import best


def of_document(run: Run, place: Place, k: int) -> pa.Table:
    # A long document is never held whole: the best of each fragment are enough.
    fragments = [_best_rows(fragment, k) for fragment in run.fragments(place)]
    return described(run, place, _best_rows(pa.concat_tables(fragments), k))


def of_corpus(run: Run, k: int) -> Iterator[pa.Table]:
    """Whole documents at a time, in corpus order."""
    for part in run.parts:
        if len(run.docs(part)) != 1:
            yield from _of_blocks(run, part, k)
        elif len(table := of_document(run, Place(part, 0), k)):
            yield table


def described(run: Run, place: Place, vector: pa.Table) -> pa.Table:
    """Some of a document's vector, with its `doc` and `N`."""
    document = run.documents(place.part).take(np.full(len(vector), place.row))
    return vector.add_column(0, "doc", document["doc"]).add_column(3, "N", document["tokens"])


def with_frequencies(run: Run, table: pa.Table) -> pa.Table:
    """With `m` and `D` as well."""
    m = run.frequencies(column(table, "term"))
    documents = np.full(len(table), run.stats["documents"])
    return table.add_column(4, "m", pa.array(m)).add_column(5, "D", pa.array(documents))


def _of_blocks(run: Run, part: int, k: int) -> Iterator[pa.Table]:
    documents = run.documents(part)
    for rows in run.blocks(part):
        ranks = pc.rank(rows.terms).to_numpy().astype(np.int32)
        top = best_in_runs(ranks.take(rows.numbers), rows.scores, rows.offsets(len(documents)), k)[
            0
        ]
        owners = documents.take(rows.documents[top])
        yield pa.table(
            {
                "doc": owners["doc"],
                "term": rows.terms.take(rows.numbers[top]),
                "n": rows.counts[top],
                "N": owners["tokens"],
                "score": rows.scores[top],
            }
        )


def _best_rows(table: pa.Table, k: int) -> pa.Table:
    k = min(k, len(table))
    return table.take(best(column(table, "term"), table["score"].to_numpy(), k)) if k else table[:0]
