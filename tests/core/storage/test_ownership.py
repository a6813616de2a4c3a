"""We move or delete only what we wrote, and write nothing more readable than the input."""

import os
import shutil
import stat
from pathlib import Path

import pytest

import pipeline
from pipeline import TFIDF, Index
from pipeline.cli import main
from pipeline.core.storage.local import Local
from pipeline.core.storage.urls import locate
from pipeline.errors import UsageError
from tests.support.jobs import build


def everything():
    """With the time of each last change, which a move or a new mode would set."""
    found = (Path(top, name) for top, folders, files in os.walk(".") for name in folders + files)
    return {path: path.lstat().st_ctime_ns for path in found}


def make(path, kind):
    Path("nas").mkdir(exist_ok=True)
    Path("nas/paper.txt").write_text("mine")
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "file":
        path.write_text("{}")
    elif kind == "folder":
        (path / "mine").mkdir(0o700, parents=True)
    else:
        path.symlink_to({"link": Path("nas").resolve(), "broken link": "nowhere"}[kind])


@pytest.mark.parametrize("kind", ["file", "folder", "link", "broken link"])
@pytest.mark.parametrize("name", ["scores", "stats.json", "report.html", "_pipeline"])
def test_what_is_in_the_way_is_refused_before_any_work(job, name, kind):
    make(Path("out", name), kind)
    before = everything()
    with pytest.raises(UsageError, match=f"{name}.* was not written by this job"):
        build(job())
    assert everything() == before
    Path("out", name).rename("moved")
    assert build(job())


@pytest.mark.parametrize("name", ["scores", "report.html", "_pipeline/work", "_pipeline/lock"])
def test_a_link_in_the_place_of_ours_is_not_followed(job, name):
    build(job())
    Path("out", name).rename("earlier")
    make(Path("out", name), "link")
    with pytest.raises(UsageError, match="was not written by this job"):
        build(job(force=True))
    assert Path("nas/paper.txt").read_text() == "mine"


@pytest.mark.parametrize("target", ["../nas", "ABSOLUTE"])
def test_a_corpus_that_is_a_link_named_documents(tmp_path, monkeypatch, target):
    monkeypatch.chdir(tmp_path)
    make(Path("proj/notes"), "file")
    Path("proj/documents").symlink_to(target.replace("ABSOLUTE", str(tmp_path / "nas")))
    before = everything()
    with pytest.raises(UsageError, match="documents"):
        build(TFIDF(corpus="proj/documents", out="proj"))
    assert everything() == before


def test_other_files_are_not_even_moved(job):
    make(Path("out/notes"), "link")
    make(Path("work/x"), "folder")
    build(job(work_dir="work"))
    make(Path("out/scores/mine.parquet"), "file")
    make(next(Path("work").glob("_pipeline-*")) / "elsewhere", "link")
    before = {k: v for k, v in everything().items() if k.name in ("notes", "mine", "mine.parquet")}
    for size in ("4k", "8k"):
        build(job(work_dir="work", block_size=size))
        parts = {f"scores/{file.name}" for file in Path("out/scores").glob("part-*")}
        assert parts == {n for n in pipeline.load("out").stats["files"] if n.startswith("scores")}
    assert len(before) == 3
    assert before.items() <= everything().items()
    assert Path("nas/paper.txt").read_text() == "mine"
    assert not list(Path("out").rglob("*.arrow"))


def test_the_new_results_are_on_the_disk_before_the_old_ones_go(job, monkeypatch):
    build(job())
    events, sync, remove = [], os.fsync, Local.remove

    def syncing(descriptor):
        events.append(os.fstat(descriptor).st_ino)
        sync(descriptor)

    def removing(location):
        if location.name == "retired" and location.exists():
            events.append("old ones go")
        remove(location)

    monkeypatch.setattr(os, "fsync", syncing)
    monkeypatch.setattr(Local, "remove", removing)
    build(job(block_size="4k"))
    names = [".", "scores", "stats.json", *pipeline.load("out").stats["files"]]
    assert {Path("out", n).stat().st_ino for n in names} <= {*events[: events.index("old ones go")]}


def modes(*folders):
    files = (file for folder in folders for file in Path(folder).rglob("*") if file.is_file())
    plain = ("lock", "stamp", "versions", "upstream")  # They hold nothing of the input.
    return {file: stat.S_IMODE(file.stat().st_mode) for file in files if file.name not in plain}


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize(
    ("changed", "mode", "expected"),
    [
        ("in/a.log", 0o644, 0o644),
        ("in/a.log", 0o600, 0o600),
        ("in/a.log", 0o640, 0o640),
        ("in", 0o700, 0o600),
    ],
)
def test_nothing_is_more_readable_than_the_input(usual_umask, job, changed, mode, expected):
    Path("in").chmod(0o755)
    Path("in/a.log").chmod(0o644)
    build(job())
    Path(changed).chmod(mode)
    build(job())
    shareable = {"report.html", "services.json", "incidents.json", "changes.json"}
    if isinstance(job(), TFIDF):
        shareable = set()
        build(Index(out="out"))
        Path("exports").mkdir()
        assert main(["export", "out", "csv", "-o", "exports/all.csv"]) == 0
    found = modes("out", "exports")
    assert len(found) > 10
    assert found == {file: 0o644 if file.name in shareable else expected for file in found}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs the right to give a file to any group")
@pytest.mark.parametrize(("other_group", "expected"), [(4, (0o640, 4)), (5, (0o600, 0))])
def test_only_the_inputs_own_group_may_read(usual_umask, job, other_group, expected):
    Path("in/b.log").write_bytes(Path("in/a.log").read_bytes()[:5000])
    for name, group in (("in/a.log", 4), ("in/b.log", other_group)):
        os.chown(name, -1, group)
        Path(name).chmod(0o640)
    build(job())
    found = Path("out/stats.json").stat()
    assert (stat.S_IMODE(found.st_mode), found.st_gid) == expected


@pytest.mark.parametrize("url", ["hdfs:/data/x", "hdfs:///data/x", "HDFS:///data/x/"])
def test_each_spelling_of_an_hdfs_path(url):
    assert locate(url).url == "hdfs:///data/x"


def test_no_url_is_taken_for_a_local_folder():
    assert locate("file:/data/x").url == locate("file:///data/x").url == "/data/x"
    with pytest.raises(UsageError, match="cannot use s3:/bucket"):
        locate(Path("s3://bucket"))


@pytest.mark.parametrize("name", ["_pipeline/work/etl.py", "_pipeline/runs/r1/log"])
def test_a_folder_that_only_has_our_names_is_not_adopted(job, name):
    make(Path("out", name), "file")
    with pytest.raises(UsageError, match="was not written by this job"):
        build(job())
    assert Path("out", name).exists()


@pytest.mark.parametrize("name", ["report.html", "stats.json"])
def test_a_users_file_in_the_place_of_ours_is_kept(job, name):
    build(job())
    shutil.copytree("out/scores", "copy/scores")
    for out in ("out", "copy"):
        Path(out, name).write_text("{}")
        with pytest.raises(UsageError, match="was not written by this job"):
            build(job(out=out))
        assert Path(out, name).read_text() == "{}"


def test_results_with_a_damaged_stats_json_are_still_known_for_ours(job):
    build(job())
    stats = Path("out/stats.json")
    stats.write_bytes(stats.read_bytes()[:99])
    with pytest.raises(UsageError, match=r"sample|services job"):
        build(TFIDF(out="out"))
    Path("in/a.log").write_bytes(Path("in/a.log").read_bytes()[:5000].rpartition(b"\n")[0])
    build(job())
    assert not Path("out/rejects.jsonl").exists()


def test_an_export_out_of_a_closed_folder_stays_closed(usual_umask, tmp_path):
    (tmp_path / "home").mkdir(0o700)
    (tmp_path / "home/a.txt").write_text("some words")
    build(TFIDF(corpus=tmp_path / "home/a.txt", out=tmp_path / "home/out"))
    assert main(["export", str(tmp_path / "home/out"), "csv", "-o", str(tmp_path / "a.csv")]) == 0
    assert modes(tmp_path)[tmp_path / "a.csv"] == 0o600


@pytest.mark.parametrize("removed", ["lock", "lock stats", "lock runs", "lock stats stamp"])
def test_a_job_runs_after_its_lock_was_removed(job, removed):
    build(job())
    for name in removed.split():
        locate(f"out/_pipeline/{name}").remove()
    assert build(job(block_size="4k"))


def test_a_first_run_resumes_after_its_lock_was_removed(job):
    build(job().iterations()[0])
    Path("out/_pipeline/lock").unlink()
    assert build(job())


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_the_advice_works_when_nothing_says_whose_the_results_are(job, is_cut_short):
    build(job())
    Path("out/_pipeline/stats").unlink()
    os.truncate("out/stats.json", 99) if is_cut_short else Path("out/stats.json").unlink()
    with pytest.raises(UsageError, match=r"without an intact stats\.json") as refusal:
        build(job())
    for name in str(refusal.value).rpartition(": ")[2].removesuffix(".").split(", "):
        Path("out", name).rename(name)
    assert build(job())
