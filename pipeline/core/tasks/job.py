"""The root task of a job, which publishes what its iterations have made."""

import datetime
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from pipeline.core.keys import key_of
from pipeline.core.storage.layout import STATS
from pipeline.core.storage.output import in_the_way
from pipeline.core.storage.publishing import Publication, finish_swap, publish
from pipeline.core.tasks import command, listing
from pipeline.core.tasks.base import guarded
from pipeline.core.tasks.builds import (
    current_worker,
    one_call,
)
from pipeline.core.tasks.claims import holding
from pipeline.core.tasks.freshness import Freshness, JobPlan
from pipeline.core.tasks.options import flag
from pipeline.core.tasks.plan import Plan
from pipeline.core.tasks.progress import set_status
from pipeline.core.tasks.targets import ResultsTarget
from pipeline.errors import PipelineError, UsageError, explained

_REASONS_SHOWN = 10


class Job(Freshness[JobPlan], is_base=True):
    def publication(self) -> Publication:
        raise NotImplementedError

    def requires(self) -> Any:
        return self.last_iterations()

    def output(self) -> Any:
        return ResultsTarget(lambda: self.plan.out.root, self.has_results)

    @guarded
    def run(self) -> None:
        plan = self.plan
        if type(self).run is not Job.run:
            self._catch_up()
        with self.holding_output(is_last=True):
            summary = self.describe_no_work() if self.is_published() else self._publish()
            run = self._run_key(self.listing().result.key)
            listing.keep_origin(plan, run, self._day(), self._all_upstream())
            manifests = {task.output().name for task in self.iterations()}
            plan.workspace.keep_only({listing.listing_name(plan), *manifests})
            plan.out.settle(f"{key_of(*plan.chosen)} {uuid.uuid4().hex}")
        self.say(summary + command.how_to_watch())

    def _catch_up(self) -> None:
        """A subclass's `run`, or a task that it yielded, may have changed what the job reads."""
        found = self._find_listing()
        is_same = found and (
            self.plan.piped or found.result.key == listing.input_key(self.plan, self._input())
        )
        if not (is_same and all(task.is_done() for task in self.last_iterations())):
            for task in self.iterations():
                task.run()

    def _publish(self) -> str:
        self.plan.out.check_owner(self.plan.job, self.plan.names, self.plan.is_sample)  # once more
        plan, results, listed = self.plan, self.publication(), self.listing().result
        run, left_out = self._run_key(listed.key), results.left_out
        left_out.include(listed.left_out)
        stats: dict[str, Any] = {"job": plan.job, "run": run, **results.stats}
        stats |= {"left_out": left_out, "sample": plan.is_sample}
        stats["input"] = listing.keep_with_run(plan, self.listing(), run)
        publish(plan.out, self.workspace, replace(results, stats=stats))
        headline, *rest = results.summary.split("\n")
        plural = "s" * (left_out.count != 1)
        note = [f"Left out {left_out.count:,} file{plural}: see left_out in {STATS}"]
        commonest = sorted(left_out.reasons.items(), key=lambda pair: -pair[1])[:_REASONS_SHOWN]
        note += [f"  {count:,}: {reason}" for reason, count in commonest]
        set_status(self, summary := "\n".join([headline, *note * bool(left_out.count), *rest]))
        seconds = time.monotonic() - self._started()
        return f"{summary}\n\nResults in {plan.out.root} ({seconds:.1f} s){self._sample_note()}"

    def _sample_note(self) -> str:
        option = flag(self.input_option)
        return self.plan.is_sample * (
            f"\nThese results are of the bundled sample. For your own input, give {option} PATH, "
            f"or {option} - to read a pipe."
        )

    def essentials(self) -> list[Any]:
        if current_worker():  # With parallel scheduling, its first look was in another process.
            with suppress(PipelineError), explained(), one_call():
                self.has_results() or self.is_listed()
        return self.last_iterations()

    @contextmanager
    def holding_output(self, is_last: bool) -> Iterator[None]:
        plan = self.plan
        holder = f"{self.task_id} {plan.out.root}"  # A subclass's `run` may set another `out`.
        with holding(holder, lambda: plan.out.claim(plan.job, plan.names, plan.is_sample), is_last):
            if (found := plan.workspace.root.stat()) and found.is_link:
                raise in_the_way(plan.workspace.root)
            finish_swap(plan.out)  # if a crash cut one short
            plan.workspace.clear_scratch()
            try:
                yield
            finally:
                with suppress(OSError):
                    plan.workspace.clear_scratch()

    def describe_no_work(self) -> str:
        root = self.plan.out.root
        return f"Nothing to do: {self.task_family} is up to date in {root}{self._sample_note()}"

    def describe_work(self, *tasks: Any) -> str:
        pending = [task for task in tasks or [*self.iterations(), self] if not task.is_done()]
        names = ", ".join(task.task_family for task in [*self._pending_upstream(), *pending])
        self.plan.out.check_private()
        self.plan.out.check_owner(self.plan.job, self.plan.names, self.plan.is_sample)
        if self._pending_upstream():
            return f"Would run {names}"
        if self.plan.piped:
            return f"Would run {names}\nInput: {self.plan.shown_input}. A dry run reads none of it."
        self.check_input()
        return f"Would run {names}\n{listing.describe_changes(self.plan, self.files())}"

    @classmethod
    def sections(cls) -> list[str]:
        """A subclass has its parent's settings too."""
        jobs = (kind for kind in cls.__mro__ if issubclass(kind, Job))
        return [kind.get_task_family() for kind in jobs if kind is cls or kind._visible_in_registry]

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: Any) -> list[tuple[str, Any]]:
        values = super().get_param_values(params, args, kwargs)
        usual = ("out", f"output/{cls.plan_type.job}")
        return [usual if value == ("out", None) else value for value in values]

    @classmethod
    def bulk_complete(cls, dates: Iterable[datetime.date]) -> list[datetime.date]:
        """RangeDaily calls this with a function that makes one night's task in place of `cls`."""
        make: Callable[..., Job[Plan]] = cls
        nights = {date: make(date=date) for date in dates}
        if not all(night._is_dated() for night in nights.values()):
            raise UsageError(
                "every night of a backfill would replace the last. Put {date} in --out, "
                "such as output/{date}."
            )
        return [date for date, night in nights.items() if night.is_done()]
