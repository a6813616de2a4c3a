"""Running the jobs as users do, and reading what they publish."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import luigi
import pyarrow.parquet as pq
import pytest

from pipeline import TFIDF

REPOSITORY = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
COMMAND = [str(BIN / "luigi"), "--module", "pipeline"]


def shared(name):
    path = REPOSITORY.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs the reference data in ../shared/data/{name}")
    return path


def build(task):
    """Run a task in this process. Raises what it failed with, and returns the tasks that ran."""
    _failures.clear()
    _ran.clear()
    succeeded = luigi.build([task], local_scheduler=True, log_level="CRITICAL")
    if _failures:
        raise _failures[0]
    assert succeeded
    return list(_ran)


def score(corpus, out, **options):
    build(TFIDF(corpus=str(corpus), out=str(out), **options))
    return Published(out)


def command(*arguments, cwd, **keywords):
    return execute(*COMMAND, *arguments, cwd=cwd, **keywords)


def own_module(*arguments, cwd, **keywords):
    """Run a task of the user's own `mine.py`."""
    words = [BIN / "luigi", "--module", "mine", *arguments]
    return execute(*words, cwd=cwd, env={"PYTHONPATH": str(cwd)}, **keywords)


def program(source, cwd, **keywords):
    done = execute(sys.executable, "-c", textwrap.dedent(source), cwd=cwd, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


def execute(*arguments, cwd, **keywords):
    environment = {**os.environ, **keywords.pop("env", {})}
    words = list(map(str, arguments))
    return subprocess.run(
        words, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300, **keywords
    )


class Published:
    """A result folder, read with nothing of the product's."""

    def __init__(self, out):
        self.out = Path(out)
        self.stats = json.loads((self.out / "stats.json").read_text())

    def rows(self, folder):
        parts = sorted((self.out / folder).glob("part-*.parquet"))
        return [tuple(row.values()) for part in parts for row in pq.read_table(part).to_pylist()]

    @property
    def scores(self):
        return self._by_posting(3)

    @property
    def counts(self):
        return self._by_posting(2)

    @property
    def documents(self):
        return self.rows("documents")

    @property
    def rejects(self):
        lines = (self.out / "rejects.jsonl").read_text().splitlines()
        return [(reject["file"], reject["line"]) for reject in map(json.loads, lines)]

    def contents(self):
        return self.rows("scores"), self.documents, sorted(self.rows("terms"))

    def _by_posting(self, column):
        rows = self.rows("scores")
        values = {row[:2]: row[column] for row in rows}
        assert len(values) == len(rows), "a term stands twice in one document"
        return values


_failures, _ran = [], []
luigi.Task.event_handler(luigi.Event.FAILURE)(lambda _, error: _failures.append(error))
luigi.Task.event_handler(luigi.Event.SUCCESS)(lambda task: _ran.append(task.task_family))
