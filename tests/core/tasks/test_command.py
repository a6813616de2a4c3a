"""The `luigi` command, as a person and as cron meet it."""

import datetime
import json
import os
import pty
import re
import shlex
import signal
import socket
import subprocess
import termios
import time
from contextlib import suppress

import pytest

from tests.support.jobs import BIN, COMMAND, REPOSITORY, Published, command, execute

SLOW_TOKENIZER = """
import pathlib, time
def split(text):
    pathlib.Path("started").touch()
    while not pathlib.Path("go").exists():
        time.sleep(0.02)
    return text.split()
"""


def test_the_sample_from_an_empty_folder(tmp_path):
    first = command("TFIDF", cwd=tmp_path)
    assert (first.returncode, first.stderr) == (0, "")
    for expected in ("6 documents (one per file)", "bees", "output/tfidf", "--scheduler-host"):
        assert expected in first.stdout
    assert command("TFIDF", cwd=tmp_path).stdout.startswith("Nothing to do")


def test_a_terminal_shows_progress(tmp_path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    process = subprocess.Popen([*COMMAND, "TFIDF"], cwd=tmp_path, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            screen += chunk
    assert process.wait() == 0
    assert re.search(r"Term counts +\d+% \|.*B/s, .* left", screen.decode())


def test_one_document_is_explained_and_control_codes_are_not_printed(tmp_path):
    (tmp_path / "a.txt").write_text("just one \x1b[2J line")
    assert "Every score is 0" in command("TFIDF", "--corpus", "a.txt", cwd=tmp_path).stdout
    done = command(
        "TFIDF", "--corpus", "a.txt", "--preset", "spark", "--idf", "unary", cwd=tmp_path
    )
    assert "[2j" in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("--corpus missing.txt", 3, "missing.txt does not exist"),
        ("--corpus 'none*.txt'", 3, "no file matches"),
        ("--corpus blank.txt", 3, "no documents"),
        ("--corpus latin.txt --workers 2", 3, "latin.txt:2: .*--encoding"),
        ("--corpus ''", 2, "--corpus is empty"),
        ("--out ''", 2, "--out is empty"),
        ("--out blank.txt", 2, "is a file"),
        ("--out 'o/{date}'", 2, "--date"),
        ("--date 01/02/2027", 2, "--date.*2027-01-31"),
        ("--tf best", 2, "'best'.*binary, raw"),
        ("--preset bm25 --idf smooth", 2, "does not take --idf"),
        ("--ngrams 1-99", 2, "limit of 8"),
        ("--max-share 5", 2, "from 0 to 1"),
        ("--token-pattern '('", 2, "regular expression"),
        ("--stem klingon", 2, "english"),
        ("--out blank.txt/below", 5, "blank.txt"),
    ],
)
def test_a_mistake_gets_one_line_and_its_exit_code(tmp_path, arguments, code, cause):
    (tmp_path / "blank.txt").write_text("\n \n")
    (tmp_path / "latin.txt").write_bytes(b"tea\ncaf\xe9\n")
    done = command("TFIDF", *shlex.split(arguments), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (code, "")
    assert re.fullmatch(f"error: .*{cause}.*\n", done.stderr)


def test_a_scheduler_that_is_down(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        (tmp_path / "luigi.cfg").write_text(
            f"[core]\nscheduler_host=127.0.0.1\nscheduler_port={port}"
        )
        done = command("TFIDF", cwd=tmp_path)
    assert done.returncode == 6
    assert re.fullmatch(f"error: the scheduler at .*{port}.* does not answer.*\n", done.stderr)


def test_a_dry_run_changes_nothing(tmp_path):
    done = command("TFIDF", "--dry-run", cwd=tmp_path)
    assert "TermCounts, DocumentLengths, DocumentFrequencies, Scores, TFIDF" in done.stdout
    assert "6 new or changed" in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_second_run_is_turned_away_and_sigterm_keeps_the_old_results(tmp_path):
    command("TFIDF", cwd=tmp_path)
    old = Published(tmp_path / "output" / "tfidf").contents()
    (tmp_path / "slow.py").write_text(SLOW_TOKENIZER)
    first = subprocess.Popen(
        [*COMMAND, "TFIDF", "--tokenizer", "slow:split"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
    )
    while not (tmp_path / "started").exists() and first.poll() is None:
        time.sleep(0.02)
    second = command("TFIDF", "--tf", "raw", cwd=tmp_path)
    first.terminate()
    assert (second.returncode, "another run" in second.stderr) == (4, True)
    assert first.communicate()[1] == "error: stopped by SIGTERM. Run the job again to resume.\n"
    assert first.returncode == 128 + signal.SIGTERM
    assert Published(tmp_path / "output" / "tfidf").contents() == old


def test_the_documented_crontab_line(tmp_path):
    manual = (REPOSITORY / "docs" / "nightly.md").read_text()
    line = re.search(r"^\d+ \d+ \* \* \* (.*TFIDF.*)$", manual, re.MULTILINE)[1]
    line = line.replace("/opt/tfidf/bin", str(BIN)).replace("/srv", str(tmp_path))
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "é.txt").write_text("café")
    done = subprocess.run(["env", "-i", "/bin/sh", "-c", line], cwd="/", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert Published(tmp_path / "scores").counts == {("é.txt", "café"): 1}


def test_a_backfill_does_the_missed_nights(tmp_path):
    def backfill(out):
        paths = json.dumps({"corpus": "{date}.txt", "out": out})
        dates = ["--start", "2025-03-01", "--stop", "2025-03-04", "--days-back", "99999"]
        return command(
            "RangeDaily",
            "--of",
            "TFIDF",
            "--of-params",
            paths,
            *dates,
            "--workers",
            2,
            cwd=tmp_path,
        )

    for day in "12":
        (tmp_path / f"2025-03-0{day}.txt").write_text(f"day {day}\nnight")
    refused = backfill("out")
    assert refused.returncode == 2
    assert re.fullmatch(r"error: .*\{date\} in --out.*\n", refused.stderr)
    assert backfill("out/{date}").returncode == 3  # The third night has no input yet.
    (tmp_path / "2025-03-01.txt").unlink()
    (tmp_path / "2025-03-03.txt").write_text("day 3\nnight")
    assert backfill("out/{date}").returncode == 0
    for day in "123":
        assert (f"2025-03-0{day}.txt:1", day) in Published(
            tmp_path / "out" / f"2025-03-0{day}"
        ).counts


def nights_of(tmp_path, count):
    days = [datetime.date.today() - datetime.timedelta(back) for back in range(count, -1, -1)]
    for day in days:
        (tmp_path / f"{day}.txt").write_text(f"the {day}\nnight")
    return days


def backfill_arguments(start, **options):
    paths = json.dumps({"corpus": "{date}.txt", "out": "out/{date}", **options})
    return ["RangeDaily", "--of", "TFIDF", "--of-params", paths, "--start", str(start)]


def test_a_backfill_does_sixty_nights_and_leaves_today(tmp_path):
    days = nights_of(tmp_path, 60)
    noon = int(datetime.datetime.combine(days[-1], datetime.time(12)).timestamp())
    arguments = [*backfill_arguments(days[0]), "--now", noon]
    assert command(*arguments, "--TFIDF-dry-run", cwd=tmp_path).stdout.count("Would run") == 60
    assert command(*arguments, cwd=tmp_path).returncode == 0
    done = sorted(file.parent.name for file in tmp_path.glob("out/*/stats.json"))
    assert done == list(map(str, days[:-1]))


def test_a_backfill_with_no_start_says_so(tmp_path):
    done = command("RangeDaily", "--of", "TFIDF", cwd=tmp_path)
    assert done.returncode == 2
    assert re.fullmatch("error: RangeDaily: .*start.*\n", done.stderr)


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_signal_stops_the_whole_backfill(tmp_path, workers):
    (tmp_path / "slow.py").write_text(SLOW_TOKENIZER)
    arguments = backfill_arguments(nights_of(tmp_path, 5)[0], tokenizer="slow:split")
    with subprocess.Popen(
        [*COMMAND, *arguments, "--workers", workers],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
    ) as backfill:
        while not (tmp_path / "started").exists() and backfill.poll() is None:
            time.sleep(0.02)
        backfill.terminate()
        said = backfill.communicate(timeout=60)[1]
    assert said == "error: stopped by SIGTERM. Run the job again to resume.\n"
    assert backfill.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize("spelling", ["{date:%Y/%m}", "{date:%%Y/%%m}"])
def test_a_date_format_in_luigi_cfg(tmp_path, spelling):
    (tmp_path / "luigi.cfg").write_text(f"[TFIDF]\nout = ${{TOP}}/{spelling}\n")
    done = command("TFIDF", "--date", "2027-01-31", cwd=tmp_path, env={"TOP": "scores"})
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "scores/2027/01/stats.json").exists()
    unset = command("TFIDF", "--date", "2027-01-31", cwd=tmp_path)
    assert unset.returncode == 2
    assert re.fullmatch(r"error: out under \[TFIDF\].*TOP.*\n", unset.stderr)


def test_a_workers_timeout_keeps_the_exit_codes_and_is_reported(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_TOKENIZER)
    (tmp_path / "luigi.cfg").write_text("[worker]\ntimeout = 2\n")
    missing = command("TFIDF", "--corpus", "missing.txt", cwd=tmp_path)
    assert (missing.returncode, missing.stderr.count("\n")) == (3, 1)
    slow = command("TFIDF", "--tokenizer", "slow:split", cwd=tmp_path, env={"PYTHONPATH": "."})
    assert slow.returncode == 1
    assert re.fullmatch("error: .*timed out after 2 seconds.*\n", slow.stderr)


@pytest.mark.parametrize("flag", ["--force", "--dry-run"])
def test_check_complete_on_run(tmp_path, flag):
    (tmp_path / "luigi.cfg").write_text("[worker]\ncheck_complete_on_run = true\n")
    done = command("TFIDF", flag, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


def test_no_control_code_in_a_files_name_reaches_the_terminal(tmp_path):
    (tmp_path / "a\x1b[2J\n.txt").write_bytes(b"\xff")
    failed = command("TFIDF", "--corpus", ".", "--out", "out", cwd=tmp_path)
    assert re.fullmatch(r"error: .*a\\x1b\[2J .txt:1: .*\n", failed.stderr)
    assert "o\\x1b[2J" in command("TFIDF", "--out", "o\x1b[2J", cwd=tmp_path).stdout


def test_ctrl_c_while_the_libraries_load(tmp_path):
    (tmp_path / "pyarrow.py").write_text("import os, time; os.kill(os.getpid(), 2); time.sleep(9)")
    done = command("TFIDF", cwd=tmp_path, env={"PYTHONPATH": "."})
    assert done.stderr == "error: stopped by SIGINT. Run the job again to resume.\n"
    assert done.returncode == 130


@pytest.mark.parametrize("words", ["luigi --module pipeline TFIDF", "tfidf search out bees"])
def test_too_few_addresses(tmp_path, words):
    done = execute("sh", "-c", f"ulimit -v 500000; {BIN}/{words}", cwd=tmp_path)
    assert done.returncode == 1
    assert re.fullmatch("error: `ulimit -v` allows only 488 MB.*\n", done.stderr)
    advised = f"ulimit -d 1000000; {BIN}/luigi --module pipeline TFIDF --out out && {BIN}/{words}"
    assert execute("sh", "-c", advised, cwd=tmp_path).returncode == 0
