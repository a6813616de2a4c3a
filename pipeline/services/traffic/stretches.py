"""The stretches of time in which a route had more than its normal share of bad requests."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.core.arrays.dtypes import Bools, Floats, Int64s
from pipeline.core.arrays.kernel import kernel
from pipeline.services.traffic.window import DAY

# Evidence is the log of a likelihood ratio. Chance gives this much less than once in a million
# buckets, and a week of 200 routes has 400,000.
_EVIDENCE = 14.0
# What it costs a stretch to change its severity, so that a stray error does not lengthen it.
_CHANGE = 6.0
# How many times the odds of a bad request have risen, from a mild incident to an outage.
_SEVERITIES = np.array([3.0, 12.0, 60.0, 400.0])
# On a busy route any shift is significant, so evidence is counted against more than the normal:
# its odds times the first of these, after adding so many deviations of the route's own noise.
_TOLERATED_ODDS = 1.5
_TOLERATED_DEVIATIONS = 3.0
# A route whose requests are nearly always bad can get no worse.
_ALWAYS = 0.9
# Noise has a long tail, so past this a noisy bucket's evidence grows only as its logarithm.
_NOISY_EVIDENCE = 5.0
# Buckets shorter than this share their noise, and are not separate witnesses.
_NOISE_SECONDS = 180
# A route may have so many incidents, and one more for each day. Any lesser ones are its noise,
# unless they last, at so many times the tolerated share.
_INCIDENTS = 2
_UNMISTAKABLE = 10


@dataclass(frozen=True)
class Timeline:
    """The rows of some routes. Those of route i are from `offsets[i]` up to `offsets[i + 1]`."""

    route: Int64s
    offsets: Int64s
    seconds: Int64s
    bucket_seconds: int

    @property
    def days(self) -> Floats:
        first, last = self.seconds[self.offsets[:-1]], self.seconds[self.offsets[1:] - 1]
        return (last - first + self.bucket_seconds) / DAY

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.offsets[:-1])


@dataclass(frozen=True)
class Signal:
    """For each row, how many requests were bad in one way, such as failed, and out of how many."""

    bad: Floats
    requests: Floats
    expected: Floats  # a first estimate of the normal share, which may vary with the hour
    least: Floats | float  # the share that is tolerated on any route


def find_stretches(timeline: Timeline, signal: Signal) -> tuple[Bools, Floats]:
    """Which rows are in a stretch, and each row's normal share.

    A first search sets the worst stretches aside. The rest of the route then shows its normal
    share and its noise, and a second search allows for both.
    """
    route, bad, requests = timeline.route, signal.bad, signal.requests
    tolerated = _tolerated(signal.expected, signal.least)
    suspect = _search(timeline, signal, tolerated, np.ones(len(route)))
    calm = ~_worst(timeline, signal, tolerated, suspect)

    # One more bad request and one more good keep a route with few from seeming flawless.
    mean = (timeline.total(bad * calm) + 1) / (timeline.total(requests * calm) + 2)
    # The estimate only says which hours are worse than the route's average.
    average = timeline.total(signal.expected * requests) / np.maximum(timeline.total(requests), 1)
    normal = np.minimum(mean[route] + np.maximum(signal.expected - average[route], 0), 1)
    # The variance of the true share from bucket to bucket, less what sampling explains.
    surplus = (bad - requests * normal) ** 2 - bad * (1 - 2 * normal) - requests * normal**2
    pairs = timeline.total(requests * (requests - 1) * calm) + 1
    variance = np.maximum(timeline.total(surplus * calm) / pairs, 0)[route]

    tolerated = _tolerated(normal + _TOLERATED_DEVIATIONS * np.sqrt(variance), signal.least)
    sharing = requests * max(1, _NOISE_SECONDS / timeline.bucket_seconds)
    dispersion = 1 + sharing * variance / (tolerated * np.maximum(1 - tolerated, 1 - _ALWAYS))
    return _search(timeline, signal, tolerated, dispersion), normal


def runs(timeline: Timeline, chosen: Bools) -> tuple[Int64s, Int64s]:
    """The first row of each run of chosen rows within a route, and the row after its last."""
    rows = np.flatnonzero(chosen)
    apart = np.diff(rows + timeline.route[rows], prepend=-2, append=-2) != 1
    return rows[apart[:-1]], rows[apart[1:]] + 1


def _tolerated(share: Floats, least: Floats | float) -> Floats:
    share = np.where(share > _ALWAYS, 1, share)
    return np.maximum(share * _TOLERATED_ODDS / (1 + share * (_TOLERATED_ODDS - 1)), least)


def _worst(timeline: Timeline, signal: Signal, tolerated: Floats, suspect: Bools) -> Bools:
    starts, ends = runs(timeline, suspect)
    stretch = np.repeat(np.arange(len(starts)), ends - starts)
    bad = np.bincount(stretch, signal.bad[suspect])
    allowed = np.bincount(stretch, (signal.requests * tolerated)[suspect])
    route = timeline.route[starts]
    rank = np.empty(len(starts), np.int64)
    rank[np.lexsort((allowed - bad, route))] = np.arange(len(route)) - np.searchsorted(route, route)
    unmistakable = (ends - starts > 1) & (bad > _UNMISTAKABLE * allowed)
    worst = suspect.copy()
    worst[suspect] = (unmistakable | (rank < _INCIDENTS + timeline.days[route].round()))[stretch]
    return worst


def _search(timeline: Timeline, signal: Signal, tolerated: Floats, dispersion: Floats) -> Bools:
    rows, states = len(tolerated), len(_SEVERITIES)
    offsets, found = timeline.offsets, np.zeros(rows, np.bool_)
    counts = signal.bad, signal.requests, tolerated, dispersion
    scratch = np.empty(states), np.empty(states, np.int64), np.empty(rows, np.int64)
    _likeliest_path(offsets, len(offsets) - 1, *counts, _SEVERITIES, states, *scratch, found)
    return found


@kernel
def _likeliest_path(
    offsets: Int64s,
    routes: int,
    bad: Floats,
    requests: Floats,
    tolerated: Floats,
    dispersion: Floats,
    severities: Floats,
    states: int,
    leads: Floats,
    starts: Int64s,
    opened: Int64s,
    found: Bools,
) -> int:
    """Viterbi's algorithm, over the normal state and one for each severity.

    `leads` is how far the best path into each severity is ahead of the best that is normal now,
    and `starts` is where its stretch began. `opened` is that row, for a stretch that ends here.
    """
    for route in range(routes):
        best, best_start = -math.inf, 0
        for state in range(states):
            leads[state] = -math.inf
        for row in range(offsets[route], offsets[route + 1]):
            opened[row] = -1
            if best <= -_EVIDENCE and bad[row] <= requests[row] * tolerated[row]:
                continue  # No stretch is open, and none would begin here.
            banked = max(best, 0.0)
            entry, entry_start = -_EVIDENCE, row
            if best - banked - _CHANGE > entry:
                entry, entry_start = best - banked - _CHANGE, best_start
            noise = (1 - 1 / dispersion[row]) / _NOISY_EVIDENCE
            best = -math.inf
            for state in range(states):
                odds = severities[state]
                evidence = bad[row] * math.log(odds)
                evidence -= requests[row] * math.log(1 + tolerated[row] * (odds - 1))
                evidence /= dispersion[row]
                if evidence * noise > 1e-6:
                    evidence = math.log(1 + evidence * noise) / noise
                leads[state] -= banked
                if leads[state] <= entry:
                    leads[state], starts[state] = entry, entry_start
                leads[state] += evidence
                if leads[state] > best:
                    best, best_start = leads[state], starts[state]
            if best > 0:
                opened[row] = best_start
        start = offsets[route + 1]
        for row in range(start - 1, offsets[route] - 1, -1):
            if row < start and opened[row] >= 0:
                start = opened[row]
            found[row] = row >= start
    return 0
