import errno
import json
import os
import shutil
import subprocess
import sys
from random import Random

import pytest

import pipeline
from pipeline.cli import main
from pipeline.core.storage.local import Local
from pipeline.errors import StorageError
from pipeline.search import building as index_build
from tests.support.answers import TFIDF, scored
from tests.support.jobs import build, command
from tests.support.reference import random_text

TEXTS = {"a": "cat dog", "b": "dog", "c": "sun"}
# Dies with all its workers' files written, or with only the manifest left to write.
KILLED = """
import os, sys, pipeline
from pipeline.search import building as index_build
setattr(index_build, sys.argv[2], lambda *_: os.kill(os.getpid(), 9))
pipeline.load(sys.argv[1]).search("cat")
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def best(folder, query="cat"):
    return [doc for doc, _ in pipeline.load(folder).search(query)]


def index_files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("**/lists/*")}


def test_the_index_is_built_once_and_goes_with_its_run(tmp_path):
    scored(tmp_path, TEXTS)
    assert not index_files(tmp_path)
    assert best(tmp_path / "out") == ["a"]
    built = index_files(tmp_path)
    assert best(tmp_path / "out") == ["a"]
    assert built and index_files(tmp_path) == built
    scored(tmp_path, {"new": "cat", "other": "dog"})
    assert not index_files(tmp_path)
    assert best(tmp_path / "out") == ["new"]


@pytest.mark.parametrize("has_searched", [False, True])
def test_loaded_results_outlive_their_replacement(tmp_path, has_searched):
    old, _ = scored(tmp_path, TEXTS)
    if has_searched:
        old.search("sun")
    scored(tmp_path, {"new": "cat", "other": "dog"})
    assert [doc for doc, _ in old.search("cat")] == ["a"]
    assert old.similar("a")[0][0] == "b"
    assert old.to_scipy()[1] == old.documents.to_table()["doc"].to_pylist() == list(TEXTS)
    assert best(tmp_path / "out") == ["new"]


def test_a_copy_of_the_published_files_is_enough(tmp_path):
    scored(tmp_path, TEXTS)
    shutil.copytree(tmp_path / "out", tmp_path / "côpy 50%", ignore=lambda *_: ["_pipeline"])
    shutil.rmtree(tmp_path / "out")
    assert best(tmp_path / "côpy 50%") == ["a"]


def make_read_only(folder, monkeypatch):
    create = Local.create

    def refuse(file, *readers):  # No file mode stops root.
        if file.path.is_relative_to(folder):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return create(file, *readers)

    monkeypatch.setattr(Local, "create", refuse)


def test_a_search_needs_only_a_temporary_folder(tmp_path, monkeypatch):
    scored(tmp_path, TEXTS)
    make_read_only(tmp_path, monkeypatch)
    assert best(tmp_path / "out") == ["a"]
    assert pipeline.load(tmp_path / "out").similar("a")[0][0] == "b"
    assert main(["index", str(tmp_path / "out")]) == StorageError.exit_code


def test_a_run_that_is_replaced_during_its_build_still_answers(tmp_path, monkeypatch):
    old, _ = scored(tmp_path, TEXTS)
    invert = index_build.invert_scores

    def replace_first(*arguments):
        monkeypatch.setattr(index_build, "invert_scores", invert)
        scored(tmp_path, {"new": "cat", "other": "dog"})
        return invert(*arguments)

    monkeypatch.setattr(index_build, "invert_scores", replace_first)
    assert [doc for doc, _ in old.search("cat")] == ["a"]
    assert best(tmp_path / "out") == ["new"]


def test_a_read_only_folder_is_indexed_in_the_users_cache(tmp_path, monkeypatch):
    scored(tmp_path, TEXTS)
    make_read_only(tmp_path / "out", monkeypatch)
    assert best(tmp_path / "out") == ["a"]
    built = index_files(tmp_path / "cache")
    assert best(tmp_path / "out") == ["a"]
    assert built and index_files(tmp_path) == built
    assert (tmp_path / "cache/tfidf-pipeline/indexes").stat().st_mode & 0o077 == 0


def test_first_searches_at_once_agree(tmp_path):
    random = Random(7)
    results, _ = scored(
        tmp_path, {n: random_text(random, 50) for n in range(3000)}, block_size="64k"
    )
    words = [TFIDF, "search", tmp_path / "out", "w7", "--json"]
    searches = [subprocess.Popen(words, stdout=subprocess.PIPE) for _ in range(3)]
    answers = [json.loads(search.communicate()[0]) for search in searches]
    assert answers == [[{"doc": d, "score": s} for d, s in results.search("w7")]] * 3


@pytest.mark.parametrize("moment", ["bring", "Manifest"])
def test_a_killed_build_does_no_harm(tmp_path, moment):
    scored(tmp_path, TEXTS)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out", moment]).returncode == -9
    assert best(tmp_path / "out") == ["a"]
    assert len(index_files(tmp_path)) == 2


def test_an_index_that_is_cut_short_or_of_another_format_is_rebuilt(tmp_path, monkeypatch):
    scored(tmp_path, TEXTS)[0].search("cat")
    for path in index_files(tmp_path):
        path.write_bytes(path.read_bytes()[:-9])
    assert best(tmp_path / "out") == ["a"]
    built = index_files(tmp_path)
    monkeypatch.setattr("pipeline.search.index_files.INDEX_FORMAT", 99)
    assert best(tmp_path / "out") == ["a"]
    assert index_files(tmp_path) != built


def test_a_damaged_index_is_rebuilt_and_damaged_results_are_reported(tmp_path):
    scored(tmp_path, TEXTS)[0].search("cat")
    for path in index_files(tmp_path):
        path.write_bytes(bytes(path.stat().st_size))
    assert best(tmp_path / "out") == ["a"]
    part = next((tmp_path / "out/scores").iterdir())
    part.write_bytes(bytes(part.stat().st_size))
    with pytest.raises(StorageError, match="is damaged"):
        pipeline.load(tmp_path / "out").keywords("a")
    part.unlink()
    with pytest.raises(StorageError, match="missing or cut short"):
        pipeline.load(tmp_path / "out")


def test_the_task_requires_the_job_only_when_given_its_options(tmp_path):
    corpus, out = tmp_path / "lines.txt", str(tmp_path / "out")
    corpus.write_text("cat\ndog\n")
    with pytest.raises(StorageError, match="holds no results"):
        build(pipeline.Index(out=out))
    assert build(pipeline.Index(corpus=str(corpus), out=out))[-2:] == ["TFIDF", "Index"]
    built = index_files(tmp_path)
    assert best(out) == ["lines.txt:1"]
    assert (
        build(pipeline.Index(out=out)) == build(pipeline.TFIDF(corpus=str(corpus), out=out)) == []
    )
    assert built and index_files(tmp_path) == built
    assert build(pipeline.Index(corpus=str(corpus), out=out, force=True)) == ["Index"]
    corpus.write_text("dog\ncat\n")
    assert build(pipeline.Index(corpus=str(corpus), out=out))[-2:] == ["TFIDF", "Index"]
    assert best(out) == ["lines.txt:2"]


def test_the_task_runs_from_the_command_line(tmp_path):
    scored(tmp_path, TEXTS)
    planned = command("Index", "--out", "out", "--dry-run", cwd=tmp_path)
    assert planned.stdout.startswith("Would run Index") and not index_files(tmp_path)
    done = command("Index", "--out", "out", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Indexed 4 scores of 3 terms")
