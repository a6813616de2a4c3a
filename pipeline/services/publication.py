"""What a Services run publishes, from what its iterations made."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import msgspec

from pipeline.core.storage.codec import encode
from pipeline.core.storage.layout import REJECTS, REPORT, SERVICES
from pipeline.core.storage.publishing import Publication
from pipeline.core.storage.workspace import Workspace
from pipeline.services.report.page import render, summarise
from pipeline.services.service import Service
from pipeline.services.steps.assign_urls import Assigned, read_services
from pipeline.services.steps.distinct_urls import Urls
from pipeline.services.steps.read_logs import Logs
from pipeline.tfidf.steps.scores import Scored


def publish_services(
    workspace: Workspace,
    settings: dict[str, Any],
    previous: list[Service] | None,
    logs: Logs,
    urls: Urls,
    scored: Scored,
    assigned: Assigned,
) -> Publication:
    services, account = read_services(workspace, assigned), logs.account
    stats = {
        "requests": sum(service["requests"] for service in services),
        "rejected": account.unparsed + account.without_url,
        "distinct_urls": assigned.urls,
        "services": len(services),
        "applications": len(urls.delimiters),
        "delimiters": urls.delimiters,
        "log_formats": sorted({name for log in logs.logs for name in log.formats}),
        "assumed_latency_units": account.assumed_units,
        "settings": settings,
    }
    files: dict[str, Iterable[bytes]] = {
        SERVICES: [msgspec.json.format(encode(services)) + b"\n"],
        REPORT: [render(services, stats, previous).encode()],
    }
    if stats["rejected"]:
        files[REJECTS] = (
            encode({"file": file.name, **asdict(odd)}) + b"\n"
            for file, own in logs.odd[: logs.most_listed]
            for odd in own.samples
        )
    made = (scored.files | assigned.files).items()
    parts = {name: seal for name, seal in made if name.split("/")[1] in ("scores", "assignments")}
    summary = summarise(services, stats)
    return Publication(stats, parts, files, summary, (SERVICES, REPORT), logs.left_out)
