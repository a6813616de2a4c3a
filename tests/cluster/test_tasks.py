"""How tasks fare on YARN: their settings, their shares, their progress and their errors."""

import json
import os
import subprocess

import luigi
import pytest

from pipeline.core.engines.hadoop.engine import HadoopEngine
from pipeline.core.engines.monitor import Monitor
from pipeline.core.storage.workspace import Workspace
from pipeline.errors import PipelineError, ServiceError
from tests.cluster.helpers import resource_manager
from tests.cluster.probes import Divide, Spread
from tests.support.jobs import REPOSITORY


class Watcher(Monitor):
    def __init__(self):
        self.links, self.shares, self.sockets = [], [], set()

    def track(self, url):
        self.links.append(url)

    def progress(self, done, total):
        self.shares.append(done / total)
        listening = subprocess.check_output(["ss", "-Hltunp"], text=True)
        for words in map(str.split, listening.splitlines()):
            pid = words[-1].partition("pid=")[2].partition(",")[0]
            if pid and os.path.realpath(f"/proc/{pid}/cwd").startswith(os.environ["WITH_HADOOP"]):
                self.sockets.add(words[4])


@pytest.fixture
def run(hdfs, tmp_path, monkeypatch):
    def run(kind, fields, items, luigi_cfg, jobconf, monitor=None):
        (shipped := tmp_path / "word list.txt").touch()
        conf = {
            "cmdenv": {"PYTHONPATH": str(REPOSITORY)},
            "jobconf": jobconf,
            "upload_files": [f"{shipped}#words.txt"],
        }
        (tmp_path / "mrjob.conf").write_text(json.dumps({"runners": {"hadoop": conf}}))
        monkeypatch.setenv("MRJOB_CONF", str(tmp_path / "mrjob.conf"))
        luigi.configuration.get_config().read_dict({"hadoop": luigi_cfg})
        workspace = Workspace(hdfs)
        return HadoopEngine(workspace, monitor or Monitor()).run(kind(workspace, *fields), items)

    yield run
    luigi.configuration.get_config().remove_section("hadoop")


def test_settings_reach_slow_tasks_that_share_the_work_evenly(run):
    watcher = Watcher()
    # A silent mapper would be killed halfway, and not be tried again.
    impatient = {
        "mapreduce.task.timeout": 10_000,
        "mapreduce.task.timeout.check-interval-ms": 500,
        "mapreduce.task.progress-report.interval": 500,
        "mapreduce.map.maxattempts": 1,
    }
    jobconf = {
        **impatient,
        "mapreduce.job.queuename": "default",
        "mapreduce.reduce.memory.mb": 3072,
    }
    luigi_cfg = {"queue": "nightly", "mapreduce.map.memory.mb": "1024"}
    visits = run(Spread, [9], [0, 15], luigi_cfg, jobconf, watcher)

    assert {(visit.phase, visit.queue, visit.memory) for visit in visits} == {
        ("map", "nightly", 1024),
        ("reduce", "nightly", 3072),
    }
    assert sorted(visit.task for visit in visits if visit.phase == "map") == [0, 1]
    reducers = {visit.number: visit.task for visit in visits if visit.phase == "reduce"}
    assert reducers == {partition: partition % 3 for partition in range(9)}
    assert [link.partition("/proxy/application_")[0] for link in watcher.links] == [
        resource_manager()
    ]
    assert (watcher.shares[0], watcher.shares[-1]) == (0, 1)
    assert {address.rpartition(":")[0] for address in watcher.sockets} == {"127.0.0.1"}


def test_a_failed_task_gives_its_python_error_and_its_input(run):
    expected = r"a task failed on news/monday.txt with ZeroDivisionError: .* \(probes.py:\d+\)"
    with pytest.raises(PipelineError, match=expected):
        run(Divide, [], [{"path": "news/monday.txt"}], {}, {"mapreduce.map.maxattempts": 1})


def test_nodes_without_the_interpreter_get_advice(run):
    with pytest.raises(ServiceError, match=r"cannot start Python\. Set python-executable"):
        run(Spread, [1], [0], {"python-executable": "/no/python"}, {"mapreduce.map.maxattempts": 2})


def test_a_refused_job_gives_hadoops_reason(run):
    with pytest.raises(ServiceError, match="unknown queue: weekly"):
        run(Spread, [1], [0], {"queue": "weekly"}, {})
