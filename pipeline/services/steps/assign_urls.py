"""Map only: each URL's route."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.core.arrays.batches import fold
from pipeline.core.step import Engine, Step
from pipeline.core.storage.layout import part_name
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Workspace
from pipeline.services.steps.learn_routes import read_routes
from pipeline.services.traffic.router import Router
from pipeline.services.traffic.tallies import tally


@dataclass(frozen=True)
class Assigned:
    urls: int
    files: Files

    def describe(self) -> str:
        return f"{self.urls:,} URLs"

    def urls_by_route(self, workspace: Workspace) -> pa.Table:
        """The columns `values`, which are the routes' numbers, and `counts`."""
        names = (name for name in self.files if name.endswith(".arrow"))
        return fold(_add_counts, map(workspace.read_table, names), 1 << 24)


def _add_counts(rows: pa.Table) -> pa.Table:
    numbers, counts = tally(*(each.to_numpy() for each in rows.columns))
    return pa.table([numbers, counts], rows.column_names)


@dataclass(frozen=True)
class UrlFile:
    number: int
    file: str
    size: int


@dataclass(frozen=True)
class Assign(Step[UrlFile, Assigned]):
    key: str
    routes: list[str]

    def map(self, item: UrlFile) -> Iterator[Assigned]:
        assignments, numbers = self._router.assign(self.workspace.read_table(item.file))
        folder, counted = f"assigned-{self.key}", pc.value_counts(numbers)
        written = self.workspace.write_table(
            f"{folder}/{item.number}.arrow", pa.Table.from_struct_array(counted)
        )
        name = f"{folder}/assignments/{part_name(self.key, item.number)}"
        with self.workspace.create(name, written) as file:
            names = ["application", "template"]
            pq.write_table(
                assignments, file, use_dictionary=names, write_statistics=names, store_schema=False
            )
        yield Assigned(len(assignments), written)

    def size_of(self, item: UrlFile) -> int:
        return item.size

    @cached_property
    def _router(self) -> Router:
        return Router(read_routes(self.workspace, self.routes))


def assign_urls(engine: Engine, step: Assign, urls: Files) -> Assigned:
    receipts = engine.run(step, [UrlFile(n, name, urls[name].size) for n, name in enumerate(urls)])
    files = {name: seal for each in receipts for name, seal in each.files.items()}
    return Assigned(sum(each.urls for each in receipts), files)
