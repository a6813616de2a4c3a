import gzip
import os

import pytest

from pipeline import Services
from pipeline.errors import InputError
from pipeline.services.logs.files import LogReader
from pipeline.services.steps.distinct_urls import GroupUrls
from tests.services.support import SAMPLE, find, line, write
from tests.support.jobs import build

LINES = SAMPLE.read_text().splitlines(keepends=True)


@pytest.fixture
def files_read(monkeypatch):
    names, read = [], LogReader.__iter__

    def noting(reader):
        names.append(reader.span.file.name)
        return read(reader)

    monkeypatch.setattr(LogReader, "__iter__", noting)
    return names


def test_a_rerun_reads_only_what_is_new_and_equals_a_fresh_run(tmp_path, files_read):
    logs, out = tmp_path / "logs", tmp_path / "out"
    for day, name in enumerate(["access.log.2", "access.log.1", "access.log"]):
        write(logs / name, LINES[day * 300 : day * 300 + 300])
    find(logs, out)
    assert build(Services(logs=str(logs), out=str(out))) == []

    (logs / "access.log.1").replace(logs / "access.log.2")
    (logs / "access.log").rename(logs / "access.log.1")
    write(logs / "access.log", LINES[900:1200])
    files_read.clear()
    rerun = find(logs, out)
    assert files_read == ["access.log"]
    assert (
        rerun.contents()
        == find(write(tmp_path / "all", LINES[300:1200]), tmp_path / "b").contents()
    )
    assert len(list((out / "_pipeline/work/traffic").iterdir())) == 3

    files_read.clear()
    rules = write(tmp_path / "rules", ["/cart/{verb}/{sku}\n"])
    assert "/cart/{verb}/{sku}" in find(logs, out, rules=str(rules)).templates
    assert find(logs, out, method="tfidf", application="shop").stats["requests"] == 900
    assert files_read == []


def test_an_edit_that_keeps_size_and_time_is_seen(tmp_path):
    log = write(tmp_path / "logs/a.log", [line("/orders")])
    before = log.stat()
    find(log.parent, tmp_path / "out")
    for path, name in [("/health", "a.log"), ("/status", "b.log")]:
        write(log, [line(path)])
        os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
        log = log.rename(log.with_name(name))
        assert find(log.parent, tmp_path / "out").templates == {path}


@pytest.mark.parametrize("kept_bytes", [0, 500, None])
def test_a_log_in_the_middle_of_rotation_counts_once(tmp_path, kept_bytes):
    log = write(tmp_path / "logs/access.log.1", LINES[:200])
    log.with_name("current").symlink_to(log)
    log.with_name("access.log.1.gz").write_bytes(gzip.compress(log.read_bytes())[:kept_bytes])
    assert find(log.parent, tmp_path / "out").stats["requests"] == 200


def test_an_archive_of_other_requests_counts(tmp_path):
    log = write(tmp_path / "logs/access.log", LINES[:200])
    log.with_name("access.log.gz").write_bytes(gzip.compress("".join(LINES[200:300]).encode()))
    assert find(log.parent, tmp_path / "out").stats["requests"] == 300


def test_an_archive_is_known_whatever_its_name(tmp_path):
    log = write(tmp_path / "logs/access.log", LINES[:200])
    log.with_name("access.log.1").write_bytes(gzip.compress("".join(LINES[200:300]).encode()))
    assert find(log.parent, tmp_path / "out").stats["requests"] == 300


def test_a_growing_log_is_left_for_the_next_run(tmp_path, monkeypatch):
    log, read = write(tmp_path / "a.log", LINES[:100]), LogReader.__iter__

    def growing(reader):
        with log.open("a") as file:
            file.write("".join(LINES[100:150]) + LINES[150][:60])
        return read(reader)

    with monkeypatch.context() as patch:
        patch.setattr(LogReader, "__iter__", growing)
        assert find(log, tmp_path / "out").stats["requests"] == 100
    stats = find(log, tmp_path / "out").stats
    assert (stats["requests"], stats["rejected"]) == (150, 1)


def test_a_sliding_window_of_days_equals_a_fresh_run(tmp_path, monkeypatch):
    signs, read = set(), GroupUrls._read
    monkeypatch.setattr(
        GroupUrls, "_read", lambda step, own: signs.update(s.sign for s in own) or read(step, own)
    )
    logs = tmp_path / "logs"
    for day in range(9):
        own = [line(f"http://day{day}.example/orders/{n}", seconds=day) for n in range(5)]
        write(logs / f"{day}.log", [*LINES[day : day + 150], *own])
        (logs / f"{day - 7}.log").unlink(missing_ok=True)
        if day >= 6:
            rerun = find(logs, tmp_path / "out", block_size="32k")
    assert -1 in signs
    assert rerun.contents() == find(logs, tmp_path / "fresh").contents()


def test_very_many_files_are_read_in_packs_with_the_same_results(tmp_path, monkeypatch, files_read):
    logs = tmp_path / "logs"
    for number in range(100):
        odd = ["no request\n"] * (number % 25 == 0)
        write(logs / f"{number:03}.log", [*LINES[number * 9 : number * 9 + 9], *odd])
    apart = find(logs, tmp_path / "apart", split_size="16k")
    monkeypatch.setattr("pipeline.services.steps.read_logs._MOST_KEPT_APART", 10)
    packed = find(logs, tmp_path / "out", split_size="16k")
    assert (packed.contents(), packed.rejects) == (apart.contents(), apart.rejects)
    assert len(list((tmp_path / "out/_pipeline/work/traffic").iterdir())) < 50

    files_read.clear()
    write(logs / "050.log", LINES[1000:1020])
    rerun = find(logs, tmp_path / "out", split_size="16k")
    assert "050.log" in files_read and len(files_read) < 30
    assert rerun.contents() == find(logs, tmp_path / "fresh").contents()
    write(logs / "051.log", ["no request\n"] * 12 + LINES[:5])
    with pytest.raises(InputError, match=r"051\.log: 12 of 17 lines"):
        find(logs, tmp_path / "out", split_size="16k")
