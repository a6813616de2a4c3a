"""The series and the figures against DuckDB, and windows of time."""

import gzip
import random
import time
from datetime import UTC, date, datetime, timedelta, timezone

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

from pipeline import Services
from pipeline.errors import InputError, UsageError
from pipeline.services.logs.files import LogReader
from pipeline.services.traffic import outcomes
from pipeline.services.traffic.tallies import Tallies
from tests.services.support import find, write
from tests.support.jobs import build

START = datetime(2026, 3, 28, 22, tzinfo=UTC)
FIGURES = """
    count(*), count(*) FILTER (status >= 500 OR status = 0),
    quantile_disc(ms, 0.5), quantile_disc(ms, 0.95), quantile_disc(ms, 0.99)
"""
PARSED = r"""
    SELECT f.host AS application, regexp_replace(f.url, '\d+$', '{id}') AS template, f.method,
        epoch(strptime(f.time, '%d/%b/%Y:%H:%M:%S %z'))::BIGINT AS time, f.status::INT AS status,
        round(try_cast(f.seconds AS DOUBLE) * 1000) AS ms
    FROM (
        SELECT regexp_extract(
            line, '^(\S+) .*\[(.*)\] "(\w+) ([^ ?]+).*" (\d+) .* (\S+)$',
            ['host', 'time', 'method', 'url', 'status', 'seconds']
        ) AS f FROM read_csv(?, columns = {line: 'TEXT'}, sep = '|', quote = '', header = false)
    )
"""


def line(moment, url="/health", method="GET", status=200, seconds="0.010", host="a.example"):
    request = f'"{method} {url} HTTP/1.1" {status} 1 "-" "-" {seconds}'
    return f"{host} 192.0.2.1 - - [{moment:%d/%b/%Y:%H:%M:%S %z}] {request}\n"


@pytest.fixture(scope="module")
def lines():
    chance = random.Random(2)
    zones = [timezone(timedelta(minutes=minutes)) for minutes in (0, 330, -480)]
    return [
        line(
            (START + timedelta(seconds=second)).astimezone(chance.choice(zones)),
            chance.choice(["/health", f"/orders/{chance.randrange(900)}", "/cart/7?x=1"]),
            chance.choice(["GET", "GET", "POST"]),
            chance.choice([200, 200, 200, 304, 404, 503, "000"]),
            chance.choice([f"{chance.randrange(1000) / 1000:.3f}"] * 9 + ["-"]),
            chance.choice(["a.example", "b.example"]),
        )
        for second in sorted(chance.choices(range(6 * 3600), k=9000))
    ]


@pytest.fixture
def run(tmp_path):
    rules = str(write(tmp_path / "rules", ["/health\n", "/orders/{id}\n", "/cart/{id}\n"]))
    return lambda logs, out="out", **options: find(logs, tmp_path / out, rules=rules, **options)


def series_of(found):
    rows = pq.read_table(found.out / "series").to_pylist()
    return sorted(tuple((row | {"start": row["start"].timestamp()}).values()) for row in rows)


def by_duckdb(log, keys, where="true"):
    query = f"SELECT application, template, {keys}, {FIGURES} FROM ({PARSED}) WHERE {where}"
    return sorted(duckdb.execute(f"{query} GROUP BY ALL", [str(log)]).fetchall())


@pytest.mark.parametrize(("bucket", "seconds"), [(None, 60), ("15m", 900), ("7s", 7)])
def test_the_series_equals_duckdbs_whatever_the_split(tmp_path, run, lines, bucket, seconds):
    whole = write(tmp_path / "whole.log", lines)
    shuffled = random.Random(3).sample(lines, len(lines))
    write(tmp_path / "logs/a.log", shuffled[:7000])
    write(tmp_path / "logs/b.log", shuffled[7000:7001])
    (tmp_path / "logs/c.log.gz").write_bytes(gzip.compress("".join(shuffled[7001:]).encode()))
    expected = by_duckdb(whole, f"method, time // {seconds} * {seconds}")
    assert series_of(run(whole, bucket=bucket)) == expected
    assert series_of(run(tmp_path / "logs", "b", bucket=bucket, block_size="64k")) == expected


def test_the_figures_of_services_and_methods_equal_duckdbs(tmp_path, run, lines):
    found = run(log := write(tmp_path / "a.log", lines))
    keys = ["requests", "errors", "p50_ms", "p95_ms", "p99_ms"]

    def rows(parts):
        return sorted(
            (service["application"], service["template"], name, *map(figures.get, keys))
            for service in found.services
            for name, figures in parts(service).items()
        )

    assert rows(lambda service: service["by_method"]) == by_duckdb(log, "method")
    assert rows(lambda service: {"": service}) == by_duckdb(log, "''")
    assert found.stats["period"] == {"start": "2026-03-28T22:00:00Z", "end": "2026-03-29T03:59:59Z"}


def test_a_window_that_moves_reads_no_file_again(tmp_path, run, lines, monkeypatch):
    whole = write(tmp_path / "whole.log", lines)
    for number in range(9):
        write(tmp_path / f"logs/{number}.log", lines[1000 * number : 1000 * number + 1000])
    run(tmp_path / "logs", until="2026-03-29T02:00", block_size="64k")
    for hours in (0.01, 0.51, 1.2):
        since, until = (START + timedelta(hours=hours + n) for n in (0, 4))
        options = {"since": since.isoformat(), "until": until, "block_size": "64k"}
        with monkeypatch.context() as patch:
            patch.setattr(LogReader, "__iter__", None)
            moved = run(tmp_path / "logs", **options)
        where = f"time >= {since.timestamp()} AND time < {until.timestamp()}"
        assert series_of(moved) == by_duckdb(whole, "method, time // 60 * 60", where)
    assert moved.contents() == run(whole, "fresh", **options).contents()


def test_an_age_counts_back_from_now_or_from_the_end_of_the_date(tmp_path, run, monkeypatch):
    now = datetime.now(UTC)
    log = write(tmp_path / "a.log", (line(now - timedelta(hours=n + 0.5)) for n in range(100)))
    assert run(log, since="24h").stats["requests"] == 24
    assert run(log, since="1d", until="1h").stats["requests"] == 23
    night = run(log, since="24h", until="0s", date=(day := now.date() - timedelta(days=2)))
    assert {time[:10] for time in night.stats["period"].values()} == {str(day)}
    assert run(log, since="24h").stats["requests"] == 24
    monkeypatch.setattr(time, "time", lambda: now.timestamp() + 7200)
    assert run(log, since="24h").stats["requests"] == 22


def test_a_log_with_no_times_has_no_series(tmp_path, run):
    timed = write(tmp_path / "logs/a.log", [line(START)] * 3)
    urls = write(tmp_path / "logs/b.txt", ["/health\n"] * 2)
    mixed = run(timed.parent)
    assert (mixed.stats["requests"], [row[4] for row in series_of(mixed)]) == (5, [3])
    assert mixed.stats["notes"] == ["For want of a time, series/ left out 2 requests."]
    assert run(timed.parent, since="2026-01-01").stats["requests"] == 3
    found = run(urls)
    assert (found.stats["period"], (found.out / "series").exists()) == (None, False)
    with pytest.raises(InputError, match="Leave out --since"):
        run(urls, since="24h")


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"since": "2027-01-01"}, InputError, "The logs run from 2026-03-28T22:00:00Z to"),
        ({"since": "1h", "until": "2h"}, UsageError, "Swap them"),
        ({"since": "yesterday"}, UsageError, "an age such as"),
        ({"until": "3M"}, UsageError, "an age such as"),
        ({"bucket": "5"}, UsageError, "a length such as"),
        ({"bucket": "1s"}, UsageError, "a wider --bucket"),
        ({"time_zone": "Berlin"}, UsageError, "Europe/Berlin"),
    ],
)
def test_a_window_that_cannot_work_is_refused(tmp_path, options, error, cause):
    log = write(tmp_path / "a.log", [line(START), line(START + timedelta(days=3))])
    with pytest.raises(error, match=cause):
        build(Services(logs=str(log), out=str(tmp_path / "out"), **options))


def test_one_wrong_clock_does_not_widen_the_buckets(tmp_path, run, lines):
    found = run(write(tmp_path / "a.log", [*lines, line(datetime(2001, 1, 1, tzinfo=UTC))]))
    assert (found.stats["bucket_seconds"], found.stats["requests"]) == (300, len(lines) + 1)


def test_a_row_of_a_table_counts_as_its_requests(tmp_path, run):
    rows = ["url,time,status,hits\n", f"/health,{START},200,70\n", f"/health,{START},500,30\n"]
    [row] = series_of(run(write(tmp_path / "a.csv", rows), since=date(2026, 1, 1)))
    assert row[3:6] == (START.timestamp(), 100, 30)


def test_latency_keeps_three_significant_digits():
    values = np.append(10 ** np.random.default_rng(4).uniform(-3, 7.9, 300), [0, 999.6, 1000])
    kept = outcomes.MILLISECONDS_BY_STEP[outcomes.steps_of(outcomes.latency_codes(values))]
    assert kept.tolist() == [float(f"{value:.3g}") for value in values]


def test_owners_too_large_for_one_key_are_summed_too():
    owners = np.array([2**50, 3, 2**50])
    summed = Tallies(owners, np.array([9, 9, 9]), np.array([1, 2, 4])).summed()
    assert [each.tolist() for each in summed] == [[3, 2**50], [9, 9], [2, 5]]
