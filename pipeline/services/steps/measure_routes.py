"""Keyed by route and time, then by route: each route's figures, its series and its incidents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.arrays.batches import fold, in_batches, in_runs
from pipeline.core.arrays.groups import partition
from pipeline.core.step import Engine, Record, Reducer, Step
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.layout import part_name
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Workspace
from pipeline.services.logs.host_map import HostMap
from pipeline.services.service import Service
from pipeline.services.steps.assign_urls import Assigned
from pipeline.services.steps.learn_routes import Learnt, read_routes
from pipeline.services.traffic import series
from pipeline.services.traffic.incidents import Incident, find_incidents
from pipeline.services.traffic.requests import Cut
from pipeline.services.traffic.router import Router
from pipeline.services.traffic.tallies import Tallies, merge
from pipeline.services.traffic.window import Buckets, Period

# About what a reducer holds for one row of the series.
_BYTES_A_ROW = 200


@dataclass(frozen=True)
class Measured:
    files: Files = field(default_factory=dict)
    period: Period = field(default_factory=Period)
    services: int = 0
    bucket_seconds: int = 0

    def describe(self) -> str:
        return f"{self.services:,} services"


@dataclass(frozen=True)
class Measure(Step[list[Cut], Measured]):
    """No reducer holds all of a busy route's requests, since the first sees only some buckets."""

    key: str
    routes: list[str]
    hosts: HostMap
    buckets: Buckets
    block_bytes: int
    cell_partitions: int
    route_partitions: int  # for the figures, and as many again for the series

    def map(self, cuts: list[Cut]) -> Iterator[Record | Measured]:
        period = Period()

        def by_cell() -> Iterator[pa.Table]:
            nonlocal period
            for requests in (each for cut in cuts for each in cut.read(self.workspace, self.hosts)):
                period += requests.period
                routes, _ = self._router.route(requests.applications, requests.urls)
                cells = (routes * self.buckets.count).take(requests.places)
                cells += self.buckets.of(requests.times)
                yield requests.tallies(cells).summed().table()

        for rows in in_batches(by_cell(), self.block_bytes // 4):
            yield from _records(rows, rows["owners"].to_numpy() % np.int32(self.cell_partitions))
        yield Measured(period=period)

    def measure_cells(self, _: int, tables: Iterator[pa.Table]) -> Iterator[Record]:
        cells = self._summed(tables)
        routes = cells._replace(owners=cells.owners // self.buckets.count).summed()
        yield from _records(routes.table(), routes.owners % self.route_partitions)
        rows = series.measure(cells, self.buckets)
        keys = rows["route"].to_numpy() % self.route_partitions
        yield from _records(rows, keys + self.route_partitions)

    def write_routes(self, number: int, tables: Iterator[pa.Table]) -> Iterator[Measured]:
        folder, written = f"measured-{self.key}", Files()
        if number < self.route_partitions:
            tallies = self._summed(tables)
            with self.workspace.create(f"{folder}/{number}.services", written) as file:
                services = self._router.services(tallies)
                count = sum(bool(file.write(encode(each) + b"\n")) for each in services)
            yield Measured(written, services=count)
            return
        rows = series.named(pa.concat_tables(tables), self._router)
        name = f"{folder}/series/{part_name(self.key, number - self.route_partitions)}"
        with self.workspace.create(name, written) as file:
            published = rows.select(series.SCHEMA.names)
            pq.write_table(
                published, file, use_dictionary=rows.column_names[:3], store_schema=False
            )
        with self.workspace.create(f"{folder}/{number}.incidents", written) as file:
            file.write(encode(find_incidents(rows, self.buckets.width)))
        yield Measured(written)

    def reducers(self) -> Sequence[Reducer]:
        return [
            Reducer(self.measure_cells, self.cell_partitions),
            Reducer(self.write_routes, 2 * self.route_partitions),
        ]

    def size_of(self, cuts: list[Cut]) -> int:
        return sum(cut.seal.size for cut in cuts)

    def _summed(self, tables: Iterator[pa.Table]) -> Tallies:
        """Shuffled tallies are narrow, and take several times their size to sum."""
        return Tallies.of(fold(merge, tables, self.block_bytes // 4))

    @cached_property
    def _router(self) -> Router:
        return Router(read_routes(self.workspace, self.routes))


def _records(rows: pa.Table, keys: np.ndarray) -> Iterator[Record]:
    return map(Record._make, partition(rows, keys))


def measure_routes(
    engine: Engine,
    workspace: Workspace,
    key: str,
    cuts: list[Cut],
    routes: Learnt,
    hosts: HostMap,
    buckets: Buckets,
    block_bytes: int,
) -> Measured:
    size = sum(cut.seal.size for cut in cuts)
    by_cell = 2 * (size // block_bytes + 1) if size > block_bytes // 8 else 1
    by_route = min(by_cell, routes.routes * buckets.count * _BYTES_A_ROW // block_bytes + 1)
    step = Measure(
        workspace, key, list(routes.files), hosts, buckets, block_bytes, by_cell, by_route
    )
    receipts = engine.run(step, in_runs(cuts, lambda cut: cut.seal.size, block_bytes // 2))
    return Measured(
        dict(sorted(item for each in receipts for item in each.files.items())),
        sum((each.period for each in receipts), Period()),
        sum(each.services for each in receipts),
        buckets.width,
    )


def read_services(workspace: Workspace, measured: Measured, assigned: Assigned) -> list[Service]:
    """In the order to try them: each application's routes, and then the catch-alls."""
    numbered: dict[int, Service] = {}
    for data in _contents(workspace, measured, ".services"):
        numbered.update(decode(line, tuple[int, Service]) for line in data.splitlines())
    for number, urls in zip(*assigned.urls_by_route(workspace).to_pydict().values(), strict=True):
        numbered[number]["distinct_urls"] = urls
    return [numbered[n] for n in sorted(numbered, key=lambda n: (numbered[n]["catch_all"], n))]


def read_incidents(workspace: Workspace, measured: Measured) -> list[Incident]:
    """The worst first."""
    lists = (decode(data, list[Incident]) for data in _contents(workspace, measured, ".incidents"))
    return sorted(
        (incident for each in lists for incident in each),
        key=lambda i: (-i["hurt"], i["start"], i["application"], i["template"], i["method"]),
    )


def _contents(workspace: Workspace, measured: Measured, ending: str) -> Iterator[bytes]:
    return ((workspace.root / n).read_bytes() for n in measured.files if n.endswith(ending))
