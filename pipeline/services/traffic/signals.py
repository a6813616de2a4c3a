"""Which of each bucket's requests were bad: those that failed, and those slow for the hour."""

import numpy as np
import pyarrow as pa

from pipeline.core.arrays.dtypes import Bools, Floats, Int64s
from pipeline.core.arrays.groups import column
from pipeline.services.traffic.series import BIN_EDGES_MS
from pipeline.services.traffic.stretches import Signal, Timeline
from pipeline.services.traffic.window import DAY

_BINS = len(BIN_EDGES_MS)
_EDGES_MS = np.append(BIN_EDGES_MS, 1e6)
# A route is cut into parts of about so many requests, and at least five. The one a fifth of the way
# from the best first stands for its error rate: it escapes one long outage, or many short ones.
_PART_REQUESTS = 100
_PARTS = 5
# That is a low estimate, so it is doubled, but raised by no more than this.
_ERROR_SWING = 0.05
# A block is an hour of a route, or as long as it takes to get enough requests for percentiles.
_BLOCKS_A_DAY = 24
_BLOCK_REQUESTS = 20
# A block's normal is the median of this many, which four bad ones cannot move far.
_PEERS = 9
# Two good days outvote a bad one, so from about three the peers are the same hour on other days.
_CYCLE_DAYS = 2.9
# In a shorter log they are the hours around. A long incident can fill either, so the normal may
# rise over the best quarter only as a cycle would: by this factor, in half a day or more.
_CYCLE_FACTOR = 2.0
# Slow is so many times a normal percentile, and so much over it that rounding does not explain it.
_SLOW_FACTOR = 1.7
_SLOW_MS = 10.0
# The share of bad requests that any route may have. The median shows a slow-down of all requests,
# and the 99th percentile that of a few.
_LEAST_ERRORS = 0.01
_LEAST_SLOW = {0.5: 0.3, 0.9: 0.07, 0.99: 0.02}


class Blocks:
    """Each route's time in equal blocks, of which some may be empty."""

    def __init__(self, timeline: Timeline, requests: Floats) -> None:
        days = timeline.days
        a_day = np.minimum(timeline.total(requests) / days / _BLOCK_REQUESTS, _BLOCKS_A_DAY)
        a_day = np.minimum(np.maximum(a_day, _PEERS / days), DAY / timeline.bucket_seconds)
        a_day = np.where(a_day > 1, np.ceil(a_day), a_day)
        within = (timeline.elapsed * a_day[timeline.route] / DAY).astype(np.int64)
        sizes = within[timeline.offsets[1:] - 1] + 1
        self._firsts = np.cumsum(sizes) - sizes
        self.of_row = self._firsts[timeline.route] + within
        self.route = route = np.repeat(np.arange(len(sizes)), sizes)

        cyclic = days >= _CYCLE_DAYS
        self._cyclic = cyclic[route]
        self._drift = (_CYCLE_FACTOR ** np.minimum(2 * days, 1))[route]
        stride = np.where(cyclic, np.ceil(a_day), 1).astype(np.int64)[route]
        turn, phase = np.divmod(np.arange(len(route)) - self._firsts[route], stride)
        turns = -((phase - sizes[route]) // stride)
        self._peer_counts = np.minimum(turns, _PEERS)
        first = np.clip(turn - _PEERS // 2, 0, turns - self._peer_counts)
        # Near either end of a short log the peers are all to one side, and the cycle has moved on.
        off_centre = abs(turn - first - (self._peer_counts - 1) / 2) / a_day[route]
        self.doubt = np.where(self._cyclic, 1, _CYCLE_FACTOR ** (2 * off_centre))
        self._unused = np.arange(_PEERS) >= self._peer_counts[:, None]
        peer_turns = first[:, None] + np.arange(_PEERS) * ~self._unused
        self.peers = (self._firsts[route] + phase)[:, None] + peer_turns * stride[:, None]

    def quantile(self, values: Floats, filled: Bools, share: float) -> Floats:
        """For each block, this quantile of the values of its route's filled blocks."""
        places = (np.add.reduceat(filled, self._firsts, dtype=np.int64) - 1).clip(0) * share
        order = np.lexsort((np.where(filled, values, np.inf), self.route))
        return np.asarray(values[order[self._firsts + places.astype(np.int64)]][self.route])

    def fill(self, values: Floats, filled: Bools) -> Floats:
        if filled.all():
            return values
        return np.where(filled, values, self.quantile(values, filled, 0.5))

    def median(self, of_peers: Floats) -> Floats:
        return self._among_peers(of_peers, 2)[0]

    def normal(self, latencies: Floats, filled: Bools) -> Floats:
        latencies = self.fill(latencies, filled)
        median, best = self._among_peers(latencies[self.peers], 2, 4)
        if not self._cyclic.all():
            best = np.where(self._cyclic, best, self.quantile(latencies, filled, 0.25))
        return np.asarray(np.minimum(median, (best + 1) * self._drift))

    def _among_peers(self, of_peers: Floats, *parts: int) -> list[Floats]:
        ordered = np.sort(np.where(self._unused, np.inf, of_peers))
        return [ordered[np.arange(len(ordered)), (self._peer_counts - 1) // n] for n in parts]


class Histograms:
    """The latencies of each row."""

    def __init__(self, series: pa.Table) -> None:
        bins = column(series, "bins")
        self._sizes = bins.value_lengths().fill_null(0).to_numpy()
        self._offsets = np.append(0, np.cumsum(self._sizes))
        self._bins = bins.flatten().to_numpy()
        self._counts = column(series, "bin_counts").flatten().to_numpy()
        self._keys = np.repeat(np.arange(len(bins)) * _BINS, self._sizes) + self._bins
        self._before = np.append(0, np.cumsum(self._counts))
        self.requests: Floats = np.diff(self._before[self._offsets]).astype(np.float64)

    def cumulative(self, group: Int64s, groups: int, start: int = 0) -> Floats:
        """For each group of the rows from `start` on, the requests under each edge."""
        end = start + len(group)
        entries = slice(self._offsets[start], self._offsets[end])
        keys = np.repeat(group * (_BINS + 1) + 1, self._sizes[start:end]) + self._bins[entries]
        counts = np.bincount(keys, self._counts[entries], groups * (_BINS + 1))
        return counts.reshape(groups, -1).cumsum(axis=1, dtype=np.float64)

    def over(self, bins: Int64s, parts: Floats) -> Floats:
        """How many of each row's requests are past this part of this bin."""
        if not len(self._keys):
            return self.requests
        keys = np.arange(len(bins)) * _BINS + bins
        at = np.searchsorted(self._keys, keys)
        under = (self._keys.take(at, mode="clip") == keys) * self._counts.take(at, mode="clip")
        return np.asarray(self._before[self._offsets[1:]] - self._before[at] - under * parts)


def percentile(cumulative: Floats, share: float) -> Floats:
    """Of each histogram, taking the latencies in a bin to be evenly spread."""
    rank, each = cumulative[:, -1] * share, np.arange(len(cumulative))
    bins = (cumulative[:, 1:] >= rank[:, None]).argmax(axis=1)
    low, high = cumulative[each, bins], cumulative[each, bins + 1]
    places: Floats = bins + (rank - low) / np.maximum(high - low, 1)
    return np.asarray(np.interp(places, range(_BINS + 1), _EDGES_MS))


def failures(timeline: Timeline, errors: Floats, requests: Floats) -> Signal:
    route, firsts = timeline.route, timeline.offsets[:-1]
    size = np.minimum(timeline.total(requests) / _PARTS, _PART_REQUESTS)
    before = np.cumsum(requests) - requests
    part = ((before - before[firsts][route]) / size[route]).astype(np.int64)
    opens = np.diff(part, prepend=-1) != 0
    opens[firsts] = True
    starts = np.flatnonzero(opens)
    shares = np.add.reduceat(errors, starts) / np.add.reduceat(requests, starts)
    # A share is at most 1, so this sorts each route's own.
    order = np.argsort(2 * route[starts] + shares)
    # Parts count by their time, as clients that try again can make most of a day's requests.
    by_row = np.repeat(shares[order], np.diff(starts, append=len(route))[order])
    best = by_row[firsts + (np.diff(timeline.offsets) - 1) // _PARTS]
    expected = best + np.minimum(best, _ERROR_SWING)
    return Signal(errors, requests, expected[route], _LEAST_ERRORS)


def slowness(blocks: Blocks, histograms: Histograms) -> list[Signal]:
    """One signal for each percentile."""
    cumulative = histograms.cumulative(blocks.of_row, len(blocks.route))
    sizes, peers, row = cumulative[:, -1], blocks.peers, blocks.of_row
    filled, total = sizes > 0, sizes[peers]
    # Whichever percentile is taken of n requests, one new request in n + 1 is slower than them all.
    unseen = 1 / (1 + blocks.median(blocks.fill(sizes, filled)[peers]))
    signals = []
    for share, least in _LEAST_SLOW.items():
        normal = blocks.normal(percentile(cumulative, share), filled)
        limit = np.maximum(normal * _SLOW_FACTOR * blocks.doubt, normal + _SLOW_MS)
        places = np.interp(limit, _EDGES_MS, range(_BINS + 1))
        bins = np.minimum(places.astype(np.int64), _BINS - 1)
        parts = places - bins

        # The share of the peers' own requests that are over this block's limit.
        low, high = cumulative[peers, bins[:, None]], cumulative[peers, bins[:, None] + 1]
        over = (total - low - (high - low) * parts[:, None]) / np.maximum(total, 1)
        expected = np.minimum(blocks.median(over), 1 - share)
        slow = histograms.over(bins[row], parts[row])
        signals.append(Signal(slow, histograms.requests, expected[row], unseen.clip(least)[row]))
    return signals
