"""Which hosts are applications."""

import json
import random
from pathlib import Path

import pytest
import yaml

from pipeline.errors import UsageError
from tests.services.support import find, line, write

CASES = Path(__file__).parent / "cases"
SHOP = [line(f"http://shop.example/orders/{number}") for number in range(1000, 1200)]


def applications(found):
    return set(found.stats["delimiters"])


def scanned(status, paths=("/",), count=40):
    chance = random.Random(status)
    names = ("stray" + "".join(chance.choices("aeiklmno", k=8)) for _ in range(count))
    return [line(f"http://{name}.example{path}", status=status) for name in names for path in paths]


def test_scanners_hosts_are_no_applications(tmp_path):
    found = find(CASES / "noise-hosts.log.gz", tmp_path)
    assert applications(found) == {"app.example.com", "www.example.com", "default"}
    assert (len(found.services), found.stats["requests"]) == (12, 806)
    assert found.results.route("http://app.example.com/health")["template"] == "/health"


@pytest.mark.parametrize("status", [200, 301, 403, 404, 444, 502])
@pytest.mark.parametrize("paths", [["/"], ["/", "/.env", "/admin", "/old", "/test"]])
def test_a_scanners_host_reaches_nothing_that_is_shared(tmp_path, status, paths):
    lines = [*SHOP, *scanned(status, paths), line("http://small.example/status")]
    found = find(write(tmp_path / "log", lines), tmp_path / "out")
    assert applications(found) == {"shop.example", "small.example", "default"}
    assert found.stats["requests"] == sum(r[3] for r in found.rows("assignments")) == len(lines)
    assert found.services[-1]["distinct_urls"] == len(paths)
    results = found.results
    shared = found.report, found.services, found.rows("series"), results.to_prometheus()
    text = str([shared, results.to_nginx()])
    assert not any(each.split("//")[1].split("/")[0] in text for each in scanned(status))


def test_small_and_failing_hosts_are_kept(tmp_path):
    lines = [
        line("http://landing.example/"),
        *[line("http://down.example/pay", status=502)] * 3,
        *[line("http://www.shop.example/", status=301)] * 10,
        line("http://c1x9k2p4q7r8s5t77zz0.callback.example/"),
    ]
    found = find(write(tmp_path / "log", SHOP + lines + scanned(404)), tmp_path / "out")
    kept = {"shop.example", "landing.example", "down.example", "www.shop.example", "default"}
    assert applications(found) == kept


def test_a_list_without_statuses_keeps_its_hosts(tmp_path):
    log = write(tmp_path / "log", (f"GET http://host{n}.example/\n" for n in range(30)))
    assert len(applications(find(log, tmp_path / "out"))) == 30


def test_a_log_of_nothing_but_scanners_is_counted(tmp_path):
    found = find(write(tmp_path / "log", scanned(444)), tmp_path / "out")
    assert [(s["application"], s["requests"]) for s in found.services] == [("default", 40)]


def test_a_host_comes_and_goes_in_reruns_as_in_fresh_runs(tmp_path):
    logs, out = tmp_path / "logs", tmp_path / "out"
    first = [*SHOP * 20, *scanned(200), line("http://new.example/", status=404), line("/ping")]
    write(logs / "a.log", first)
    before = find(logs, out, block_size="2K").contents()
    later = write(logs / "b.log", [line("http://new.example/orders")])
    rerun = find(logs, out, block_size="2K")
    assert "new.example" in applications(rerun)
    whole = write(tmp_path / "whole", [later.read_text(), *reversed(first)])
    assert rerun.contents() == find(whole, tmp_path / "fresh").contents()
    later.unlink()
    assert find(logs, out, block_size="2K").contents() == before


def tenants(count=12):
    paths = ["/login", "/cart", *(f"/orders/{number}" for number in range(1000, 1010))]
    return [line(f"http://t{n}.shop.example{path}") for n in range(count) for path in paths]


def test_the_run_says_how_to_make_tenants_one_application(tmp_path):
    log = write(tmp_path / "log", [*tenants(), line("http://blog.shop.example/feed")])
    [note] = find(log, tmp_path / "out").stats["notes"]
    assert note.startswith("12 hosts") and "--application '*.shop.example=NAME'" in note
    assert find(log, tmp_path / "out", application="*.shop.example=shop").stats["notes"] == []


def test_hosts_with_routes_of_their_own_are_no_tenants(tmp_path):
    words = ["login", "cart", "search", "health", "status", "feed"]
    lines = [line(f"http://{word}.corp.example/{path}") for word in words for path in ("", word)]
    assert find(write(tmp_path / "log", lines), tmp_path / "out").stats["notes"] == []


def test_the_first_pattern_that_fits_names_a_host_in_the_run_and_after_it(tmp_path):
    others = [line(f"http://{host}/login") for host in ("admin.shop.example", "blog.example")]
    log = write(tmp_path / "log", [*tenants(), *others, line("http://rare.example/", status=302)])
    names = ["Admin.shop.example=admin", "*.shop.example=shop", "rare.example=rare.example"]
    found = find(log, tmp_path / "out", application=names)
    assert applications(found) == {"admin", "shop", "blog.example", "rare.example"}
    hosts = ["NEW.shop.example:8443", "admin.shop.example", "blog.example", "shop.example.net"]
    routed = found.results.route_many(f"https://{host}/login" for host in hosts)
    assert [s and s["application"] for s in routed] == ["shop", "admin", "blog.example", None]
    assert "https://shop" not in str(found.results.to_openapi())

    found = find(log, tmp_path / "out", application=["rest", "*.shop.example=shop"])
    assert applications(found) == {"shop", "rest"}
    assert found.results.route("https://new.example/login")["application"] == "rest"


@pytest.mark.parametrize(
    "names", [["a", "b"], "*.example=", "https://a.example=a", "*.example=my $shop", "a=b=c"]
)
def test_a_bad_pattern_is_refused(tmp_path, names):
    with pytest.raises(UsageError, match="--application cannot be"):
        find(write(tmp_path / "log", SHOP), tmp_path / "out", application=names)


@pytest.mark.parametrize(
    "requests",
    [
        [("/about", 200), ("/.env", 403)],
        [("/pay", 502)],
        [("/login", 401)],
        [("/orders/1234", 403), ("/.env", 403)],
    ],
)
def test_many_small_hosts_are_kept(tmp_path, requests):
    hosts = {f"site{n}.example" for n in range(20)}
    lines = [line(f"http://{h}{path}", status=status) for h in hosts for path, status in requests]
    assert applications(find(write(tmp_path / "log", lines), tmp_path / "out")) == hosts


def test_a_few_hosts_that_never_serve_are_kept(tmp_path):
    lines = [line(f"http://h{status}.example/", status=status) for status in (301, 403, 502)]
    assert len(applications(find(write(tmp_path / "log", lines), tmp_path / "out"))) == 3


@pytest.mark.parametrize("option", ["application", "catalogue", "rules"])
def test_a_host_that_the_user_names_is_kept(tmp_path, option):
    log = write(tmp_path / "log", [*SHOP, *scanned(200) * 2, line("http://tiny.example/")])
    assert "41. Their requests, 81 in all" in str(find(log, tmp_path / "out").stats["notes"])
    entry = {"application": "tiny.example", "template": "/", "name": "Home"}
    document = {"openapi": "3.0.3", "paths": {"/": {"get": {}}}, "x-routes": {"/": [entry]}}
    text = json.dumps(document) if option == "rules" else yaml.safe_dump([entry])
    file = write(tmp_path / "own", [text])
    value = "tiny.example=tiny.example" if option == "application" else str(file)
    found = find(log, tmp_path / "out", **{option: value})
    assert found.results.route("http://tiny.example/")["application"] == "tiny.example"
    assert "40. Their requests, 80 in all" in str(found.stats["notes"])


def test_an_earlier_run_s_scanners_are_not_listed_as_gone(tmp_path):
    busy = [line("http://closed.example/")] * 10
    before = find(write(tmp_path / "log", SHOP + busy + scanned(200, count=3)), tmp_path / "out")
    assert len(applications(before)) == 5
    found = find(write(tmp_path / "log", SHOP), tmp_path / "out")
    changes = (found.out / "changes.json").read_text()
    assert "closed.example" in changes
    assert not any(
        host in changes + found.report for host in applications(before) if "stray" in host
    )


def test_the_catalogue_and_coverage_follow_patterns(tmp_path):
    lines = [line(f"http://t{n % 3}.shop.example/orders/{n}") for n in range(1000, 1090)]
    log, out, file = write(tmp_path / "log", lines), tmp_path / "out", tmp_path / "routes.yaml"
    find(log, out)
    found = find(log, out, application="*.shop.example=shop", catalogue=str(file))
    assert file.read_text().count("application:") == file.read_text().count(": shop\n") == 1
    spec = write(tmp_path / "spec", ["GET /orders/{id}"])
    for name in None, "shop", "t1.shop.example":
        assert found.results.coverage(spec, name) == {"shadow": [], "dead": []}
