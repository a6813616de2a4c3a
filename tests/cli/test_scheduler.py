"""A real luigid, seen through a real browser."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from tests.support.jobs import BIN, COMMAND, Published, command

GATE = """
import pathlib, time
def split(text):
    while "gate" in text and not pathlib.Path("go").exists():
        time.sleep(0.05)
    return text.split()
"""


@contextmanager
def luigid(state):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    arguments = ["scheduler", "--port", str(port), "--state", state]
    server = subprocess.Popen([BIN / "tfidf", *arguments], stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield (
            f"http://127.0.0.1:{port}",
            ["--scheduler-host", "127.0.0.1", "--scheduler-port", str(port)],
        )
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def page(browser):
    page = browser.new_page()
    page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
    yield page
    page.close()


def test_the_graph_the_progress_and_the_error(page, tmp_path):
    (tmp_path / "gate.py").write_text(GATE)
    (tmp_path / "a.txt").write_text("some words\n" * 300 + "gate\n")
    (tmp_path / "bad.txt").write_bytes(b"caf\xe9")
    with luigid(tmp_path / "state") as (url, flags):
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
            root = page.locator("#taskTable tr", has_text="TFIDF")
            root.locator("a[title='View graph']").click()
            for name in ("TermCounts", "DocumentLengths", "DocumentFrequencies", "Scores", "TFIDF"):
                expect(page.locator("svg text", has_text=name)).to_be_visible()
            page.screenshot(path=tmp_path / "graph.png")
        finally:
            (tmp_path / "go").touch()
            assert job.wait() == 0

        assert command("TFIDF", "--corpus", "bad.txt", *flags, cwd=tmp_path).returncode == 3
        page.goto(url)
        page.locator("#taskTable tr", has_text="FAILED").locator(".showError").click()
        expect(page.locator("#errorModal")).to_contain_text("bad.txt:1: not utf-8")


def test_an_instant_rerun_is_not_refused_and_history_outlives_a_restart(tmp_path):
    with luigid(tmp_path / "state") as (_, flags):
        for word in ("first", "second"):
            (tmp_path / "a.txt").write_text(word)
            done = command("TFIDF", "--corpus", "a.txt", "--out", "out", *flags, cwd=tmp_path)
            assert (done.returncode, "--scheduler-host" in done.stdout) == (0, False)
            assert Published(tmp_path / "out").counts == {("a.txt:1", word): 1}
    with luigid(tmp_path / "state") as (url, _):
        for path in ("history", "api/graph"):
            with urlopen(f"{url}/{path}") as response:
                assert b"DocumentFrequencies" in response.read()
