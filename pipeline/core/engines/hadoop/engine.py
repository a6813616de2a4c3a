"""Runs a step on a cluster. This machine only lists the work, and collects the receipts."""

import socket
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pipeline.core.engines.hadoop import wire
from pipeline.core.engines.hadoop.job import StepJob
from pipeline.core.engines.hadoop.order import Order
from pipeline.core.engines.hadoop.runner import Runner
from pipeline.core.engines.hadoop.settings import read_settings
from pipeline.core.engines.hadoop.sizing import count_tasks, deal_out
from pipeline.core.engines.hadoop.submission import Submission
from pipeline.core.engines.hadoop.uploads import upload
from pipeline.core.engines.monitor import Monitor
from pipeline.core.step import Item, Receipt, Step
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location
from pipeline.core.storage.urls import locate
from pipeline.core.storage.workspace import Workspace
from pipeline.errors import UsageError

_ONE_LINE_EACH = "org.apache.hadoop.mapred.lib.NLineInputFormat"


def cluster_work_dir(out: Location, work_dir: Location | None) -> Location | None:
    """A place on HDFS for the intermediate files, unless they can go under `out`.

    This is the first that a run asks of Hadoop, so it also checks that Hadoop is there.
    """
    runner = Runner(**read_settings().runner_options)
    runner.check_installation()
    if isinstance(work_dir, Local):
        raise UsageError(f"a cluster cannot reach --work-dir {work_dir}. Give an hdfs:// URL.")
    if work_dir is None and isinstance(out, Local):
        return locate(runner.temporary_folder) / socket.gethostname()
    return work_dir


class HadoopEngine:
    def __init__(self, workspace: Workspace, monitor: Monitor) -> None:
        self._workspace = workspace
        self._monitor = monitor
        self._settings = read_settings()
        workspace.scratch().parent.make_private_folder()  # Hadoop chooses its own files' modes.

    def reachable(self, files: Iterable[InputFile]) -> Iterable[InputFile]:
        return upload(list(files), self._workspace)

    def run(self, step: Step[Item, Receipt], items: Sequence[Item]) -> list[Receipt]:
        if not items:
            return []
        folder, task_bytes = self._workspace.scratch(), self._settings.task_bytes
        sizes = [step.size_of(item) for item in items]
        dealt = deal_out(sizes, count_tasks(len(items), sum(sizes), task_bytes))
        with (folder / "manifest").create() as manifest:
            manifest.writelines(encode([items[i] for i in own]) + b"\n" for own in dealt)
        with tempfile.TemporaryDirectory(prefix="tfidf-") as local:
            order = Path(local, "order.json")
            order.write_bytes(encode(Order.of(step, folder / "failures")))
            reducers = (count_tasks(r.partitions, sum(sizes), task_bytes) for r in step.reducers())
            job = StepJob(
                [
                    *("--order", str(order), *(f"--reducers={tasks}" for tasks in reducers)),
                    *("--output-dir", (folder / "receipts").url),
                    *("--step-output-dir", (folder / "shuffled").url),
                    *("--local-tmp-dir", local, "--cleanup", "NONE"),
                    *("--no-bootstrap-mrjob", "--no-check-input-paths"),
                    (folder / "manifest").url,
                ]
            )
            self.submit_job(job, folder, type(step).__name__, sum(sizes))
        receipts = [decode(line, step.types()[1]) for line in _receipts(folder / "receipts")]
        folder.remove()
        return receipts

    def submit_job(self, job: StepJob, folder: Location, name: str, size: int) -> None:
        options = self._settings.runner_options
        jobconf = {"mapreduce.job.name": f"tfidf {name}", **options["jobconf"]}
        job.options.runner = Runner.alias
        ours = {**options, "jobconf": jobconf, "hadoop_input_format": _ONE_LINE_EACH}
        runner = Runner(**job._runner_kwargs() | ours)
        phases = iter(range(count := len(job.steps())))

        def submit(command: list[str]) -> None:
            submission = Submission(
                runner.get_hadoop_bin(),
                self._workspace.root / "running",
                folder / "failures",
                self._monitor.track,
                self._progress(next(phases), count, bool(job.options.reducers), size),
            )
            submission.stop_jobs()
            submission.run(command)

        runner.submit = submit
        runner.run()

    def _progress(
        self, phase: int, phases: int, reduces: bool, size: int
    ) -> Callable[[float, float], Any]:
        def report(mapped: float, reduced: float) -> None:
            done = (mapped + reduced) / 2 if reduces else mapped
            self._monitor.progress(size * (phase + done) / phases, size)

        return report


def _receipts(output: Location) -> Iterator[bytes]:
    for entry in output.entries():
        if entry.name.startswith("part-"):
            with (output / entry.name).open() as lines:
                yield from (line.removeprefix(wire.RECEIPT) for line in lines)
