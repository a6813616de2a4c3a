"""Kills, full disks and damaged files never leave a wrong, mixed or lost result.

FAULT_ROUNDS=200 runs the long form.
"""

import json
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from random import Random

import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.core.storage.local import Local
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.storage.urls import locate
from pipeline.errors import BusyError, StorageError
from tests.support import reference
from tests.support.jobs import build

ROUNDS = int(os.environ.get("FAULT_ROUNDS", 12))


def corpus_line(random):
    return reference.random_text(random, 40)


def log_line(random):
    return f"GET /{random.choice(['cart', 'users', 'orders'])}/{random.randrange(10**6)}/items"


def read_whole(out):
    """What `pipeline.load` would see."""

    def read(snapshot):
        return {
            name: pq.read_table(file).to_pydict() if name.endswith(".parquet") else file.read()
            for name in snapshot.stats["files"]
            if name not in ("report.html", "changes.json") and (file := snapshot.open(name))
        }

    return Snapshot.read(locate(out), read)


class Scene:
    """Last night's results are in `out`, and the input has changed since."""

    def __init__(self, job, folder):
        self.job, self.input, self.out, self._saved = (
            job,
            folder / "in",
            folder / "out",
            folder / "saved",
        )
        self.input.mkdir()
        self._write(0, 1)
        self.run(self._saved)
        self.old = read_whole(self._saved)
        self._write(2)
        self.reset()
        started = time.monotonic()
        self.start().join()
        self.seconds = time.monotonic() - started
        self.run(folder / "fresh")
        self.new = read_whole(folder / "fresh")
        self.tidy = self._listing()
        assert self.old != self.new

    def run(self, out=None):
        option = {"TFIDF": "corpus", "Services": "logs"}[self.job]
        task = getattr(pipeline, self.job)
        return build(task(**{option: self.input}, out=out or self.out, split_size="8k", cores=2))

    def start(self, before=lambda: None):
        def child():
            before()
            with suppress(StorageError):
                self.run()

        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        return process

    def reset(self):
        shutil.rmtree(self.out, ignore_errors=True)
        shutil.copytree(self._saved, self.out, dirs_exist_ok=True)
        (self.out / "scores" / "notes.txt").write_text("mine")

    def check(self):
        assert read_whole(self.out) in (self.old, self.new)
        in_view = {str(file.relative_to(self.out)) for file in self.out.glob("*/part-*")}
        assert in_view <= self.old.keys() or in_view <= self.new.keys()
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:  # Workers let go of the lock a moment after a kill.
            with suppress(BusyError):
                self.run()
                break
        assert read_whole(self.out) == self.new
        assert self._listing() == self.tidy

    def _listing(self):
        return sorted(file for file in self.out.rglob("*") if file.is_file())

    def _write(self, *numbers):
        line = corpus_line if self.job == "TFIDF" else log_line
        for number in numbers:
            random = Random(number)
            (self.input / f"part-{number}").write_text(
                "".join(line(random) + "\n" for _ in range(150))
            )


@pytest.fixture(params=["TFIDF", "Services"])
def scene(request, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "pipeline.core.engines.embedded._SMALL_STEP_BYTES", 0
    )  # so that workers fork
    return Scene(request.param, tmp_path)


def test_kills_at_random_moments(scene):
    random = Random(0)
    killed = 0
    for _ in range(ROUNDS):
        scene.reset()
        process = scene.start()
        time.sleep(random.uniform(0, scene.seconds))
        process.kill()
        process.join()
        killed += process.exitcode == -signal.SIGKILL
        scene.check()
    assert killed


def test_a_kill_at_each_rename_of_the_swap(scene):
    def kill_at(countdown):
        real = Local.move_to

        def move_to(source, target):
            nonlocal countdown
            if "/work/" not in target.url and (countdown := countdown - 1) < 0:
                os.kill(os.getpid(), signal.SIGKILL)
            real(source, target)

        Local.move_to = move_to

    for renames in range(99):
        scene.reset()
        process = scene.start(lambda renames=renames: kill_at(renames))
        process.join()
        scene.check()
        if process.exitcode == 0:
            break
    assert renames > 8


def test_writes_that_fail_at_random_sizes(scene):
    random = Random(1)
    for _ in range(ROUNDS // 4):
        scene.reset()
        limit = (random.randrange(64, 4000),) * 2  # Any less, and Luigi cannot make its semaphores.
        process = scene.start(lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
        process.join()
        assert process.exitcode == 0  # so it failed with a StorageError, or not at all
        assert read_whole(scene.out) == scene.old
        scene.check()


def test_a_disk_that_is_really_full(scene):
    shutil.rmtree(scene.out)
    scene.out.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-osize=4m", "tmpfs", scene.out], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        for room in Random(2).sample(range(0, 60_000, 4096), 3):
            scene.reset()
            (scene.out / "filler").write_bytes(bytes(shutil.disk_usage(scene.out).free - room))
            with pytest.raises(StorageError, match="No space left"):
                scene.run()
            (scene.out / "filler").unlink()
            scene.check()
    finally:
        subprocess.run(["umount", "--lazy", scene.out], check=True)


def test_a_truncated_intermediate_file_is_made_again(scene):
    random = Random(3)
    for _ in range(ROUNDS):
        work = sorted(
            file for file in (scene.out / "_pipeline" / "work").rglob("*") if file.is_file()
        )
        file = random.choice(work)
        os.truncate(file, random.randrange(file.stat().st_size))
        stats = json.loads((scene.out / "stats.json").read_text())
        (scene.out / random.choice([name for name in stats["files"] if "/" in name])).unlink()
        scene.run()
        assert read_whole(scene.out) == scene.new
