"""The jobs as parts of a user's own graph."""

import datetime
import json
import pickle
import shutil
from pathlib import Path

import luigi
import pytest
from luigi.contrib.hdfs import HdfsTarget
from luigi.mock import MockTarget
from luigi.util import requires

import pipeline
from pipeline import TFIDF, Index, Scores, Services
from pipeline.errors import UsageError
from tests.services.support import SAMPLE, line
from tests.support.jobs import Published, build, command

DAY = datetime.date(2027, 1, 1)
WORKERS = pytest.mark.parametrize("workers", [1, 3])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    luigi.task_register.Register.clear_instance_cache()
    Path("in").mkdir()
    Path("in/old.txt").write_text("yesterday")


@pytest.fixture
def configure():
    config, added = luigi.configuration.get_config(), []
    yield lambda section, **values: (added.append(section), config.read_dict({section: values}))
    for section in added:
        config.remove_section(section)


def run(*tasks, **options):
    result = luigi.build(
        tasks, local_scheduler=True, log_level="CRITICAL", detailed_summary=True, **options
    )
    assert result.status == luigi.LuigiStatusCode.SUCCESS, result.summary_text


def docs(out="out"):
    return [doc for doc, _ in Published(out).documents]


class Write(luigi.Task):
    path = luigi.Parameter()
    text = luigi.Parameter(default="some words")

    def output(self):
        return luigi.LocalTarget(self.path)

    def run(self):
        with self.output().open("w") as file:
            file.write(self.text)


class Nightly(TFIDF):
    name = luigi.Parameter()

    def requires(self):
        return [Write(f"in/{self.name}"), super().requires()]


class WithoutSuper(Nightly):
    def requires(self):
        return Write(f"in/{self.name}")


class Count(luigi.Task):
    """Reads whichever job it requires."""

    def output(self):
        return luigi.LocalTarget("count.json")

    def write(self, target):
        with target.open() as stats, self.output().open("w") as file:
            assert json.load(stats) == pipeline.load(target).stats
            json.dump(pipeline.load(target).stats, file)

    def run(self):
        self.write(self.input())


def counted():
    stats = json.loads(Path("count.json").read_text())
    Path("count.json").unlink()
    return stats


@WORKERS
@pytest.mark.parametrize("kind", [Nightly, WithoutSuper])
def test_the_input_is_listed_after_all_that_a_subclass_requires(kind, workers):
    shutil.rmtree("in")
    for name in ("a", "b", "b"):
        run(kind(name=name, corpus="in", out="out"), workers=workers)
    assert docs() == ["a", "b"]
    Path("in/c").write_text("by hand")
    run(kind(name="b", corpus="in", out="out"), workers=workers)
    assert docs() == ["a", "b", "c"]


def test_an_upstream_task_that_changes_nothing_causes_no_work():
    class Elsewhere(TFIDF):
        def requires(self):
            return Write("marker")

    build(TFIDF(corpus="in", out="out"))
    before = {file: file.stat().st_ino for file in Path("out").glob("*/part-*")}
    shutil.rmtree("out/_pipeline/work")
    assert build(Elsewhere(corpus="in", out="out"))[0] == "Write"
    assert {file: file.stat().st_ino for file in Path("out").glob("*/part-*")} == before
    assert not list(Path("out").rglob("*.arrow"))
    assert build(Elsewhere(corpus="in", out="out")) == []


@WORKERS
def test_a_task_as_the_input(workers):
    logs = Write("logs/a.log", SAMPLE.read_text())
    run(TFIDF(corpus=Write("a.txt", "one\ntwo"), out="out"), Services(logs=logs), workers=workers)
    assert docs() == ["a.txt:1", "a.txt:2"]
    assert pipeline.load("output/services").stats["requests"] == 2000


class Several(luigi.WrapperTask):
    def requires(self):
        return {name: Write(f"days/{name}") for name in ("1/a", "1/_SUCCESS", "10/a")}


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        (Several, ["1/a", "10/a"]),
        (lambda: [Write("new/x"), "in"], ["in/old.txt", "new/x"]),
        (lambda: luigi.LocalTarget("in"), ["old.txt"]),
    ],
)
def test_several_outputs_are_read_as_one_folder(corpus, expected):
    Write("days/1/unrelated").run()
    job = TFIDF(corpus=corpus(), out="out")
    assert TFIDF.from_str_params(job.to_str_params()).task_id == job.task_id
    run(job)
    assert docs() == expected


def test_outputs_that_are_known_only_once_their_task_has_run():
    class Unpack(luigi.Task):
        def output(self):
            return [luigi.LocalTarget(file) for file in Path().glob("unpacked/*")]

        def complete(self):
            return Path("unpacked").exists()

        def run(self):
            shutil.copytree("in", "unpacked")

    run(TFIDF(corpus=Unpack(), out="out"))
    assert docs() == ["old.txt:1"]


def test_which_targets_can_be_read():
    on_hdfs = HdfsTarget("/data/news", format=luigi.format.Nop, fs=object())
    assert TFIDF(corpus=on_hdfs).options().corpus == ["hdfs:///data/news"]
    with pytest.raises(UsageError, match="must be files or folders"):
        build(TFIDF(corpus=MockTarget("in")))


def test_a_settings_file_is_read_after_the_task_that_writes_it():
    class Filtered(TFIDF):
        def requires(self):
            return Write("stop.txt", "some")

    run(Filtered(corpus=Write("a.txt"), stop_words="stop.txt", out="out"))
    assert Published("out").counts == {("a.txt:1", "words"): 1}


@WORKERS
def test_the_requires_decorator(workers, configure):
    @requires(TFIDF)
    class Decorated(Count):
        pass

    configure("TFIDF", preset="bm25")
    task = Decorated(corpus=Write("a.txt"), ngrams="1-2")
    assert Decorated.from_str_params(task.to_str_params()).task_id == task.task_id
    run(task, workers=workers)
    settings = counted()["settings"]
    assert (settings["preset"], settings["ngrams"]) == ("bm25", [1, 2])


def test_a_subclass_may_fix_options_and_extend_run(configure):
    @requires(Write)
    class Fixed(TFIDF):
        ngrams = "1-2"
        out = luigi.Parameter(default="fixed")

        @property
        def corpus(self):
            return self.input().path

        def run(self):
            super().run()
            Path("extra").write_text(self.output().folder)

    configure("TFIDF", preset="bm25")
    run(Fixed(path="a.txt"))
    results = Published(Path("extra").read_text())
    assert (results.stats["settings"]["preset"], len(results.counts)) == ("bm25", 3)


class Yielding(Count):
    def run(self):
        self.write((yield TFIDF(corpus=Write("a $b&c=d%.txt", "x?\ny z"), out="out", force=True)))


@WORKERS
def test_a_job_can_be_yielded_from_run(workers):
    for _ in range(2):
        run(Yielding(), workers=workers)
        assert counted()["documents"] == 2


class AfterLiveLog(Count):
    def requires(self):
        return Services(logs="live.log", out="out")


class YieldingLiveLog(Count):
    def run(self):
        self.write((yield Services(logs="live.log", out="out")))


@pytest.fixture
def live_log():
    def grow(*_):
        with Path("live.log").open("a") as log:
            log.write(line("/health"))

    grow()
    luigi.Task.event_handler(luigi.Event.SUCCESS)(grow)
    yield
    luigi.Task.remove_event_handler(luigi.Event.SUCCESS, grow)


@pytest.mark.parametrize("kind", [AfterLiveLog, YieldingLiveLog])
@pytest.mark.parametrize(
    "options", [{}, {"workers": 2}, {"workers": 2, "parallel_scheduling": True}], ids=str
)
def test_a_growing_log_is_read_once_in_each_build(live_log, kind, options):
    for _ in range(2):
        lines = Path("live.log").read_text().count("\n")
        run(kind(), **options)
        assert counted()["requests"] == lines


@pytest.mark.parametrize("index", [{"corpus": "in", "cores": 1}, {}], ids=str)
def test_tasks_that_share_a_job_run_it_once(index):
    job = TFIDF(corpus="in", out="out")
    run(job, Index(out="out", **index), Scores(corpus="./in", out="out"), workers=3)
    assert Index(out="out").complete()


def test_iterations_that_are_redone_apart_do_not_meet_at_the_lock():
    run(Services(out="out"))
    for removed in ("scores", "assignments"):
        shutil.rmtree(f"out/{removed}")
    run(Services(out="out"), workers=3)
    assert Published("out").rows("assignments")


def test_an_index_has_the_jobs_settings_and_runs_no_job_unasked(configure):
    configure("TFIDF", preset="bm25", out="scores")
    assert build(Index(corpus="in"))[-2:] == ["TFIDF", "Index"]
    assert build(Index()) == build(TFIDF(corpus="in")) == []
    assert pipeline.load(Index().output()).stats["settings"]["preset"] == "bm25"


def test_an_index_behind_an_upstream_task():
    class Indexed(Index):
        def requires(self):
            return Write("in/b", "later")

    run(Index(job=Nightly(name="a", corpus="in", out="out")), workers=2)
    run(Indexed(corpus="in", out="out"), workers=2)
    assert pipeline.load("out").search("later")[0][0] == "b"


def test_a_finished_night_does_not_ask_for_its_input_again():
    night = TFIDF(DAY, corpus=Write("a.txt"), out="scores/{date}")
    build(night)
    Path("a.txt").unlink()
    assert build(night) == []


def test_check_complete_on_run_with_force(configure):
    configure("worker", check_complete_on_run="true")
    for _ in range(2):
        run(TFIDF(corpus="in", out="out", force=True), Index(out="out", force=True))


def test_parameters_are_typed():
    job = TFIDF("2027/01/01", cores="2", ngrams="1-2", max_share=0.5, block_size="1k", quiet="yes")
    typed = job.date, job.cores, job.ngrams, job.max_share, job.block_size, job.quiet, job.force
    assert typed == (DAY, 2, (1, 2), 0.5, 1024, True, False)
    assert pickle.loads(pickle.dumps(job)) == job


def test_a_hidden_parameter_of_an_upstream_task_stays_hidden():
    class Download(Write):
        token = luigi.Parameter(visibility=luigi.parameter.ParameterVisibility.HIDDEN)

    result = luigi.build(
        [TFIDF(corpus=Download("a.txt", token="s3cret"))],
        detailed_summary=True,
        local_scheduler=True,
    )
    shown = json.dumps(result.worker._scheduler.task_list())
    assert "TermCounts" in shown
    assert "s3cret" not in shown


def test_an_iterations_manifest_can_be_opened_but_not_written():
    build(task := pipeline.DocumentLengths(corpus="in", out="out"))
    with task.output().open() as manifest:
        assert json.load(manifest)["result"]["documents"] == 1
    with pytest.raises(UsageError, match="mode 'r'"):
        task.output().open("w")


class YieldingFirst(TFIDF):
    def run(self):
        yield Write("in/new.txt")
        super().run()
        yield Write("afterwards")


@WORKERS
@pytest.mark.parametrize("force", [False, True])
def test_a_subclass_may_yield_a_task_that_adds_to_the_input(workers, force):
    run(YieldingFirst(corpus="in", out="out", force=force), workers=workers)
    assert docs() == ["new.txt", "old.txt"]


def test_a_night_that_has_lost_input_still_runs_a_task_that_it_never_required():
    class Night(TFIDF):
        names = luigi.Parameter()

        def requires(self):
            return [Write(f"in/{name}") for name in self.names]

    build(Night(DAY, names="ab", corpus="in", out="{date}"))
    Path("in/b").unlink()
    assert build(Night(DAY, names="ab", corpus="in", out="{date}")) == []
    build(Night(DAY, names="abc", corpus="in", out="{date}"))
    assert docs(str(DAY)) == ["a", "b", "c", "old.txt"]


class Night(Services):
    def requires(self):
        return self.clone(date=self.date - datetime.timedelta(1)) if self.date > DAY else []


def test_a_chain_of_nights_goes_on_when_its_start_has_been_removed():
    def night(number):
        return Night(DAY + datetime.timedelta(number), logs="{date}.log", out="{date}")

    for number in range(5):
        Path(f"{night(number).date}.log").write_text(line("/health"))
    run(night(3))
    shutil.rmtree(str(DAY))
    Path(f"{DAY}.log").unlink()
    run(night(4))
    assert Published(str(night(4).date)).stats["requests"] == 1
    assert not Path(str(DAY)).exists()
    Path(f"{night(3).date}.log").write_text(line("/other"))
    assert night(4).complete()
    assert not night(3).complete()


def test_a_target_as_the_previous_routes():
    build(before := Services(DAY, logs=Write("a.log", line("/health")), out="{date}"))
    build(Services(logs="a.log", out="later", previous=before.output()))
    assert Published("later").stats["requests"] == 1


def wrapped(job):
    wrapper = Wrapper(job.task_id)
    wrapper.job = job
    return wrapper


class Wrapper(luigi.WrapperTask):
    name = luigi.Parameter()

    def requires(self):
        return self.job


@pytest.mark.parametrize("between", [lambda job: job, lambda job: Index(job=job), wrapped])
@pytest.mark.parametrize("is_same_kind", [False, True])
def test_a_job_behind_a_job_waits_for_what_that_one_requires(between, is_same_kind):
    class Layer(Nightly):
        def requires(self):
            if self.out == "first":
                return super().requires()
            kind = Layer if is_same_kind else Nightly
            return between(kind(name=self.name, corpus="in", out="first"))

    for name in ("a.txt", "b.txt"):
        run(Layer(name=name, corpus="in", out="out"))
    assert docs() == docs("first") == ["a.txt", "b.txt", "old.txt"]


def test_a_new_mode_does_not_cost_a_night_the_scores_of_its_lost_input():
    Path("in/gone.txt").write_text("soon removed")
    run(night := TFIDF(DAY, corpus="in", out="{date}"))
    Path("in/gone.txt").unlink()
    Path("in/old.txt").chmod(0o640)
    run(night)
    assert docs(str(DAY)) == ["gone.txt", "old.txt"]


def test_a_subclass_may_change_a_settings_file_before_it_publishes():
    class Edits(TFIDF):
        def run(self):
            Path("stop.txt").write_text("words")
            super().run()

    Path("stop.txt").write_text("other")
    Path("in/new.txt").write_text("other words")
    run(Edits(corpus="in", out="out", stop_words="stop.txt"))
    assert [term for term, _ in pipeline.load("out").keywords("new.txt")] == ["other"]


def test_a_build_that_runs_only_the_iterations_leaves_no_lock():
    iterations = TFIDF(corpus="in", out="out").requires()
    kept = luigi.build(iterations, local_scheduler=True, detailed_summary=True)
    assert kept.scheduling_succeeded
    assert command("TFIDF", "--corpus", "in", "--out", "out", cwd=".").returncode == 0


def test_an_index_takes_the_job_that_is_before_it_in_the_build():
    job = Nightly(name="a", corpus="in", out="out", preset="bm25", force=True)
    run(job, Index(corpus="in", out="out"), workers=2)
    assert Published("out").stats["settings"]["preset"] == "bm25"
    assert Index(out="out").complete()


class Extended(TFIDF):
    def run(self):
        super().run()


@pytest.mark.parametrize("kind", [TFIDF, Extended, YieldingFirst])
def test_no_other_run_gets_in_between_two_iterations(kind):
    codes = []

    def interrupt(_):
        codes.append(command("TFIDF", "--corpus", "in", "--out", "out", cwd=".").returncode)

    Scores.event_handler(luigi.Event.SUCCESS)(interrupt)
    try:
        run(kind(corpus="in", out="out"))
    finally:
        Scores.remove_event_handler(luigi.Event.SUCCESS, interrupt)
    interrupt(None)
    assert codes == [4, 0]


def test_a_subclasses_own_section_wins(configure):
    configure("TFIDF", force="true", quiet="true")
    configure("Nightly", force="false")
    assert (Nightly(name="a").force, Nightly(name="a").quiet) == (False, True)


def test_paths_are_given_in_full_unless_a_users_task_may_have_others():
    assert TFIDF(corpus="in").to_str_params()["corpus"] == str(Path("in").resolve())
    assert TFIDF(corpus=Write("a")).to_str_params()["out"] == "output/tfidf"
    assert Nightly(name="a", corpus="in").to_str_params()["corpus"] == "in"


def test_a_parameter_may_not_hide_a_method():
    with pytest.raises(TypeError, match="Rename"):
        type("Clashing", (TFIDF,), {"files": luigi.Parameter(), "_visible_in_registry": False})


def test_a_build_that_fails_before_publishing_leaves_no_lock():
    class Failing(luigi.Task):
        def complete(self):
            return False

        def run(self):
            raise ValueError

    class Waiting(TFIDF):
        def run(self):
            yield Failing()
            super().run()

    with pytest.raises(ValueError):
        build(Waiting(corpus="in", out="out"))
    assert build(TFIDF(corpus="in", out="out"))[-1] == "TFIDF"


@WORKERS
@pytest.mark.parametrize("option", ["corpus", "out", "work_dir"])
def test_a_subclass_may_set_a_path_before_it_publishes(option, workers):
    class Redirects(TFIDF):
        def run(self):
            setattr(self, option, "other")
            super().run()

    Write("other/new.txt").run()
    run(Redirects(corpus="in", out="out"), workers=workers)
    out = "other" if option == "out" else "out"
    assert docs(out) == ["new.txt" if option == "corpus" else "old.txt"]
    assert Path(out, "_pipeline/lock").exists()


class Sync(luigi.Task):
    def complete(self):
        return all(Path("in", file.name).exists() for file in Path().glob("src/*"))

    def run(self):
        shutil.copytree("src", "in", dirs_exist_ok=True)


@WORKERS
@pytest.mark.parametrize("ending", ["", "/{date}"])
def test_jobs_of_one_class_are_no_chain_of_nights(ending, workers):
    class Layer(TFIDF):
        def requires(self):
            level = int(self.out[0])
            return self.clone(out=f"{level - 1}{ending}") if level else Sync()

    for name in ("a", "b"):
        Write(f"src/{name}").run()
        run(Layer(DAY, corpus="in", out=f"2{ending}"), workers=workers)
    for level in range(3):
        assert docs(f"{level}{ending}".format(date=DAY)) == ["a", "b", "old.txt"]
