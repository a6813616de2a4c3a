"""What a Services run publishes, from what its iterations made."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import msgspec

from pipeline.core.storage.codec import encode
from pipeline.core.storage.layout import INCIDENTS, REJECTS, REPORT, SERVICES
from pipeline.core.storage.publishing import Publication
from pipeline.core.storage.workspace import Workspace
from pipeline.services.report.page import render, summarise
from pipeline.services.service import Service
from pipeline.services.steps.assign_urls import Assigned
from pipeline.services.steps.distinct_urls import Urls
from pipeline.services.steps.measure_routes import Measured, read_incidents, read_services
from pipeline.services.steps.read_logs import Logs
from pipeline.services.traffic.window import Window, iso
from pipeline.tfidf.steps.scores import Scored


def publish_services(
    workspace: Workspace,
    settings: dict[str, Any],
    previous: list[Service] | None,
    window: Window,
    logs: Logs,
    urls: Urls,
    scored: Scored,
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
        "bucket_seconds": measured.bucket_seconds if period else None,
        "incidents": len(incidents),
        **logs.stats(window),
        "settings": settings,
    }
    files: dict[str, Iterable[bytes]] = {
        SERVICES: [msgspec.json.format(encode(services)) + b"\n"],
        REPORT: [render(services, stats, previous).encode()],
    }
    if period:
        files[INCIDENTS] = [msgspec.json.format(encode(incidents)) + b"\n"]
    if stats["rejected"]:
        files[REJECTS] = (
            encode({"file": file.name, **asdict(odd)}) + b"\n"
            for file, own in logs.odd[: logs.most_listed]
            for odd in own.samples
        )
    made = (scored.files | assigned.files | measured.files).items()
    parts = {
        name: seal
        for name, seal in made
        if name.split("/")[1] in ("scores", "assignments", "series")
    }
    summary = summarise(services, stats)
    return Publication(stats, parts, files, summary, (SERVICES, REPORT, INCIDENTS), logs.left_out)
