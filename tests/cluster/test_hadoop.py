"""Whole runs on YARN, each compared with the embedded engine's."""

import gzip
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from pipeline.core.storage.hdfs_client import connect
from pipeline.core.storage.urls import locate
from tests.cluster.helpers import QUICK, applications, configure, contents, fill, text, wait_for
from tests.support.documents import PNG, pdf, record, tarred, word, workbook, zipped
from tests.support.jobs import BIN, COMMAND, REPOSITORY, command, score


def names(found):
    return [application["name"].removeprefix("tfidf ") for application in found]


def python_mapper():
    """A mapper process of this test cluster, if one is running."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "--mapper" in process.cmdline() and process.cwd().startswith(
                os.environ["WITH_HADOOP"]
            ):
                return process
    return None


def test_a_run_survives_a_killed_task_and_resumes_after_a_killed_client(hdfs, tmp_path):
    files = {"a b.txt": text(1, lines=600)}
    corpus, out = fill(hdfs / "in", files) / "a b.txt", hdfs / "out"
    arguments = ["TFIDF", "--engine", "hadoop", "--corpus", corpus.url, "--out", out.url]
    arguments += ["--block-size", "40k"]
    started = time.time()
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(
            [*COMMAND, *arguments, "--log-level", "INFO"], cwd=tmp_path, stderr=log
        ) as client,
    ):
        wait_for(python_mapper).kill()
        wait_for(lambda: client.poll() or (tmp_path / "log").read_text().count("Running job") == 3)
        client.kill()
    assert "Status : FAILED" in (tmp_path / "log").read_text()
    assert names(applications(started)) == ["CountTerms", "SumLengths", "SumFrequencies"]
    assert not (out / "stats.json").exists()

    resumed = time.time()
    done = command(*arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert names(applications(resumed)) == ["SumFrequencies", "SumFrequencies", "Score"]
    assert applications(started)[2]["finalStatus"] == "KILLED"
    fresh = score(fill(locate(tmp_path / "in"), files) / "a b.txt", tmp_path / "fresh")
    assert contents(out) == contents(fresh.out)
    assert sum(name.startswith("scores/") for name, _ in out.walk()) > 1
    assert not [name for name, _ in out.walk() if "/tmp/" in name or "/running/" in name]


def test_a_rerun_reads_only_what_changed_on_hdfs(hdfs, tmp_path):
    """As an ordinary user. A file that keeps its size and time is swapped, to show a reading."""
    corpus, out = hdfs / "in", hdfs / "out"
    fill(corpus, {"same.txt": text(1), "edited.txt": text(2), "deleted.txt": text(3)})
    connect("").mkdirs("/tmp/hadoop-yarn/staging", create_parent=True)
    subprocess.run(["hadoop", "fs", "-chmod", "-R", "777", "/tmp"], check=True)
    connect("").set_owner(hdfs.path, "analyst")
    configure(tmp_path, QUICK)

    def run(engine):
        arguments = ["--corpus", corpus, "--out", out, "--unit", "line", "--engine", engine]
        done = command("TFIDF", *arguments, cwd=tmp_path, env={"HADOOP_USER_NAME": "analyst"})
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("embedded")
    changes = {"edited.txt": text(2).replace(b"w1", b"x1"), "added.txt": text(4)}
    fill(corpus, changes)
    (corpus / "deleted.txt").remove()
    before = connect("").get_file_info(same := (corpus / "same.txt").path)
    fill(corpus, {"same.txt": text(1).replace(b"w", b"z")})
    connect("").set_times(same, before.modification_time, before.access_time)
    run("hadoop")

    local = fill(locate(tmp_path / "in"), {"same.txt": text(1), **changes})
    assert contents(out) == contents(score(local, tmp_path / "fresh", unit="line").out)
    assert {file.owner for file in connect("").list_status(out.path, True)} == {"analyst"}
    assert "Nothing to do" in run("hadoop")


def test_a_packed_environment_serves_nodes_without_the_package(hdfs, tmp_path):
    """The corpus and the results are local, so this also uploads and fetches."""
    files = {f"{number} ü.txt": text(number, lines=20) for number in range(40)}
    files |= {"packed.txt.gz": gzip.compress(text(99)), "empty.txt": b"", "bare.txt": b"no end"}
    pages = {"a.html": "<title>Bees</title>hum", "b.docx": word("wax"), "c.png": PNG}
    files |= {"paper.pdf": pdf("honey"), "pages.zip": zipped(pages), "a.tgz": tarred(pages, "gz")}
    files |= {"a.warc": record("http://a.example/", "hive"), "a.xlsx": workbook(a=[["text"], [1]])}
    corpus = fill(locate(tmp_path / "in"), files)
    bare_nodes = f"python-executable = {sys.executable} -S\n"
    arguments = ["TFIDF", "--engine", "hadoop", "--corpus", corpus, "--out", "out"]

    configure(tmp_path, f"{bare_nodes}mapreduce.map.maxattempts = 2")
    done = command(*arguments, cwd=tmp_path)
    assert done.returncode == 6
    assert "the nodes cannot import this package. Run `tfidf pack" in done.stderr

    archive = hdfs.parent / f"{tmp_path.name}.tar"
    subprocess.run([BIN / "tfidf", "pack", archive.url], check=True)
    configure(tmp_path, f"{bare_nodes}{QUICK}environment = {archive}")
    done = command(*arguments, cwd=tmp_path)
    archive.remove()
    assert done.returncode == 0, done.stderr
    assert contents(tmp_path / "out") == contents(score(corpus, tmp_path / "fresh").out)


def test_bad_input_ends_the_job_with_the_embedded_engines_error(hdfs, tmp_path):
    corpus = fill(hdfs, {"in.jsonl": b'{"text": "fine"}\n{"text": \n'}) / "in.jsonl"
    started = time.time()
    embedded, hadoop = (
        command("TFIDF", "--corpus", corpus, "--out", hdfs / name, "--engine", name, cwd=tmp_path)
        for name in ("embedded", "hadoop")
    )
    assert (hadoop.returncode, hadoop.stderr) == (3, embedded.stderr)
    assert "in.jsonl:2" in hadoop.stderr
    assert [each["finalStatus"] for each in applications(started)] == ["KILLED"]


def test_services_gives_the_embedded_result(hdfs, tmp_path):
    logs = fill(hdfs, {"access.log": (REPOSITORY / "data/access.log").read_bytes()}) / "access.log"
    configure(tmp_path, QUICK)
    results = []
    for engine, out in [("hadoop", hdfs / "out"), ("embedded", locate(tmp_path / "out"))]:
        done = command("Services", "--logs", logs, "--out", out, "--engine", engine, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        services = json.loads((out / "services.json").read_bytes())
        results.append((services, contents(out, ["assignments", "scores", "series"])))
    assert results[0] == results[1]
