import json
import re
import shutil
import subprocess

import pytest
import yaml

from pipeline import Services
from pipeline.core.keys import digest
from pipeline.errors import BusyError, InputError, StorageError, UsageError
from pipeline.services.catalogue_file import CatalogueFile
from pipeline.services.routes.model import Rule
from pipeline.services.routes.templates import spelt_out
from tests.services.routes.helpers import assign, learn
from tests.services.support import SAMPLE, Found, find, line, write
from tests.support.jobs import COMMAND, REPOSITORY, build, shared

ORDERS = [f"/orders/{number}" for number in range(10_000, 10_020)]


def entry(template, name="Ours", application="default"):
    return f"- application: {application}\n  template: {template}\n  name: {name}\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "routes.yaml"


@pytest.fixture
def job(tmp_path, file):
    def job(urls=None, night="a", **options):
        log = tmp_path / f"{night}.log"
        if urls:
            write(log, map(line, urls))
        options = {"out": str(tmp_path / night), "catalogue": str(file), **options}
        return Services(logs=str(log), **options)

    return job


def test_only_a_person_s_edit_causes_a_rerun(job, file, tmp_path):
    build(job([*ORDERS, "/health"], dry_run=True))
    assert not file.exists()
    build(job())
    build(job(["/cart", *ORDERS], "b"))
    assert job().complete() and job(night="b").complete() and build(job()) == []
    text = file.read_text()
    for harmless in (f"# Ours\n{text}# End", yaml.safe_dump(yaml.safe_load(text))):
        file.write_text(harmless)
        assert job().complete()
    for edited in (text.replace("order_id", "id"), text + entry("/orders/10000"), ""):
        file.write_text(edited)
        assert not job().complete()
    file.write_text(text.replace("Get order", "no"))
    assert not [task for task in build(job()) if "ReadLogs" in str(task)]
    assert job().complete() and Found(tmp_path / "a").results.route(ORDERS[0])["name"] == "no"
    file.unlink()
    build(job())
    assert job().complete() and "name: 'no'" in file.read_text()


def test_a_run_keeps_the_text_the_mode_and_a_link(job, file, tmp_path):
    text = "\ufeff# Ours\r\n  - {application: default, template: /health, name: 1.10, team: x} # ok"
    (real := tmp_path / "real.yaml").write_bytes(text.encode())
    real.chmod(0o640)
    file.symlink_to(real)
    build(job(["/health", *ORDERS, "http://other.test/health"]))
    assert real.read_bytes().startswith(text.encode()) and file.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert len(yaml.safe_load(real.read_bytes())) == 3
    route = Found(tmp_path / "a").results.route
    assert route("/health", "default")["name"] == "1.10" != route("/health", "other.test")["name"]


def test_a_covered_literal_does_not_come_back(job, file, tmp_path):
    build(job(["/settings/dotfiles", "/health"]))
    file.write_text(file.read_text().replace("/settings/", "/{user}/").replace("settings", "user"))
    build(job())
    found = Found(tmp_path / "a")
    assert found.templates == {"/{user}/dotfiles", "/health"}
    assert "settings/" not in file.read_text() + found.report


def test_an_entry_that_an_earlier_one_would_hide_goes_first():
    entries = [Rule(t) for t in ("/{a}/{b}/x", "/api/v1/{c}", "/u/{b}/x", "/u/me/x")]
    urls = ["/api/v1/x", "/api/v1/y", "/u/7/x", "/u/me/x"]
    assert assign(learn([], catalogue=entries), urls) == [entry.template for entry in entries]


@pytest.mark.parametrize("first", [0, 1], ids=["in the log", "on another night"])
def test_a_new_query_key_takes_nothing_from_an_entry(first):
    urls = ["/index.php?action=pay&do=edit", "/index.php?do=edit", "/index.php?do=delete"]
    found = learn(urls[first:], catalogue=[Rule("/index.php?action=pay")])
    assert assign(found, urls) == ["/index.php?action=pay", "/index.php", "/index.php"]


def test_a_first_run_has_the_labels_that_it_would_have_without(mixed, tmp_path, file):
    rules = str(mixed.out.parent / "rules.txt")
    found = find(mixed.stats["settings"]["logs"], tmp_path, catalogue=str(file), rules=rules)
    assert found.labels == mixed.labels


@pytest.mark.parametrize("option", ["out", "previous"])
def test_the_first_release_s_results_seed_it(tmp_path, file, option):
    old = shutil.copytree(REPOSITORY / "tests/formats/1/services", tmp_path / "old")
    services = [s for s in json.loads((old / "services.json").read_text()) if not s["catch_all"]]
    log = write(tmp_path / "log", [line("/api/v1/invoices/7/pay")])
    options = {"out": str(tmp_path / "new"), option: str(old)}
    found = find(log, catalogue=str(file), **options)
    assert found.templates == {"/api/v1/invoices/{invoice_id}/pay"}
    routes = learn([], catalogue=CatalogueFile(file).read())
    assert [(r.template, r.name, r.regex) for r in routes] == [
        (s["template"], s["name"], s["regex"]) for s in services
    ]


def test_damaged_results_do_not_seed_it(job, file, tmp_path):
    build(job(ORDERS, catalogue=None))
    (tmp_path / "a" / "services.json").write_text("[]")
    with pytest.raises(StorageError, match="as an empty file"):
        build(job())
    file.touch()
    build(job())


@pytest.mark.parametrize(
    "template", ["/{path:int}", "/a/{f:file}", "/a.{b}.{c:any}/{d:not(.-)}/{e*}", "/:a/<b>/%7B"]
)
def test_a_route_is_written_as_it_is_read(template):
    [route] = learn([], catalogue=[Rule(template, is_exact=True)])
    assert spelt_out(route.template, route.regex) == template


@pytest.mark.parametrize("source", ["sample", "gitea"])
def test_no_label_changes_over_seven_nights(tmp_path, file, source):
    lines = (SAMPLE if source == "sample" else shared("sites/gitea.log")).read_text().splitlines(1)
    known, recurring = {}, 0
    for night in range(7):
        own = lines[night * len(lines) // 7 : (night + 1) * len(lines) // 7]
        found = find(write(tmp_path / "log", own), tmp_path / "out", catalogue=str(file))
        names = {s["template"]: s["name"] for s in found.services}
        for _, url, template, _ in found.rows("assignments"):
            if url in known or template != "{unmatched}":
                recurring += url in known
                label = template, names[template]
                assert known.setdefault(url, label) == label
    assert recurring > 50


def test_two_runs_at_once_lose_nothing(tmp_path, file):
    runs = []
    for name in ("cart", "health"):
        log = write(tmp_path / f"{name}.log", map(line, [f"/{name}", *ORDERS]))
        options = ["--logs", log, "--out", tmp_path / name, "--catalogue", file, "--quiet"]
        runs.append(subprocess.Popen([*COMMAND, "Services", *options]))
    assert [run.wait() for run in runs] == [0, 0]
    templates = sorted(each.template for each in CatalogueFile(file).read())
    assert templates == ["/cart", "/health", "/orders/{order_id}"]


def test_a_failed_run_resumes(job, file, monkeypatch):
    with pytest.raises(InputError):
        build(job(night="missing"))
    assert not file.exists()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Services, "publication", lambda _: 1 / 0)
        build(job(ORDERS))
    text = file.read_text()
    assert len(build(job())) == 1
    assert job().complete() and file.read_text() == text


def test_an_edit_during_a_run_is_kept(file):
    file.write_text(entry("/a"))
    with pytest.raises(BusyError, match="edited during the run"):
        CatalogueFile(file).append((), [Rule("/b", "B", application="default")])
    assert file.read_text() == entry("/a")


def test_a_read_only_file_is_not_replaced(job, file):
    file.touch(0o444)
    with pytest.raises(StorageError, match="read-only"):
        build(job(ORDERS))
    file.chmod(0o644)
    build(job())


@pytest.mark.parametrize(
    ("bad", "message", "mended"),
    [
        (entry("/b", "Pay: now"), "6: not valid YAML", entry("/b", "'Pay: now'")),
        (entry("{b}"), "5: `template` is not text", entry("'{b}'")),
        (entry("/b/{id"), "5: '/b/{id' is not a template", entry("/b/{id}")),
        (entry("/b?kind=7"), "5: the query", entry("/b?do=pay")),
        (entry("/b", ""), "4: this route has no `name`", entry("/b")),
        ("- /b\n", "4: this route has no `application`", entry("/b")),
        ("  template: /b\n", "4: this route already has `template`", entry("/b")),
        ("... # End\n", "4: nothing can follow", ""),
        ("\tteam: x\n", "4: not valid YAML", "  team: x\n"),
        (entry("https://b.test/b"), "5: a template has no host", entry("/b", "B", "b.test")),
        (entry("/b", "caf\udce9"), "6: not plain UTF-8", entry("/b", "café")),
    ],
)
def test_an_invalid_file_is_refused_by_its_line(file, bad, message, mended):
    file.write_bytes((entry("/a") + bad).encode(errors="surrogateescape"))
    with pytest.raises(InputError, match=re.escape(f"{file}:{message}")):
        CatalogueFile(file).read()
    file.write_text(entry("/a") + mended)
    assert CatalogueFile(file).read()


@pytest.mark.parametrize("name", ["a/services.json", "a.log", "."])
def test_it_cannot_be_a_result_a_log_or_a_folder(job, tmp_path, name):
    with pytest.raises(UsageError, match="--catalogue cannot be"):
        build(job(ORDERS, catalogue=str(tmp_path / name)))


def test_the_key_of_rules_is_that_of_earlier_releases(job, tmp_path):
    parameter = "{in: path, name: id, type: integer}"
    document = f"paths: {{'/a/{{id}}': {{parameters: [{parameter}]}}}}"
    for text, written in (document, "/a/{id}"), ("/a/{id:int}", "/a/{id:int}"):
        rules = write(tmp_path / f"rules{len(text)}", [text])
        assert job(ORDERS, rules=str(rules)).plan.settings["rules_key"] == digest([written])


def test_a_list_in_brackets_is_refused(file):
    file.write_text("[]")
    with pytest.raises(InputError, match="Delete those"):
        CatalogueFile(file).read()


def test_a_name_keeps_its_joiners(file):
    file.write_text(entry("/a", name := "a\u200cb\u200dc"))
    assert CatalogueFile(file).read()[0].name == name


@pytest.mark.parametrize("types", [("", ":not(.)"), (":uuid", ":int")])
def test_a_narrower_type_is_not_hidden(types):
    entries = [Rule(f"/a/{{x{types[0]}}}"), Rule(f"/a/{{y{types[1]}}}")]
    assert assign(learn([], catalogue=entries), ["/a/7"]) == ["/a/{y}"]
