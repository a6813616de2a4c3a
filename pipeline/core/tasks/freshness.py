"""A job's input, and whether its listing and its results are still those of that input."""

import datetime
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar

import luigi
from luigi.task import flatten

from pipeline.core.keys import digest, key_of
from pipeline.core.storage.file_list import FileList, Input, MissingInputError
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.seals import are_intact
from pipeline.core.storage.standard_input import DASH
from pipeline.core.storage.workspace import Workspace
from pipeline.core.tasks import listing
from pipeline.core.tasks.base import Task
from pipeline.core.tasks.builds import (
    Memory,
    build_memory,
    call_memory,
    is_fresh,
    is_remade,
    once,
    one_call,
)
from pipeline.core.tasks.listing import Listed, Listing
from pipeline.core.tasks.plan import Plan
from pipeline.core.tasks.references import tasks_in
from pipeline.errors import InputError, PipelineError, StorageError, explained

JobPlan = TypeVar("JobPlan", bound=Plan)
Kind = TypeVar("Kind")

# To a scheduler, jobs on the standard input of two programs must not be one job.
_THIS_PROGRAM = f"_{uuid.uuid4().hex[:8]}"


class Freshness(Task, Generic[JobPlan], is_base=True):
    """A job is complete while what it requires is complete, and its input is as it was."""

    plan_type: type[JobPlan]
    input_option: ClassVar[str]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._made: Memory = {}
        if DASH in flatten(getattr(self, self.input_option)):
            self.task_id += _THIS_PROGRAM

    def last_iterations(self) -> list[Any]:
        """Those whose results are published."""
        raise NotImplementedError

    def list_input(self) -> Input:
        raise NotImplementedError

    def published_with(self) -> list[object]:
        """The ingredients of the results, other than the iterations and the settings."""
        raise NotImplementedError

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

    def upstream(self) -> list[Any]:
        """The tasks that must be done before the input is listed."""
        return self._without_past_nights(self._all_upstream())

    def _all_upstream(self) -> list[Any]:
        added = build_memory().get(("upstream", self.task_id), [])
        named = tasks_in([getattr(self, self.input_option), self.requires(), added])
        return [task for task in dict.fromkeys(named) if getattr(task, "owner", None) is not self]

    def _requires(self) -> list[Any]:
        return self._without_past_nights(super()._requires())

    def _without_past_nights(self, tasks: list[Any]) -> list[Any]:
        """A chain of nights has no end, and retention removes its start. So results cut it."""
        with suppress(PipelineError), explained(), one_call():
            if tasks and self._day() and self._has_own_results():
                return [kept for task in tasks for kept in self._still_needed(task)]
        return tasks

    def _still_needed(self, task: Any) -> list[Any]:
        if isinstance(task, Freshness):
            return [] if self._is_past_night(task) else [task]
        required = tasks_in(task.requires())
        if isinstance(task, luigi.WrapperTask):
            kept = self._without_past_nights(required)
            return [task] if kept == required else kept
        # An Index follows its job. A user's task stays for as long as it can still be run.
        nights = [night for night in required if self._is_past_night(night)]
        is_cut = any(isinstance(task, Task) or not n.plan.out.last_stats() for n in nights)
        return [] if is_cut else [task]

    def _is_past_night(self, task: Any) -> bool:
        return isinstance(task, Freshness) and "" < task._day() < self._day()

    def _day(self) -> str:
        """Its `date`, or else any date among a subclass's parameters. Empty if it has none."""
        values = [self.date, *self.param_kwargs.values()]
        return next((str(value) for value in values if isinstance(value, datetime.date)), "")

    def _has_own_results(self) -> bool:
        """Sound or not, but this night's, where several nights take turns in one folder."""
        if (origin := listing.origin_of(self.plan)) and origin.day:
            return origin.day == self._day()
        return self._is_dated() and self.plan.out.last_stats() is not None

    def files(self) -> FileList:
        return self._input().files

    def check_input(self) -> None:
        """A night's scores may be all that is left of its input, so only --force drops any."""
        plan = self.plan
        if plan.force or not self._is_night_with_results():
            return
        if listing.has_all_input(plan, self.files()):
            return
        if not self._has_intact_results():
            raise InputError(
                f"the results in {plan.out.root} are damaged, and some of their input is "
                "gone. Restore either, or give --force to score what is left."
            )
        raise InputError(
            f"the results in {plan.out.root} were made from files that cannot all be found in "
            f"{plan.shown_input}, or are now left out. Restore those, or give --force to score "
            "what is there now."
        )

    def fix_input(self) -> None:
        self.check_input()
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
            if plan.force or plan.piped or not plan.out.stats():
                return False
            if self._is_finished_night():
                return self._has_intact_results()
            key = plan.out.is_settled() and self._current_input()
            return bool(key and plan.out.holds(self._run_key(key)))

        plan = self.plan
        self._started()
        build_memory().setdefault(("job", plan.out.root.url), self)
        stamp = plan.out.stamp()
        is_own = stamp.startswith(key_of(*plan.chosen))
        return is_fresh(("results", self.task_id), stamp if is_own else None, is_current)

    def _has_intact_results(self) -> bool:
        return bool((stats := self.plan.out.stats()) and self.plan.out.holds(stats["run"]))

    def _is_dated(self) -> bool:
        return "{date" in str(self.out)

    def _is_night_with_results(self) -> bool:
        return self._is_dated() and self._has_own_results()

    def _is_finished_night(self) -> bool:
        """Retention may remove a night's input, and that is no reason to score it again."""
        if not self._is_night_with_results():
            return False
        try:
            present: Iterable[InputFile] = self.files()
        except MissingInputError as missing:
            present = missing.present
        if not listing.has_only_lost_input(self.plan, present):
            return False
        has_none = not any(True for _ in present)
        return has_none or listing.was_required(self.plan, self._pending_upstream())

    def _pending_upstream(self) -> list[Any]:
        upstream = self.upstream()
        with one_call(is_apart=True):
            return [task for task in upstream if not task.complete()]

    def _current_input(self) -> str | None:
        """The key of the input as this build finds it. None if the run must not go by that."""

        def find() -> str | None:
            if self.plan.force or self.plan.piped or self._pending_upstream():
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
