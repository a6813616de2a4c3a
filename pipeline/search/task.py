"""The task that builds the search index ahead of the first search."""

from dataclasses import dataclass
from typing import Any

import luigi

from pipeline.core.engines import start_engine, workspace_for
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.tasks import command_line
from pipeline.core.tasks.base import PlannedTask
from pipeline.core.tasks.options import Option, Options
from pipeline.core.tasks.progress import TaskMonitor
from pipeline.errors import UsageError
from pipeline.search.building import build_index
from pipeline.search.index_files import find_index, home_of
from pipeline.tfidf.tasks.job import TFIDF
from pipeline.tfidf.tasks.options import CorpusOptions
from pipeline.tfidf.tasks.plan import CorpusPlan


class IndexPlan(CorpusPlan):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        names = (name for name, value in vars(CorpusOptions).items() if isinstance(value, Option))
        self.runs_job = any(map(options.text, names))

    def claim(self) -> None:
        """The index has a lock of its own, so building it keeps no job waiting."""

    def describe_changes(self) -> str:
        return super().describe_changes() if self.runs_job else f"Results: {self.out.root}"

    def awaits_job(self) -> bool:
        return self.runs_job and not (self.only_lost_input() or self.out.holds(self.key))

    def snapshot(self) -> Snapshot:
        snapshot = Snapshot.read(self.out.root, Snapshot.hold)
        if snapshot.stats["job"] != self.job:
            raise UsageError(f"{self.out.root} does not hold TFIDF results, so it has no index.")
        return snapshot


@dataclass(frozen=True)
class IndexTarget(luigi.Target):  # type: ignore[misc]
    plan: IndexPlan

    def exists(self) -> bool:
        if self.plan.awaits_job():
            return False
        snapshot = self.plan.snapshot()
        return find_index(home_of(snapshot), snapshot.stats) is not None


class Index(CorpusOptions, PlannedTask):
    """Indexes the results in --out. Given any of TFIDF's options, it requires that job first."""

    plan: IndexPlan

    def make_plan(self, options: Options) -> IndexPlan:
        return IndexPlan(options)

    def output(self) -> IndexTarget:
        self.current_plan()
        return IndexTarget(self.plan)

    def is_done(self) -> bool:
        return self.output().exists() and not self.plan.force

    def needs(self) -> list[Any]:
        if not self.plan.awaits_job():
            return []
        job = self.clone(TFIDF, force=None, attempt=self.plan.attempt)
        job.current_plan()
        return [job]

    def work(self) -> None:
        plan, snapshot = self.plan, self.plan.snapshot()
        home = home_of(snapshot)
        workspace = workspace_for(plan.engine, OutputFolder(home), plan.work_dir)
        counts = f"{snapshot.stats['scores']:,} scores of {snapshot.stats['terms']:,} terms"
        with TaskMonitor(self, "Index", show_bar=command_line.is_talking(self)) as monitor:
            engine = start_engine(plan.engine, workspace, plan.cores, monitor)
            build_index(snapshot, home, engine, workspace, plan.force)
            monitor.finish(counts)
        command_line.say(self, f"Indexed {counts} in {plan.out.root}")
