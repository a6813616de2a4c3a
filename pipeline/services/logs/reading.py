"""The settings that decide what a file's requests are."""

from dataclasses import dataclass

from pipeline.core.keys import Settings


@dataclass(frozen=True)
class LogReading(Settings):
    format: str | None = None
    encoding: str = "utf-8"
    url_column: str | None = None
    latency_column: str | None = None
    time_column: str | None = None
    latency_unit: str | None = None
    time_zone: str | None = None
    date_order: str | None = None
