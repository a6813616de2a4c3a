"""Map only: each application's routes, from its sample of URLs and the scores of their parts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.core.arrays.batches import fold
from pipeline.core.arrays.groups import column
from pipeline.core.step import Engine, Step
from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Workspace
from pipeline.services.routes.application import Routes, rules_by_application
from pipeline.services.routes.learn import learn_routes
from pipeline.services.routes.model import MAX_SCORED_PARTS, Method, Route, Rule
from pipeline.services.steps.distinct_urls import runs_of
from pipeline.tfidf.steps.score_files import SCORES_SCHEMA

_HELD_SCORE_BYTES = 16 << 20
_APPLICATIONS_AN_ITEM = 200


@dataclass(frozen=True)
class Learnt:
    routes: int
    files: Files  # each with the routes of some applications
    guesses: int = 0

    def describe(self) -> str:
        return f"{self.routes:,} routes"


@dataclass(frozen=True)
class _RouteFile:
    rules: list[Rule]
    routes: dict[str, Routes]  # each without the rules, which would repeat for every application


@dataclass(frozen=True)
class Applications:
    """Of the applications in a file of samples, every `stride`-th, from `number`."""

    file: str
    size: int
    number: int
    stride: int


@dataclass(frozen=True)
class Learn(Step[Applications, Learnt]):
    folder: str
    delimiters: dict[str, str]
    scores: list[str]
    method: Method
    rules: list[Rule]
    catalogue: list[Rule] | None

    def map(self, item: Applications) -> Iterator[Learnt]:
        everyone = runs_of(self.workspace.read_table(item.file), "application")
        if not (samples := dict(islice(everyone.items(), item.number, None, item.stride))):
            return
        scores = self._best_scores(list(samples)) if self.method == "tfidf" else {}
        no_scores = SCORES_SCHEMA.empty_table()
        rules = rules_by_application(self.rules, samples)
        entries = rules_by_application(self.catalogue or (), samples)
        routes = {
            name: learn_routes(
                own,
                self.delimiters[name],
                scores.get(name, no_scores),
                self.method,
                rules[name],
                catalogue=None if self.catalogue is None else entries[name],
            )
            for name, own in samples.items()
        }
        without_rules = {name: replace(own, rules=()) for name, own in routes.items()}
        written: Files = {}
        name = f"{self.folder}/{item.file.rpartition('/')[2]}-{item.number}.json"
        with self.workspace.create(name, written) as out:
            out.write(encode(_RouteFile(self.rules, without_rules)))
        yield Learnt(
            sum(map(len, routes.values())), written, sum(own.guesses for own in routes.values())
        )

    def size_of(self, item: Applications) -> int:
        return 16 * item.size // item.stride  # Learning is slow for its bytes.

    def _best_scores(self, applications: list[str]) -> dict[str, pa.Table]:
        wanted = pa.array(applications)
        own = (rows.filter(pc.is_in(rows["doc"], wanted)) for rows in self._all_scores())
        return runs_of(fold(_best_of_each, own, _HELD_SCORE_BYTES), "doc")

    def _all_scores(self) -> Iterator[pa.Table]:
        for name in self.scores:
            with (self.workspace.root / name).open_arrow() as file:
                parquet = pq.ParquetFile(file)
                yield parquet.schema_arrow.empty_table()
                yield from map(pa.table, parquet.iter_batches(use_threads=False))


def _best_of_each(scores: pa.Table) -> pa.Table:
    scores = scores.sort_by([("doc", "ascending"), ("score", "descending"), ("term", "ascending")])
    docs = column(scores, "doc").dictionary_encode().indices.to_numpy()
    return scores.filter(np.arange(len(docs)) - np.searchsorted(docs, docs) < MAX_SCORED_PARTS)


def learn(engine: Engine, step: Learn, samples: Files) -> Learnt:
    stride = len(step.delimiters) // max(len(samples), 1) // _APPLICATIONS_AN_ITEM + 1
    receipts = engine.run(
        step,
        [
            Applications(name, seal.size, number, stride)
            for name, seal in samples.items()
            for number in range(stride)
        ],
    )
    files = sorted(file for each in receipts for file in each.files.items())
    guesses = sum(each.guesses for each in receipts)
    return Learnt(sum(each.routes for each in receipts), dict(files), guesses)


def read_routes(workspace: Workspace, names: list[str]) -> dict[str, Routes]:
    files = (decode((workspace.root / name).read_bytes(), _RouteFile) for name in names)
    held: dict[Route, Route] = {}  # Hosts that run the same program have the same routes.
    return {
        name: replace(own, rules=rules[name], learnt=[held.setdefault(r, r) for r in own.learnt])
        for file in files
        for rules in [rules_by_application(file.rules, file.routes)]
        for name, own in file.routes.items()
    }
