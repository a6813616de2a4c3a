"""When a route's errors or latency left its own normal."""

from typing import Literal, TypedDict

import pyarrow as pa


class Incident(TypedDict):
    application: str
    template: str
    method: str
    start: str  # ISO, in UTC
    end: str
    kinds: list[Literal["errors", "latency"]]
    requests: int  # in that time
    hurt: int  # how many more than usual failed or were slow
    error_rate: float
    normal_error_rate: float
    p95_ms: float | None
    normal_p95_ms: float | None


def find_incidents(series: pa.Table, bucket_seconds: int) -> list[Incident]:
    """`series` has whole routes, with histograms. Each method's rows are together, by time."""
    return []
