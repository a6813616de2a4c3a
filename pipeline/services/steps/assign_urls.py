"""Keyed by route: each URL's service, and each service's figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.arrays.batches import fold
from pipeline.core.arrays.groups import partition
from pipeline.core.step import Engine, Record, Reducer, Step
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.layout import part_name
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Workspace
from pipeline.services.logs.catalogue import Catalogue, merge_usage
from pipeline.services.service import Service
from pipeline.services.steps.learn_routes import read_routes

_HELD_USAGE_BYTES = 32 << 20


@dataclass(frozen=True)
class Assigned:
    urls: int
    files: Files

    def describe(self) -> str:
        return f"{self.urls:,} URLs"


@dataclass(frozen=True)
class UrlFile:
    number: int
    file: str
    size: int


@dataclass(frozen=True)
class Assign(Step[UrlFile, Assigned]):
    key: str
    routes: list[str]
    partitions: int

    def map(self, item: UrlFile) -> Iterator[Record | Assigned]:
        assignments, usage = self._catalogue.assign(self.workspace.read_table(item.file))
        written: Files = {}
        name = f"{assigned_folder(self.key)}/assignments/{part_name(self.key, item.number)}"
        with self.workspace.create(name, written) as file:
            pq.write_table(
                assignments, file, use_dictionary=["application", "template"], store_schema=False
            )
        yield Assigned(len(assignments), written)
        yield from map(Record._make, partition(usage, usage["owners"].to_numpy() % self.partitions))

    def reduce(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Assigned]:
        services = self._catalogue.services(fold(merge_usage, tables, _HELD_USAGE_BYTES))
        written: Files = {}
        with self.workspace.create(f"{assigned_folder(self.key)}/{number}.jsonl", written) as file:
            for numbered in services:
                file.write(encode(numbered) + b"\n")
        yield Assigned(0, written)

    def reducers(self) -> Sequence[Reducer]:
        return [Reducer(self.reduce, self.partitions)]

    def size_of(self, item: UrlFile) -> int:
        return item.size

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(read_routes(self.workspace, self.routes))


def assigned_folder(key: str) -> str:
    return f"services-{key}"


def assign_urls(
    engine: Engine, workspace: Workspace, key: str, urls: Files, routes: Files
) -> Assigned:
    step = Assign(workspace, key, list(routes), max(len(urls) // 3, 1))
    receipts = engine.run(step, [UrlFile(n, name, urls[name].size) for n, name in enumerate(urls)])
    files = {name: seal for each in receipts for name, seal in each.files.items()}
    return Assigned(sum(each.urls for each in receipts), files)


def read_services(workspace: Workspace, assigned: Assigned) -> list[Service]:
    """In the order to try them: each application's routes, and then the catch-alls."""
    numbered: dict[int, Service] = {}
    for name in assigned.files:
        if name.endswith(".jsonl"):
            lines = (workspace.root / name).read_bytes().splitlines()
            numbered.update(decode(line, tuple[int, Service]) for line in lines)
    return [numbered[n] for n in sorted(numbered, key=lambda n: (numbered[n]["catch_all"], n))]
