"""`tfidf incidents`, on the results of generated logs."""

import json

import numpy as np
import pytest

from benchmarks.incidents import MINUTE, Planted, Route, log_lines, rows, wave
from pipeline.cli import main
from tests.services.support import find, write
from tests.services.traffic.test_incidents import MINUTES, NOON, times_of, with_columns
from tests.support.jobs import REPOSITORY


@pytest.fixture
def ask(capfd):
    def run(*arguments):
        capfd.readouterr()
        return main(["incidents", *map(str, arguments)]), *capfd.readouterr()

    return run


def run_on(folder, routes):
    chance, lines = np.random.default_rng(0), []
    for request, route in routes.items():
        method, template = request.split()
        series = rows(chance, route, MINUTES, template)
        lines += log_lines(chance, with_columns(series, method=[method] * len(series)), MINUTE)
    return find(write(folder / "access.log", lines), folder / "out").out


def test_the_command_names_the_outage_in_a_days_log(tmp_path, ask):
    rate = 1 + 4 * wave(MINUTES, 14)
    outage = Planted(NOON, 20 * MINUTE, error_share=0.52, factor=4000 / 80)
    routes = {
        "POST /api/v1/orders": Route(rate, planted=[outage]),
        "GET /api/v1/orders": Route(rate),
        "GET /api/v1/reports": Route(rate / 4, median_ms=6000),
        "GET /api/v1/legacy": Route(rate / 4, error_share=0.3),
    }
    out = run_on(tmp_path, routes)
    (incident,) = json.loads(ask(out, "--json")[1])
    assert (incident["method"], incident["template"]) == ("POST", "/api/v1/orders")
    assert times_of(incident) == (NOON, NOON + 20 * MINUTE)
    assert incident["error_rate"] == pytest.approx(0.52, abs=0.12)
    assert incident["p95_ms"] > 4000
    heading, row = ask(out)[1].splitlines()
    assert heading.split() == ["start", "(UTC)", "lasted", "hurt", "requests", "change", "route"]
    assert row.split()[:5] == ["2026-03-09", "12:00:00", "20", "min", str(incident["hurt"])]
    assert f"{incident['error_rate']:.1%} errors, normally " in row
    assert f"p95 {incident['p95_ms'] / 1000:g} s, normally " in row
    assert row.endswith("  POST /api/v1/orders")


def test_the_command_says_when_there_are_none(tmp_path, ask):
    out = run_on(tmp_path, {"GET /health": Route(1)})
    assert ask(out, "--json") == (0, "[]\n", "")
    assert ask(out)[1].startswith("No incidents from 2026-03-09T00:0")


def test_the_command_says_why_it_cannot_know(tmp_path, ask):
    timeless = find(write(tmp_path / "urls.txt", ["/health\n"]), tmp_path / "out").out
    older = REPOSITORY / "tests" / "formats" / "1" / "services"
    for folder, reason in [(timeless, "have no times"), (older, "Run Services again")]:
        code, printed, error = ask(folder, "--json")
        assert (code, printed) == (3, "")
        assert reason in error
