"""Retention removes old input and old nights, and no finished night suffers for it."""

import datetime
import shutil
from pathlib import Path

import luigi
import pytest

from pipeline import TFIDF, Index
from tests.support.jobs import Published, build

DAYS = [datetime.date(2027, 1, 1) + datetime.timedelta(number) for number in range(6)]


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
