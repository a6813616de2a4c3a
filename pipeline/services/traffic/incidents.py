"""When a route's errors or latency left its own normal."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, pairwise
from typing import Literal, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bools, Floats, Int64s
from pipeline.core.arrays.groups import column, slices
from pipeline.services.traffic.signals import Blocks, Histograms, failures, percentile, slowness
from pipeline.services.traffic.stretches import Timeline, find_stretches, runs
from pipeline.services.traffic.window import DAY, iso

_KEYS = ("application", "template", "method")
_BATCH_ROWS = 20_000
# A route with fewer requests has no normal to leave.
_LEAST_REQUESTS = 30
# One client that tries again can account for fewer.
_LEAST_HURT = 5
# Trouble that is back within this time, or a quarter of what it has lasted, was not over.
_LULL_SECONDS = 600
_LONGEST_LULL_SECONDS = 3600
# A longer silence ends it too, unless it is within so many of the usual waits for a request.
_SILENT_WAITS = 20
# A slow spell is routine, as a backup is, if most days have one within this time of it, and it
# hurt no more than so many times what those did.
_ROUTINE_SECONDS = 1800
_ROUTINE_HURT = 3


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
    if not len(series):
        return []
    timeline = _timeline(series, _offsets(series), bucket_seconds)
    requests = _floats(series, "requests")
    # A few requests a day or more from any others, as a wrong clock gives, would stretch the log.
    spell = timeline.route + np.cumsum(timeline.silences >= DAY)
    kept = np.bincount(spell, requests)[spell] >= _LEAST_HURT
    kept &= (timeline.total(requests * kept) >= _LEAST_REQUESTS)[timeline.route]
    if not kept.all():
        series = series.filter(kept)
    offsets = np.unique(np.append(0, np.cumsum(kept))[timeline.offsets])
    found: list[Incident] = []
    for a, b in slices(offsets, _BATCH_ROWS):
        batch = series[offsets[a] : offsets[b]]
        timeline = _timeline(batch, offsets[a : b + 1] - offsets[a], bucket_seconds)
        found += _Findings(batch, timeline).incidents()
    return found


class _Findings:
    def __init__(self, series: pa.Table, timeline: Timeline) -> None:
        self._series, self._timeline = series, timeline
        self._requests, self._errors = _floats(series, "requests"), _floats(series, "errors")
        self._p95, self._histograms = _floats(series, "p95_ms"), Histograms(series)
        blocks = Blocks(timeline, self._requests)
        failed = failures(timeline, self._errors, self._requests)
        signals = [failed, *slowness(blocks, self._histograms)]
        found, normals = zip(*(find_stretches(timeline, each) for each in signals), strict=True)
        # These have a line for each signal: errors, and then those of latency.
        self._found = np.array(found)
        self._excess = np.array(
            [s.bad - s.requests * normal for s, normal in zip(signals, normals, strict=True)]
        )
        self._calm: Bools = ~np.logical_or.reduce(found)

    def incidents(self) -> Iterator[Incident]:
        timeline, days = self._timeline, self._timeline.days
        for route, spans in groupby(self._joined(), lambda span: timeline.route[span[0]]):
            first, last = timeline.offsets[route : route + 2]
            normal = self._figures(first, self._calm[first:last])
            found = [self._describe(start, end, *normal) for start, end in spans]
            found = [each for each in found if each["hurt"] >= _LEAST_HURT]
            yield from _without_routine(found, float(days[route]))

    def _stretches(self) -> Iterator[tuple[int, int]]:
        timeline = self._timeline
        for start, end in zip(*runs(timeline, ~self._calm), strict=True):
            silences = timeline.silences[start + 1 : end]
            if (cuts := silences > _LONGEST_LULL_SECONDS).any():
                waits = (silences + timeline.bucket_seconds) / self._requests[start + 1 : end]
                cuts &= silences > _SILENT_WAITS * np.quantile(waits, 0.5, method="lower")
            yield from pairwise([start, *(start + 1 + np.flatnonzero(cuts)), end])

    def _joined(self) -> list[tuple[int, int]]:
        route, seconds = self._timeline.route, self._timeline.seconds
        joined: list[tuple[int, int]] = []
        for start, end in self._stretches():
            if joined and route[joined[-1][0]] == route[start]:
                first, ended = joined[-1][0], self._end(joined[-1][1])
                lull = min(max(_LULL_SECONDS, (ended - seconds[first]) / 4), _LONGEST_LULL_SECONDS)
                if seconds[start] - ended <= lull:
                    start = joined.pop()[0]
            joined.append((start, end))
        return joined

    def _describe(
        self, start: int, end: int, normal_error_rate: float, normal_p95: float | None
    ) -> Incident:
        error_rate, p95 = self._figures(start, np.ones(end - start, np.bool_))
        found, excess = self._found[:, start:end], self._excess[:, start:end]
        failed, slow = excess[0], excess[1 + excess[1:].sum(axis=1).argmax()]
        kinds: dict[Literal["errors", "latency"], Floats] = {}
        if found[0].any():
            kinds["errors"] = failed
        if found[1:].any():
            kinds["latency"] = slow
        application, template, method = (self._series[key][start].as_py() for key in _KEYS)
        return Incident(
            application=application,
            template=template,
            method=method,
            start=iso(int(self._timeline.seconds[start])),
            end=iso(self._end(end)),
            kinds=list(kinds),
            requests=int(self._requests[start:end].sum()),
            # The series does not say which requests were both, so none is counted twice.
            hurt=round(np.max(list(kinds.values()), axis=0).sum()),
            error_rate=error_rate,
            normal_error_rate=normal_error_rate,
            p95_ms=p95,
            normal_p95_ms=normal_p95,
        )

    def _figures(self, start: int, chosen: Bools) -> tuple[float, float | None]:
        """The error rate and the p95 of the chosen rows from `start` on."""
        rows = start + np.flatnonzero(chosen)
        error_rate = round(float(self._errors[rows].sum() / max(self._requests[rows].sum(), 1)), 6)
        if not self._histograms.requests[rows].any():
            return error_rate, None
        pooled = self._histograms.cumulative(chosen.astype(np.int64), 2, start)
        # Bins are wide, but the p95 of all the rows lies between the least and the greatest.
        own = self._p95[rows]
        p95 = np.clip(percentile(pooled, 0.95)[1], np.nanmin(own), np.nanmax(own))
        return error_rate, float(f"{p95:.3g}")

    def _end(self, end: int) -> int:
        return int(self._timeline.seconds[end - 1]) + self._timeline.bucket_seconds


def _without_routine(incidents: list[Incident], days: float) -> Iterator[Incident]:
    starts = np.array([datetime.fromisoformat(each["start"]).timestamp() for each in incidents])
    slowed = np.array([each["hurt"] * (each["kinds"] == ["latency"]) for each in incidents])
    for incident, start, hurt in zip(incidents, starts, slowed, strict=True):
        on_time = (starts - start + _ROUTINE_SECONDS) % DAY <= 2 * _ROUTINE_SECONDS
        alike = np.count_nonzero(on_time & (slowed * _ROUTINE_HURT >= hurt))
        if not hurt or alike <= max(days / 2, 2):
            yield incident


def _offsets(series: pa.Table) -> Int64s:
    opens = np.arange(len(series)) == 0
    for key in _KEYS:
        opens[1:] |= pc.not_equal(series[key][1:], series[key][:-1]).to_numpy()
    return np.append(np.flatnonzero(opens), len(series))


def _timeline(series: pa.Table, offsets: Int64s, bucket_seconds: int) -> Timeline:
    seconds: Int64s = column(series, "start").view(pa.int64()).to_numpy() // 1000
    route = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return Timeline(route, offsets, seconds, bucket_seconds)


def _floats(series: pa.Table, name: str) -> Floats:
    return np.asarray(series[name].to_numpy(), np.float64)
