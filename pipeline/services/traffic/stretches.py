"""The stretches of time in which a route had more than its normal share of bad requests."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.core.arrays.dtypes import Bools, Floats, Int64s
from pipeline.core.arrays.kernel import kernel
from pipeline.services.traffic.window import DAY

# Evidence is the log of a likelihood ratio. Chance gives this much less than once in a million
# buckets, and a week of 200 routes has 400,000.
_EVIDENCE = 14
# Less makes a stretch suspect, or outages that were narrowly missed would pass for noise.
_SUSPICION = 7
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
# Noise is that of a share of at least so many requests, as two that fail together move no rate.
_NOISE_REQUESTS = 20
# A route may have so many incidents, and one more for each day. Any lesser ones are its noise,
# unless they stand clear of the rest, at so many times the tolerated odds.
_INCIDENTS = 2
_CLEAR_ODDS = 2.0


@dataclass(frozen=True)
class Timeline:
    """The rows of some routes. Those of route i are from `offsets[i]` up to `offsets[i + 1]`."""

    route: Int64s
    offsets: Int64s
    seconds: Int64s
    bucket_seconds: int

    @cached_property
    def silences(self) -> Int64s:
        """The seconds with no requests before each row of a route."""
        silences = np.diff(self.seconds, prepend=0) - self.bucket_seconds
        silences[self.offsets[:-1]] = 0
        return silences

    @cached_property
    def elapsed(self) -> Int64s:
        """Since the route's first row, less whole days of silence, which keeps the time of day."""
        clock = self.seconds - np.cumsum(self.silences // DAY) * DAY
        return np.asarray(clock - clock[self.offsets[:-1]][self.route])

    @property
    def days(self) -> Floats:
        return (self.elapsed[self.offsets[1:] - 1] + self.bucket_seconds) / DAY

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

    A first search sets stretches aside. The rest of the route then shows its normal share and its
    noise, and a second search allows for both.
    """
    route, requests = timeline.route, signal.requests
    tolerated = _tolerated(signal.expected, signal.least)
    # The estimate only says which hours are worse than the route's average.
    average = timeline.total(signal.expected * requests) / np.maximum(timeline.total(requests), 1)
    rise = np.maximum(signal.expected - average[route], 0)
    mean, margin, variance = _noise(timeline, signal, rise, tolerated)

    normal = np.minimum(mean[route] + rise, 1)
    tolerated = _tolerated(normal + margin[route], signal.least)
    sharing = requests * (variance * max(1, _NOISE_SECONDS / timeline.bucket_seconds))[route]
    dispersion = 1 + sharing / (tolerated * np.maximum(1 - tolerated, 1 - _ALWAYS))
    return _search(timeline, signal, tolerated, dispersion, _EVIDENCE), normal


def runs(timeline: Timeline, chosen: Bools) -> tuple[Int64s, Int64s]:
    """The first row of each run of chosen rows within a route, and the row after its last."""
    rows = np.flatnonzero(chosen)
    apart = np.diff(rows + timeline.route[rows], prepend=-2, append=-2) != 1
    return rows[apart[:-1]], rows[apart[1:]] + 1


def _tolerated(share: Floats, least: Floats | float) -> Floats:
    share = np.where(share > _ALWAYS, 1, share)
    return np.maximum(share * _TOLERATED_ODDS / (1 + share * (_TOLERATED_ODDS - 1)), least)


def _noise(
    timeline: Timeline, signal: Signal, rise: Floats, tolerated: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each route's normal share, the margin for its noise, and its variance between buckets.

    The suspect stretches are judged against the noise of the rest, so that no number of outages can
    vouch for each other. Those within its reach are its tail, and count in the final figures.
    """
    bad, requests = signal.bad, signal.requests
    pairs, mixed = requests * (requests - 1), bad * (requests - 1)
    # Pairs of requests in one bucket show the variance of the true share, free of sampling.
    cross = mixed - rise * pairs
    square = bad * (bad - 1) - rise * (mixed + cross)
    terms = bad, requests, square, cross, pairs, np.maximum(pairs, requests * _NOISE_REQUESTS)
    whole = np.array([timeline.total(each) for each in terms])

    suspect = _search(timeline, signal, tolerated, np.ones(len(bad)), _SUSPICION)
    starts, ends = runs(timeline, suspect)
    rows, firsts = np.flatnonzero(suspect), np.cumsum(ends - starts) - (ends - starts)
    own = np.array([np.add.reduceat(each[rows], firsts) for each in terms])
    allowed, risen = (np.add.reduceat(x[rows] * requests[rows], firsts) for x in (tolerated, rise))
    route = timeline.route[starts]
    rank = np.empty(len(starts), np.int64)
    order = np.lexsort((allowed - own[0], route))
    rank[order] = np.arange(len(route)) - np.searchsorted(route, route)
    worst = rank < _INCIDENTS + timeline.days[route].round()

    def without(aside: Bools) -> tuple[Floats, Floats, Floats]:
        left_out = [np.bincount(route, each * aside, whole.shape[1]) for each in own]
        bad, requests, square, cross, pairs, padded = whole - left_out
        # One more bad request and one more good keep a route with few from seeming flawless.
        mean = (bad + 1) / (requests + 2)
        surplus = np.maximum(square - 2 * mean * cross + mean**2 * pairs, 0)
        return mean, _TOLERATED_DEVIATIONS * np.sqrt(surplus / (padded + 1)), surplus / (pairs + 1)

    mean, margin, _ = without(np.ones(len(starts), np.bool_))
    share, least = own[0] / own[1], np.broadcast_to(signal.least, len(bad))[starts]
    reach = _tolerated((mean + margin)[route] + risen / own[1], least)
    return without(worst | (share * (1 - reach) > _CLEAR_ODDS * reach * (1 - share)))


def _search(
    timeline: Timeline, signal: Signal, tolerated: Floats, dispersion: Floats, needed: int
) -> Bools:
    rows, states = len(tolerated), len(_SEVERITIES)
    offsets, found = timeline.offsets, np.zeros(rows, np.bool_)
    counts = signal.bad, signal.requests, tolerated, dispersion
    scratch = np.empty(states), np.empty(states, np.int64), np.empty(rows, np.int64)
    _likeliest_path(
        offsets, len(offsets) - 1, *counts, needed, _SEVERITIES, states, *scratch, found
    )
    return found


@kernel
def _likeliest_path(
    offsets: Int64s,
    routes: int,
    bad: Floats,
    requests: Floats,
    tolerated: Floats,
    dispersion: Floats,
    needed: int,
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
            if best <= -needed and bad[row] <= requests[row] * tolerated[row]:
                continue  # No stretch is open, and none would begin here.
            banked = max(best, 0.0)
            entry, entry_start = -float(needed), row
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
