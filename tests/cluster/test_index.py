"""The search index, built on YARN."""

import shutil

import pytest

import pipeline
from tests.cluster.helpers import QUICK, configure, fill, text
from tests.support.jobs import command, score


@pytest.mark.parametrize("is_local", [True, False], ids=["local results", "results on HDFS"])
def test_the_index_answers_as_the_embedded_engines_does(hdfs, tmp_path, is_local):
    (tmp_path / "lines.txt").write_bytes(text(seed=3))
    published = score(tmp_path / "lines.txt", tmp_path / "out", preset="bm25", block_size="20k")
    if is_local:
        out = str(shutil.copytree(published.out, tmp_path / "copy"))
    else:
        names = [*published.stats["files"], "stats.json"]
        out = fill(hdfs, {name: (published.out / name).read_bytes() for name in names}).url
    configure(tmp_path, QUICK)

    done = command("Index", "--engine", "hadoop", "--out", out, "--log-level", "INFO", cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Running job") == 1
    assert command("Index", "--out", out, cwd=tmp_path).stdout.startswith("Nothing to do")
    streamed, embedded = pipeline.load(out), pipeline.load(published.out)
    queries = ["東京", "w1499 w1400 naïve", "w7"]
    assert streamed.search_many(queries, 50) == embedded.search_many(queries, 50)
    assert streamed.similar("lines.txt:9") == embedded.similar("lines.txt:9") != []
    assert streamed.scores.to_table() == embedded.scores.to_table()
