"""What a user is told when Hadoop is missing or set up wrongly. No Java needed."""

import os
import socket

import pytest

from tests.cluster.helpers import configure
from tests.support.jobs import command


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs TFIDF where no Hadoop, and no Hadoop configuration, can be found."""
    for name in [name for name in os.environ if name.startswith(("HADOOP_", "MRJOB_"))]:
        monkeypatch.delenv(name)
    hidden = {"PATH": str(tmp_path), "HOME": str(tmp_path), "HADOOP_CONF_DIR": str(tmp_path)}
    return lambda *arguments: command("TFIDF", *arguments, cwd=tmp_path, env=hidden)


@pytest.mark.parametrize(
    ("settings", "status", "advice"),
    [
        ("", 6, "Put it on PATH, set HADOOP_HOME, or set command"),
        ("command = /bin/true", 6, "Set HADOOP_HOME, or set streaming-jar"),
        ("command = /bin/true\nstreaming-jar = no.jar", 6, "cannot find no.jar"),
        ("memory-mb = 2G", 2, "Give a number of megabytes"),
        ("environment = absent.tar.gz", 2, "Make one with `tfidf pack`"),
        ("environment = hdfs:///a b.tar", 2, "Hadoop cannot ship an archive named"),
    ],
)
def test_the_error_says_what_to_set(run, tmp_path, settings, status, advice):
    configure(tmp_path, settings)
    done = run("--engine", "hadoop")
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert advice in done.stderr


def test_a_url_with_no_host_needs_the_clusters_configuration(run):
    done = run("--corpus", "hdfs:///corpus")
    assert done.returncode == 2
    assert "Set HADOOP_CONF_DIR" in done.stderr


def test_a_name_node_that_is_down_is_named(run):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"hdfs://127.0.0.1:{silent.getsockname()[1]}/corpus"
        done = run("--corpus", url)
    assert (done.returncode, done.stderr.count("\n")) == (6, 1)
    assert f"HDFS does not answer for {url}" in done.stderr
