"""Keyed by path, then by application: each distinct URL once, and a sample to learn routes from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.arrays.groups import column, partition
from pipeline.arrays.interner import stable_hash
from pipeline.arrays.kernel import Int64s
from pipeline.errors import InputError
from pipeline.logs import traffic
from pipeline.routes import find_delimiter, summarise
from pipeline.steps.services.batches import fold, in_batches
from pipeline.steps.step import Engine, Record, Reducer, Step
from pipeline.storage.workspace import Files, Workspace

MOST_APPLICATIONS = 100_000


@dataclass(frozen=True)
class Urls:
    partitions: Files = field(default_factory=dict)  # of traffic
    samples: Files = field(default_factory=dict)  # each with whole applications
    distinct: dict[str, int] = field(default_factory=dict)  # by application
    delimiters: dict[str, str] = field(default_factory=dict)

    @property
    def files(self) -> Files:
        return self.partitions | self.samples


@dataclass(frozen=True)
class GroupUrls(Step[Files, Urls]):
    folder: str
    partitions: int
    application: str | None
    block_bytes: int

    def map(self, files: Files) -> Iterator[Record]:
        for rows in in_batches(self._read(files), self.block_bytes // 4):
            if self.application:
                rows = rows.set_column(0, "application", pa.repeat(self.application, len(rows)))
            # All the queries of a path meet, since those that choose no route will be one URL.
            keys = _hash_paths(column(rows, "url")) % self.partitions
            yield from map(Record._make, partition(rows, keys))

    def _read(self, files: Files) -> Iterator[pa.Table]:
        for name in files:
            with (self.workspace.root / name).open_arrow() as file:
                reader = pa.ipc.open_file(file)
                for index in range(reader.num_record_batches):
                    yield pa.table(reader.get_batch(index))

    def merge_urls(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Record | Urls]:
        rows = fold(traffic.merge, tables, 2 * self.block_bytes)
        # The same order on any engine, at a fraction of the cost of sorting text.
        owners = stable_hash(column(rows, "application"))
        rows = rows.take(np.argsort(stable_hash(column(rows, "url")) ^ owners))
        counted = pc.value_counts(rows["application"]).flatten()
        _check_applications(len(counted[0]))
        yield Urls(
            partitions=self.workspace.write_table(f"{self.folder}/{number:06d}.arrow", rows),
            distinct=dict(zip(*(each.to_pylist() for each in counted), strict=True)),
        )
        samples = summarise(traffic.evidence(rows))
        keys = stable_hash(column(samples, "application")) % self.partitions
        yield from map(Record._make, partition(samples, keys))

    def merge_samples(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Urls]:
        samples = fold(summarise, tables, self.block_bytes // 4)
        yield Urls(
            samples=self.workspace.write_table(f"{self.folder}/sample-{number:06d}.arrow", samples),
            delimiters={
                name: find_delimiter(own) for name, own in runs_of(samples, "application").items()
            },
        )

    def reducers(self) -> Sequence[Reducer]:
        return [Reducer(step, self.partitions) for step in (self.merge_urls, self.merge_samples)]

    def size_of(self, files: Files) -> int:
        return sum(files.values())


def runs_of(rows: pa.Table, name: str) -> dict[str, pa.Table]:
    """The rows for each value of a column, by which they are sorted."""
    runs = pc.run_end_encode(column(rows, name))
    bounds = pairwise([0, *runs.run_ends.to_pylist()])
    return dict(zip(runs.values.to_pylist(), (rows[a:b] for a, b in bounds), strict=True))


def _hash_paths(urls: pa.Array) -> Int64s:
    if (np.frombuffer(urls.buffers()[2], np.uint8) == ord("?")).any():
        urls = pc.list_element(pc.split_pattern(urls, "?", max_splits=1), 0)
    return stable_hash(urls, seed=1)


def _check_applications(count: int) -> None:
    if count > MOST_APPLICATIONS:
        raise InputError(
            f"the logs name more hosts than the limit of {MOST_APPLICATIONS:,} applications. "
            "If they are one application's tenants, pass --application NAME."
        )


def group_urls(
    engine: Engine,
    workspace: Workspace,
    folder: str,
    files: Files,
    application: str | None,
    block_bytes: int,
) -> Urls:
    packs: dict[int, Files] = {}
    total = 0
    for name, size in files.items():
        packs.setdefault(total // (block_bytes // 2 + 1), {})[name] = size
        total += size
    # An even number, so that two cores finish together.
    partitions = 2 * (total // (2 * block_bytes) + 1) if total > block_bytes // 8 else 1
    step = GroupUrls(workspace, folder, partitions, application, block_bytes)
    receipts = engine.run(step, list(packs.values()))
    distinct = Counter[str]()
    for receipt in receipts:
        distinct.update(receipt.distinct)
    _check_applications(len(distinct))
    return Urls(
        dict(sorted(item for each in receipts for item in each.partitions.items())),
        dict(sorted(item for each in receipts for item in each.samples.items())),
        dict(sorted(distinct.items())),
        dict(sorted(item for each in receipts for item in each.delimiters.items())),
    )
