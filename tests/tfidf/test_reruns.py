import datetime
import json
import os
import shutil
import tempfile
from pathlib import Path
from random import Random

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from pipeline import TFIDF, DocumentFrequencies, DocumentLengths, Scores, TermCounts
from pipeline.core.storage.local import Local
from pipeline.errors import InputError, UsageError
from tests.support import reference
from tests.support.jobs import Published, build, score

EVERYTHING = ["TermCounts", "DocumentLengths", "DocumentFrequencies", "Scores", "TFIDF"]


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(30):
        (tmp_path / "in" / f"{number:02}.txt").write_text(reference.random_text(Random(number), 60))
    return tmp_path / "in"


@pytest.fixture
def run(corpus, tmp_path):
    return lambda task=TFIDF, **options: build(task(corpus=corpus, out=tmp_path / "out", **options))


@pytest.fixture
def opened(monkeypatch, corpus):
    names = []
    real = Local.open

    def spy(location):
        if location.path.parent == corpus:
            names.append(location.name)
        return real(location)

    monkeypatch.setattr(Local, "open", spy)
    return names


def test_each_iteration_runs_by_name_and_is_resumed_from(run):
    for task in (TermCounts, DocumentLengths, DocumentFrequencies, Scores, TFIDF):
        assert run(task) == [task.__name__]
    assert run() == run(Scores) == []
    assert run(force=True) == run(force=True) == EVERYTHING


def test_settings_redo_only_what_they_affect(run, opened):
    run()
    opened.clear()
    assert run(tf="log") == run(min_documents=2) == run(max_terms=5) == ["Scores", "TFIDF"]
    assert opened == []
    assert run(ngrams="1-2") == EVERYTHING


def test_an_edit_that_keeps_size_and_time_is_noticed(corpus, tmp_path):
    (file := corpus / "00.txt").write_text("before")
    score(corpus, tmp_path / "out")
    times = file.stat()
    file.write_text("behind")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert ("00.txt", "behind") in score(corpus, tmp_path / "out").counts


def test_an_edited_stop_word_file_is_noticed(run, tmp_path):
    for word in ("w1", "w2"):
        (tmp_path / "stop").write_text(word)
        assert run(stop_words=tmp_path / "stop") == EVERYTHING


def test_results_of_another_format_or_with_a_file_missing_are_redone(run, tmp_path):
    run()
    clean = Published(tmp_path / "out")
    expected = clean.contents()
    (tmp_path / "out" / "stats.json").write_text(json.dumps(clean.stats | {"format": 0}))
    assert run() == ["Scores", "TFIDF"]
    shutil.rmtree(tmp_path / "out" / "terms")
    assert run() == ["Scores", "TFIDF"]
    assert Published(tmp_path / "out").contents() == expected


@pytest.mark.parametrize("split_size", [100, 2000, "32M"])
def test_only_new_and_changed_files_are_read(run, corpus, opened, tmp_path, split_size):
    run(split_size=split_size)
    (corpus / "07.txt").write_text("changed")
    (corpus / "11a.txt").write_text("new")
    (corpus / "20.txt").unlink()
    opened.clear()
    run(split_size=split_size)
    assert sorted(set(opened)) == ["07.txt", "11a.txt"]
    assert Published(tmp_path / "out").contents() == score(corpus, tmp_path / "fresh").contents()


def test_intermediate_files_do_not_pile_up(run, corpus, tmp_path):
    sizes = set()
    for night in range(4):
        (corpus / "00.txt").write_text(f"night{night}")
        run(tf=["raw", "log"][night % 2])
        sizes.add(len(list((tmp_path / "out").rglob("*"))))
    assert len(sizes) == 1


def test_the_sample_and_a_failed_run_leave_earlier_results(run, corpus, opened, tmp_path):
    run()
    earlier = Published(tmp_path / "out").contents()
    with pytest.raises(UsageError, match="sample"):
        build(TFIDF(out=tmp_path / "out"))
    (corpus / "bad.txt").write_bytes(b"\xff")
    with pytest.raises(InputError):
        run()
    assert Published(tmp_path / "out").contents() == earlier
    (corpus / "bad.txt").unlink()
    opened.clear()
    assert run()[-1] == "TFIDF"  # which only tidies up
    assert opened == []
    assert run() == []


def test_a_night_stays_complete_when_its_input_is_only_removed(corpus, tmp_path):
    def night(**options):
        return TFIDF(
            datetime.date(2027, 1, 1), corpus=corpus, out=tmp_path / "{date:%Y/%j}", **options
        )

    build(night())
    (corpus / "00.txt").unlink()
    assert night().complete()
    assert not night(tf="raw").complete()
    (corpus / "late.txt").write_text("late")
    assert not night().complete()
    shutil.rmtree(corpus)
    assert build(night()) == []
    assert Published(tmp_path / "2027" / "001").stats["documents"] == 30


NAMES = st.sampled_from([f"{letter}.{kind}" for letter in "abcd" for kind in ("txt", "csv")])


class Nights(RuleBasedStateMachine):
    """Whatever happens to the files and the settings, a rerun equals a fresh run."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        (self.folder / "in").mkdir()
        (self.folder / "in" / "m.txt").write_text("always here")
        self.options = {"on_bad_record": "skip", "block_size": "8k", "cores": 1}

    @initialize(
        split_size=st.sampled_from([300, 4000, "1M"]), unit=st.sampled_from(["line", "file"])
    )
    def choose_sizes(self, split_size, unit):
        self.options |= {"split_size": split_size, "unit": unit}

    @rule(names=st.sets(NAMES, min_size=1), seed=st.integers(0, 999))
    def write(self, names, seed):
        random = Random(seed)
        for name in sorted(names):
            texts = [reference.random_text(random, random.choice([5, 5, 5, 170])) for _ in range(3)]
            rows = [
                f"{random.randrange(12)},{text}{random.choice(['', '', ',bad'])}" for text in texts
            ]
            (self.folder / "in" / name).write_text("\n".join(["id,text", *rows]))

    @precondition(lambda self: len(list((self.folder / "in").iterdir())) > 1)
    @rule(place=st.integers(0, 7))
    def delete(self, place):
        files = sorted((self.folder / "in").iterdir())[:-1]
        files[place % len(files)].unlink()

    @rule(
        change=st.sampled_from([{"tf": "log"}, {"norm": "l2"}, {"max_terms": 9}, {"ngrams": "1-2"}])
    )
    def change_a_setting(self, change):
        self.options |= change

    @invariant()
    def equals_a_fresh_run(self):
        shutil.rmtree(self.folder / "fresh", ignore_errors=True)
        rerun, fresh = (
            score(self.folder / "in", self.folder / out, **self.options) for out in ("out", "fresh")
        )
        assert rerun.contents() == fresh.contents()
        assert rerun.stats | {"files": None} == fresh.stats | {"files": None}
        assert not fresh.stats["rejected"] or sorted(rerun.rejects) == sorted(fresh.rejects)

    def teardown(self):
        shutil.rmtree(self.folder)


TestNights = Nights.TestCase
TestNights.settings = settings(
    max_examples=8, stateful_step_count=5, deadline=None, derandomize=True, database=None
)
