"""Time both engines, the textbook job and Spark MLlib on one corpus, and compare their scores.

    tests/cluster/with-hadoop python benchmarks/cluster/race.py CORPUS [RUNNER...]

CORPUS is a local text file with a document on each line. Spark needs `pip install pyspark`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.core.storage.location import Location
from pipeline.core.storage.urls import locate

HERE = Path(__file__).parent
TFIDF = [str(Path(sys.executable).with_name("luigi")), "--module", "pipeline", "TFIDF"]


def commands(corpus: Path, local: Path, hdfs: Location) -> dict[str, list[str]]:
    with corpus.open("rb") as lines:
        documents = sum(not line.isspace() for line in lines)
    uploaded = str(hdfs / corpus.name)
    embedded = [*TFIDF, "--corpus", str(corpus), "--out"]
    return {
        "embedded": [*embedded, str(local / "embedded")],
        "hadoop": [*TFIDF, "--engine", "hadoop", "--corpus", uploaded, "--out", f"{hdfs}/hadoop"],
        "textbook": [
            *(sys.executable, str(HERE / "textbook.py"), "-r", "hadoop", "--no-conf"),
            *("--python-bin", sys.executable, "--no-bootstrap-mrjob", "--no-check-input-paths"),
            *("-D", f"mapreduce.job.reduces={os.cpu_count()}", "--documents", str(documents)),
            *(uploaded, "--output-dir", f"{hdfs}/textbook"),
        ],
        "spark-preset": [*embedded, str(local / "spark-preset"), "--preset", "spark"],
        "spark": [sys.executable, str(HERE / "spark_peer.py"), str(corpus), str(local / "spark")],
    }


def read_scores(out: Location) -> pa.Table:
    folder = out / "scores"
    names = sorted(entry.name for entry in folder.entries())
    return pa.concat_tables(pq.read_table((folder / name).open_arrow()) for name in names)


def compare_engines(embedded: Location, hadoop: Location) -> str:
    ours, theirs = read_scores(embedded), read_scores(hadoop)
    plain = pa.schema([("doc", pa.string()), ("term", pa.string()), *list(ours.schema)[2:]])
    if not ours.cast(plain).equals(theirs.cast(plain)):
        sys.exit("The engines' rows differ.")
    return f"Both engines give the same {len(ours):,} rows."


def compare_with_spark(preset: Location, spark: Path) -> str:
    vectors = pq.read_table(spark / "scores").sort_by("id")["scores"].combine_chunks()
    terms = pq.read_table(spark / "vocabulary/data")["vocabulary"].combine_chunks().flatten()
    columns = vectors.field("indices")
    theirs = pc.list_parent_indices(columns).to_numpy() * len(terms) + columns.flatten().to_numpy()

    rows = read_scores(preset)
    documents = pc.dictionary_encode(rows["doc"].cast(pa.string()).combine_chunks()).indices
    numbers = pc.index_in(rows["term"].cast(pa.string()), terms).fill_null(-1).to_numpy()
    ours = documents.to_numpy().astype(np.int64) * len(terms) + numbers
    order = np.argsort(ours)
    if not np.array_equal(ours[order], theirs):
        sys.exit("The spark preset and Spark find different terms.")
    gap = np.abs(rows["score"].to_numpy()[order] - vectors.field("values").flatten().to_numpy())
    if gap.max() > 1e-9:
        sys.exit(f"The spark preset and Spark differ by {gap.max():.1e}.")
    return f"The spark preset gives Spark's {len(ours):,} scores, to within {gap.max():.1e}."


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("runners", nargs="*", help="embedded hadoop textbook spark-preset spark")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        local = Path(folder)
        hdfs = locate(f"hdfs:///tmp/race-{local.name}")
        known = commands(arguments.corpus, local, hdfs)
        chosen = set(arguments.runners or known)
        if unknown := chosen - set(known):
            parser.error(f"no such runner: {', '.join(unknown)}")
        if uses_cluster := chosen & {"hadoop", "textbook"}:
            (hdfs / arguments.corpus.name).write_bytes(arguments.corpus.read_bytes())
        for name in filter(chosen.__contains__, known):
            started = time.monotonic()
            done = subprocess.run(known[name], capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{name} failed:\n{done.stderr[-3000:]}")
            print(f"{name:<14}{time.monotonic() - started:8.1f} s", flush=True)
        if {"embedded", "hadoop"} <= chosen:
            print(compare_engines(locate(local / "embedded"), hdfs / "hadoop"))
        if {"spark-preset", "spark"} <= chosen:
            print(compare_with_spark(locate(local / "spark-preset"), local / "spark"))
        if uses_cluster:
            hdfs.remove()


if __name__ == "__main__":
    main()
