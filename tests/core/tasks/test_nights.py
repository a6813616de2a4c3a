"""Retention removes old input and old nights, and no finished night suffers for it."""

import datetime
import gzip
import os
import shutil
from pathlib import Path

import luigi
import pytest

from pipeline import TFIDF, Index
from pipeline.errors import InputError, UsageError
from tests.support.jobs import Published, build

DAYS = [datetime.date(2027, 1, 1) + datetime.timedelta(number) for number in range(6)]
IN, OUT = Path(f"in/{DAYS[0]}"), Path(f"out/{DAYS[0]}")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    luigi.task_register.Register.clear_instance_cache()
    for day in DAYS:
        Path(f"in/{day}").mkdir(parents=True)
        for name in "abc":
            Path(f"in/{day}/{name}.txt").write_text(f"word{name} common")


def documents(day=DAYS[0]):
    return Published(f"out/{day}").stats["documents"]


def first(**options):
    return TFIDF(DAYS[0], **{"corpus": "in/{date}", "out": "out/{date}", **options})


def scores():
    return {file: file.read_bytes() for file in OUT.glob("scores/*")}


CHANGES = {
    "no stats.json": lambda: (OUT / "stats.json").unlink(),
    "half a stats.json": lambda: os.truncate(OUT / "stats.json", 99),
    "no _pipeline": lambda: shutil.rmtree(OUT / "_pipeline"),
    "a new mode": lambda: (IN / "b.txt").chmod(0o640),
    "a new time": lambda: os.utime(IN / "b.txt"),
    "a late file": lambda: (IN / "late.txt").write_text("late"),
}


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        (["no stats.json"], {}),
        (["half a stats.json"], {}),
        (["no _pipeline", "a new mode"], {}),
        (["no _pipeline", "a late file"], {}),
        (["a new time"], {}),
        (["a late file"], {}),
        ([], {"preset": "bm25"}),
        ([], {"corpus": "in/{date}/b*"}),
    ],
    ids=str,
)
def test_only_force_scores_a_night_without_some_of_its_input(changes, options):
    build(first())
    before = scores()
    (IN / "a.txt").unlink()
    for change in changes:
        CHANGES[change]()
    for is_dry in (True, False, False):
        with pytest.raises(InputError, match="--force"):
            build(first(dry_run=is_dry, **options))
    assert scores() == before
    build(first(force=True, **options))
    assert scores() != before


@pytest.mark.parametrize(
    "changes",
    [["no stats.json"], ["a new time"], ["no _pipeline", "a new mode", "a late file"]],
    ids=str,
)
def test_a_night_with_all_its_input_runs_again(changes):
    build(first())
    for change in changes:
        CHANGES[change]()
    assert build(first())
    assert documents() == len(list(IN.iterdir()))


def test_a_file_that_is_renamed_or_compressed_is_not_lost():
    build(first())
    (IN / "a.txt").rename(IN / "z.txt")
    (IN / "b.txt.gz").write_bytes(gzip.compress((IN / "b.txt").read_bytes()))
    (IN / "b.txt").unlink()
    assert build(first())
    assert documents() == 3


@pytest.mark.parametrize("removed", ["a.txt", "*"])
def test_a_night_stays_finished_when_the_project_is_moved(tmp_path, monkeypatch, removed):
    build(first())
    for file in IN.glob(removed):
        file.unlink()
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert build(first()) == []
    with pytest.raises(InputError, match="does not exist"):
        build(first(corpus="mistyped/{date}"))
    assert documents() == 3


def test_a_night_that_was_scored_by_its_plain_paths_stays_finished():
    build(TFIDF(corpus=IN, out=OUT))
    (IN / "a.txt").unlink()
    assert build(first()) == []


def test_a_night_is_finished_again_once_its_stats_json_is_restored():
    build(first())
    (IN / "a.txt").unlink()
    (OUT / "stats.json").unlink()
    with pytest.raises(InputError, match="Restore"):
        build(first())
    shutil.copy(OUT / "_pipeline/stats", OUT / "stats.json")
    assert build(first()) == []


def test_nights_may_take_turns_in_a_folder():
    Path(f"in/{DAYS[1]}/a.txt").unlink()
    for day in DAYS[:2]:
        build(TFIDF(day, corpus="in/{date}", out="out/{date:%Y}"))
    assert documents("2027") == 2


def test_a_dry_run_refuses_what_is_in_the_way():
    OUT.mkdir(parents=True)
    (OUT / "report.html").write_text("mine")
    with pytest.raises(UsageError, match="was not written by this job"):
        build(first(dry_run=True))


class Link(TFIDF):
    through = luigi.Parameter(default="nothing")
    corpus, out = "in/{date}", "out/{date}"

    def requires(self):
        if self.date == DAYS[0]:
            return []
        before = self.clone(date=self.date - datetime.timedelta(1))
        kinds = {"index": Index, "wrapper": Around, "task": After}
        return kinds[self.through](job=before) if self.through in kinds else before


class After(luigi.Task):
    job = luigi.Parameter()

    def requires(self):
        return self.job

    def output(self):
        return luigi.LocalTarget(f"out/{self.job.date}/after")

    def run(self):
        Path(self.output().path).touch()


class Around(luigi.WrapperTask, After):
    pass


@pytest.mark.filterwarnings("ignore:Parameter .job. with value")
@pytest.mark.parametrize("through", ["nothing", "index", "wrapper", "task"])
@pytest.mark.parametrize("removed", [["out"], ["in", "out"]], ids=str)
def test_a_night_with_results_pulls_in_no_removed_one(through, removed):
    def night(number, **options):
        return Link(DAYS[number], through=through, **options)

    build(night(2))
    for folder in (f"{top}/{day}" for top in removed for day in DAYS[:2]):
        shutil.rmtree(folder)
    assert build(night(2)) == []
    Path(f"in/{DAYS[2]}/late.txt").write_text("late")
    assert build(night(3)).count("Link") == 2
    assert documents(DAYS[2]) == 4
    for file in Path("in").rglob("*.txt"):
        file.chmod(0o600)
    assert build(night(4)).count("Link") == 2
    assert build(night(2, force=True)).count("Link") == 1
    assert sorted(folder.name for folder in Path("out").iterdir()) == list(map(str, DAYS[2:5]))


def test_nights_that_share_a_folder_still_run_those_that_were_missed():
    class Fetch(luigi.Task):
        date = luigi.DateParameter()

        def output(self):
            return luigi.LocalTarget(f"all/{self.date}")

        def run(self):
            shutil.copytree(f"in/{self.date}", self.output().path)

    class SoFar(Link):
        corpus, out = "all", "out"

        def requires(self):
            return [super().requires(), Fetch(self.date)]

    build(SoFar(DAYS[1]))
    build(SoFar(DAYS[4]))
    assert Published("out").stats["documents"] == 15
