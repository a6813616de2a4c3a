import json
from pathlib import Path

import pytest

from pipeline import load
from pipeline.cli import main
from pipeline.services.report.summary import summarise
from tests.services.support import find, line, write
from tests.support.jobs import REPOSITORY

LOG, SPEC = (Path(__file__).parent / "cases" / name for name in ("shadow.log", "shadow-spec.yaml"))


def pairs(endpoints):
    return {(each["method"], each["template"]) for each in endpoints}


@pytest.mark.parametrize("options", [{}, {"rules": str(SPEC)}], ids=["no rules", "rules"])
def test_shadow_and_dead_endpoints(tmp_path, capsys, options):
    found = find(LOG, tmp_path, **options)
    capsys.readouterr()
    assert main(["coverage", str(tmp_path), str(SPEC), "--json"]) == 0
    shadow, dead = map(pairs, json.loads(capsys.readouterr().out).values())
    assert shadow == {("GET", "/api/v1/orders/export/"), ("DELETE", "/api/v1/orders/")}
    assert {("POST", "/api/v1/orders/"), ("GET", "/api/v1/orders/overdue/")} < dead
    assert not {("GET", "/api/v1/orders/"), ("GET", "/api/v1/orders/{id}/")} & dead
    undeclared = found.results.route("/api/v1/orders/")["undeclared_methods"]
    assert undeclared == (["DELETE"] if options else [])
    assert main(["coverage", str(tmp_path), str(SPEC)]) == 0
    assert "DELETE  /api/v1/orders/\n" in capsys.readouterr().out
    assert main(["coverage", str(tmp_path), str(tmp_path / "none")]) == 2


def test_urls_are_matched_whatever_route_they_were_given(tmp_path):
    lines = [line("/a/7", "HEAD"), line("/a/new"), line("/a/7", "PUT", 405), line("/b", status=404)]
    rules = write(tmp_path / "rules", ["/a/{any}\n"])
    found = find(write(tmp_path / "log", lines), tmp_path / "out", rules=str(rules))
    spec = write(tmp_path / "spec", ["GET /a/{id:int}\n", "GET,POST /a/new\n", "/c\n"])
    coverage = found.results.coverage(spec)
    assert (coverage["shadow"], pairs(coverage["dead"])) == ([], {("POST", "/a/new"), ("", "/c")})
    shadow = found.results.coverage(write(spec, ["GET /a/new\n"]))["shadow"]
    assert {(each["template"], each["certain"]) for each in shadow} == {("/a/{any}", False)}


def test_results_of_the_first_release(tmp_path):
    spec = write(tmp_path / "spec", ["GET,POST /api/v1/invoices/{id}/pay\n"])
    coverage = load(REPOSITORY / "tests/formats/1/services").coverage(spec)
    assert pairs(coverage["dead"]) == {("GET", "/api/v1/invoices/{id}/pay")}
    assert ("GET", "/api/v1/invoices/{invoice_id}") in pairs(coverage["shadow"])


def test_the_run_says_which_learnt_routes_a_rule_took(tmp_path):
    urls = ["/api/health", "/user/login", *(f"/orders/{n}/pay" for n in range(10_000, 10_020))]
    rules = write(tmp_path / "rules", ["/{owner}/{repo}\n", "/orders/{id}/pay\n"])
    found = find(write(tmp_path / "log", map(line, urls * 5)), tmp_path / "out", rules=str(rules))
    assert found.stats["taken_by_rules"] == [
        {"application": "default", "rule": "/{owner}/{repo}", "routes": urls[:2]}
    ]
    summary = summarise(found.services, found.stats, [])
    assert "/{owner}/{repo} took 2: /api/health, /user/login" in summary
    assert "login" not in found.report


def test_404s_of_declared_urls_hide_no_shadow(tmp_path):
    lines = [line("/a/7"), line("/a/8", status=404), line("/a/export")]
    rules = write(tmp_path / "rules", ["/a/{any}\n"])
    found = find(write(tmp_path / "log", lines), tmp_path / "out", rules=str(rules))
    [shadow] = found.results.coverage(write(tmp_path / "spec", ["GET /a/{id:int}\n"]))["shadow"]
    assert (shadow["requests"], shadow["certain"]) == (1, False)
