"""HDFS as storage: the embedded engine on it, its lock, and its errors."""

import gzip
import io
import multiprocessing
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.core.storage.hdfs_client import connect
from pipeline.core.storage.input_file import check_unchanged
from pipeline.core.storage.urls import locate
from pipeline.errors import InputError
from pipeline.inputs.listing import list_input
from tests.cluster.helpers import contents, fill, text
from tests.support.jobs import command, score


@contextmanager
def lock_holder(lock, machine):
    """Another process that holds the lock. Its temporary folder stands for its machine."""
    machine.mkdir(exist_ok=True)
    script = (
        "import sys; from pipeline.core.storage.urls import locate\n"
        "with locate(sys.argv[1]).lock(): print('held', flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, lock.url],
        env={**os.environ, "TMPDIR": str(machine)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        assert holder.stdout.readline() == b"held\n"
        yield holder


def test_files_behave_as_on_local_disk(hdfs, tmp_path):
    def story(root):
        fill(root, {"a/b": b"one\ntwo\n", "a/empty": b"", "c": b"old"})
        with (root / "a/b").open() as file:
            yield file.readline(), file.seek(-2, os.SEEK_END), file.read(), file.read(1)
        (root / "a/b").move_to(root / "c")
        (root / "a").move_to(root / "new/place")
        yield sorted((name, entry.version.size) for name, entry in root.walk())
        yield (root / "c").entries(), (root / "a").entries(), (root / "c/below").stat()
        with pytest.raises(FileNotFoundError):
            (root / "a").open()
        (root / "new").remove()
        (root / "new").remove()
        yield [(entry.name, entry.kind) for entry in root.entries()], (root / "c").read_bytes()

    assert list(story(hdfs)) == list(story(locate(tmp_path)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_takes_none_of_its_parents_connections(hdfs):
    file = fill(hdfs, {"a": b"text"}) / "a"
    assert file.read_bytes() == b"text"  # which leaves a connection in the library's pool
    child = multiprocessing.get_context("fork").Process(target=file.read_bytes, daemon=True)
    child.start()
    child.join(45)  # With its parent's, it hangs for a minute.
    assert (child.exitcode, file.read_bytes()) == (0, b"text")


def test_the_embedded_engine_reads_and_writes_hdfs_from_forked_workers(hdfs, tmp_path):
    table = io.BytesIO()
    pq.write_table(pa.table({"text": text(3).decode().splitlines()}), table)
    files = {
        "big/a b.txt": text(1, lines=2000) * 25,
        "packed.txt.gz": gzip.compress(text(2)),
        "table.parquet": table.getvalue(),
    }
    fill(hdfs / "in", files)
    options = ["--unit", "line", "--block-size", "3M", "--cores", "2", "--min-documents", "20000"]
    for corpus, out in [
        (hdfs / "in/*", hdfs / "out"),
        (fill(locate(tmp_path / "in"), files), "out"),
    ]:
        done = command("TFIDF", "--corpus", corpus, "--out", out, *options, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert contents(hdfs / "out") == contents(tmp_path / "out")
    found = pipeline.load(str(hdfs / "out")).search("東京")
    assert found == pipeline.load(tmp_path / "out").search("東京") != []


def test_each_of_luigis_forked_workers_takes_the_lock_in_turn(hdfs, tmp_path):
    corpus = fill(locate(tmp_path), {"a.txt": text(1)}) / "a.txt"
    script = (
        "import sys, luigi, pipeline; task = pipeline.TFIDF(corpus=sys.argv[1], out=sys.argv[2]);"
        "sys.exit(not luigi.build([task], workers=2, local_scheduler=True))"
    )
    subprocess.run([sys.executable, "-c", script, corpus.url, hdfs.url], check=True, timeout=300)
    assert contents(hdfs) == contents(score(corpus, tmp_path / "out").out)


def test_a_second_run_on_one_folder_says_so_and_exits(hdfs, tmp_path):
    with lock_holder(hdfs / "_pipeline/lock", tmp_path / "elsewhere"):
        done = command("TFIDF", "--out", hdfs, cwd=tmp_path)
    assert done.returncode == 4
    assert "another run is already writing" in done.stderr
    assert (hdfs / "_pipeline/lock").entries() == []


def test_a_lock_whose_holder_died_on_this_machine_is_free_at_once(hdfs, tmp_path):
    with lock_holder(hdfs, tmp_path) as holder:
        holder.kill()
    with lock_holder(hdfs, tmp_path):
        assert len(hdfs.entries()) == 1


def test_a_lock_whose_holder_died_elsewhere_is_free_when_its_lease_ends(hdfs, tmp_path):
    with lock_holder(hdfs, tmp_path) as holder:
        holder.kill()
    with pytest.raises(BlockingIOError), hdfs.lock():
        pass
    (dead,) = hdfs.entries()
    assert connect("").recover_lease((hdfs / dead.name).path)  # as HDFS does after a minute
    with hdfs.lock():
        assert dead.name not in [entry.name for entry in hdfs.entries()]


def test_a_larger_file_in_the_place_of_one_being_read_is_not_taken_for_growth(hdfs):
    (listed,) = list_input([fill(hdfs, {"a.txt": b"first\n"})], [hdfs]).files
    fill(hdfs, {"a.txt": b"another, longer\n"})
    with pytest.raises(InputError, match="changed while it was being read"):
        check_unchanged(listed)


def test_a_folder_that_is_not_the_users_gets_one_clear_line(hdfs, tmp_path):
    fill(hdfs, {"theirs": b""})
    done = command("TFIDF", "--out", hdfs / "out", cwd=tmp_path, env={"HADOOP_USER_NAME": "guest"})
    assert (done.returncode, done.stderr.count("\n")) == (5, 1)
    assert "Permission denied: user=guest" in done.stderr
    assert "org.apache" not in done.stderr


@pytest.mark.parametrize(
    ("input_mode", "umask", "expected"),
    [(0o600, "022", 0o600), (0o640, "022", 0o640), (0o644, "077", 0o600), (0o644, "022", 0o644)],
)
def test_nothing_on_hdfs_is_more_readable_than_the_input_or_the_umask(
    hdfs, tmp_path, input_mode, umask, expected
):
    corpus = fill(hdfs, {"a.txt": text(1)}) / "a.txt"
    connect("").set_permission(corpus.path, input_mode)
    site = shutil.copytree(os.environ["HADOOP_CONF_DIR"], tmp_path / "conf") / "hdfs-site.xml"
    setting = f"<property><name>fs.permissions.umask-mode</name><value>{umask}</value></property>"
    site.write_text(site.read_text().replace("</configuration>", f"{setting}</configuration>"))
    out = hdfs / "out"
    arguments = ["--corpus", corpus, "--out", out.url.replace(":///", ":/")]
    done = command("Index", *arguments, cwd=tmp_path, env={"HADOOP_CONF_DIR": str(site.parent)})
    assert done.returncode == 0, done.stderr
    found = list(connect("").list_status(out.path, True))
    data = [e for e in found if e.path.endswith((".json", ".html", ".arrow", ".parquet", "inputs"))]
    assert {entry.permission for entry in data} == {expected}
    assert not any(entry.permission & int(umask, 8) for entry in found)
