"""Failing routes stay, and scanners' guesses and odd URLs make no routes."""

import random
from pathlib import Path

import pytest

from tests.services.routes.helpers import templates
from tests.services.support import find, line, write

CASES = Path(__file__).parent / "cases"
ROUTES = {"/", "/cart", "/about", "/api/items", "/api/items/{item_id}"}
PROBES = ["/.env", "/.aws/credentials", "/cgi-bin/test", "/wp-login.php", "/pma/", "/db.sql"]
GUESSES = ["/portal", "/staging", "/nacos/v1/auth", "/login.action", "/metrics", "/tmp", "/beta"]


def visits(seed, status=200):
    chance = random.Random(seed)
    urls = chance.choices(sorted(ROUTES), k=600)
    return [line(url.format(item_id=chance.randrange(10**5)), status=status) for url in urls]


def scan(status, times=1):
    return [line(url, status=status) for url in PROBES + GUESSES] * times


def routes(tmp_path, lines):
    found = find(write(tmp_path / "log", lines), tmp_path / "out")
    assert found.stats["requests"] == len(lines)
    return found.templates - {"{unmatched}"}


def test_a_broken_endpoint_is_a_failing_route(tmp_path):
    found = find(CASES / "broken-endpoint.log.gz", tmp_path)
    assert {s["template"]: s["errors"] for s in found.services} == {
        "/api/checkout": 200,
        "/api/orders/{order_id}": 0,
    }


@pytest.mark.parametrize("status", [500, 502, 0, 401, 403, 429, 302])
def test_a_route_that_is_never_served_stays_beside_a_few_404s(tmp_path, status):
    lines = [line("/checkout", status=each) for each in [status] * 30 + [400, 404, 404]]
    lines += scan(status) if 0 < status < 500 else []
    assert routes(tmp_path, visits(1) + lines) == {*ROUTES, "/checkout"}


def test_failures_count_beside_many_bad_requests_and_under_a_probes_name(tmp_path):
    lines = [line("/checkout", status=status) for status in [500] * 5 + [400] * 50]
    lines += [line("/cgi-bin/report", status=500)] * 20
    assert routes(tmp_path, visits(2) + lines) == {*ROUTES, "/checkout", "/cgi-bin/report"}


@pytest.mark.parametrize(
    ("visited", "scanned"),
    [
        (200, [200]),
        (200, [403]),
        (403, [403]),
        (200, [404, 502, 502, 502]),
        (200, [301, 301, 404]),
    ],
)
def test_guesses_make_no_routes_whatever_they_are_answered(tmp_path, visited, scanned):
    lines = visits(3, visited) + [each for status in scanned for each in scan(status, 2)]
    assert routes(tmp_path, lines) == ROUTES


def test_a_rare_route_stays_if_anything_sets_it_apart_from_guesses(tmp_path):
    rare = [line("/refund", status=500), line("/help"), line("/invoices/70412", status=403)]
    found = routes(tmp_path, visits(4) + scan(403) + rare)
    assert found == {*ROUTES, "/refund", "/help", "/invoices/{invoice_id}"}


def test_probes_cost_a_list_of_distinct_urls_no_route(tmp_path):
    assert routes(tmp_path, sorted(set(visits(5))) + list(map(line, PROBES))) == ROUTES


@pytest.mark.parametrize("name", ["noise-spa", "noise-403"])
def test_an_application_that_disowns_nothing_stays_small(tmp_path, name):
    found = find(CASES / f"{name}.log.gz", tmp_path)
    assert sum(s["requests"] > 1 and not s["catch_all"] for s in found.services) == 10
    assert len(found.services) <= 12


def test_a_double_slash_splits_no_route(tmp_path):
    found = find(CASES / "double-slash.txt", tmp_path)
    assert [s["requests"] for s in found.services] == [102, 1]


@pytest.mark.parametrize(
    "odd", ["/orders/7//", "/orders/7///", "//orders/7", "/orders//7", "/orders/./7", "/orders/7/."]
)
def test_one_badly_joined_url_makes_no_route(odd):
    urls = [f"/orders/{number}{end}" for number in range(100, 150) for end in ("", "/")]
    assert templates([*urls, odd]) == {"/orders/{order_id}"}


def test_a_client_that_always_ends_in_two_slashes_takes_no_other_requests(tmp_path):
    lines = [line(f"/orders/{n}{end}") for n in range(100, 150) for end in ("", "/", "//")]
    found = find(write(tmp_path / "log", lines), tmp_path / "out")
    assert {s["template"]: s["requests"] for s in found.services} == {
        "/orders/{order_id}": 100,
        "/orders/{order_id}//": 50,
    }


def test_one_file_among_records_leaves_them_their_extension():
    urls = [f"/orders/{number}.json" for number in range(100, 150)]
    assert "/orders/{order_id}.json" in templates([*urls, "/orders/logo.png"])


@pytest.mark.parametrize("status", [502, "-", None])
def test_rare_pages_stay_in_an_outage_and_without_statuses(tmp_path, status):
    urls = ["/"] * 60 + ["/terms", "/privacy", *PROBES]
    lines = [line(url, status=status) if status else f"GET {url}\n" for url in urls]
    assert routes(tmp_path, lines) == {"/", "/terms", "/privacy"}


@pytest.mark.parametrize("probes", [3, 6])
def test_a_few_probes_cost_a_site_that_serves_anything_no_pages(tmp_path, probes):
    words = "contact pricing terms privacy careers press help faq team blog login signup news "
    words += "jobs support docs status search legal security"
    pages = {f"/{word}" for word in words.split()[: 4 * probes - 3]}
    lines = visits(6) + [line(url) for url in [*pages, *PROBES[:probes]]]
    assert routes(tmp_path, lines) >= pages


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("rules", "/metrics"),
        ("catalogue", "- application: default\n  template: /metrics\n  name: Metrics\n"),
    ],
)
def test_guesses_are_counted_and_a_declared_route_is_none(tmp_path, option, text):
    log = write(tmp_path / "log", visits(7) + scan(200))
    assert "at least 7." in str(find(log, tmp_path / "out").stats["notes"])
    found = find(log, tmp_path / "out", **{option: str(write(tmp_path / "own", [text]))})
    assert "/metrics" in found.templates
    assert "at least 6." in str(found.stats["notes"])
