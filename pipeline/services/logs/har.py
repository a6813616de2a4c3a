"""A browser's record of its requests, in the HTTP Archive format, as a table."""

from collections.abc import Iterable

import msgspec
import pyarrow as pa

from pipeline.errors import InputError

COLUMNS = ("url", "method", "status", "duration_ms", "timestamp")
_LARGEST = 500 << 20


class _Request(msgspec.Struct):
    url: str
    method: str = ""


class _Response(msgspec.Struct):
    status: int | None = None


class _Entry(msgspec.Struct):
    request: _Request
    response: _Response | None = None
    time: float | None = None
    started: str = msgspec.field(name="startedDateTime", default="")


def read_har(path: str, chunks: Iterable[bytes]) -> pa.Table:
    """Every cell is text."""
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > _LARGEST:
            raise InputError(
                f"{path} is over the limit of 500 MB for HAR. Save it without content."
            )
    try:
        log = msgspec.json.decode(data, type=dict[str, dict[str, msgspec.Raw]])["log"]
        entries = msgspec.json.decode(log["entries"], type=list[_Entry], strict=False)
    except (ValueError, KeyError, RecursionError) as error:
        raise InputError(f"{path}: not readable as HAR ({error}). Save it again.") from None
    rows = [
        (e.request.url, e.request.method, e.response and e.response.status, e.time, e.started)
        for e in entries
    ]
    columns = [pa.array([row[at] for row in rows]) for at in range(len(COLUMNS))]
    return pa.table([each.cast(pa.string()).fill_null("") for each in columns], COLUMNS)
