"""Keyed by path, then by application: each distinct URL once, and a sample to learn routes from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.batches import fold, in_batches
from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column, partition
from pipeline.core.arrays.interner import stable_hash
from pipeline.core.step import Engine, Record, Reducer, Step
from pipeline.core.storage.seals import Files, are_intact
from pipeline.core.storage.workspace import Workspace
from pipeline.errors import InputError
from pipeline.services.logs import traffic
from pipeline.services.routes.delimiters import find_delimiter
from pipeline.services.routes.summary import summarise

MOST_APPLICATIONS = 100_000


@dataclass(frozen=True)
class Urls:
    partitions: Files = field(default_factory=dict)  # of traffic
    samples: Files = field(default_factory=dict)  # each with whole applications
    distinct: dict[str, int] = field(default_factory=dict)  # by application
    delimiters: dict[str, str] = field(default_factory=dict)
    sources: Files = field(default_factory=dict)  # the traffic that was added up

    @property
    def files(self) -> Files:
        return self.partitions | self.samples

    def describe(self) -> str:
        return f"{sum(self.distinct.values()):,} URLs of {len(self.distinct):,} applications"


@dataclass(frozen=True)
class Summand:
    file: str
    size: int
    is_subtracted: bool = False


@dataclass(frozen=True)
class GroupUrls(Step[list[Summand], Urls]):
    folder: str
    partitions: int
    application: str | None
    block_bytes: int

    def map(self, summands: list[Summand]) -> Iterator[Record]:
        for rows in in_batches(self._read(summands), self.block_bytes // 4):
            if self.application:
                rows = rows.set_column(0, "application", pa.repeat(self.application, len(rows)))
            # All the queries of a path meet, since those that choose no route will be one URL.
            keys = _hash_paths(column(rows, "url")) % self.partitions
            yield from map(Record._make, partition(rows, keys))

    def _read(self, summands: list[Summand]) -> Iterator[pa.Table]:
        for summand in summands:
            with (self.workspace.root / summand.file).open_arrow() as file:
                reader = pa.ipc.open_file(file)
                for index in range(reader.num_record_batches):
                    rows = pa.table(reader.get_batch(index))
                    yield traffic.negated(rows) if summand.is_subtracted else rows

    def merge_urls(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Record | Urls]:
        rows = fold(traffic.merge, tables, 2 * self.block_bytes)
        if not len(rows):
            return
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

    def size_of(self, summands: list[Summand]) -> int:
        return _size(summands)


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


def _summands(files: Files, is_subtracted: bool = False) -> list[Summand]:
    return [Summand(name, seal.size, is_subtracted) for name, seal in files.items()]


def _size(summands: list[Summand]) -> int:
    return sum(summand.size for summand in summands)


def _updating(workspace: Workspace, earlier: Urls, files: Files) -> list[Summand]:
    """An earlier run's sum, plus the traffic that is new, less that which is gone.

    Counts are whole numbers, so this is exactly the sum of `files`. Empty if files are missing.
    """
    new = dict(files.items() - earlier.sources.items())
    gone = dict(earlier.sources.items() - files.items())
    if not are_intact(workspace.root, earlier.partitions | gone):
        return []
    added = _summands(earlier.partitions | new)
    return added + _summands(gone, is_subtracted=True)


def group_urls(
    engine: Engine,
    workspace: Workspace,
    folder: str,
    files: Files,
    application: str | None,
    earlier: list[Urls],
    block_bytes: int,
) -> Urls:
    sums = [_updating(workspace, urls, files) for urls in earlier]
    items: dict[int, list[Summand]] = {}
    taken, total = 0, sum(seal.size for seal in files.values())
    afresh = _summands(files)
    for summand in min([afresh, *filter(None, sums)], key=_size):
        items.setdefault(taken // (block_bytes // 2 + 1), []).append(summand)
        taken += summand.size
    # An even number, so that two cores finish together.
    partitions = 2 * (total // (2 * block_bytes) + 1) if total > block_bytes // 8 else 1
    step = GroupUrls(workspace, folder, partitions, application, block_bytes)
    receipts = engine.run(step, list(items.values()))
    distinct = Counter[str]()
    for receipt in receipts:
        distinct.update(receipt.distinct)
    _check_applications(len(distinct))
    return Urls(
        dict(sorted(item for each in receipts for item in each.partitions.items())),
        dict(sorted(item for each in receipts for item in each.samples.items())),
        dict(sorted(distinct.items())),
        dict(sorted(item for each in receipts for item in each.delimiters.items())),
        files,
    )
