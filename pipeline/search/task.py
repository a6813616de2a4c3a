"""The task that builds the search index ahead of the first search."""

from contextlib import suppress
from functools import partial
from typing import Any

from pipeline.core.engines import start_engine, workspace_for
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.tasks import command
from pipeline.core.tasks.base import Task, guarded
from pipeline.core.tasks.builds import build_memory, call_memory, is_fresh, once
from pipeline.core.tasks.options import Option, given
from pipeline.core.tasks.progress import TaskMonitor
from pipeline.core.tasks.references import Reference, task_from, tasks_in
from pipeline.core.tasks.targets import ResultsTarget
from pipeline.errors import PipelineError, UsageError
from pipeline.search.building import build_index
from pipeline.search.index_files import find_index, home_of
from pipeline.tfidf.tasks.job import TFIDF
from pipeline.tfidf.tasks.options import CorpusOptions

_CORPUS_OPTIONS = [name for name, value in vars(CorpusOptions).items() if isinstance(value, Option)]


class Index(CorpusOptions, Task):
    """Indexes the results in --out. Given any of TFIDF's options, it requires that job first."""

    job = Reference("From Python: a TFIDF task to require and index, in place of its options")

    def requires(self) -> Any:
        with suppress(PipelineError):
            has_job = self.job or given(self, *_CORPUS_OPTIONS) or self._scheduled_job()
            return [self._tfidf] if has_job else []
        return []

    def output(self) -> Any:
        return ResultsTarget(lambda: self._tfidf.plan.out.root, self._has_index)

    @guarded
    def run(self) -> None:
        """The index has a lock of its own, so building it keeps no job waiting."""
        plan, snapshot = self._tfidf.plan, self._snapshot()
        home, engine = home_of(snapshot), self.options().engine or plan.engine
        snapshot.folder.check_private()
        workspace = workspace_for(engine, OutputFolder(home), plan.work_dir)
        counts = f"{snapshot.stats['scores']:,} scores of {snapshot.stats['terms']:,} terms"
        with TaskMonitor(
            self, command.is_running() and not self._job_of_options().quiet
        ) as monitor:
            runner = start_engine(engine, workspace, self.cores or plan.cores, monitor)
            build_index(snapshot, home, runner, workspace, bool(self.force))
            monitor.finish(counts)
        self.say(f"Indexed {counts} in {plan.out.root}")

    def essentials(self) -> list[Any]:
        jobs: list[Any] = Index.requires(self)
        added = [task for task in tasks_in(self.requires()) if task not in jobs]
        if added and given(self, *_CORPUS_OPTIONS):  # by a subclass, and perhaps to the corpus
            build_memory()["upstream", self._tfidf.task_id] = added
        return jobs

    def describe_no_work(self) -> str:
        return f"Nothing to do: {self.task_family} is up to date in {self._tfidf.plan.out.root}"

    def describe_work(self) -> str:
        for job in self.essentials():
            if not job.is_done():
                return str(job.describe_work(*job.iterations(), job, self))
        return f"Would run {self.task_family}\nResults: {self._snapshot().folder.root}"

    @property
    def _tfidf(self) -> TFIDF:
        job = task_from(self.job) if isinstance(self.job, str) else self.job
        found: TFIDF = job or self._scheduled_job() or self._job_of_options()
        return found

    def _job_of_options(self) -> TFIDF:
        clone = partial(self.clone, TFIDF, force=False, quiet=self.quiet or None)
        job: TFIDF = once(call_memory(), ("job of", id(self)), clone)
        return job

    def _scheduled_job(self) -> TFIDF | None:
        """One of this build that writes these results, and has the options that were given here."""

        def find() -> TFIDF | None:
            job = build_memory().get(("job", self._job_of_options().plan.out.root.url))
            if not isinstance(job, TFIDF) or type(self).requires is not Index.requires:
                return None
            own = given(self.options(), *_CORPUS_OPTIONS)
            return job if own == given(job.options(), *own) else None

        return once(build_memory(), ("scheduled job", self.task_id), find)

    def say(self, text: str) -> None:
        if not self._job_of_options().quiet:
            command.say(text)

    def _has_index(self) -> bool:
        jobs_are_done = all(job.is_done() for job in self.essentials())
        stamp = None
        if self._tfidf.plan.out.stats():
            snapshot = self._snapshot()
            manifest = find_index(home_of(snapshot), snapshot.stats, check=True)
            stamp = manifest.stamp if manifest else None
        is_wanted = is_fresh(("index", self.task_id), stamp, lambda: not self.force)
        return jobs_are_done and is_wanted and stamp is not None

    def _snapshot(self) -> Snapshot:
        root = self._tfidf.plan.out.root
        if (snapshot := Snapshot.read(root, Snapshot.hold)).stats["job"] != "tfidf":
            raise UsageError(f"{root} does not hold TFIDF results, so it has no index.")
        return snapshot
