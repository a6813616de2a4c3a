import csv
import io
import json
import re
import shutil
import subprocess

import pytest

import pipeline
from pipeline.cli import main
from pipeline.errors import UsageError
from pipeline.services.results import prometheus
from tests.services.support import find, line, write
from tests.support.jobs import REPOSITORY

PROMTOOL = shutil.which("promtool")
OLD = REPOSITORY / "tests/formats/1/services"


def samples(text):
    pairs = [row.rsplit(" ", 1) for row in text.splitlines() if not row.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series stands twice"
    return {name.removeprefix("access_log_"): float(value) for name, value in pairs}


def total(text, metric):
    return sum(value for name, value in samples(text).items() if name.startswith(metric + "{"))


def rows(results, *arguments):
    results.to_csv(file := io.BytesIO(), *arguments)
    return list(csv.DictReader(io.StringIO(file.getvalue().decode())))


@pytest.fixture(scope="module")
def cart(tmp_path_factory):
    """One route, of which some requests have a method, a status and a latency."""
    folder = tmp_path_factory.mktemp("cart")
    write(folder / "in/a.log", [line("/cart", "POST", code, 0.25) for code in (200, 200, 503)])
    write(folder / "in/b.json", [json.dumps({"url": "/cart", "status": 500}) + "\n"] * 2)
    return find(folder / "in", folder / "out", application='=a"b\\c')


def test_metrics_are_in_base_units_and_leave_no_request_out(cart):
    application = r'application="=a\"b\\c"'
    post, rest = (f'{application},route="/cart",method="{method}"' for method in ("POST", ""))
    assert samples(cart.results.to_prometheus()) == {
        f"requests{{{post}}}": 3,
        f"requests{{{rest}}}": 2,
        f"errors{{{post}}}": 1,
        f"errors{{{rest}}}": 2,
        f'responses{{{post},code="200"}}': 2,
        f'responses{{{post},code="503"}}': 1,
        f'responses{{{rest},code="500"}}': 2,
        **{f'latency_seconds{{{post},percentile="{rank}"}}': 0.25 for rank in (50, 95, 99)},
        f"period_start_timestamp_seconds{{{application}}}": 1773309600,
        f"period_end_timestamp_seconds{{{application}}}": 1773309600,
    }


def test_services_with_one_template_are_one_series(cart):
    assert total(prometheus.metrics(cart.services * 2, None), "requests") == 10


@pytest.mark.skipif(not PROMTOOL, reason="needs promtool")
def test_promtool_accepts_the_metrics(sample, mixed, cart):
    for results in (sample.results, mixed.results, cart.results, pipeline.load(OLD)):
        text = results.to_prometheus()
        done = subprocess.run(
            [PROMTOOL, "check", "metrics"], input=text, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert total(text, "requests") == results.stats["requests"]


@pytest.mark.parametrize("table", ["services", "methods", "series"])
def test_each_table_has_every_request(sample, mixed, table):
    found = rows(sample.results, table)
    assert sum(int(row["requests"]) for row in found) == sample.stats["requests"]
    assert sum(int(row["errors"]) for row in found) == sum(s["errors"] for s in sample.services)
    assert {row["template"] for row in found} == sample.templates
    chosen = rows(mixed.results, table, "PHP.example")
    assert {row["application"] for row in chosen} == {"php.example"}


def test_a_formula_stays_text(cart):
    for table in ("services", "methods", "series"):
        assert rows(cart.results, table)[0]["application"] == "'=a\"b\\c"


def test_an_earlier_releases_results_are_exported(sample):
    old = pipeline.load(OLD)
    errors = sum(service["errors"] for service in sample.services)
    assert total(old.to_prometheus(), "errors") == errors
    for table in ("services", "methods"):
        assert sum(int(row["errors"]) for row in rows(old, table)) == errors
    assert "/cart/add/{item_id}" in old.to_otel()
    with pytest.raises(UsageError, match="no series"):
        rows(old, "series")


@pytest.mark.parametrize(
    ("words", "code", "printed"),
    [
        ("csv", 0, "^application,template,name,"),
        ("csv --table series", 0, "^application,template,method,start,"),
        ("prometheus", 0, "^# HELP"),
        ("otel --application default", 0, "transform/http_route:"),
        ("csv --table terms", 2, "Give services, methods, series"),
        ("otel --table series", 2, "does not take --table"),
        ("tsv", 2, "needs those of TFIDF"),
    ],
)
def test_the_command(sample, capsys, words, code, printed):
    assert main(["export", str(sample.out), *words.split()]) == code
    assert re.search(printed, "".join(capsys.readouterr()))
