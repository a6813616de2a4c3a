"""The series, thinned to what a page can draw."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Int64s
from pipeline.services.traffic.window import DAY

NAMES = ["application", "template"]
COLUMNS = [*NAMES, "start", "requests", "errors", "p95_ms"]
# The steps of one chart, and of all services' charts together.
_MOST_STEPS, _MOST_IN_ALL = 300, 60_000
_ROUND_MINUTES = (1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 720, 1440)

Key = tuple[str, str]


class Axis(NamedTuple):
    """In Unix seconds. A step is a whole number of buckets."""

    origin: int
    step: int
    steps: int

    @staticmethod
    def over(stats: Mapping[str, Any], most_steps: int) -> "Axis":
        first, last = (seconds(stats["period"][key]) for key in ("start", "end"))
        bucket, least = stats["bucket_seconds"], (last - first) // most_steps + 1
        widths = [bucket, *(60 * minutes for minutes in _ROUND_MINUTES)]
        fitting = (width for width in widths if width >= least and width % bucket == 0)
        unit = bucket if DAY % bucket else DAY
        step = next(fitting, -(-least // unit) * unit)
        return Axis(first // step * step, step, last // step - first // step + 1)


class Charts:
    """Integer sums and maxima, which do not depend on the order of the rows."""

    def __init__(self, axis: Axis, count: int) -> None:
        self.axis = axis
        self._requests, self._errors = np.zeros((2, count, axis.steps), np.int64)
        self._p95 = np.full((count, axis.steps), -1.0)

    def add(self, rows: pa.RecordBatch, charts: Int64s | int) -> None:
        times = rows["start"].cast(pa.int64()).to_numpy() // 1000
        cells = charts * self.axis.steps + (times - self.axis.origin) // self.axis.step
        np.add.at(self._requests.ravel(), cells, rows["requests"].to_numpy())
        np.add.at(self._errors.ravel(), cells, rows["errors"].to_numpy())
        np.maximum.at(self._p95.ravel(), cells, rows["p95_ms"].fill_null(-1).to_numpy())

    def lines(self, chart: int) -> list[list[float]]:
        """Requests, errors, and the highest p95 or -1. A line with nothing to show is empty."""
        errors, p95 = self._errors[chart], self._p95[chart]
        # JSON would add ".0" to each whole number.
        latencies = [int(ms) if ms.is_integer() else ms for ms in p95.tolist()]
        return [
            self._requests[chart].tolist(),
            errors.tolist() if errors.any() else [],
            latencies if p95.max() >= 0 else [],
        ]


def seconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp())


def draw(
    series: Iterable[pa.RecordBatch], stats: Mapping[str, Any], shown: Sequence[Key]
) -> tuple[Charts, Charts]:
    """One chart of all the traffic, and one for each of the services `shown`."""
    whole = Charts(Axis.over(stats, _MOST_STEPS), 1)
    # The services that are not shown share one more.
    each = Charts(Axis.over(stats, min(_MOST_STEPS, _MOST_IN_ALL // len(shown))), len(shown) + 1)
    places = {key: place for place, key in enumerate(shown)}
    for rows in series:
        whole.add(rows, 0)
        each.add(rows, _places_of(rows, places))
    return whole, each


def _places_of(rows: pa.RecordBatch, places: Mapping[Key, int]) -> Int64s:
    """A route's rows are together, so only the first of them is looked up."""
    names = [rows[name].dictionary_encode() for name in NAMES]
    changes = [np.diff(each.indices.to_numpy(), prepend=-1) != 0 for each in names]
    starts = np.flatnonzero(changes[0] | changes[1])
    keys = zip(*(each.take(starts).dictionary_decode().to_pylist() for each in names), strict=True)
    found = np.array([places.get(key, len(places)) for key in keys], np.int64)
    return np.repeat(found, np.diff(starts, append=len(rows)))
