import gzip
import os
import pty
import subprocess
import time

import pytest

from tests.services.support import Found, line, write
from tests.support.jobs import COMMAND, Published, command, program

PIPED = ("Services", "--logs", "-", "--out", "out")


def kept_copies(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if b"Agent/1.0" in path.read_bytes()]


def test_each_run_reads_its_own_input_and_keeps_no_copy(tmp_path):
    for url, more in [("/cart", []), ("/help", ["--workers", 2, "--parallel-scheduling"])]:
        done = command(*PIPED, *more, "--split-size", "4K", cwd=tmp_path, input=line(url) * 200)
        assert (done.returncode, "sample" in done.stdout) == (0, False), done.stderr
        found = Found(tmp_path / "out")
        assert (found.templates, found.stats["requests"]) == ({url}, 200)
    assert found.stats["settings"]["logs"] == "standard input"
    assert kept_copies(tmp_path) == []
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("out/assignments/*")} == {0}


def test_compressed_input_beside_a_file(tmp_path):
    write(tmp_path / "z.log", [line("/cart")] * 3)
    (tmp_path / "packed").write_bytes(gzip.compress((line("/help") * 9 + "odd\n").encode()))
    with (tmp_path / "packed").open() as packed:
        command("Services", "--logs=-", "--logs=z.log", "--out=out", cwd=tmp_path, stdin=packed)
    found = Found(tmp_path / "out")
    assert (found.stats["requests"], found.rejects) == (12, [("standard input", 10)])


def test_a_program_may_pipe_a_corpus_to_a_subclass(tmp_path):
    source = """
        import luigi, pipeline
        class Mine(pipeline.TFIDF):
            def run(self):
                super().run()
        assert luigi.build([Mine(corpus="-", out="out")], local_scheduler=True, workers=2)
    """
    program(source, tmp_path, input="red fish\nblue\n")
    assert Published(tmp_path / "out").documents == [
        ("standard input:1", 2),
        ("standard input:2", 1),
    ]


def test_no_input_gets_one_clear_error(tmp_path):
    controller, terminal = pty.openpty()
    for stdin, words in [(subprocess.DEVNULL, "input is empty"), (terminal, "nothing is piped")]:
        done = command(*PIPED, cwd=tmp_path, stdin=stdin)
        [message] = done.stderr.splitlines()
        assert done.returncode and words in message
    os.close(controller)
    os.close(terminal)


def test_the_copy_is_private_and_goes_when_the_run_is_stopped(tmp_path):
    with subprocess.Popen([*COMMAND, *PIPED], cwd=tmp_path, stdin=subprocess.PIPE) as run:
        run.stdin.write(line("/cart").encode() * 2000)
        while not (copies := kept_copies(tmp_path)):
            assert run.poll() is None
            time.sleep(0.02)
        assert copies[0].stat().st_mode & 0o077 == 0
        run.terminate()
        run.wait()
    assert kept_copies(tmp_path) == []


def test_a_dry_run_reads_nothing(tmp_path):
    with write(tmp_path / "a.log", [line("/cart")]).open() as log:
        done = command(*PIPED, "--dry-run", cwd=tmp_path, stdin=log)
        assert (log.tell(), "Input: standard input" in done.stdout) == (0, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("job", "option"), [("Services", "--logs"), ("TFIDF", "--corpus")])
def test_the_summary_says_when_it_is_of_the_sample(tmp_path, job, option):
    for _ in ("run", "nothing to do"):
        printed = command(job, cwd=tmp_path, input=line("/cart")).stdout
        assert "of the bundled sample" in printed and f"{option} - to read a pipe" in printed
