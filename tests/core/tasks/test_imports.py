"""The package as a guest in a user's program."""

import subprocess
import sys

import pytest

from tests.support.jobs import Published, own_module, program

MINE = """
import logging, os, pathlib, signal
import luigi, pipeline

class Job(luigi.Task):
    def output(self):
        return luigi.LocalTarget(self.task_family)
    def run(self):
        self.output().open("w").close()

class Scores(Job):
    pass

class Index(Job):
    def run(self):
        yield pipeline.Index(corpus=str(pathlib.Path("mine.py").resolve()))
        super().run()

class Subclass(pipeline.TFIDF):
    def run(self):
        super().run()
        print(luigi.interface.core().workers, logging.getLogger("luigi-interface").level,
              signal.getsignal(signal.SIGTERM) is signal.SIG_DFL, os.getpid() != PARENT)

PARENT = os.getpid()
"""


@pytest.mark.parametrize("imports", ["pipeline, luigi", "luigi, pipeline"])
@pytest.mark.parametrize("arguments", ["TFIDF --local-scheduler", "--module pipeline Services"])
def test_luigi_finds_the_tasks_whichever_is_imported_first(tmp_path, imports, arguments):
    program(f"import {imports}; assert luigi.run({arguments.split()})", tmp_path)
    assert len(list(tmp_path.glob("output/*/stats.json"))) == 1


def test_importing_and_running_change_nothing_global(tmp_path):
    source = """
        import gc, logging, os, signal, sys, warnings
        import numpy, pyarrow.parquet, pyarrow.compute, llvmlite.binding, numba
        import pipeline
        assert "luigi" not in sys.modules
        import luigi
        assert "pipeline" not in repr(sys.meta_path)

        def state():
            config = luigi.configuration.get_config()
            return repr([
                {name: dict(config[name]) for name in config}, dict(os.environ), sys.meta_path,
                warnings.filters, logging.getLogger("luigi-interface").filters,
                signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT),
                gc.isenabled(), gc.get_freeze_count(), vars(luigi.retcodes.retcode()),
                luigi.Task._event_callbacks, pyarrow.default_memory_pool().backend_name,
            ])

        import luigi.retcodes
        sys.argv[1:] = ["--module", "pipeline", "TFIDF"]
        before = state()
        assert luigi.build([pipeline.TFIDF(), pipeline.Services()], local_scheduler=True)
        assert state() == before
    """
    assert program(source, tmp_path) == ""


@pytest.mark.parametrize("name", ["Job", "Scores", "Index"])
def test_a_users_task_may_have_a_name_of_ours(tmp_path, name):
    (tmp_path / "mine.py").write_text(MINE)
    done = own_module(name, "--local-scheduler", cwd=tmp_path)
    assert (tmp_path / name).exists(), done.stderr


def test_a_users_module_keeps_the_users_choices(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    done = own_module("Subclass", "--workers", 4, "--local-scheduler", cwd=tmp_path)
    assert done.stdout == "4 10 True True\n"
    assert "Luigi Execution Summary" in done.stderr
    assert Published(tmp_path / "output/tfidf").stats["documents"] == 6


def test_the_jobs_are_imported_without_pandas():
    """Any Arrow array that a module makes as it loads brings pandas in, and slows every start."""
    program = "import sys; from pipeline import TFIDF, Services; assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
