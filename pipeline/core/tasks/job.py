"""The root task of a job, which publishes what its iterations have made."""

import datetime
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar

from pipeline.core.keys import digest, key_of
from pipeline.core.storage.file_list import FileList, Input, MissingInputError
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.layout import STATS
from pipeline.core.storage.output import in_the_way
from pipeline.core.storage.publishing import Publication, finish_swap, publish
from pipeline.core.storage.seals import are_intact
from pipeline.core.storage.workspace import Workspace
from pipeline.core.tasks import command, listing
from pipeline.core.tasks.base import Task, guarded
from pipeline.core.tasks.builds import (
    Memory,
    build_memory,
    call_memory,
    current_worker,
    glancing,
    is_fresh,
    is_glancing,
    is_remade,
    once,
    one_call,
)
from pipeline.core.tasks.claims import holding, release
from pipeline.core.tasks.listing import Listed, Listing
from pipeline.core.tasks.plan import Plan
from pipeline.core.tasks.progress import set_status
from pipeline.core.tasks.references import tasks_in
from pipeline.core.tasks.targets import ResultsTarget
from pipeline.errors import PipelineError, StorageError, UsageError, explained

JobPlan = TypeVar("JobPlan", bound=Plan)
Kind = TypeVar("Kind")


class Job(Task, Generic[JobPlan], is_base=True):
    """It is complete while what it requires is complete, and its input is as it was."""

    plan_type: type[JobPlan]
    input_option: ClassVar[str]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._made: Memory = {}

    def last_iterations(self) -> list[Any]:
        """Those whose results are published."""
        raise NotImplementedError

    def list_input(self) -> Input:
        raise NotImplementedError

    def publication(self) -> Publication:
        raise NotImplementedError

    def published_with(self) -> list[object]:
        """The ingredients of the results, other than the iterations and the settings."""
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
            listing.keep_upstream(plan, run, [task.task_id for task in self.upstream()])
            manifests = {task.output().name for task in self.iterations()}
            plan.workspace.keep_only({listing.listing_name(plan), *manifests})
            plan.out.settle(f"{key_of(*plan.chosen)} {uuid.uuid4().hex}")
        self.say(summary + command.how_to_watch())

    def _catch_up(self) -> None:
        """A subclass's `run`, or a task that it yielded, may have changed the input by now."""
        if listing.input_key(self.plan, self._input()) != self.listing().result.key:
            for task in self.iterations():
                task.run()

    def on_failure(self, exception: BaseException) -> str:
        release(self.task_id)
        return super().on_failure(exception)

    def _publish(self) -> str:
        self.plan.out.check_owner(self.plan.job, self.plan.names, self.plan.is_sample)  # once more
        plan, results, listed = self.plan, self.publication(), self.listing().result
        run, left_out = self._run_key(listed.key), results.left_out
        left_out.include(listed.left_out)
        stats = {"job": plan.job, "run": run, **results.stats}
        stats |= {"left_out": left_out, "sample": plan.is_sample}
        listing.keep_with_run(plan, self.listing(), run)
        publish(plan.out, self.workspace, replace(results, stats=stats))
        headline, *rest = results.summary.split("\n")
        plural = "s" * (left_out.count != 1)
        note = f"Left out {left_out.count:,} file{plural}: see left_out in {STATS}"
        set_status(self, summary := "\n".join([headline, *[note] * bool(left_out.count), *rest]))
        seconds = time.monotonic() - self._started()
        return f"{summary}\n\nResults in {plan.out.root} ({seconds:.1f} s)"

    @property
    def plan(self) -> JobPlan:
        def read() -> JobPlan:
            options = self.options()
            return self.plan_type(options, getattr(options, self.input_option))

        return once(call_memory(), ("plan", id(self)), read)

    @property
    def workspace(self) -> Workspace:
        """Where this run writes, for no more readers than its input has."""
        workspace: Workspace = self.plan.workspace
        return replace(workspace, readers=self.listing().result.readers)

    def iteration(self, kind: type[Kind]) -> Kind:
        """Not from Luigi's cache, which would take a job with other --cores for this one."""
        made: Kind = once(self._made, kind.__name__, lambda: type.__call__(kind, job=self))
        return made

    def iterations(self) -> list[Any]:
        """All of them, in the order in which they run."""
        return list(dict.fromkeys(t for last in self.last_iterations() for t in last.lineage()))

    def essentials(self) -> list[Any]:
        if current_worker():  # With parallel scheduling, its first look was in another process.
            with suppress(PipelineError), explained(), one_call():
                self.has_results() or self.is_listed()
        return self.last_iterations()

    def upstream(self) -> list[Any]:
        """The tasks that must be done before the input is listed."""
        added = build_memory().get(("upstream", self.task_id), [])
        named = tasks_in([getattr(self, self.input_option), self.requires(), added])
        return [task for task in dict.fromkeys(named) if getattr(task, "owner", None) is not self]

    @contextmanager
    def holding_output(self, is_last: bool) -> Iterator[None]:
        plan = self.plan
        with holding(
            self.task_id, lambda: plan.out.claim(plan.job, plan.names, plan.is_sample), is_last
        ):
            if (found := plan.workspace.root.stat()) and found.is_link:
                raise in_the_way(plan.workspace.root)
            finish_swap(plan.out)  # if a crash cut one short
            plan.workspace.clear_scratch()
            try:
                yield
            finally:
                with suppress(OSError):
                    plan.workspace.clear_scratch()

    def files(self) -> FileList:
        return self._input().files

    def fix_input(self) -> None:
        call_memory()["listing", id(self)] = listing.save_listing(self.plan, self._input())

    def _input(self) -> Input:
        return once(call_memory(), ("input", id(self)), self.list_input)

    def listing(self) -> Listing:
        if found := self._find_listing():
            return found
        raise StorageError(f"{self.plan.workspace.root} lost its files. Run the job again.")

    def is_listed(self) -> bool:
        """Whether the stored listing is the one for this build to work on."""

        def is_current() -> bool:
            if not (found and are_intact(self.plan.workspace.root, found.files)):
                return False
            is_same = self._current_input() == found.result.key
            return is_same and (self.is_published() or self.iterations()[0].output().is_stored())

        found = self._find_listing()
        stamp = found.stamp if found else None
        return is_fresh(("listed", self.task_id), stamp, is_current) and found is not None

    def resumes(self) -> bool:
        """Whether the listing, and so any work that has its stamp, may be from an earlier build."""
        return not is_remade(("listed", self.task_id))

    def is_published(self) -> bool:
        """Whether the results are those of the stored listing. If forced, of this build too."""
        is_wanted = not self.plan.force or self.has_results()
        return is_wanted and self.plan.out.holds(self._run_key(self.listing().result.key))

    def has_results(self) -> bool:
        def is_current() -> bool:
            if plan.force or not plan.out.stats():
                return False
            if self._is_finished_night():
                return True
            key = plan.out.is_settled() and self._current_input()
            return bool(key and plan.out.holds(self._run_key(key)))

        plan = self.plan
        self._started()
        build_memory().setdefault(("job", plan.out.root.url), self)
        stamp = plan.out.stamp()
        is_own = stamp.startswith(key_of(*plan.chosen))
        return is_fresh(("results", self.task_id), stamp if is_own else None, is_current)

    def describe_no_work(self) -> str:
        return f"Nothing to do: {self.task_family} is up to date in {self.plan.out.root}"

    def describe_work(self, *tasks: Any) -> str:
        pending = [task for task in tasks or [*self.iterations(), self] if not task.is_done()]
        names = ", ".join(task.task_family for task in [*self._pending_upstream(), *pending])
        if self._pending_upstream():
            return f"Would run {names}"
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

    def _is_dated(self) -> bool:
        return "{date" in str(self.out)

    def _is_finished_night(self) -> bool:
        """Retention may remove a night's input, and that is no reason to score it again."""
        if not self._is_dated():
            return False
        try:
            present: Iterable[InputFile] = self.files()
        except MissingInputError as missing:
            present = missing.present
        if not listing.has_only_lost_input(self.plan, present):
            return False
        pending = (task.task_id for task in self._pending_upstream())
        return not any(True for _ in present) or listing.was_required(self.plan, pending)

    def _pending_upstream(self) -> list[Any]:
        if is_glancing():
            return []
        upstream = self.upstream()
        with glancing():
            return [task for task in upstream if not task.complete()]

    def _current_input(self) -> str | None:
        """The key of the input as this build finds it. None if the run must not go by that."""

        def find() -> str | None:
            if self.plan.force or self._pending_upstream():
                return None
            with suppress(MissingInputError):
                return listing.input_key(self.plan, self._input())
            return None

        return once(build_memory(), ("input", self.task_id), find)

    def _find_listing(self) -> Listing | None:
        name, load = listing.listing_name(self.plan), self.plan.workspace.load
        return once(call_memory(), ("listing", id(self)), lambda: load(name, Listed))

    def _run_key(self, input_key: str) -> str:
        recipes = [task.output().recipe for task in self.last_iterations()]
        return digest(recipes, key_of(*self.plan.chosen, *self.published_with()), input_key)

    def _started(self) -> float:
        return once(build_memory(), ("started", self.task_id), time.monotonic)
