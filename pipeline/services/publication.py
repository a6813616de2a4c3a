"""What a Services run publishes, from what its iterations made."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.storage.codec import encode
from pipeline.core.storage.layout import CHANGES, INCIDENTS, REJECTS, REPORT, SERVICES
from pipeline.core.storage.publishing import Publication
from pipeline.core.storage.workspace import Workspace
from pipeline.services.catalogue_file import Edition
from pipeline.services.report import timeline
from pipeline.services.report.host_notes import scanner_notes, tenant_notes
from pipeline.services.report.page import render
from pipeline.services.report.summary import summarise
from pipeline.services.results.comparison import Run, compare, without_strays, without_values
from pipeline.services.steps.assign_urls import Assigned
from pipeline.services.steps.distinct_urls import Urls
from pipeline.services.steps.learn_routes import Learnt, read_routes
from pipeline.services.steps.measure_routes import Measured, read_incidents, read_services
from pipeline.services.steps.read_logs import Logs
from pipeline.services.traffic.window import Window, iso
from pipeline.tfidf.steps.scores import Scored

_SHAREABLE = (SERVICES, REPORT, INCIDENTS, CHANGES)
_FOLDERS = ("scores", "assignments", "series")


def publish_services(
    workspace: Workspace,
    settings: dict[str, Any],
    catalogue: Edition | None,
    baseline_of: Callable[[Run], Run | None],
    window: Window,
    logs: Logs,
    urls: Urls,
    scored: Scored,
    learnt: Learnt,
    assigned: Assigned,
    measured: Measured,
) -> Publication:
    services = read_services(workspace, measured, assigned)
    period, incidents = measured.period, read_incidents(workspace, measured)
    stats = {
        "requests": sum(service["requests"] for service in services),
        "distinct_urls": assigned.urls,
        "services": len(services),
        "applications": len(urls.delimiters),
        "delimiters": urls.delimiters,
        "period": {"start": iso(period.first), "end": iso(period.last)} if period else None,
        "days": len(period.days) or None,
        "bucket_seconds": measured.bucket_seconds if period else None,
        "incidents": len(incidents),
        **logs.stats(window),
        "settings": settings,
    }
    stats["notes"] += scanner_notes(urls.stray_hosts, urls.stray_requests, learnt.guesses)
    stats["notes"] += tenant_notes(services)
    if catalogue:
        stats["catalogue"] = asdict(catalogue)
    if settings["rules"]:
        stats["taken_by_rules"] = [
            {"application": name, "rule": rule, "routes": templates}
            for name, own in sorted(read_routes(workspace, list(learnt.files)).items())
            for rule, templates in own.taken.items()
        ]
    baseline = baseline_of(run := Run.of(stats, services))
    baseline = baseline and without_values(without_strays(baseline, run), services)
    changes = compare(baseline, run) if baseline else None
    report = render(services, stats, incidents, _series(workspace, measured), changes)
    files: dict[str, Iterable[bytes]] = {SERVICES: _json(services), REPORT: [report.encode()]}
    if period:
        files[INCIDENTS] = _json(incidents)
    if changes:
        files[CHANGES] = _json({**changes, "baseline": baseline})
    if stats["rejected"]:
        files[REJECTS] = (
            encode({"file": file.name, **asdict(odd)}) + b"\n"
            for file, own in logs.odd[: logs.most_listed]
            for odd in own.samples
        )
    made = (scored.files | assigned.files | measured.files).items()
    parts = {name: seal for name, seal in made if name.split("/")[1] in _FOLDERS}
    summary = summarise(services, stats, incidents)
    return Publication(stats, parts, files, summary, _SHAREABLE, logs.left_out)


def _json(value: object) -> Iterator[bytes]:
    yield msgspec.json.format(encode(value))
    yield b"\n"


def _series(workspace: Workspace, measured: Measured) -> Iterator[pa.RecordBatch]:
    for name in measured.files:
        if name.split("/")[1] == "series":
            with (workspace.root / name).open_arrow() as file:
                rows = pq.ParquetFile(file, read_dictionary=timeline.NAMES)
                yield from rows.iter_batches(columns=timeline.COLUMNS, use_threads=False)
