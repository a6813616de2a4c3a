"""A real luigid, seen through a real browser."""

import os
import re
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import contextmanager
from typing import NamedTuple
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from pipeline.core.scheduler.state import NightScheduler
from tests.support.jobs import BIN, COMMAND, Published, command, execute, program

GATE = """
import pathlib, time
def split(text):
    while "gate" in text and not pathlib.Path("go").exists():
        time.sleep(0.05)
    return text.split()
"""


@contextmanager
def luigid(state, stop=signal.SIGTERM, **keywords):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    arguments = [BIN / "tfidf", "scheduler", "--port", str(port), "--state", state]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, **keywords) as server:
        try:
            url = server.stdout.readline().removeprefix("Web UI: ").rstrip("/\n")
            flags = ["--scheduler-host", "127.0.0.1", "--scheduler-port", str(port)]
            yield Scheduler(url, flags, server.stdout.readline())
        finally:
            server.send_signal(stop)


class Scheduler(NamedTuple):
    url: str
    flags: list[str]
    said: str


def open_error(page, url):
    page.goto(url)
    failed = page.locator("#taskTable tr", has=page.locator(".showError"))
    expect(failed).to_contain_text("FAILED")
    expect(failed).to_contain_text("TFIDF")
    failed.locator(".showError").click()
    expect(page.locator("#errorModal")).to_contain_text("Command to re-run")
    return page.locator("#errorModal pre").all_text_contents()


@pytest.fixture
def page(browser):
    page = browser.new_page()
    page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
    yield page
    page.close()


def test_the_graph_and_the_progress(page, tmp_path):
    (tmp_path / "gate.py").write_text(GATE)
    (tmp_path / "a.txt").write_text("some words\n" * 300 + "gate\n")
    with luigid(tmp_path / "state") as (url, flags, _):
        options = [
            "--corpus",
            "a.txt",
            "--tokenizer",
            "gate:split",
            "--split-size",
            "40",
            "--cores",
            "2",
        ]
        job = subprocess.Popen(
            [*COMMAND, "TFIDF", *options, *flags, "--workers", "2"],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(tmp_path)},
        )
        try:
            running = page.locator("#taskTable tr", has_text="RUNNING")
            for _ in range(120):
                page.goto(url)
                page.wait_for_timeout(500)
                if running.locator(".statusMessage").count():
                    break
            expect(running).to_contain_text("TermCounts")
            running.locator(".statusMessage").click()
            dialog = page.locator("#statusMessageModal")
            expect(dialog).to_contain_text("Term counts:")
            expect(dialog.locator(".progress-bar")).to_contain_text("99%", timeout=30_000)
            page.goto(url)
            root = page.locator("#taskTable tr", has=page.get_by_text("TFIDF", exact=True))
            root.locator("a[title='View graph']").click()
            for name in ("TermCounts", "DocumentLengths", "DocumentFrequencies", "Scores", "TFIDF"):
                expect(page.locator("svg text", has_text=name)).to_be_visible()
            page.screenshot(path=tmp_path / "graph.png")
        finally:
            (tmp_path / "go").touch()
            assert job.wait() == 0


def test_an_instant_rerun_is_not_refused_and_history_outlives_a_restart(tmp_path):
    with luigid(tmp_path / "state") as (_, flags, _):
        for word in ("first", "second"):
            (tmp_path / "a.txt").write_text(word)
            done = command("TFIDF", "--corpus", "a.txt", "--out", "out", *flags, cwd=tmp_path)
            assert (done.returncode, "--scheduler-host" in done.stdout) == (0, False)
            assert Published(tmp_path / "out").counts == {("a.txt:1", word): 1}
    with luigid(tmp_path / "state") as (url, *_):
        for path in ("history", "api/graph"):
            with urlopen(f"{url}/{path}") as response:
                assert b"DocumentFrequencies" in response.read()


@pytest.fixture
def bad(tmp_path):
    (tmp_path / "bad $HOME `x`.txt").write_bytes(b"caf\xe9")
    return tmp_path / "bad $HOME `x`.txt"


def test_a_failure_stays_on_show_unless_a_worker_waits_to_retry_it(page, tmp_path, bad):
    """The quarter of an hour until Luigi's retry is shortened to nothing."""
    (tmp_path / "luigi.cfg").write_text("[scheduler]\nretry_delay=0\nworker_disconnect_delay=0\n")
    with luigid(tmp_path / "state", cwd=tmp_path) as (url, flags, _):
        assert command("TFIDF", "--corpus", bad, *flags, cwd=tmp_path).returncode == 3
        assert command("TFIDF", *flags, cwd=tmp_path).returncode == 0
        urlopen(f"{url}/api/prune").close()
        assert ".txt:1: not utf-8" in open_error(page, url)[0]

    scheduler = NightScheduler(retry_delay=0, state_path=str(tmp_path / "other"))
    for status in ("PENDING", "FAILED"):
        scheduler.add_task(worker="waiting", task_id="night", status=status)
    scheduler.prune()
    assert scheduler.get_work(worker="waiting")["task_id"] == "night"


def test_a_killed_run_fails_with_a_reason(tmp_path):
    scheduler = NightScheduler(worker_disconnect_delay=-1, state_path=str(tmp_path / "state"))
    scheduler.add_task(worker="killed", task_id="night")
    scheduler.get_work(worker="killed")
    scheduler.prune()
    assert "it was killed" in scheduler.fetch_error("night")["error"]


@pytest.mark.parametrize("fails_in", ["TermCounts", "TFIDF"])
def test_the_command_to_rerun_runs_the_job_from_any_folder(page, tmp_path, bad, fails_in):
    if fails_in == "TFIDF":
        bad.write_text("all are pruned")
    options = ["--corpus", bad.name, "--preset", "bm25", "--min-documents", 2, "--strip-accents"]
    with luigid(tmp_path / "state") as (url, flags, _):
        assert command("TFIDF", *options, *flags, cwd=tmp_path).returncode
        rerun = open_error(page, url)[1]
    assert rerun.startswith(f"luigi --module pipeline {fails_in} ")
    bad.write_text("café\ncafé noir")
    done = execute("bash", "-c", rerun, cwd="/", env={"PATH": f"{BIN}:{os.environ['PATH']}"})
    assert (done.returncode, done.stderr) == (0, "")
    results = Published(tmp_path / "output/tfidf")
    assert (results.stats["settings"]["preset"], results.rows("terms")[0][0]) == ("bm25", "cafe")


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGKILL])
def test_runs_outlive_the_scheduler(page, tmp_path, bad, stop):
    with luigid(tmp_path / "state", stop) as (_, flags, _):
        command("TFIDF", "--corpus", bad, *flags, cwd=tmp_path)
        state, deadline = tmp_path / "state/luigid.state", time.monotonic() + 30
        while stop == signal.SIGKILL and not (state.exists() and b"utf-8" in state.read_bytes()):
            assert time.monotonic() < deadline
            time.sleep(0.1)
    with luigid(tmp_path / "state") as (url, *_):
        assert "not utf-8" in open_error(page, url)[0]


def test_older_runs_can_be_reached(page, tmp_path):
    with luigid(tmp_path / "state") as (url, flags, _):
        command("TFIDF", *flags, cwd=tmp_path)
        with sqlite3.connect(tmp_path / "state/history.db") as history:
            history.execute("update task_events set ts = '2020-01-01 02:30:00.000000'")
            for number in range(100, 300):
                history.execute("insert into tasks (id, name) values (?, 'Later')", [number])
                event = "insert into task_events (task_id, event_name, ts) values (?, 'DONE', ?)"
                history.execute(event, [number, "2021-01-01 00:00:00.000000"])
        page.goto(f"{url}/history")
        page.get_by_role("link", name="Older runs").click()
        page.get_by_role("link", name="TFIDF").click()
        expect(page.locator("body")).to_contain_text("2020-01-01 02:30")


def test_a_corpus_cannot_put_markup_on_the_page(page, tmp_path):
    (tmp_path / "a.txt").write_text("<i>x</i>\nother")
    with luigid(tmp_path / "state") as (url, flags, _):
        command("TFIDF", "--corpus", "a.txt", "--preset", "spark", *flags, cwd=tmp_path)
        page.goto(url)
        job = page.locator("#taskTable tr", has=page.get_by_text("TFIDF", exact=True))
        job.locator(".statusMessage").click()
        expect(page.locator("#statusMessageModal pre")).to_contain_text("<i>x</i>")
        page.wait_for_timeout(1200)  # The page fetches the message again, and takes it as HTML.
        expect(page.locator("#statusMessageModal pre i")).to_have_count(0)


def test_a_scheduler_that_cannot_start_says_so_and_gives_no_address(tmp_path):
    with luigid(tmp_path / "state") as (_, flags, _), socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        free = probe.getsockname()[1]
        probe.close()
        for port, code, cause in [
            (flags[-1], 2, "--port"),
            (99999, 2, "65535"),
            (free, 4, "--state"),
        ]:
            done = execute(
                BIN / "tfidf", "scheduler", "--port", port, "--state", "state", cwd=tmp_path
            )
            assert (done.returncode, done.stdout) == (code, "")
            assert re.fullmatch(f"error: .*{cause}.*\n", done.stderr)


def test_a_scheduler_named_in_luigi_toml(tmp_path):
    with luigid(tmp_path / "state") as (url, flags, _):
        (tmp_path / "luigi.toml").write_text(
            f'[core]\nscheduler_host = "127.0.0.1"\nscheduler_port = {flags[-1]}\n'
            "[TFIDF]\nngrams = [1, 2]\nstrip_accents = true\nmin_documents = 2\n"
        )
        done = command("TFIDF", cwd=tmp_path, env={"LUIGI_CONFIG_PARSER": "toml"})
        assert (done.returncode, done.stderr) == (0, "")
        assert b"TermCounts" in urlopen(f"{url}/api/graph").read()
    assert Published(tmp_path / "output/tfidf").stats["settings"]["ngrams"] == [1, 2]


def test_a_users_graph_can_run_again_at_once(tmp_path):
    with luigid(tmp_path / "state") as (url, *_):
        source = f"""
            import pathlib, luigi, pipeline
            for word in ("first", "second"):
                pathlib.Path("a.txt").write_text(word)
                kinds = pipeline.TFIDF, pipeline.Index
                tasks = [kind(corpus="a.txt", out="out") for kind in kinds]
                assert luigi.build(tasks, scheduler_url="{url}", workers=2)
                assert pipeline.load("out").search(word)
        """
        program(source, tmp_path)


def test_with_sqlalchemy_2_there_are_no_past_runs_and_it_says_what_adds_them(page, tmp_path):
    (tmp_path / "sqlalchemy-2.0.dist-info").mkdir()
    (tmp_path / "sqlalchemy-2.0.dist-info/METADATA").write_text("Name: SQLAlchemy\nVersion: 2.0\n")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    with luigid(tmp_path / "state", env=environment) as (url, flags, said):
        assert "[history]" in said
        assert command("TFIDF", *flags, cwd=tmp_path).returncode == 0
        page.goto(f"{url}/history")
        expect(page.locator("body")).to_contain_text("[history]")
