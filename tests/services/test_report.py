import pytest

from pipeline.services.report import page as report
from tests.services.support import SAMPLE, find, line, write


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
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_new_and_gone_services(show, tmp_path, sample):
    lines = [text for text in SAMPLE.read_text().splitlines(True) if "/checkout " not in text]
    log = write(tmp_path / "log", [*lines, *[line("/logout", "POST")] * 20])
    assert "earlier run" not in sample.report
    named = find(log, tmp_path / "named", previous=str(sample.out))
    find(SAMPLE, tmp_path / "replaced")
    for found in (named, find(log, tmp_path / "replaced")):
        page = show(found)
        assert [cell.split()[-1] for cell in cells(page, "new", 1)] == ["/logout"]
        assert [cell.split()[-1] for cell in cells(page, "gone", 1)] == ["/checkout"]
        assert found.services == named.services


def test_the_page_stays_small(sample):
    many = [{**sample.services[0], "template": f"/a{n}/{{id}}"} for n in range(30_000)]
    stats = {**sample.stats, "services": len(many), "distinct_urls": 10**6}
    assert len(report.render(many, stats, previous=[])) < 3 << 20
