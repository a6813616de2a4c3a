"""What all the tasks share: a plan, the lock, a manifest as output, and one way to fail."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import luigi

from pipeline.core.engines import start_engine
from pipeline.core.step import Engine
from pipeline.core.storage.workspace import Manifest, is_whole
from pipeline.core.tasks import command_line
from pipeline.core.tasks.options import Date, Flag, Option, Options
from pipeline.core.tasks.plan import Plan
from pipeline.core.tasks.progress import TaskMonitor
from pipeline.errors import PipelineError, StorageError

Result = TypeVar("Result")
Other = TypeVar("Other", bound="Iteration[Any]")


class PlannedTask(luigi.Task):  # type: ignore[misc]
    """A task that a user names makes a plan, and hands it down to the tasks that it requires.

    No PipelineError leaves `complete` or `requires`. It is kept for `run`, where Luigi passes it
    on to the scheduler and the exit code.
    """

    date = Date(default=None, description="Fills {date} in the paths")
    out = Option("The folder for the results")
    engine = Option("embedded (default) or hadoop")
    cores = Option("Worker processes of the embedded engine; default: all that the limits allow")
    work_dir = Option("A place for intermediate files; default: under --out")
    block_size = Option("How much text a worker counts at a time; default 32M")
    split_size = Option("How much input a mapper gets; default: a block, or more past 64 GiB")
    force = Flag("Redo everything, even if nothing has changed")
    dry_run = Flag("Say what a run would do, and change nothing")
    quiet = Flag("Print only failures")
    attempt = Option("Set by the job, to tell one run's tasks from another's")

    plan: Plan
    is_handed_plan = False
    _refusal: PipelineError | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        command_line.adopt(self)

    def make_plan(self, options: Options) -> Plan:
        raise NotImplementedError

    def is_done(self) -> bool:
        raise NotImplementedError

    def needs(self) -> list["Iteration[Any]"]:
        """The tasks to require, each made by `self.other`."""
        raise NotImplementedError

    def work(self) -> None:
        raise NotImplementedError

    def other(self, kind: type[Other]) -> Other:
        """Another task of this run."""
        given = {name: self.param_kwargs.get(name) for name, _ in kind.get_params()}
        task = kind(**given | {"attempt": self.plan.attempt})
        task.plan, task.is_handed_plan = self.plan, True
        return task

    def current_plan(self) -> Plan:
        if not hasattr(self, "plan"):
            self._refresh_plan()
        return self.plan

    def complete(self) -> bool:
        try:
            with _explained():
                self._refresh_plan()
                is_complete = self.is_done()
        except PipelineError as error:
            self._refusal = error
            return False
        if is_complete and not self.is_handed_plan:
            command_line.say(self, self.describe_no_work())
        return is_complete

    def requires(self) -> list["Iteration[Any]"]:
        if not (self._refusal or hasattr(self, "plan")):
            self.complete()
        return [] if self._refusal or self.plan.dry_run else self.needs()

    def run(self) -> None:
        self.requires()
        if self._refusal:
            raise self._refusal
        if self.plan.dry_run:
            command_line.say(self, self._describe_work())
            return
        try:
            with _explained():
                self.plan.claim()
                self.work()
        except BaseException:
            with suppress(OSError):
                self.plan.release()
            raise
        # Luigi starts the next task as soon as a forked one reports, which is before it has exited.
        if not self.is_handed_plan or self.plan.process != os.getpid():
            self.plan.release()

    def on_failure(self, exception: BaseException) -> str:
        is_clear = isinstance(exception, PipelineError)
        return str(exception if is_clear else super().on_failure(exception))

    def to_str_params(self, *args: Any, **kwargs: Any) -> dict[str, str]:
        """Only the options that were given, so that the scheduler shows readable names."""
        params = super().to_str_params(*args, **kwargs)
        return {name: text for name, text in params.items() if self.param_kwargs[name] is not None}

    def describe_no_work(self) -> str:
        return f"Nothing to do: {self.task_family} is up to date in {self.plan.out.root}"

    def pending(self) -> list["PlannedTask"]:
        """The tasks that a run would do, in order."""
        earlier = [task for need in self.needs() if not need.is_done() for task in need.pending()]
        return [*{task.task_family: task for task in earlier}.values(), self]

    def _describe_work(self) -> str:
        tasks = ", ".join(task.task_family for task in self.pending())
        return f"Would run {tasks}\n{self.plan.describe_changes()}"

    def _refresh_plan(self) -> None:
        """Look at the input afresh: Luigi keeps task objects from one build to the next."""
        if self.is_handed_plan:
            return
        self._refusal = None
        earlier, self.plan = getattr(self, "plan", None), self.make_plan(Options(self))
        if earlier and not earlier.is_over and earlier.is_like(self.plan):
            self.plan = earlier  # whose tasks may be under way, and hold the lock


@dataclass(frozen=True)
class ManifestTarget(luigi.Target, Generic[Result]):  # type: ignore[misc]
    """An iteration's manifest, on local disk or HDFS. It exists while its files are whole."""

    plan: Plan
    name: str
    kind: type[Result]

    @property
    def path(self) -> str:
        return (self.plan.workspace.root / self.name).url

    def __str__(self) -> str:
        return self.path

    def exists(self) -> bool:
        manifest = self.plan.workspace.load(self.name)
        if manifest is None or (self.plan.force and manifest.attempt != self.plan.attempt):
            return False
        return is_whole(self.plan.workspace.root, manifest.files)

    def read(self) -> Result:
        if (manifest := self.plan.workspace.load(self.name, self.kind)) is None:
            raise StorageError(f"{self.path} went missing during the run. Run the job again.")
        result: Result = manifest.result
        return result


class Iteration(PlannedTask, Generic[Result]):
    """One MapReduce iteration. Its result is a dataclass whose `files` names all that it wrote."""

    label: ClassVar[str]
    result_type: type[Result]

    def folder(self) -> str:
        """A name in the workspace, with a key that covers all that the iteration depends on."""
        raise NotImplementedError

    def compute(self, engine: Engine) -> Result:
        raise NotImplementedError

    def describe(self, result: Result) -> str:
        """The counts for the scheduler's status message."""
        raise NotImplementedError

    def output(self) -> ManifestTarget[Result]:
        return ManifestTarget(self.current_plan(), f"{self.folder()}.json", self.result_type)

    def result(self) -> Result:
        return self.output().read()

    def is_done(self) -> bool:
        return self.output().exists()

    def work(self) -> None:
        plan = self.plan
        with TaskMonitor(self, self.label, show_bar=command_line.is_talking(self)) as monitor:
            result: Any = self.compute(
                start_engine(plan.engine, plan.workspace, plan.cores, monitor)
            )
            plan.workspace.save(self.output().name, Manifest(plan.attempt, result.files, result))
            monitor.finish(self.describe(result))
        if not self.is_handed_plan:
            command_line.say(
                self, f"{self.label}: {self.describe(result)}\nManifest: {self.output()}"
            )

    def lineage(self) -> set[str]:
        return {self.output().name}.union(*(task.lineage() for task in self.needs()))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise PipelineError("out of memory. Lower --cores or --block-size.") from error
    except OSError as error:
        fix = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Put that right"
        where = f"{error.filename}: " if error.filename else ""
        raise StorageError(
            f"{where}{error.strerror or error}. {fix}, and run the job again."
        ) from error
