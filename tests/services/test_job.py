import csv
import gzip
import json
import math
import random
import re
from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import re2

from pipeline.errors import InputError, UsageError
from tests.services.support import SAMPLE, Found, find, line, write
from tests.support.jobs import command, shared

LINES = SAMPLE.read_text().splitlines(keepends=True)
REQUESTS = [re.search(r'"(\w+) (\S+) .*?" (\d+) .* (\S+)$', text).groups() for text in LINES]


def check_regexes(found):
    """The contract: the first regex of its application that matches a URL is its service's."""
    for module in (re, re2):
        regexes = defaultdict(list)
        for service in found.services:
            regexes[service["application"]].append((module.compile(service["regex"]), service))
        for application, url, template, _ in found.rows("assignments"):
            first = next(service for regex, service in regexes[application] if regex.search(url))
            assert first["template"] == template, url


def check_totals(found):
    urls, requests = Counter(), Counter()
    rows = found.rows("assignments")
    for application, _, template, count in rows:
        urls[application, template] += 1
        requests[application, template] += count
    assert len({row[:2] for row in rows}) == len(rows) == found.stats["distinct_urls"]
    assert urls == {(s["application"], s["template"]): s["distinct_urls"] for s in found.services}
    assert requests == {(s["application"], s["template"]): s["requests"] for s in found.services}
    assert requests.total() == found.stats["requests"]


def test_the_command_reads_the_sample(tmp_path, sample):
    done = command("Services", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "/api/v1/users/me" in done.stdout
    assert Found(tmp_path / "output/services").contents() == sample.contents()


def test_the_sample_gives_its_routes_and_their_figures(sample):
    shapes = {re.sub(r"\{\w+\}", "{}", template) for template in sample.templates}
    assert {"/cart/add/{}", "/api/v1/users/me", "/api/v1/users/{}", "/products/{}"} <= shapes
    assert sample.services[-1]["catch_all"]
    assert sample.services[-1]["requests"] == sum(status == "404" for _, _, status, _ in REQUESTS)

    paid = [request for request in REQUESTS if request[1].endswith("/pay")]
    (pay,) = (service for service in sample.services if service["template"].endswith("/pay"))
    assert pay["methods"] == {"POST": len(paid)}
    assert pay["error_rate"] == sum(status >= "500" for _, _, status, _ in paid) / len(paid)
    times = sorted(float(seconds) * 1000 for *_, seconds in paid)
    assert pay["p95_ms"] == pytest.approx(times[math.ceil(0.95 * len(times)) - 1], rel=0.005)


def test_regexes_and_totals_agree_with_the_assignments(sample, mixed):
    for found in (sample, mixed):
        check_regexes(found)
        check_totals(found)


@pytest.mark.parametrize("name", ["blog_apache_combined.log", "iis_w3c.log"])
@pytest.mark.parametrize("method", ["evidence", "tfidf"])
def test_real_logs(tmp_path, name, method):
    found = find(shared(f"logs/{name}"), tmp_path, method=method)
    check_regexes(found)
    check_totals(found)
    assert found.stats["rejected"] == 0


def test_each_host_is_an_application(mixed):
    assert mixed.stats["delimiters"] == {
        **dict.fromkeys(["default", "odd.example", "php.example"], "/"),
        **dict.fromkeys(["shop.example", "shop.example:8080"], "/"),
        "dots.example": ".",
    }
    routed = [row[1] for row in mixed.rows("assignments") if row[0] == "php.example"]
    assert sorted(routed) == [f"/index.php?action={verb}" for verb in ("cancel", "pay", "view")]


def test_tenants_can_be_one_application(tmp_path):
    log = write(tmp_path / "urls", (f"https://t{n}.example/orders/{n % 40}\n" for n in range(80)))
    found = find(log, tmp_path / "out", application="shop")
    assert [(s["application"], s["distinct_urls"]) for s in found.services] == [("shop", 40)]
    assert found.results.route("https://new.example/orders/7") == found.services[0]


def test_scores_are_the_tfidf_of_url_parts(tmp_path):
    urls = ["http://a/x/1", "http://a/x/1", "http://a/x/2", "http://b/x/y", "http://c/"]
    found = find(write(tmp_path / "urls", (f"{url}\n" for url in urls)), tmp_path / "out")
    common, rare = math.log(4 / 3) + 1, math.log(4 / 2) + 1
    expected = {("a", "x"): common / 2, ("a", "1"): rare / 4, ("a", "2"): rare / 4}
    assert found.scores == pytest.approx(expected | {("b", "x"): common / 2, ("b", "y"): rare / 2})


@pytest.mark.parametrize("method", ["evidence", "tfidf"])
def test_a_log_with_no_url_parts(tmp_path, method):
    found = find(write(tmp_path / "log", [line("/")]), tmp_path / "out", method=method)
    assert (found.templates, found.scores) == ({"/"}, {})


@pytest.mark.parametrize("method", ["evidence", "tfidf"])
def test_order_split_and_block_size_change_nothing(tmp_path, mixed_urls, method):
    lines = [*LINES[:600], *map(line, mixed_urls[:600]), "odd line\n"]
    whole = find(write(tmp_path / "whole.log", lines), tmp_path / "a", method=method)
    random.Random(6).shuffle(lines)
    write(tmp_path / "logs/access.log", lines[:900])
    write(tmp_path / "logs/empty.log", [])
    (tmp_path / "logs/access.log.1.gz").write_bytes(gzip.compress("".join(lines[900:]).encode()))
    split = find(tmp_path / "logs", tmp_path / "b", block_size="16k", method=method)
    assert split.contents() == whole.contents()
    assert split.report == whole.report


def test_every_format_gives_the_same_result(tmp_path, sample):
    names = ["method", "url", "status", "request_time"]
    records = [dict(zip(names, request, strict=True)) for request in REQUESTS]
    write(tmp_path / "a.json", (json.dumps(record) + "\n" for record in records))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet", row_group_size=300)
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows([["Requests of 12 March"], [], names, *REQUESTS])
    fields = "#Fields: x-edge-location cs-method cs-uri-stem sc-status time-taken\n"
    write(tmp_path / "a.w3c", [fields, *("\t".join(["FRA", *row]) + "\n" for row in REQUESTS)])
    (tmp_path / "a.utf16").write_text("".join(LINES), encoding="utf-16")
    write(tmp_path / "a.cr", (text.replace("\n", "\r") for text in LINES))
    for kind in ("cr", "json", "parquet", "csv", "w3c", "utf16"):
        options = {"encoding": "utf-16"} if kind == "utf16" else {}
        found = find(tmp_path / f"a.{kind}", tmp_path / kind, split_size="32k", **options)
        assert found.contents() == sample.contents(), kind


def test_a_url_column_can_be_named(tmp_path):
    table = write(tmp_path / "a.csv", ["when,link\n", "today,/a\n"])
    with pytest.raises(InputError, match=r"when, link.*--url-column"):
        find(table, tmp_path / "out")
    for log in (table, write(tmp_path / "a.json", ['{"url": "/b", "to": {"Link": "/a"}}'])):
        column = "link" if log == table else "to.link"
        assert find(log, tmp_path / "out", url_column=column).templates == {"/a"}


def test_rejects_have_their_lines(tmp_path):
    lines = LINES[:500]
    lines[2], lines[400], lines[450] = (
        "junk\n",
        line("").replace("GET  HTTP/1.1", "-"),
        "x" * 2**21 + "\n",
    )
    found = find(write(tmp_path / "a.log", lines), tmp_path / "out", split_size="8k")
    assert (found.stats["requests"], found.stats["rejected"]) == (497, 3)
    assert found.rejects == [("a.log", 3), ("a.log", 401), ("a.log", 451)]


def test_a_log_that_mostly_does_not_parse_is_refused(tmp_path):
    log = write(tmp_path / "a.log", [*LINES[:60], *["no request here\n"] * 40])
    with pytest.raises(InputError, match=r"a\.log: 40 of 100 lines .* Line 61.*combined format"):
        find(log, tmp_path / "out")
    assert not (tmp_path / "out/stats.json").exists()
    assert find(log, tmp_path / "out", max_rejected=0.5).stats["rejected"] == 40


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.log", b"", "holds no requests"),
        ("a.log", b"Some prose.\n", "no known log format"),
        ("a.log", "".join(LINES[:20]).encode("utf-16"), "--encoding"),
        ("a.log.gz", gzip.compress("".join(LINES).encode())[:-99], "cut short"),
        ("a.log.gz", bytes(5000), "begins with zeros"),
        ("a.json", b'[\n{\n"url": "/a"\n}\n]', "one object on each line"),
        ("a.parquet", b"PAR1", "not readable as Parquet"),
    ],
    ids=["empty", "prose", "utf-16", "gzip", "zeros", "json", "parquet"],
)
def test_bad_input_names_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        find(tmp_path / name, tmp_path / "out")


@pytest.mark.parametrize("option", ["previous", "rules", "method", "log_format", "max_rejected"])
def test_bad_options_are_refused(tmp_path, option):
    with pytest.raises(UsageError, match=f"--{option.replace('_', '-')}"):
        find(SAMPLE, tmp_path / "out", **{option: str(tmp_path / "nothing")})


def test_what_is_shared_leaks_no_value(tmp_path):
    secrets = ["jo.doe@example.com", "sk_live_4eC39HqLyjWDarjtT1zdp7dc", "987654321", "hunter2"]
    once = [f"/unsubscribe/{secrets[0]}", f"/reset/{secrets[1]}", f"/receipts/{secrets[2]}"]
    lines = [*LINES, *map(line, [*once, f"/login?password={secrets[3]}"])]
    lines += [line("/a", method="hunter2"), "hunter2\n", line("/hunter2.php", status=404)]
    found = find(write(tmp_path / "a.log", lines), tmp_path / "out")
    exports = [found.results.to_nginx(), json.dumps(found.results.to_openapi())]
    text = " ".join([found.report, json.dumps(found.services), *exports])
    values = re.findall(r"/(?:users|orders|invoices|products)/([\w-]{5,})", "".join(LINES))
    clients = [text.split()[0] for text in lines]
    assert [value for value in {*secrets, *values, *clients} if value in text] == []
