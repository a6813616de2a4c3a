import subprocess
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from pipeline.services import publication
from pipeline.services.report import timeline, wording
from pipeline.services.report.page import render
from pipeline.services.report.summary import summarise
from tests.services.support import SAMPLE, find, line, write
from tests.support.jobs import BIN, shared
from tests.tfidf.test_report import ILLEGIBLE


@pytest.fixture
def show(browser):
    """Opens a report, which must ask for nothing else, run no dialog and raise no error."""
    page, events = browser.new_page(), []
    page.on(
        "request", lambda request: request.url.endswith("report.html") or events.append(request)
    )
    for kind in ("pageerror", "console", "dialog"):
        page.on(kind, lambda event: events.append(event))

    def open_report(found):
        page.goto((found.out / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert events == []


def cells(page, table, number):
    return page.locator(f"#{table} tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_the_table_is_searched_and_sorted(show, sample):
    page = show(sample)
    assert set(cells(page, "services", 2)) == sample.templates
    page.fill("[data-filters=services]", "POST cart")
    assert sorted(cells(page, "services", 2)) == sorted(
        t for t in sample.templates if "/cart/" in t
    )
    page.fill("[data-filters=services]", "")

    by_latency = sorted(sample.services, key=lambda service: service["p95_ms"])
    page.click("#services th:has-text('p95')")
    assert cells(page, "services", 2)[0] == by_latency[-1]["template"]
    page.click("#services th:has-text('p95')")
    assert cells(page, "services", 2)[-1] == by_latency[-1]["template"]


def test_the_worst_services_the_tree_and_the_reasons(show, sample):
    page = show(sample)
    assert "/api/v1/reports/" in cells(page, "slowest", 1)[0]
    assert cells(page, "failing", 1)[0].endswith("/pay")
    assert any(part.startswith("/cart/add/{") for part in cells(page, "reasons", 1))
    leaf = page.locator("#tree code", has_text="/remove/")
    assert not leaf.is_visible()
    page.click("#tree summary:has-text('/cart')")
    assert leaf.is_visible()


def test_markup_in_a_url_stays_text(show, tmp_path):
    paths = ["/</script><script/>alert(1)", "/<img/src=x/onerror=alert(1)>", "/'onfocus='x&amp"]
    rules = write(tmp_path / "rules", (f"{path}\n" for path in paths))
    log = write(tmp_path / "log", (line(f"http://a{n}{p}") for p in paths for n in (1, 2)))
    page = show(find(log, tmp_path / "out", rules=str(rules)))
    assert set(cells(page, "services", 2)) == {f"a{n} {p}" for p in paths for n in (1, 2)}
    for button in page.locator("#services td button").all():
        button.click()
        assert page.inner_text("#opened-route").split()[1] in paths
        page.keyboard.press("Escape")
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_new_and_gone_services_outlive_a_rerun(show, tmp_path, sample):
    lines = [text for text in SAMPLE.read_text().splitlines(True) if "/checkout " not in text]
    log = write(tmp_path / "log", [*lines, *[at(86_400, "/logout", "POST")] * 20])
    named = find(log, tmp_path / "named", previous=str(sample.out))
    out, copy = tmp_path / "replaced", write(tmp_path / "first", SAMPLE.read_text())
    find(copy, out)
    assert "earlier run" not in find(copy, out, force=True).report

    page = show(named)
    assert [cell.split()[-1] for cell in cells(page, "new", 1)] == ["/logout"]
    assert [cell.split()[-1] for cell in cells(page, "gone", 1)] == ["/checkout"]
    for run in (sample, named):
        assert wording.period(run.stats["period"]) in page.inner_text("#comparison")
    assert find(log, out).report == find(log, out, force=True).report == named.report
    (out / "report.html").unlink()
    assert find(log, out).report == named.report
    assert find(write(log, log.read_text()), out).report == named.report
    assert cells(show(find(log, out, max_rejected=0.1)), "gone", 1) == ["/checkout"]
    assert cells(show(find(copy, out)), "gone", 1) == ["/logout"]


def at(second, *request, **answer):
    time = datetime(2026, 3, 12, 10, tzinfo=UTC) + timedelta(seconds=second)
    return line(*request, **answer).replace("12/Mar/2026:10:00:00", f"{time:%d/%b/%Y:%H:%M:%S}")


INCIDENT = {
    "application": "default",
    "template": "/api/v1/orders",
    "method": "POST",
    "start": "2026-03-12T11:00:00Z",
    "end": "2026-03-12T11:20:00Z",
    "kinds": ["errors", "latency"],
    "requests": 120,
    "hurt": 118,
    "error_rate": 0.52,
    "normal_error_rate": 0.002,
    "p95_ms": 4000.0,
    "normal_p95_ms": 20.0,
}


@pytest.fixture(scope="module")
def outage(tmp_path_factory):
    """Two hours of three requests every ten seconds."""
    folder, lines = tmp_path_factory.mktemp("outage"), []
    for second in range(0, 7200, 10):
        answer = {"status": 503, "seconds": 4} if 3600 <= second < 4800 else {}
        lines.append(at(second, "/api/v1/orders", "POST", **answer))
        lines += [at(second, "/api/v1/orders"), at(second, "/health")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publication, "read_incidents", lambda *_: [INCIDENT])
        return find(write(folder / "log", lines), folder / "out")


def point(page, chart, share):
    """What a chart says of the time that is this share of the way along it."""
    box = page.locator(f"{chart} .requests").bounding_box()
    page.mouse.move(box["x"] + box["width"] * share, box["y"] + 5)
    return page.inner_text(f"{chart} output")


def test_it_opens_with_the_period_the_traffic_and_the_incidents(show, outage):
    page = show(outage)
    assert page.inner_text("#period") == "2026-03-12 10:00 to 11:59 UTC (2 h)"
    assert point(page, "#overview", 0.254) == "2026-03-12 10:30 UTC: 18 requests · 0 errors"
    assert point(page, "#overview", 0.588) == "2026-03-12 11:10 UTC: 18 requests · 6 errors · 33.3%"
    assert page.locator("#incidents td").all_inner_texts() == [
        "Manage orders\nPOST /api/v1/orders",
        "2026-03-12 11:00 to 11:20 UTC (20 min)",
        "52% errors, normally 0.2%; p95 4 s, normally 20 ms",
        "120",
        "118",
    ]
    shade, traffic = (
        page.locator(f"#overview .{k}").first.bounding_box() for k in ("incident", "requests")
    )
    assert (shade["x"] - traffic["x"]) / traffic["width"] == pytest.approx(1 / 2, abs=0.01)
    assert shade["width"] / traffic["width"] == pytest.approx(1 / 6, abs=0.01)


def test_a_service_opens_to_its_chart_and_its_methods(show, outage):
    page = show(outage)
    page.click("#incidents td button")
    assert point(page, "dialog", 0.588).endswith(
        "11:10 UTC: 12 requests · 6 errors · 50% · p95 4 s"
    )
    assert page.locator("dialog .incident").count() == 3
    assert "POST 2026-03-12 11:00 to 11:20" in page.inner_text("#opened-incidents")
    methods = zip(*(cells(page, "opened-methods", n) for n in (1, 2, 3, 7)), strict=True)
    assert set(methods) == {("GET", "720", "0", "20 ms"), ("POST", "720", "120", "4 s")}
    page.keyboard.press("Escape")
    page.click("#services th:has-text('Name')")
    page.press("#services tr:has-text('/health') button", "Enter")
    assert point(page, "dialog", 0.588).endswith("6 requests · 0 errors · p95 20 ms")
    assert page.locator("dialog .incident, dialog li").count() == 0


def test_the_summary_names_the_period_and_the_worst_incidents(outage):
    stats = outage.stats | {"notes": ["A note."]}
    assert summarise(outage.services, stats, [INCIDENT]).splitlines()[1:7] == [
        "Period: 2026-03-12 10:00 to 11:59 UTC (2 h). Incidents: 1.",
        "A note.",
        "",
        "Worst incidents",
        "  POST /api/v1/orders  2026-03-12 11:00 to 11:20 UTC (20 min)",
        "    118 requests hurt: 52% errors, normally 0.2%; p95 4 s, normally 20 ms",
    ]


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_a_long_regex_is_copied_whole_from_a_log_with_no_times(show, tmp_path, has_clipboard):
    path = "/a+b.c" * 80
    rules = write(tmp_path / "rules", [f"{path}/{{id}}\n"])
    found = find(write(tmp_path / "urls", [f"{path}/7\n"]), tmp_path / "out", rules=str(rules))
    page = show(found)
    assert "The log has no times" in page.inner_text("header")
    if not has_clipboard:
        page.evaluate("delete Navigator.prototype.clipboard")
    page.click("#services td button")
    assert page.locator("svg").count() == 0
    page.click("dialog button:text('Copy')")
    page.click("dialog:has(:text('Copied')) button:text('Close')")
    page.press("[data-filters=services]", "Control+V")
    assert page.input_value("[data-filters=services]") == found.services[0]["regex"]
    assert len(found.services[0]["regex"]) > 600


def test_most_failing_goes_by_counts(show, tmp_path):
    lines = [line("/busy", status=500)] * 400 + [line("/busy")] * 9600
    lines += [line("/broken", status=502)] * 9
    for name in "abcdefghijkl":
        lines += [line(f"/{name}", status=500)] * 10 + [line(f"/{name}")] * 20
    rules = write(
        tmp_path / "rules", (f"/{name}\n" for name in [*"abcdefghijkl", "busy", "broken"])
    )
    page = show(find(write(tmp_path / "log", lines), tmp_path / "out", rules=str(rules)))
    rows = [row.split()[-5:-1] for row in page.locator("#failing tbody tr").all_inner_texts()]
    assert (rows[0], rows[-1]) == (["/busy", "10,000", "400", "4%"], ["/broken", "9", "9", "100%"])


def test_unmatched_requests_are_explained_and_the_command_lists_them(show, tmp_path):
    lines = [line("/health")] * 4 + [line(f"/guess{n % 9}", status=404) for n in range(91)]
    found = find(write(tmp_path / "log", [*lines, *[line("/.env")] * 5]), tmp_path / "out")
    page = show(found)
    assert "96% why" in page.locator("dd").all_inner_texts()
    assert "no such route" in cells(page, "causes", 1)[0]
    assert (cells(page, "causes", 2), cells(page, "causes", 3)) == (["404", "200"], ["91", "5"])
    assert "guess" not in found.report and ".env" not in found.report
    command = page.inner_text("#unmatched .copyable code")
    listed = subprocess.check_output(
        command, shell=True, cwd=found.out, env={"PATH": BIN}, text=True
    )
    assert listed.splitlines()[::9] == ["11 default /guess0", "5 default /.env"]


def test_a_reason_is_the_routes_own(show, tmp_path):
    found = find(shared("logs/blog_apache_combined.log"), tmp_path)
    reasons = dict(zip(*(cells(show(found), "reasons", n) for n in (1, 3)), strict=True))
    assert "4 values, typically a month" in reasons["/blog/{year}/{month}"]
    assert "typically a slug" in reasons["/blog/{category}/{blog_slug}"]


def test_it_is_legible_on_a_phone(show, outage, mixed, tmp_path):
    for found in (outage, mixed, find(SAMPLE, tmp_path, previous=str(outage.out))):
        page = show(found)
        page.set_viewport_size({"width": 390, "height": 800})
        page.click("#services td button")
        assert page.evaluate(ILLEGIBLE) == []
    page.keyboard.press("Escape")
    page.fill("[data-filters=services]", "health")
    assert cells(page, "services", 2) == ["/health"]


def series_of(services, buckets, rows_a_batch):
    templates = pa.array([service["template"] for service in services])
    route, bucket = np.divmod(np.arange(len(services) * buckets), buckets)
    start = pa.array((1_773_309_600 + 60 * bucket) * 1000, pa.timestamp("ms", "UTC"))
    names = [pa.repeat("default", len(route)), templates.take(route)]
    figures = [start, 500 + bucket % 97, bucket % 13, (100 + bucket % 899) / 10]
    return pa.table(names + figures, timeline.COLUMNS).to_batches(rows_a_batch)


def test_the_page_stays_small_and_keeps_a_quiet_routes_incident(sample):
    busy = next(service for service in sample.services if service["parameters"])
    many = [{**busy, "template": f"/a{n}{busy['template']}"} for n in range(30_000)]
    many.append({**busy, "template": INCIDENT["template"], "requests": 1, "name": "Quiet one"})
    period = {"start": "2026-03-12T10:00:00Z", "end": "2026-03-13T19:19:59Z"}
    stats = {**sample.stats, "services": len(many), "period": period, "bucket_seconds": 60}
    page = render(many, stats, [INCIDENT] * 9000, series_of(many[:2000], 2000, 1 << 16), None)
    assert len(page) < 3 << 20
    assert "Quiet one" in page


def test_the_charts_add_up_however_the_rows_are_split(sample):
    period = {"start": "2026-03-12T10:00:30Z", "end": "2026-03-13T02:39:00Z"}
    shown = [("default", service["template"]) for service in sample.services[2:0:-1]]
    for rows_a_batch in (77, 10**6):
        series = series_of(sample.services, 1000, rows_a_batch)
        whole, each = timeline.draw(series, {"period": period, "bucket_seconds": 60}, shown)
        requests, errors, p95 = each.lines(1)
        assert (each.axis.step, requests[0], errors[0], p95[0]) == (300, 2510, 10, 10.4)
        assert sum(whole.lines(0)[0]) == len(sample.services) * sum(requests)
