"""Keyed by path, then by application: each distinct URL once, and a sample to learn routes from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.batches import fold, in_batches, in_runs
from pipeline.core.arrays.dtypes import Int64s
from pipeline.core.arrays.groups import column, partition
from pipeline.core.arrays.interner import stable_hash
from pipeline.core.step import Engine, Record, Reducer, Step
from pipeline.core.storage.seals import Files, are_intact
from pipeline.core.storage.workspace import Workspace
from pipeline.errors import InputError
from pipeline.services.logs.host_map import HostMap
from pipeline.services.logs.urls import DEFAULT_APPLICATION
from pipeline.services.routes.delimiters import find_delimiter
from pipeline.services.routes.hosts import DOUBTFUL, FAINT, MOST_DOUBTFUL, REAL, standing_of
from pipeline.services.routes.model import URL_SCHEMA
from pipeline.services.routes.summary import summarise
from pipeline.services.traffic import by_url
from pipeline.services.traffic.requests import Cut

MOST_APPLICATIONS = 100_000


@dataclass(frozen=True)
class Urls:
    partitions: Files = field(default_factory=dict)  # of traffic
    samples: Files = field(default_factory=dict)  # each with whole applications
    distinct: dict[str, int] = field(default_factory=dict)  # by application
    delimiters: dict[str, str] = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)  # the requests that were added up
    # Hosts that count as the default application. The partitions name them, for later runs.
    stray_hosts: int = 0
    stray_requests: int = 0
    # Only receipts have these, and only all of them together settle the hosts.
    requests: dict[str, int] = field(default_factory=dict)
    standing: int = REAL

    @property
    def files(self) -> Files:
        return self.partitions | self.samples

    def describe(self) -> str:
        return f"{sum(self.distinct.values()):,} URLs of {len(self.distinct):,} applications"


@dataclass(frozen=True)
class Summand:
    """Requests to add or to take away, or else a file of an earlier run's sums."""

    source: Cut | str
    size: int
    sign: int = 1


@dataclass(frozen=True)
class GroupUrls(Step[list[Summand], Urls]):
    folder: str
    partitions: int
    hosts: HostMap
    given: list[str]  # applications that need no evidence
    block_bytes: int

    def map(self, summands: list[Summand]) -> Iterator[Record]:
        for rows in in_batches(self._read(summands), self.block_bytes // 4):
            # All the queries of a path meet, since those that choose no route will be one URL.
            keys = _hash_paths(column(rows, "url")) % self.partitions
            yield from map(Record._make, partition(rows, keys))

    def _read(self, summands: list[Summand]) -> Iterator[pa.Table]:
        for summand in summands:
            if isinstance(summand.source, str):
                yield self.workspace.read_table(summand.source)
                continue
            for requests in summand.source.read(self.workspace, self.hosts):
                tallies = requests.tallies(requests.places)
                signed = tallies._replace(counts=tallies.counts * summand.sign)
                yield by_url.table(requests.applications, requests.urls, signed)

    def merge_urls(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Record | Urls]:
        rows = fold(by_url.merge, tables, 2 * self.block_bytes)
        if not len(rows):
            return
        # The same order on any engine, at a fraction of the cost of sorting text.
        owners = stable_hash(column(rows, "application"))
        rows = rows.take(np.argsort(stable_hash(column(rows, "url")) ^ owners))
        evidence = by_url.evidence(rows)
        groups = evidence.group_by("application", use_threads=False)
        sums = groups.aggregate([("requests", "count"), ("requests", "sum")]).to_pydict()
        _check_applications(len(names := sums["application"]))
        yield Urls(
            partitions=self.workspace.write_table(f"{self.folder}/{number:06d}.arrow", rows),
            distinct=dict(zip(names, sums["requests_count"], strict=True)),
            requests=dict(zip(names, sums["requests_sum"], strict=True)),
        )
        samples = summarise(evidence)
        keys = stable_hash(column(samples, "application")) % self.partitions
        yield from map(Record._make, partition(samples, keys))

    def merge_samples(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Urls]:
        samples = fold(summarise, tables, self.block_bytes // 4)
        is_given = np.asarray(pc.is_in(samples["application"], pa.array(self.given)))
        standings = np.where(is_given, REAL, standing_of(samples))
        for standing in REAL, DOUBTFUL, FAINT:
            if len(rows := samples.filter(standings == standing)):
                by_name = runs_of(rows, "application")
                file = f"{self.folder}/sample-{standing}-{number:06d}.arrow"
                yield Urls(
                    samples=self.workspace.write_table(file, rows),
                    delimiters={name: find_delimiter(own) for name, own in by_name.items()},
                    standing=standing,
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
            "If they are one application's tenants, pass --application '*.DOMAIN=NAME'."
        )


def _summands(cuts: list[Cut], sign: int = 1) -> list[Summand]:
    return [Summand(cut, cut.seal.size, sign) for cut in cuts]


def _size(summands: list[Summand]) -> int:
    return sum(summand.size for summand in summands)


def _updating(workspace: Workspace, earlier: Urls, cuts: list[Cut]) -> list[Summand]:
    """An earlier run's sum, plus the requests that are new, less those that are gone.

    Counts are whole numbers, so this is exactly the sum of `cuts`. Empty if files are missing.
    """
    before, now = set(earlier.cuts), set(cuts)
    gone = [cut for cut in earlier.cuts if cut not in now]
    if not are_intact(workspace.root, earlier.partitions | {cut.file: cut.seal for cut in gone}):
        return []
    sums = [Summand(name, seal.size) for name, seal in earlier.partitions.items()]
    return sums + _summands([cut for cut in cuts if cut not in before]) + _summands(gone, -1)


def group_urls(
    engine: Engine,
    workspace: Workspace,
    folder: str,
    cuts: list[Cut],
    hosts: HostMap,
    declared: set[str],
    earlier: list[Urls],
    block_bytes: int,
) -> Urls:
    sums, afresh = [_updating(workspace, urls, cuts) for urls in earlier], _summands(cuts)
    cheapest, total = min([afresh, *filter(None, sums)], key=_size), _size(afresh)
    # An even number, so that two cores finish together.
    partitions = 2 * (total // (2 * block_bytes) + 1) if total > block_bytes // 8 else 1
    given = sorted({DEFAULT_APPLICATION, *hosts.names, *declared})
    step = GroupUrls(workspace, folder, partitions, hosts, given, block_bytes)
    receipts = engine.run(step, in_runs(cheapest, lambda each: each.size, block_bytes // 2))
    distinct = Counter[str]()
    for receipt in receipts:
        distinct.update(receipt.distinct)
    _check_applications(len(distinct))
    for standing in DOUBTFUL, FAINT:
        if sum(len(r.delimiters) for r in receipts if r.standing == standing) > MOST_DOUBTFUL:
            receipts = [each for each in receipts if each.standing != standing]
    strays = distinct.keys() - {name for each in receipts for name in each.delimiters}
    if strays and DEFAULT_APPLICATION not in distinct:
        receipts = [*receipts, _empty_default(workspace, folder)]
    for host in strays:
        distinct[DEFAULT_APPLICATION] += distinct.pop(host)  # at most: they may share URLs
    return Urls(
        dict(sorted(item for each in receipts for item in each.partitions.items())),
        dict(sorted(item for each in receipts for item in each.samples.items())),
        dict(sorted(distinct.items())),
        dict(sorted(item for each in receipts for item in each.delimiters.items())),
        cuts,
        len(strays),
        sum(n for each in receipts for host, n in each.requests.items() if host in strays),
    )


def _empty_default(workspace: Workspace, folder: str) -> Urls:
    """An application for the requests of stray hosts, with nothing to learn from."""
    row = dict.fromkeys(URL_SCHEMA.names, 0) | {"application": DEFAULT_APPLICATION, "url": ""}
    sample = pa.Table.from_pylist([row], URL_SCHEMA)
    files = workspace.write_table(f"{folder}/sample-default.arrow", sample)
    return Urls(samples=files, delimiters={DEFAULT_APPLICATION: "/"})
