"""From a folder to the results of whichever job wrote it."""

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from pipeline.core.storage.layout import INCIDENTS, SERVICES, STATS
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.storage.urls import locate
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.search.results import Results
    from pipeline.services.results.routing import ServiceResults

Folder = str | os.PathLike[str]
Opened = TypeVar("Opened")

_JOBS = {"tfidf": "TFIDF", "services": "Services"}


def load(folder: Folder, tokenizer: str | None = None) -> Any:
    """One whole run from a local or hdfs:// folder, or from the target of a job.

    It gives `Results`, or `ServiceResults`. Results that were made with a tokenizer can analyse
    a text only if it is named here too, as `module:function`.
    """
    return _read(
        folder, lambda run: _services(run) if _is(run, "services") else _corpus(run, tokenizer)
    )


def load_corpus(folder: Folder, tokenizer: str | None = None) -> "Results":
    return _read(folder, lambda run: _corpus(run, tokenizer))


def load_services(folder: Folder) -> "ServiceResults":
    return _read(folder, _services)


def _read(folder: Folder, open_run: Callable[[Snapshot], Opened]) -> Opened:
    if not os.fspath(folder).strip():
        raise UsageError("the folder's name is empty. Name the --out folder of a finished run.")
    named = locate(folder)
    is_target = named.name == STATS and not (named / STATS).exists()
    return Snapshot.read(named.parent if is_target else named, open_run)


def _corpus(snapshot: Snapshot, tokenizer: str | None) -> "Results":
    from pipeline.search.results import Results

    _require(snapshot, "tfidf")
    return Results(snapshot.hold(), tokenizer)


def _services(snapshot: Snapshot) -> "ServiceResults":
    from pipeline.services.results.routing import ServiceResults

    _require(snapshot, "services")
    services = json.loads(snapshot.open(SERVICES).read())
    has_times = INCIDENTS in snapshot.stats["files"]
    incidents = json.loads(snapshot.open(INCIDENTS).read()) if has_times else None
    return ServiceResults(snapshot, services, incidents)


def _is(snapshot: Snapshot, job: str) -> bool:
    return bool(snapshot.stats["job"] == job)


def _require(snapshot: Snapshot, job: str) -> None:
    if not _is(snapshot, job):
        found = _JOBS.get(snapshot.stats["job"], snapshot.stats["job"])
        raise UsageError(
            f"{snapshot.folder.root} holds the results of {found}, "
            f"and this needs those of {_JOBS[job]}."
        )
