"""A MapReduce iteration as a Luigi task, with a manifest as its output."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from luigi.task import task_id_str

from pipeline.core.engines import start_engine
from pipeline.core.keys import digest, key_of
from pipeline.core.step import Engine
from pipeline.core.storage.layout import FORMAT
from pipeline.core.storage.location import Location
from pipeline.core.storage.seals import are_intact, of_right_size
from pipeline.core.storage.workspace import HasFiles, Manifest
from pipeline.core.tasks import command
from pipeline.core.tasks.base import Task, guarded
from pipeline.core.tasks.builds import build_memory, call_memory, once
from pipeline.core.tasks.job import Job
from pipeline.core.tasks.progress import TaskMonitor
from pipeline.core.tasks.references import Reference, task_from, tasks_in
from pipeline.core.tasks.targets import FileTarget
from pipeline.errors import StorageError, UsageError


class Outcome(HasFiles, Protocol):
    """An iteration's result. Its `files` are all that it wrote."""

    def describe(self) -> str:
        """The counts for the scheduler's status message."""


Result = TypeVar("Result", bound=Outcome)
Owner = TypeVar("Owner", bound=Job[Any])
Kind = TypeVar("Kind", bound="Iteration[Any]")


class Iteration(Task, Generic[Owner], is_base=True):
    """It takes its settings from the job that it is a part of."""

    job = Reference("Set by the job. On the command line, it runs that whole job")

    def __new__(cls, *_: Any, job: object = None, **__: Any) -> Any:
        """The scheduler's "Command to re-run" names the task that failed, and means its job."""
        return task_from(job) if isinstance(job, str) else super().__new__(cls)

    @classmethod
    def from_str_params(cls, params: dict[str, str]) -> Any:
        is_named = "job" not in params
        return (
            super().from_str_params(params) if is_named else task_from(params["job"]).iteration(cls)
        )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.owner: Owner = self.job or self.job_of_options()
        self.task_id = task_id_str(self.task_family, {"job": self.owner.task_id})
        self.worker_timeout = self.owner.worker_timeout

    @property
    def owner_email(self) -> Any:
        return self.owner.owner_email

    @property
    def retry_count(self) -> Any:
        return self.owner.retry_count

    def process_resources(self) -> dict[str, int]:
        """The job's own, and one that keeps its iterations from meeting at the output's lock."""
        return {**self.owner.process_resources(), f"job {digest(self.owner.task_id)[:8]}": 1}

    def job_of_options(self) -> Owner:
        """The job of an iteration that is run by its name."""
        raise UsageError(f"{self.task_family} is only a part of a job. Name the job instead.")

    def manifest(
        self, name: str, kind: type[Result], made_with: Callable[[], list[object]]
    ) -> "ManifestTarget[Result]":
        return ManifestTarget(self, name, kind, made_with)

    def results(self) -> list[Any]:
        """Those of the iterations that this one requires."""
        return [target.read() for target in self.input()]

    def earlier_iterations(self) -> list["Iteration[Any]"]:
        required = tasks_in(self.requires())
        return [task for task in required if getattr(task, "owner", None) is self.owner]

    def lineage(self) -> list["Iteration[Any]"]:
        earlier = [task for each in self.earlier_iterations() for task in each.lineage()]
        return [*dict.fromkeys(earlier), self]

    def essentials(self) -> list[Any]:
        return [] if self.earlier_iterations() else self.owner.upstream()

    def describe_no_work(self) -> str:
        return f"Nothing to do: {self.task_family} is up to date in {self.owner.plan.out.root}"

    def describe_work(self) -> str:
        return self.owner.describe_work(*self.lineage())


@dataclass(frozen=True)
class ManifestTarget(FileTarget, Generic[Result]):
    """An iteration's result, which names its files. Its name covers all that it depends on."""

    task: Iteration[Any]
    prefix: str
    kind: type[Result]
    made_with: Callable[[], list[object]]  # the ingredients of its key

    @property
    def recipe(self) -> str:
        """A key for all but the input."""

        def mix() -> str:
            earlier = [task.output().recipe for task in self.task.earlier_iterations()]
            return key_of(FORMAT, earlier, *self.made_with())

        return once(call_memory(), ("recipe", id(self.task)), mix)

    @property
    def key(self) -> str:
        return digest(self.recipe, self.task.owner.listing().result.key)

    @property
    def folder(self) -> str:
        """A name in the workspace for the iteration's files."""
        return f"{self.prefix}-{self.key}"

    @property
    def name(self) -> str:
        return f"{self._family}-{self.key}.json"

    @property
    def _family(self) -> str:
        """What those manifests' names begin with whose files may be reused."""
        return f"{self.prefix}-{digest(self.recipe, self.task.owner.listing().result.readers)}"

    @property
    def location(self) -> Location:
        location: Location = self.task.owner.plan.workspace.root / self.name
        return location

    def is_current(self) -> bool:
        """Publishing moves some files out of the workspace, and leaves nothing to do."""
        job = self.task.owner
        return bool(job.is_listed() and (job.is_published() or self.is_stored()))

    def is_stored(self) -> bool:
        """Files are read and checked, unless they are as this build made or last saw them."""
        job, entry = self.task.owner, self.location.stat()
        workspace, manifest = job.plan.workspace, job.plan.workspace.load(self.name)
        if not (entry and manifest):
            return False
        is_of_this_build = manifest.stamp == job.listing().stamp and not job.resumes()
        if job.plan.force and not is_of_this_build:
            return False
        if is_of_this_build or ("checked", self.name) in build_memory():
            as_left = of_right_size(workspace.root, manifest.files, entry.version.changed)
            if len(as_left) == len(manifest.files):
                return True
        if is_intact := are_intact(workspace.root, manifest.files):
            build_memory()["checked", self.name] = True
        return is_intact

    def read(self) -> Result:
        if (manifest := self.task.owner.plan.workspace.load(self.name, self.kind)) is None:
            raise StorageError(f"{self.path} went missing during the run. Run the job again.")
        result: Result = manifest.result
        return result

    def earlier(self) -> list[Result]:
        """What the same recipe made of other input, for its unchanged files to be reused."""
        plan = self.task.owner.plan
        names = [] if plan.force else plan.workspace.manifests(self._family)
        loaded = (plan.workspace.load(name, self.kind) for name in names)
        return [manifest.result for manifest in loaded if manifest]


def on_engine(compute: Callable[[Kind, Engine], Outcome]) -> Callable[[Kind], None]:
    """For an iteration's `run`: locks the output, gives it an engine, and stores its result."""

    @guarded
    @functools.wraps(compute, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
    def run(task: Kind) -> None:
        job, output, plan = task.owner, task.output(), task.owner.plan
        if (is_first := not task.earlier_iterations()) and not plan.piped:
            job.files()  # A missing input leaves no trace.
        with job.holding_output(is_last=task.job is None):
            if is_first:
                job.fix_input()
            if job.is_published() or output.is_stored():
                return
            with TaskMonitor(task, command.is_running() and not job.quiet) as monitor:
                result = compute(
                    task, start_engine(plan.engine, job.workspace, plan.cores, monitor)
                )
                job.workspace.save(output.name, Manifest(result.files, result, job.listing().stamp))
                monitor.finish(result.describe())
        if task.job is None:
            job.say(f"{monitor.label}: {result.describe()}\nManifest: {output}")

    return run
