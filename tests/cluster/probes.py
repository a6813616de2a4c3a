"""Steps that show how the engine treats a task. The nodes import them from the checkout."""

import os
import time
from dataclasses import dataclass

import pyarrow as pa

from pipeline.core.step import Record, Reducer, Step


@dataclass(frozen=True)
class Visit:
    phase: str
    number: int
    task: int
    queue: str
    memory: int


def visit(phase, number):
    setting = os.environ
    task, queue = int(setting["mapreduce_task_partition"]), setting["mapreduce_job_queuename"]
    return Visit(phase, number, task, queue, int(setting[f"mapreduce_{phase}_memory_mb"]))


@dataclass(frozen=True)
class Spread(Step[int, Visit]):
    """Each mapper works in silence for its item's seconds, and sends a row to every partition."""

    partitions: int

    def map(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            sum(range(200_000))
            time.sleep(0.01)
        yield visit("map", seconds)
        yield from (Record(number, pa.table({"row": [1]})) for number in range(self.partitions))

    def reduce(self, number, tables):
        yield visit("reduce", number)

    def reducers(self):
        return [Reducer(self.reduce, self.partitions)]


@dataclass(frozen=True)
class Divide(Step[dict[str, str], float]):
    def map(self, item):
        yield 1 / 0
