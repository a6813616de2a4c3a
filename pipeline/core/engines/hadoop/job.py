"""A step as an mrjob job: its mapper and each of its reducers, reading and writing lines."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
from mrjob.compat import jobconf_from_env
from mrjob.job import MRJob
from mrjob.protocol import BytesProtocol, BytesValueProtocol
from mrjob.step import MRStep

from pipeline.core.arrays.startup import keep_freed_memory, trim_startup
from pipeline.core.engines.hadoop import wire
from pipeline.core.engines.hadoop.failures import CANNOT_REPORT, Failure, describe_item
from pipeline.core.engines.hadoop.order import Order
from pipeline.core.step import Progress, Record, Step
from pipeline.core.storage.codec import decode, encode

Line = tuple[bytes, bytes]

_PULSE_SECONDS = 2.0


class StepJob(MRJob):  # type: ignore[misc]
    """Each line of input is one mapper's items, as a JSON list. The output is the receipts."""

    INPUT_PROTOCOL = BytesValueProtocol
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = BytesProtocol

    _status = "Starting"

    @classmethod
    def mr_job_script(cls) -> str:
        return str(Path(__file__).with_name("launcher.py"))

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--order", help="an Order, as JSON")
        self.add_passthru_arg("--reducers", type=int, action="append", default=[])

    def steps(self) -> list[MRStep]:
        """One streaming job for each reducer, since a job has only one shuffle."""
        phases: list[dict[str, Any]] = [
            {"reducer": partial(self.reduce_rows, n), "jobconf": {"mapreduce.job.reduces": tasks}}
            for n, tasks in enumerate(self.options.reducers)
        ]
        first, *later = phases or [{}]
        return [MRStep(mapper=self.map_items, **first), *(MRStep(**phase) for phase in later)]

    def map_items(self, _: None, line: bytes) -> Iterator[Line]:
        for item in map(bytes, decode(line, list[msgspec.Raw])):
            with self._working_on(describe_item(item)):
                yield from self._lines(self._step.map(decode(item, self._step.types()[0])))

    def reduce_rows(self, phase: int, key: bytes, values: Iterator[bytes]) -> Iterator[Line]:
        if key == wire.RECEIPT:
            yield from ((key, value) for value in values)
            return
        partition = wire.partition_of(key)
        with self._working_on(f"partition {partition}"):
            reducer = self._step.reducers()[phase]
            yield from self._lines(reducer.reduce(partition, map(wire.decode_rows, values)))

    def execute(self) -> None:
        # Without Kerberos, a task runs as the NodeManager's user, who may not write our files.
        if user := jobconf_from_env("mapreduce.job.user.name"):
            os.environ.setdefault("HADOOP_USER_NAME", user)
        trim_startup()
        keep_freed_memory()
        threading.Thread(target=self._pulse, daemon=True).start()
        super().execute()

    @cached_property
    def _order(self) -> Order:
        return decode(Path(self.options.order).read_bytes(), Order)

    @cached_property
    def _step(self) -> Step[Any, Any]:
        return self._order.step()

    def _lines(self, outputs: Iterable[Any]) -> Iterator[Line]:
        work = self._status
        for output in outputs:
            if isinstance(output, Record):
                key = wire.key_of(output.partition)
                yield from ((key, value) for value in wire.encode_rows(output.rows))
            elif isinstance(output, Progress):
                self._status = f"{work}: {min(output.share, 1):.0%}"
            else:
                yield wire.RECEIPT, encode(output)

    @contextmanager
    def _working_on(self, work: str) -> Iterator[None]:
        self._status = work
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            try:
                Failure.of(error, work).leave_in(self._order.failures)
            except Exception:
                traceback.print_exc()
                sys.exit(CANNOT_REPORT)
            sys.exit(1)

    def _pulse(self) -> None:
        """Hadoop kills a silent task. This speaks only while it works, so a hang shows."""
        while True:
            before = time.process_time()
            time.sleep(_PULSE_SECONDS)
            if time.process_time() - before > _PULSE_SECONDS / 200:
                os.write(2, f"reporter:status:{self._status}\n".encode())
