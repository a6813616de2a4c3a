import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from pipeline.services.logs import outcomes, traffic
from pipeline.services.logs.lines import LineParser


def traffic_of(requests):
    lines = (
        f'{host} ::ffff:1 - - [t] "{method} {url} HTTP/1.1" {status} 1 {seconds:.3f}\n'
        for host, method, url, status, seconds in requests
    )
    return traffic.from_requests(LineParser("combined").parse("".join(lines).encode()).requests)


def ordered(table):
    return sorted(table.to_pylist(), key=lambda row: (row["application"], row["url"]))


@pytest.fixture
def requests():
    chance = random.Random(2)
    return [
        (
            chance.choice(["a.example", "b.example"]),
            chance.choice(["GET", "POST"]),
            f"/item/{chance.randrange(50)}",
            chance.choice([200, 200, 304, 404, 503]),
            chance.randrange(1000) / 1000,
        )
        for _ in range(3000)
    ]


def test_traffic_does_not_depend_on_order_or_split(requests):
    whole = traffic_of(requests)
    random.Random(3).shuffle(requests)
    parts = [traffic_of(requests[start : start + 700]) for start in range(0, 4000, 700)]
    assert ordered(traffic.merge(pa.concat_tables(parts))) == ordered(whole)


def test_evidence_equals_a_plain_count(requests):
    rows = traffic.evidence(traffic_of(requests)).to_pylist()
    for name, statuses in [("requests", range(600)), ("served", (200, 304)), ("missing", (404,))]:
        expected = Counter((host, url) for host, _, url, code, _ in requests if code in statuses)
        assert +Counter({(row["application"], row["url"]): row[name] for row in rows}) == expected


def test_figures_equal_numpys(requests):
    tallies = traffic.Tallies.of(traffic_of(requests))
    figures = outcomes.describe(tallies.outcomes, tallies.counts)
    _, methods, _, statuses, seconds = zip(*requests, strict=True)
    assert figures["methods"] == Counter(methods)
    assert figures["error_rate"] == statuses.count(503) / 3000
    assert figures["client_error_rate"] == statuses.count(404) / 3000
    for share in (50, 95, 99):
        exact = np.percentile(seconds, share, method="inverted_cdf") * 1000
        assert figures[f"p{share}_ms"] == pytest.approx(exact, rel=1e-12)


def test_latency_keeps_three_significant_digits():
    values = np.append(10 ** np.random.default_rng(4).uniform(-3, 7.9, 300), [0, 999.6, 1000])
    for value, step in zip(values, outcomes.latency_steps(values), strict=True):
        kept = outcomes.describe(np.array([step]), np.array([1]))["p50_ms"]
        assert kept == float(f"{value:.3g}")
