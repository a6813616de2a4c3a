"""Reading a log without running the job."""

from math import isnan
from typing import NamedTuple

from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.urls import locate
from pipeline.inputs.spans import Span
from pipeline.services.logs.files import LogReader
from pipeline.services.logs.reading import LogReading
from pipeline.services.traffic import outcomes
from pipeline.services.traffic.window import iso


class Request(NamedTuple):
    url: str
    method: str | None = None
    status: int | None = None
    ms: float | None = None
    application: str = "default"
    time: str | None = None


def read(folder, text, name="access.log", chunk_bytes=1 << 20, **reading):
    """The requests, and the account of the lines."""
    (path := folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    file = InputFile.at(str(path), name, locate(path).stat().version)
    reader = LogReader(Span(file), LogReading(**reading), chunk_bytes)
    rows = [row for table in reader for row in table.to_pylist()]
    return list(map(request_of, rows)), reader.account


def request_of(row):
    outcome = row["outcome"]
    status = outcome & outcomes.STATUS_BITS
    ms = float(outcomes.MILLISECONDS_BY_STEP[outcomes.steps_of(outcome)])
    return Request(
        row["url"],
        outcomes.METHODS[outcome >> outcomes.METHOD_SHIFT] or None,
        {outcomes.NO_STATUS: None, outcomes.UNANSWERED: 0}.get(status, status),
        None if isnan(ms) else ms,
        row["application"],
        iso(row["time"]) if row["time"] else None,
    )
