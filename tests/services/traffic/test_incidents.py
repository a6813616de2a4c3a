"""What is an incident and what is not, on generated traffic."""

from collections import Counter
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.incidents import (
    DAY,
    FAMILIES,
    HOUR,
    MINUTE,
    MONDAY,
    Planted,
    Route,
    generate,
    rows,
    score,
    wave,
)
from pipeline.services.traffic.incidents import find_incidents
from pipeline.services.traffic.series import WITH_HISTOGRAMS

NOON = MONDAY + 12 * HOUR
WEEK = 7 * DAY
MINUTES = MONDAY + np.arange(0, DAY, MINUTE)


def series_of(route, seconds=DAY, bucket=MINUTE, seed=0):
    times = MONDAY + np.arange(0, seconds, bucket)
    return rows(np.random.default_rng(seed), route, times, f"/route{seed}")


def incidents_of(route, seconds=DAY, bucket=MINUTE):
    return find_incidents(series_of(route, seconds, bucket), bucket)


def times_of(incident):
    return tuple(datetime.fromisoformat(incident[key]).timestamp() for key in ("start", "end"))


def with_columns(series, **columns):
    return pa.table({**series.to_pydict(), **columns}, schema=WITH_HISTOGRAMS)


def test_an_outage_is_one_incident_with_its_figures():
    (incident,) = incidents_of(Route(50, planted=[Planted(NOON, 20 * MINUTE, 0.5, 40)]))
    assert (incident["start"], incident["end"]) == ("2026-03-09T12:00:00Z", "2026-03-09T12:20:00Z")
    assert incident["kinds"] == ["errors", "latency"]
    assert incident["requests"] == pytest.approx(1000, rel=0.1)
    assert 0.9 * incident["requests"] < incident["hurt"] <= incident["requests"]
    assert incident["error_rate"] == pytest.approx(0.5, abs=0.05)
    assert incident["normal_error_rate"] == pytest.approx(0.002, abs=0.001)
    p95 = 80 * np.exp(1.645 * 0.5)
    assert incident["normal_p95_ms"] == pytest.approx(p95, rel=0.15)
    assert incident["p95_ms"] == pytest.approx(40 * p95, rel=0.15)


@pytest.mark.parametrize(("usual", "hours", "share"), [(0.5, 1, 0.9), (10, 8, 0.9), (1, 2, 0.3)])
def test_an_outage_that_has_most_of_the_days_requests(usual, hours, share):
    during = (MINUTES >= NOON) & (NOON + hours * HOUR > MINUTES)
    route = Route(np.where(during, 100, usual), planted=[Planted(NOON, hours * HOUR, share)])
    (incident,) = incidents_of(route)
    assert times_of(incident) == pytest.approx((NOON, NOON + hours * HOUR), abs=5 * MINUTE)


def test_hurt_leaves_out_the_usual_errors():
    (incident,) = incidents_of(Route(200, 0.2, planted=[Planted(NOON, HOUR, 0.5)]))
    assert incident["kinds"] == ["errors"]
    assert incident["hurt"] == pytest.approx(200 * 60 * 0.8 * 0.5, rel=0.05)


HEALTHY = {
    "always slow": Route(100, median_ms=8000),
    "always failing": Route(100, error_share=1),
    "often failing": Route(2, error_share=0.4),
    "slower at peak": Route(500, median_ms=80 * 2.5 ** wave(MINUTES, 15)),
    "rounded to milliseconds": Route(500, median_ms=np.where(MINUTES // HOUR % 24 == 9, 1.4, 0.3)),
    "half from a cache": Route(500, median_ms=300, hit_share=0.4 + 0.2 * wave(MINUTES, 15)),
    "a trivial shift": Route(100_000, planted=[Planted(NOON, HOUR, 0.003, 1.3)]),
    "faster for an hour": Route(100, planted=[Planted(NOON, HOUR, factor=0.1)]),
    "a surge of traffic": Route(np.where(MINUTES // HOUR % 24 == 9, 2000, 5), error_share=0.03),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_routes_own_normal_is_no_incident(name):
    series = pa.concat_tables(series_of(HEALTHY[name], seed=seed) for seed in range(5))
    assert find_incidents(series, MINUTE) == []


@pytest.mark.parametrize(("errors", "incidents"), [(2, 0), (8, 1)])
def test_two_errors_in_a_quiet_hour_are_no_incident(errors, incidents):
    series = series_of(Route(0.2, error_share=0))
    failing = np.isin(np.arange(len(series)), range(100, 100 + errors))
    assert len(find_incidents(with_columns(series, errors=failing * 1), MINUTE)) == incidents


@pytest.mark.parametrize("trouble", [{"error_share": 0.3}, {"factor": 6}], ids=str)
@pytest.mark.parametrize(
    ("seconds", "bucket", "start", "length"),
    [
        (HOUR, 1, 30 * MINUTE, 2 * MINUTE),
        (HOUR, 10, 0, 20 * MINUTE),
        (HOUR, MINUTE, 25 * MINUTE, 35 * MINUTE),
        (2 * HOUR, MINUTE, 30 * MINUTE, HOUR),
        (DAY, 1, 9 * HOUR, 10 * MINUTE),
        (DAY, MINUTE, 14 * HOUR, 10 * HOUR),
        (DAY, HOUR, 9 * HOUR, HOUR),
        (WEEK, 5 * MINUTE, 5 * DAY, 2 * DAY),
        (WEEK, 6 * HOUR, 2 * DAY, 6 * HOUR),
        (30 * DAY, DAY, 20 * DAY, 2 * DAY),
    ],
)
def test_any_length_of_log_bucket_and_outage(seconds, bucket, start, length, trouble):
    route = Route(100, planted=[Planted(MONDAY + start, length, **trouble)])
    (incident,) = incidents_of(route, seconds, bucket)
    true = (MONDAY + start, MONDAY + start + length)
    assert times_of(incident) == pytest.approx(true, abs=10)


def test_a_slow_night_is_found_though_the_peak_is_as_slow():
    times = MONDAY + np.arange(0, WEEK, 5 * MINUTE)
    planted = Planted(MONDAY + 3 * DAY + 3 * HOUR, HOUR, factor=3)
    route = Route(100, median_ms=80 * 4 ** wave(times, 15), planted=[planted])
    (incident,) = incidents_of(route, WEEK, 5 * MINUTE)
    assert times_of(incident) == (planted.start, planted.start + HOUR)


@pytest.mark.parametrize(("days", "incidents"), [(range(7), 0), ((1, 4), 2)])
def test_a_slow_spell_at_the_same_time_each_night_is_normal(days, incidents):
    backups = [Planted(MONDAY + day * DAY + 2 * HOUR, 20 * MINUTE, factor=5) for day in days]
    assert len(incidents_of(Route(100, planted=backups), WEEK, 5 * MINUTE)) == incidents


def test_timeouts_of_a_few_requests_are_found():
    planted = Planted(NOON, 20 * MINUTE, factor=300, slowed_share=0.08)
    (incident,) = incidents_of(Route(200, planted=[planted]))
    assert incident["kinds"] == ["latency"]
    assert incident["hurt"] == pytest.approx(200 * 20 * 0.08, rel=0.2)


def test_an_outage_that_comes_and_goes_is_one_incident():
    flaps = [Planted(NOON + flap * 8 * MINUTE, 3 * MINUTE, 0.6) for flap in range(8)]
    (incident,) = incidents_of(Route(100, planted=flaps))
    assert times_of(incident) == (NOON, NOON + 59 * MINUTE)


def test_a_great_outage_hides_no_lesser_one():
    planted = [Planted(NOON, 3 * HOUR, 1), Planted(NOON + 5 * HOUR, 10 * MINUTE, 0.1)]
    found = incidents_of(Route(100, planted=planted))
    assert [*map(times_of, found)] == [(each.start, each.start + each.seconds) for each in planted]


@pytest.mark.parametrize(
    ("seconds", "bucket", "a_day", "minutes", "trouble"),
    [
        (WEEK, 5 * MINUTE, 3, 3, {"error_share": 1}),
        (DAY, MINUTE, 10, 1, {"error_share": 1}),
        (DAY, MINUTE, 6, 10, {"error_share": 0.15}),
        (DAY, MINUTE, 24, 5, {"error_share": 1}),
        (DAY, MINUTE, 24, 10, {"error_share": 0.15}),
        (DAY, MINUTE, 24, 1, {"factor": 20}),
    ],
)
def test_each_outage_of_a_crash_loop_is_found(seconds, bucket, a_day, minutes, trouble):
    starts = range(MONDAY + 20 * MINUTE, MONDAY + seconds, DAY // a_day)
    loop = [Planted(start, minutes * MINUTE, **trouble) for start in starts]
    found = incidents_of(Route(20, planted=loop), seconds, bucket)
    counts = score(found, {"/route0": loop}, bucket)
    assert len(found) == counts["found"] == len(loop)


def test_a_crash_loop_hides_no_lesser_outage():
    loop = [Planted(MONDAY + hour * HOUR, MINUTE, 1) for hour in range(24)]
    found = incidents_of(Route(60, planted=[*loop, Planted(NOON + 15 * MINUTE, 30 * MINUTE, 0.3)]))
    assert (NOON + 15 * MINUTE, NOON + 45 * MINUTE) in map(times_of, found)


@pytest.mark.parametrize("pairs", [1, 4])
def test_errors_in_pairs_hide_no_outage_of_a_quiet_route(pairs):
    for seed in range(10):
        series = series_of(Route(0.6, 0, planted=[Planted(NOON, 2 * HOUR, 0.5)]), seed=seed)
        errors = series["errors"].to_numpy().copy()
        errors[np.flatnonzero(series["requests"].to_numpy() == 2)[: 8 * pairs : 8]] = 2
        (incident,) = find_incidents(with_columns(series, errors=errors), MINUTE)
        assert times_of(incident) == pytest.approx((NOON, NOON + 2 * HOUR), abs=HOUR / 2)


@pytest.mark.parametrize(("first", "days"), [(3, 4), (2, 4), (1, 5)])
def test_a_slow_down_for_most_of_a_week(first, days):
    planted = Planted(MONDAY + first * DAY, days * DAY, factor=10)
    (incident,) = incidents_of(Route(10, planted=[planted]), WEEK, 5 * MINUTE)
    assert times_of(incident) == (planted.start, planted.start + planted.seconds)


@pytest.mark.parametrize(("silence", "incidents"), [(30 * MINUTE, 1), (400 * MINUTE, 2)])
def test_a_long_silence_ends_an_incident(silence, incidents):
    rate = np.where((MINUTES >= NOON) & (NOON + silence > MINUTES), 0, 30)
    planted = Planted(NOON - 5 * MINUTE, silence + 10 * MINUTE, 1)
    assert len(incidents_of(Route(rate, planted=[planted]))) == incidents


def test_the_usual_silences_of_a_quiet_route_do_not():
    route = Route(1 / 40, planted=[Planted(NOON + 2 * DAY, DAY, 1)])
    for seed in range(10):
        assert len(find_incidents(series_of(route, WEEK, 5 * MINUTE, seed), 5 * MINUTE)) == 1


@pytest.mark.parametrize("requests", [1, 50])
@pytest.mark.parametrize("days", [-20_000, -3, 20_000])
def test_a_wrong_clock_changes_no_incident(days, requests):
    series = series_of(Route(20, planted=[Planted(NOON, 3 * HOUR, factor=4)]))
    counts = {"requests": [requests], "errors": [0], "bins": [[17]], "bin_counts": [[requests]]}
    stray = with_columns(series[:1], start=[(NOON + days * DAY) * 1000], **counts)
    (incident,) = find_incidents(pa.concat_tables([stray, series]).sort_by("start"), MINUTE)
    assert times_of(incident) == (NOON, NOON + 3 * HOUR)


def test_a_log_with_no_latencies_or_methods():
    series = series_of(Route(20, planted=[Planted(NOON, HOUR, 0.5)]))
    absent = dict.fromkeys(["p50_ms", "p95_ms", "p99_ms"]) | {"bins": [], "bin_counts": []}
    columns = {name: [value] * len(series) for name, value in (absent | {"method": ""}).items()}
    (incident,) = find_incidents(with_columns(series, **columns), MINUTE)
    assert (incident["method"], incident["kinds"]) == ("", ["errors"])
    assert incident["p95_ms"] is incident["normal_p95_ms"] is None


@pytest.mark.parametrize("size", [0, 1, 2])
def test_too_little_to_have_a_normal(size):
    series = series_of(Route(100, error_share=1))
    assert find_incidents(series.slice(0, size), MINUTE) == []


def test_a_routes_incidents_do_not_depend_on_the_other_routes():
    series, _ = generate("noisy", 0, DAY, MINUTE, routes=30)
    templates = series["template"].to_numpy()
    alone = [find_incidents(series.filter(templates == t), MINUTE) for t in np.unique(templates)]
    together = find_incidents(series, MINUTE)
    assert len(together) > 5
    assert together == [incident for each in alone for incident in each]


def test_most_planted_incidents_are_found_with_few_false_alarms():
    counts = Counter()
    for family in FAMILIES:
        series, planted = generate(family, 1000, WEEK, 5 * MINUTE, routes=200 // len(FAMILIES))
        counts += score(find_incidents(series, 5 * MINUTE), planted, 5 * MINUTE)
    assert counts["found"] >= 0.95 * counts["planted"] > 50
    assert counts["tight"] >= 0.9 * counts["found"]
    assert counts["false"] == counts["fragments"] == 0
