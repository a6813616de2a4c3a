"""The steps under mrjob's own local runner, with its processes and its sort. No Java needed."""

import csv

import pytest

from pipeline.core.engines.hadoop.engine import HadoopEngine
from pipeline.core.tasks import iteration
from tests.cluster.helpers import text
from tests.support.jobs import score


class LocalRunnerEngine(HadoopEngine):
    def reachable(self, files):
        return files

    def submit_job(self, job, *_):
        job.options.runner, job.options.conf_paths, job.options.num_cores = "local", [], 1
        with job.make_runner() as runner:
            runner.run()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("group_by", [None, "kind"])
def test_every_step_gives_the_embedded_result(tmp_path, monkeypatch, group_by):
    """A CSV in several spans, with repeated ids and a cut vocabulary, needs all of the steps."""
    corpus = tmp_path / "a table.csv"
    with corpus.open("w", encoding="utf-8", newline="") as file:
        lines = enumerate(text(seed=1).decode().splitlines())
        rows = ((n % 290, n % 2 * n % 40, f"{line},\r\n\tend") for n, line in lines)
        csv.writer(file).writerows([("id", "kind", "text"), *rows])
    options = {"block_size": "12k", "max_terms": 500, "on_bad_record": "skip", "norm": "l2"}
    options |= {"group_by": group_by, "keep_columns": "kind"}
    embedded = score(corpus, tmp_path / "embedded", **options)

    monkeypatch.setattr(
        iteration,
        "start_engine",
        lambda _, workspace, __, monitor: LocalRunnerEngine(workspace, monitor),
    )
    streamed = score(corpus, tmp_path / "streamed", **options)

    assert streamed.contents() == embedded.contents()
    assert group_by or streamed.rejects == embedded.rejects
    assert (streamed.stats["terms"], streamed.stats["rejected"]) == (500, 0 if group_by else 10)
