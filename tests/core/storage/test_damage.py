"""Damaged bytes never give a wrong answer or a crash. FAULT_ROUNDS=200 is the long form."""

import io
import json
import multiprocessing
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from random import Random

import luigi
import numpy as np
import pyarrow as pa
import pytest

import pipeline
from pipeline import TFIDF, Index
from pipeline.core.storage.seals import PAGE_BYTES, Sealer, fits
from pipeline.core.storage.urls import locate
from pipeline.core.storage.workspace import Manifest, Workspace
from pipeline.errors import InputError, StorageError
from pipeline.search.index_files import IndexLayout
from tests.services.support import SAMPLE
from tests.support.jobs import REPOSITORY, Published, build, command

ROUNDS = int(os.environ.get("FAULT_ROUNDS", 16))


def damage(file, random):
    """One bit, one byte or one page, keeping the file's size and time."""
    data, before = bytearray(file.read_bytes()), file.stat()
    at = random.randrange(len(data))
    page = slice(at // 4096 * 4096, at // 4096 * 4096 + 4096)
    kind = random.choice(["bit", "byte", "zeros", "noise"])
    if kind in ("bit", "byte"):
        data[at] ^= 1 << random.randrange(8) if kind == "bit" else random.randrange(1, 256)
    else:
        data[page] = (bytes if kind == "zeros" else random.randbytes)(len(data[page]))
    with file.open("r+b") as opened:
        opened.write(data)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def questions(is_corpus):
    if not is_corpus:
        return [
            lambda r: r.services,
            lambda r: r.route("/cart/add/7"),
            lambda r: r.stats["requests"],
        ]

    def exported(results, table):
        results.export(file := io.BytesIO(), "jsonl", table)
        return file.getvalue()

    return [
        lambda r: r.search_many(["get cart http", "200 mozilla api"], 500),
        lambda r: r.similar("a.log:3", 500),
        lambda r: list(r.all_keywords()),
        lambda r: r.transform(["get cart"]).toarray().tolist(),
        *(lambda r, table=table: exported(r, table) for table in ("scores", "terms", "documents")),
    ]


def in_a_child(action):
    (child := multiprocessing.get_context("fork").Process(target=action)).start()
    child.join()
    return child.exitcode


def test_random_damage(job):
    """Each round damages a file of last night's run. Half of them then have new input too."""
    is_corpus, random = isinstance(job(), TFIDF), Random(0)
    asked = questions(is_corpus)

    def state():
        results = pipeline.load("out")
        return [ask(results) for ask in asked], Published("out").rows("scores")

    def check(is_changed):
        for ask, expected in zip(asked, old[0], strict=True):
            with suppress(StorageError):
                assert ask(pipeline.load("out")) == expected
        if is_changed:
            Path("in/b.log").write_bytes(added)
        build(job(split_size="4k"))
        assert state() == (new if is_changed else old)

    Path("in/b.log").write_bytes(added := SAMPLE.read_bytes()[-3000:].partition(b"\n")[2])
    build(job(split_size="4k"))
    new = state()
    for number in range(ROUNDS):
        Path("in/b.log").unlink(missing_ok=True)
        shutil.rmtree("out")
        build(job(split_size="4k"))
        old = state()
        files = sorted(f for f in Path("out").rglob("*") if f.is_file() and f.stat().st_size)
        # Each kind of file is as likely as the next, however many there are of it.
        kind = random.choice(sorted({(f.parent, f.name[:5]) for f in files}))
        damage(file := random.choice([f for f in files if (f.parent, f.name[:5]) == kind]), random)
        assert in_a_child(lambda number=number: check(number % 2)) == 0, (number, file)


def test_a_rerun_notices_damaged_results_and_a_damaged_index(tmp_path):
    tasks = TFIDF(out=tmp_path), Index(out=tmp_path)
    for pattern, task in zip(("scores/*", "_pipeline/**/lists/part*"), tasks, strict=True):
        build(task)
        damage(next(tmp_path.glob(pattern)), Random(1))
        assert build(task)[-1] == task.task_family
        assert build(task) == []


def test_damage_between_two_iterations(tmp_path):
    build(TFIDF(out=tmp_path / "whole"))
    damaged = []

    def spoil(_):
        if not damaged:
            time.sleep(0.02)  # File times are coarse.
            damaged.append(file := next(tmp_path.glob("out/_pipeline/work/counts/*")))
            file.write_bytes(file.read_bytes().replace(b"dough", b"tough"))

    pipeline.DocumentLengths.event_handler(luigi.Event.SUCCESS)(spoil)
    try:
        assert not luigi.build([TFIDF(out=tmp_path / "out")], local_scheduler=True)
    finally:
        pipeline.DocumentLengths.remove_event_handler(luigi.Event.SUCCESS, spoil)
    build(TFIDF(out=tmp_path / "out"))
    assert Published(tmp_path / "out").contents() == Published(tmp_path / "whole").contents()


def test_an_index_of_many_pages_is_checked_wherever_a_query_reads(tmp_path):
    words = np.random.default_rng(0).zipf(1.3, (30_000, 20)) % 5000
    (tmp_path / "a.txt").write_text("\n".join(" ".join(map(str, row)) for row in words.tolist()))
    build(Index(corpus=tmp_path / "a.txt", out=tmp_path / "out", preset="bm25"))
    queries, random = list(map(str, range(5000))), Random(2)
    expected = pipeline.load(tmp_path / "out").search_many(queries, 30_000)
    [file] = tmp_path.glob("out/_pipeline/**/partition-*")
    assert file.stat().st_size > 3 * PAGE_BYTES
    for _ in range(4):
        damage(file, random)
        assert pipeline.load(tmp_path / "out").search_many(queries, 30_000) == expected


def test_an_index_that_is_wrong_but_well_sealed_reaches_no_kernel(tmp_path):
    build(Index(corpus=REPOSITORY / "data/corpus", out=tmp_path))
    expected = pipeline.load(tmp_path).search("bees")
    home = Workspace(locate(next(tmp_path.glob("_pipeline/runs/*/index"))))
    [name], partition = home.manifests("index"), "lists/partition-0.arrow"
    manifest, table = home.load(name, IndexLayout), home.read_table(partition)
    lists = table["documents"].chunk(0)
    wild = pa.ListArray.from_arrays(lists.offsets, lists.values.to_numpy() + np.int32(1 << 30))
    table = table.set_column(table.column_names.index("documents"), "documents", wild)
    sealed = home.write_table(partition, table, by_page=True)
    home.save(name, Manifest(manifest.files | sealed, manifest.result))
    assert pipeline.load(tmp_path).search("bees") == expected


def test_damage_to_the_first_releases_results_crashes_nothing(tmp_path):
    """They have no checksums, so it cannot always be noticed."""

    def ask():
        for question in questions(is_corpus=True):
            with suppress(pipeline.errors.PipelineError):
                question(pipeline.load(tmp_path / "out"))

    random = Random(3)
    for _ in range(ROUNDS):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        shutil.copytree(REPOSITORY / "tests/formats/1/tfidf", tmp_path / "out")
        damage(file := random.choice(sorted(tmp_path.glob("out/*/*.parquet"))), random)
        assert in_a_child(ask) == 0, file


@pytest.mark.parametrize("change", [{"run": "../../x"}, {"files": {"../../x": 1}}])
def test_no_name_in_stats_json_leads_out_of_the_folder(tmp_path, change):
    shutil.copytree(REPOSITORY / "tests/formats/1/tfidf", tmp_path, dirs_exist_ok=True)
    (tmp_path / "stats.json").write_text(json.dumps(Published(tmp_path).stats | change))
    with pytest.raises(StorageError, match="damaged"):
        pipeline.load(tmp_path)


@pytest.mark.parametrize("size", [0, 1, PAGE_BYTES, PAGE_BYTES + 1, 2 * PAGE_BYTES])
@pytest.mark.parametrize("by_page", [False, True])
def test_a_seal_does_not_depend_on_how_the_bytes_were_written(size, by_page):
    data, sealer = Random(size).randbytes(size), Sealer(None, by_page)
    sealer.writelines([data[:7], b"", data[7:]])
    assert fits(io.BytesIO(data), sealer.seal())
    assert not fits(io.BytesIO(data[1:] + b"!"), sealer.seal())


def test_a_damaged_kernel_is_compiled_again(tmp_path):
    for folder in ("pipeline", "data"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    environment = {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert command("TFIDF", cwd=tmp_path, env=environment).returncode == 0
    expected = Published(tmp_path / "output/tfidf").contents()
    for number, file in enumerate(sorted(tmp_path.rglob("*.o"))):
        code = file.read_bytes()
        file.write_bytes(
            [code[: len(code) // 2], bytes(len(code)), code[:99] + code[100:]][number % 3]
        )
    assert command("TFIDF", "--force", cwd=tmp_path, env=environment).returncode == 0
    assert Published(tmp_path / "output/tfidf").contents() == expected


@pytest.mark.parametrize("pattern", ["_pipeline/runs/*/inputs", "_pipeline", "scores/*"])
def test_damage_never_has_a_night_scored_again_from_what_retention_left(tmp_path, pattern):
    corpus = shutil.copytree(REPOSITORY / "data/corpus", tmp_path / "in")
    build(night := TFIDF("2027-01-01", corpus=corpus, out=tmp_path / "{date}"))
    (corpus / "bread.txt").unlink()
    file = next(tmp_path.glob(f"2027-01-01/{pattern}"))
    shutil.rmtree(file) if file.is_dir() else damage(file, Random(4))
    if pattern == "scores/*":
        with pytest.raises(InputError, match="--force"):
            build(night)
        build(night.clone(force=True))
        assert Published(tmp_path / "2027-01-01").stats["documents"] == 5
    else:
        assert build(night) == []
        (corpus / "late.txt").write_text("late")
        assert not night.complete()
