"""The results in other formats, written a block at a time."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, BinaryIO

import numpy as np
import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.tfidf.results import features
from pipeline.tfidf.results.lines import delimited_lines, header_line, json_lines
from pipeline.tfidf.results.run import Run

FORMATS = ("tsv", "csv", "jsonl", "npz")
COLUMNS = {
    "scores": ["doc", "term", "count", "score"],
    "terms": ["term", "documents", "count", "idf"],
    "documents": ["doc", "tokens"],
}
_SEPARATORS = {"tsv": "\t", "csv": ","}


def export(run: Run, file: BinaryIO, export_format: str, table: str) -> None:
    if export_format not in FORMATS or table not in COLUMNS:
        raise UsageError(
            f"cannot export {table} as {export_format}. The tables are {', '.join(COLUMNS)}, "
            f"and the formats {', '.join(FORMATS)}."
        )
    if export_format == "npz":
        if table != "scores":
            raise UsageError(
                f"npz holds the matrix of scores. Export {table} as tsv, csv or jsonl."
            )
        _write_matrix(run, file)
        return
    separator = _SEPARATORS.get(export_format)
    if separator:
        names = run.documents(0).column_names if table == "documents" else COLUMNS[table]
        file.writelines(header_line(names, separator))
    for rows in _scores(run) if table == "scores" else run.tables(table):
        file.writelines(delimited_lines(rows, separator) if separator else json_lines(rows))


def _scores(run: Run) -> Iterator[pa.Table]:
    for part in run.parts:
        for rows in run.blocks(part):
            docs = pa.DictionaryArray.from_arrays(rows.documents, run.docs(part))
            terms = pa.DictionaryArray.from_arrays(rows.numbers, rows.terms)
            yield pa.table([docs, terms, rows.counts, rows.scores], COLUMNS["scores"])


def _write_matrix(run: Run, file: BinaryIO) -> None:
    """What `scipy.sparse.save_npz` writes, and the names of the rows and columns as JSON."""
    vocabulary, entries = features.Vocabulary(run), run.stats["scores"]
    sizes = np.zeros(run.stats["documents"], np.int64)
    index_type = features.index_type(entries)
    # An archive takes one member at a time, so the columns wait in a file.
    with zipfile.ZipFile(file, "w") as archive, tempfile.TemporaryFile() as waiting:
        with _array_member(archive, "data", np.float64, entries) as member:
            for columns, scores in features.corpus_entries(run, vocabulary, sizes):
                member.write(scores.data)
                waiting.write(columns.astype(index_type, copy=False).data)
        waiting.seek(0)
        with _array_member(archive, "indices", index_type, entries) as member:
            shutil.copyfileobj(waiting, member, 1 << 22)
        small = {
            "indptr": features.row_offsets(sizes),
            "shape": np.array([len(sizes), len(vocabulary.terms)]),
            "format": np.array(b"csr"),
        }
        for name, array in small.items():
            with _member(archive, f"{name}.npy") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        # NumPy would pad every name to the length of the longest.
        _write_names(archive, "docs.json", map(run.docs, run.parts))
        _write_names(archive, "terms.json", [vocabulary.terms])


def _member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    return archive.open(name, "w", force_zip64=True)


def _array_member(archive: zipfile.ZipFile, name: str, dtype: Any, size: int) -> IO[bytes]:
    member = _member(archive, f"{name}.npy")
    header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": (size,)}
    np.lib.format.write_array_header_1_0(member, header)
    return member


def _write_names(archive: zipfile.ZipFile, name: str, parts: Iterable[pa.Array]) -> None:
    with _member(archive, name) as member:
        opening = "["
        for batch in (b for part in parts for b in pa.table([part], ["name"]).to_batches(1 << 16)):
            if names := batch["name"].to_pylist():
                member.write(f"{opening}{json.dumps(names)[1:-1]}".encode())
                opening = ", "
        member.write(b"]")
