"""Plant incidents in generated traffic, and count those found and the false alarms.

python -m benchmarks.incidents score [--loops]
python -m benchmarks.incidents smallest
python -m benchmarks.incidents log access.log --period day --routes 20
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit, ndtr

from pipeline.services.traffic.incidents import Incident, find_incidents
from pipeline.services.traffic.series import BIN_EDGES_MS, WITH_HISTOGRAMS

MINUTE, HOUR, DAY = 60, 3600, 86_400
MONDAY = int(datetime(2026, 3, 9, tzinfo=UTC).timestamp())
# The length of each, and its default bucket.
PERIODS = {"week": (7 * DAY, 300), "day": (DAY, 60), "hours": (2 * HOUR, 60)}
# Latencies are logged in whole milliseconds. This is the least that falls in each bin.
WHOLE_EDGES = np.ceil(np.append(BIN_EDGES_MS, 1e6))
# A planted incident touches at least so many requests, on average.
LEAST_FAILED, LEAST_SLOWED = 15, 60


@dataclass(frozen=True)
class Planted:
    start: int  # in seconds since 1970
    seconds: int
    error_share: float = 0.0
    factor: float = 1.0
    slowed_share: float = 1.0


@dataclass(frozen=True)
class Route:
    """Each figure is a number, or an array with one for each bucket."""

    per_minute: np.ndarray | float
    error_share: np.ndarray | float = 0.002
    median_ms: np.ndarray | float = 80.0
    spread: float = 0.5  # the deviation of the log of the latency
    long_tail: bool = False  # log-logistic, which has a power law for a tail, and not log-normal
    hit_share: np.ndarray | float = 0.0  # answered from a cache, in `hit_ms`
    hit_ms: float = 2.0
    planted: Sequence[Planted] = ()


def between(chance: Generator, low: float, high: float) -> float:
    return float(np.exp(chance.uniform(np.log(low), np.log(high))))


def wave(times: np.ndarray, peak_hour: float) -> np.ndarray:
    """1 at the daily peak, and 0 twelve hours later."""
    return 0.5 + 0.5 * np.cos(2 * np.pi * (times - peak_hour * HOUR) / DAY)


def wander(chance: Generator, times: np.ndarray, deviation: float, seconds: float) -> np.ndarray:
    """A log-normal factor with a mean of 1, which forgets its past in about so many seconds."""
    kept = np.exp(-(times[1] - times[0]) / seconds)
    shocks = chance.normal(0, deviation, len(times))
    shocks[1:] *= np.sqrt(1 - kept**2)
    return np.exp(lfilter([1], [1, -kept], shocks) - deviation**2 / 2)


def plain(chance: Generator, times: np.ndarray) -> Route:
    """A smooth daily cycle, up to twice as slow at its peak. Some routes always fail or crawl."""
    load = wave(times, chance.normal(15, 2))
    errors = [0, between(chance, 1e-4, 0.02), chance.uniform(0.1, 1)]
    return Route(
        per_minute=between(chance, 0.1, 1000) * (0.3 + 1.4 * load),
        error_share=chance.choice(errors, p=[0.2, 0.75, 0.05]),
        median_ms=between(chance, 0.4, 4000) * chance.uniform(1, 2) ** load,
        spread=chance.uniform(0.15, 0.9),
    )


def noisy(chance: Generator, times: np.ndarray) -> Route:
    """Error rates and latencies that wander, long tails, and caches whose hit rate cycles."""
    route = plain(chance, times)
    errors = wander(chance, times, chance.uniform(0.2, 0.8), between(chance, MINUTE, HOUR))
    latency = wander(chance, times, chance.uniform(0.03, 0.15), between(chance, MINUTE, HOUR))
    cached = chance.random() < 0.4
    return replace(
        route,
        per_minute=route.per_minute * wander(chance, times, 0.3, 10 * MINUTE),
        error_share=route.error_share * (errors if route.error_share < 0.1 else 1),
        median_ms=route.median_ms * latency,
        long_tail=chance.random() < 0.5,
        hit_share=cached * expit(chance.uniform(-1, 2.5) + 0.6 * wave(times, 15)),
        hit_ms=between(chance, 0.5, 8),
    )


def office(chance: Generator, times: np.ndarray) -> Route:
    """Dead nights and weekends, queues at a narrow peak, and errors that come in clumps."""
    route = plain(chance, times)
    weekday = (times - MONDAY) // DAY % 7 < 5
    load = wave(times, chance.normal(13, 1)) ** 3 * np.where(weekday, 1, 0.3)
    shape = between(chance, 0.5, 5)
    errors = chance.gamma(shape, 1 / shape, len(times)) * (0.5 + load)
    return replace(
        route,
        per_minute=between(chance, 0.1, 1000) * (0.05 + 3 * load),
        error_share=route.error_share * (errors if route.error_share < 0.1 else 1),
        median_ms=between(chance, 3, 1500) / (1 - chance.uniform(0.1, 0.6) * load),
    )


def worldwide(chance: Generator, times: np.ndarray) -> Route:
    """Two peaks a day, days that differ, a release that shifts latency, and bursts of traffic."""
    east, west = wave(times, chance.normal(8, 1)) ** 2, wave(times, chance.normal(19, 1)) ** 2
    load = (chance.uniform(0.3, 1) * east + west) * wander(chance, times, 0.15, DAY)
    bursts = 1 + 5 * (chance.random(len(times)) < 0.01)
    release = np.where(times > chance.choice(times), between(chance, 0.8, 1.25), 1)
    latency = between(chance, 1, 2500) * (1 + chance.uniform(0, 0.8) * load) * release
    errors = between(chance, 2e-4, 0.03)
    return Route(
        per_minute=min(0.3 / (1 - chance.random()) ** 2, 3000) * (0.2 + load) * bursts,
        error_share=chance.beta(2, 2 / errors, len(times)),
        median_ms=latency * chance.lognormal(0, 0.08, len(times)),
        spread=chance.uniform(0.3, 1.1),
        long_tail=chance.random() < 0.3,
        hit_share=chance.choice([0, chance.uniform(0.4, 0.95)], p=[0.7, 0.3]),
        hit_ms=between(chance, 0.3, 15),
    )


FAMILIES: dict[str, Callable[[Generator, np.ndarray], Route]] = {
    family.__name__: family for family in (plain, noisy, office, worldwide)
}


def plant(chance: Generator, route: Route, times: np.ndarray) -> Route:
    """One incident, at a time when the route has the traffic to show it, or none."""
    bucket, period = times[1] - times[0], times[-1] - times[0]
    for _ in range(5):
        seconds = int(between(chance, 5 * MINUTE, min(4 * HOUR, period / 2)))
        start = int(min(chance.uniform(times[0], times[-1]), times[-1] + bucket - seconds))
        fails, slows = [(True, False), (False, True), (True, True)][chance.integers(3)]
        planted = Planted(start, seconds, fails * between(chance, 0.1, 1))
        if slows and chance.random() < 0.25:
            planted = replace(planted, factor=50, slowed_share=chance.uniform(0.2, 0.6))
        elif slows:
            planted = replace(planted, factor=between(chance, 3, 30))
        requests = _overlap(planted, times) * route.per_minute * bucket / MINUTE
        missed = requests * (1 - route.hit_share) * planted.slowed_share
        failing = requests.sum() * planted.error_share >= LEAST_FAILED
        failing &= np.mean(route.error_share) < 0.1
        slowing = missed.sum() >= LEAST_SLOWED and np.min(route.median_ms) >= 10
        if (failing or not fails) and (slowing or not slows):
            return replace(route, planted=[planted])
    return route


def plant_loop(chance: Generator, route: Route, times: np.ndarray) -> Route:
    """An outage that keeps coming back, each time that the route has the traffic to show it."""
    bucket, period = times[1] - times[0], times[-1] - times[0]
    every = between(chance, 30 * MINUTE, min(8 * HOUR, period / 3))
    seconds = int(between(chance, MINUTE, min(10 * MINUTE, every / 6)))
    share = between(chance, 0.1, 1)
    starts = np.arange(times[0] + every / 2, times[-1] - every / 2, every)
    starts += chance.uniform(-0.1, 0.1, len(starts)) * every
    loop = [Planted(int(start), seconds, share) for start in starts]
    failed = route.per_minute * bucket / MINUTE * share * (np.mean(route.error_share) < 0.1)
    shown = [each for each in loop if (_overlap(each, times) * failed).sum() >= LEAST_FAILED]
    return replace(route, planted=shown)


def _overlap(planted: Planted, times: np.ndarray) -> np.ndarray:
    """The share of each bucket that is within the incident."""
    bucket = times[1] - times[0]
    within = np.clip([times, times + bucket], planted.start, planted.start + planted.seconds)
    return (within[1] - within[0]) / bucket


def rows(chance: Generator, route: Route, times: np.ndarray, template: str) -> pa.Table:
    """A series that is drawn from this route. Its percentiles are the middles of their bins."""
    ones = np.ones(len(times))
    requests = chance.poisson(route.per_minute * ones * (times[1] - times[0]) / MINUTE)
    edges = np.log(np.maximum(WHOLE_EDGES - 0.5, 1e-30))

    def under(median: np.ndarray) -> np.ndarray:
        deviations = (edges - np.log(median)[:, None]) / route.spread
        return expit(1.7 * deviations) if route.long_tail else ndtr(deviations)

    failing, medians = np.minimum(route.error_share * ones, 1), route.median_ms * ones
    shares = under(medians)
    for planted in route.planted:
        at = np.flatnonzero(overlap := _overlap(planted, times))
        failing += (1 - failing) * overlap * planted.error_share
        slowed = overlap[at, None] * planted.slowed_share
        shares[at] += slowed * (under(medians[at] * planted.factor) - shares[at])
    shares += (route.hit_share * ones)[:, None] * (under(np.array([route.hit_ms])) - shares)
    shares[:, -1] = 1
    kept = requests > 0
    requests = requests[kept]
    counts = chance.multinomial(requests, np.diff(shares[kept]).clip(0))
    middles, cumulative = (WHOLE_EDGES[:-1] + WHOLE_EDGES[1:] - 1) / 2, counts.cumsum(axis=1)
    offsets = np.append(0, np.count_nonzero(counts, axis=1).cumsum()).astype(np.int32)
    columns = [
        *(pa.repeat(name, len(requests)) for name in ("default", template, "GET")),
        times[kept] * 1000,
        requests,
        chance.binomial(requests, failing[kept]),
        *(middles[(cumulative < q * requests[:, None]).sum(axis=1)] for q in (0.5, 0.95, 0.99)),
        pa.ListArray.from_arrays(offsets, counts.nonzero()[1].astype(np.uint8)),
        pa.ListArray.from_arrays(offsets, counts[counts > 0]),
    ]
    return pa.table(columns, schema=WITH_HISTOGRAMS)


def generate(
    family: str, seed: int, seconds: int, bucket: int, routes: int = 200, loops: bool = False
) -> tuple[pa.Table, dict[str, Sequence[Planted]]]:
    """A series that starts at any hour, and what was planted in each route."""
    chance = np.random.default_rng([seed, seconds, *family.encode()])
    times = MONDAY + chance.integers(5 * 24) * HOUR + np.arange(0, seconds, bucket)
    tables, planted = [], {}
    for number in range(routes):
        route = FAMILIES[family](chance, times)
        if number % 2:
            route = (plant_loop if loops else plant)(chance, route, times)
        template = "/api/" + "".join(chr(ord("a") + int(digit)) for digit in f"{number:03}")
        tables.append(rows(chance, route, times, template))
        planted[template] = route.planted
    return pa.concat_tables(tables).combine_chunks(), planted


def score(
    found: Sequence[Incident], planted: Mapping[str, Sequence[Planted]], bucket: int
) -> Counter[str]:
    """An incident is found by one that overlaps it, and tight within 2 buckets or a tenth of it."""
    counts, seen = Counter(planted=sum(map(len, planted.values()))), set()
    for incident in found:
        start, end = (datetime.fromisoformat(incident[k]).timestamp() for k in ("start", "end"))
        route = incident["template"]
        met = [true for true in planted[route] if start - true.seconds < true.start < end]
        counts["false"] += not met
        for true in met:
            if (route, true) in seen:
                counts["fragments"] += 1
                continue
            seen.add((route, true))
            off = max(abs(start - true.start), abs(end - true.start - true.seconds))
            counts.update(found=1, tight=int(off <= max(2 * bucket, true.seconds / 10)))
    return counts


def log_lines(chance: Generator, series: pa.Table, bucket: int) -> Iterator[str]:
    """A combined log, with `$request_time`, that has this series."""
    for row in series.sort_by("start").to_pylist():
        bins = chance.permutation(np.repeat(row["bins"], row["bin_counts"]))
        latencies = chance.integers(WHOLE_EDGES[bins], WHOLE_EDGES[bins + 1])
        moments = row["start"].timestamp() + chance.integers(bucket, size=len(bins))
        for number, (ms, moment) in enumerate(zip(latencies, moments, strict=True)):
            time = f"{datetime.fromtimestamp(moment, UTC):%d/%b/%Y:%H:%M:%S %z}"
            request = f"{row['method']} {row['template']} HTTP/1.1"
            status = 503 if number < row["errors"] else 200
            yield f'192.0.2.1 - - [{time}] "{request}" {status} 512 "-" "-" {ms / 1000:.3f}\n'


def print_scores(arguments: argparse.Namespace) -> None:
    print("| Traffic | Log | Planted | Found | Tight | Fragments | False alarms | Days |")
    print("|---" * 8 + "|")
    for family in arguments.family or FAMILIES:
        for period in arguments.period or PERIODS:
            seconds, bucket = PERIODS[period]
            bucket = arguments.bucket or bucket
            counts, seeds = Counter(), range(*arguments.seeds)
            for seed in seeds:
                series, planted = generate(family, seed, seconds, bucket, loops=arguments.loops)
                counts += score(find_incidents(series, bucket), planted, bucket)
            print(
                f"| `{family}` | {period} | {counts['planted']} "
                f"| {counts['found'] / counts['planted']:.1%} "
                f"| {counts['tight'] / counts['found']:.0%} | {counts['fragments']} "
                f"| {counts['false']} | {len(seeds) * seconds / DAY:.3g} |"
            )


def print_smallest(_: argparse.Namespace) -> None:
    """The least error share, and slow-down, that is found in 38 of 40 trials in a day's log."""
    chance, times = np.random.default_rng(0), MONDAY + np.arange(0, DAY, MINUTE)

    def is_found(per_minute: int, planted: Planted) -> bool:
        route, names = Route(per_minute, planted=[planted]), [f"/{n}" for n in range(40)]
        series = pa.concat_tables(rows(chance, route, times, name) for name in names)
        counts = score(find_incidents(series, MINUTE), dict.fromkeys(names, (planted,)), MINUTE)
        return counts["found"] >= 38

    print(
        "| Requests a minute | 1 minute | 5 minutes | 20 minutes | 2 hours |\n" + "|---" * 5 + "|"
    )
    for rate in (1, 10, 100, 1000):
        cells = []
        for minutes in (1, 5, 20, 120):
            blank = Planted(MONDAY + 12 * HOUR, minutes * MINUTE)
            shares = (0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1)
            errors = (f"{s:.0%}" for s in shares if is_found(rate, replace(blank, error_share=s)))
            factors = (1.5, 1.75, 2, 2.5, 3, 4, 5, 10)
            slow = (f"{f}x" for f in factors if is_found(rate, replace(blank, factor=f)))
            cells.append(f"{next(errors, 'none')}, {next(slow, 'none')}")
        print(f"| {rate:,} | {' | '.join(cells)} |")


def write_log(arguments: argparse.Namespace) -> None:
    seconds, bucket = PERIODS[arguments.period]
    series, planted = generate(arguments.family, arguments.seed, seconds, bucket, arguments.routes)
    with arguments.file.open("w") as file:
        file.writelines(log_lines(np.random.default_rng(arguments.seed), series, bucket))
    for template, incidents in planted.items():
        for each in incidents:
            print(template, datetime.fromtimestamp(each.start, UTC).isoformat(), each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    scores = commands.add_parser("score")
    scores.add_argument("--family", choices=FAMILIES, action="append")
    scores.add_argument("--period", choices=PERIODS, action="append")
    scores.add_argument("--seeds", type=int, nargs=2, default=(200, 210), metavar=("FROM", "TO"))
    scores.add_argument("--loops", action="store_true", help="plant outages that repeat")
    scores.add_argument("--bucket", type=int, metavar="SECONDS")
    scores.set_defaults(run=print_scores)
    commands.add_parser("smallest").set_defaults(run=print_smallest)
    log = commands.add_parser("log")
    log.add_argument("file", type=Path)
    log.add_argument("--family", choices=FAMILIES, default="plain")
    log.add_argument("--period", choices=PERIODS, default="day")
    log.add_argument("--routes", type=int, default=20)
    log.add_argument("--seed", type=int, default=0)
    log.set_defaults(run=write_log)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
