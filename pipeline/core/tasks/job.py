"""The root task of a job, which publishes what its iterations have made."""

import datetime
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import luigi

from pipeline.core.storage.layout import STATS
from pipeline.core.storage.location import Location
from pipeline.core.storage.output import Stats
from pipeline.core.tasks import command_line
from pipeline.core.tasks.base import Iteration, PlannedTask
from pipeline.core.tasks.options import Options
from pipeline.core.tasks.plan import Plan
from pipeline.core.tasks.progress import tell_scheduler
from pipeline.errors import UsageError


@dataclass(frozen=True)
class Publication:
    stats: Stats
    folders: dict[str, Location]  # moved out of the workspace
    files: dict[str, Iterable[bytes]]
    summary: str  # for the terminal and the scheduler


@dataclass(frozen=True)
class ResultsTarget(luigi.Target):  # type: ignore[misc]
    """A run's stats.json, on local disk or HDFS. It exists while the files it names are whole."""

    plan: Plan

    @property
    def path(self) -> str:
        return (self.plan.out.root / STATS).url

    def __str__(self) -> str:
        return self.path

    def exists(self) -> bool:
        return self.plan.only_lost_input() or self.plan.out.holds(self.plan.key)


class Job(PlannedTask):
    def last_iterations(self) -> list[Iteration[Any]]:
        raise NotImplementedError

    def publication(self) -> Publication:
        raise NotImplementedError

    def output(self) -> ResultsTarget:
        return ResultsTarget(self.current_plan())

    def is_done(self) -> bool:
        return self._is_published() and self.plan.out.is_settled()

    def needs(self) -> list[Iteration[Any]]:
        """Nothing, if there is only a failed run's debris to clear."""
        return [] if self._is_published() else self.last_iterations()

    def work(self) -> None:
        plan = self.plan
        summary = self.describe_no_work()
        # Taking the lock may have finished a crashed run's swap, after these were scheduled.
        is_staged = plan.present_files and all(task.is_done() for task in self.last_iterations())
        if is_staged or not self._is_published():
            published = self.publication()
            plan.record_inputs()
            stats = {"job": plan.job, "run": plan.key, **published.stats, "sample": plan.is_sample}
            plan.out.publish(stats, published.folders, published.files)
            seconds = time.monotonic() - plan.started
            summary = f"{published.summary}\n\nResults in {plan.out.root} ({seconds:.1f} s)"
            tell_scheduler(self.set_status_message, published.summary)
        if plan.present_files and plan.out.holds(plan.key):
            plan.workspace.keep_only(
                set().union(*(task.lineage() for task in self.last_iterations()))
            )
        plan.out.settle()
        command_line.say(self, summary + command_line.how_to_watch())

    @classmethod
    def bulk_complete(cls, dates: Iterable[datetime.date]) -> list[datetime.date]:
        """RangeDaily calls this with a function that makes one night's task in place of `cls`."""
        make: Callable[..., Job] = cls
        nights = [make(date=date) for date in dates]
        if any("{date" not in (Options(night).text("out") or "") for night in nights):
            error = UsageError(
                "every night of a backfill would replace the last. Put {date} in --out, "
                "such as output/{date}."
            )
            command_line.report(error)  # Luigi would only log it, as a warning.
            raise error
        return [night.date for night in nights if night.complete()]

    def _is_published(self) -> bool:
        return not self.plan.force and self.output().exists()
