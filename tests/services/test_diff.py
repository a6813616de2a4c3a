import json

import numpy as np
import pytest

from pipeline import cli
from pipeline.services.results.comparison import Run, compare
from tests.services.support import SAMPLE, find, line, write
from tests.support.jobs import REPOSITORY

KINDS = ("new", "gone", "errors", "latency", "traffic")


def figures(requests=1000, errors=0, ms=(50, 100, 150)):
    latencies = dict(zip(("p50_ms", "p95_ms", "p99_ms"), ms, strict=True))
    return {"requests": requests, "statuses": {"200": requests - errors, "500": errors}} | latencies


def route(template="/a", **values):
    names = {"application": "default", "template": template, "name": "", "catch_all": False}
    return names | figures(**values)


def run(*routes, hours=1):
    period = {"start": "2026-03-12T00:00:00Z", "end": f"2026-03-12T{hours:02}:00:00Z"}
    return Run.of({"period": period if hours else None}, routes)


def found(old, new):
    changes = compare(old, new)
    return {kind for kind in KINDS for each in changes[kind] if not each.get("rare")}


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ({"requests": 20}, {"requests": 20, "errors": 2}, None),
        ({"requests": 10**6, "errors": 5000}, {"requests": 10**6, "errors": 6000}, None),
        ({"requests": 3}, {"requests": 3, "ms": (900, 4000, 4000)}, None),
        ({"ms": (1, 1, 1)}, {"ms": (2, 2, 2)}, None),
        ({"ms": (0, 0, 0)}, {"ms": (0, 1, 1)}, None),
        ({"ms": (5, 20, 900)}, {"ms": (5, 700, 900)}, None),
        ({"ms": (5, 300, 400)}, {"ms": (150, 310, 400)}, None),
        ({"requests": 9}, {"requests": 9, "errors": 9}, "errors"),
        ({"errors": 5}, {"errors": 50}, "errors"),
        ({"errors": 600}, {"errors": 900}, "errors"),
        ({}, {"ms": (90, 140, 190)}, "latency"),
        ({}, {"ms": (50, 4000, 4000)}, "latency"),
        ({"requests": 12}, {"requests": 12, "ms": (900, 4000, 4000)}, "latency"),
        ({}, {"requests": 3000}, "traffic"),
    ],
)
def test_a_change_or_noise(old, new, kind):
    old, new = run(route(**old)), run(route(**new))
    assert found(old, new) == found(new, old) == {kind} - {None}
    if kind:
        assert [compare(*runs)[kind][0]["rose"] for runs in ((old, new), (new, old))] == [1, 0]


@pytest.mark.parametrize("seed", range(12))
def test_healthy_traffic_passes_and_one_regression_among_it_is_caught(seed):
    chance = np.random.default_rng(seed)
    natures = [
        (10 ** chance.uniform(1.2, 3), chance.choice([0, 0.01, 0.3]), chance.choice([0, 0.05, 0.5]))
        for _ in range(200)
    ]

    def sampled(number, hours, hourly, failing, slow_share, slowdown=1):
        count = int(chance.poisson(hourly * hours))
        ms = chance.lognormal(3, 0.7, count) * np.where(chance.random(count) < slow_share, 30, 1)
        ms = np.percentile(ms * slowdown, [50, 95, 99], method="inverted_cdf").tolist()
        return route(f"/{number}", requests=count, errors=chance.binomial(count, failing), ms=ms)

    def sample(hours, *first):
        routes = (sampled(n, hours, *nature) for n, nature in enumerate([first, *natures]))
        return run(*routes, hours=hours)

    old = sample([1, 8][seed % 2], 500, 0.01, 0)
    assert found(old, sample(3, 500, 0.01, 0)) == set()
    changes = compare(old, sample(3, 500, 0.1, 0, 2))
    assert [each["template"] for each in changes["errors"] + changes["latency"]] == ["/0", "/0"]


def test_periods_of_different_lengths():
    day = run(route(requests=20_000), route("/seldom", requests=30), hours=20)
    hour = run(route(requests=1000))
    assert found(day, hour) == found(hour, day) == set()
    assert [each["template"] for each in compare(day, hour)["gone"]] == ["/seldom"]
    assert found(hour, run(route(), route("/once", requests=1))) == {"new"}
    [change] = compare(hour, run(route(requests=1000), hours=4))["traffic"]
    assert (change["before"]["per_hour"], change["after"]["per_hour"]) == (1000, 250)
    assert found(run(route(), hours=0), run(route(requests=9000))) == set()


def test_routes_are_paired_whatever_their_parameters_are_called():
    old = run(route("/a/{id}/"), route("/{file}", errors=500), route("/{path}"))
    assert found(old, run(route("/{path}"), route("/a/{a_id}"), route("/{f}", errors=500))) == set()


def test_each_method_is_compared_with_itself():
    def orders(posts, errors, ms):
        methods = {"GET": figures(90_000, 900), "POST": figures(posts, errors, (900, 2000, 3000))}
        return run(
            route(requests=90_000 + posts, errors=900 + errors, ms=ms) | {"by_method": methods}
        )

    usual = orders(500, 5, (50, 100, 150))
    assert found(usual, orders(9000, 90, (55, 800, 2000))) == set()
    assert [
        each["method"] for each in compare(usual, orders(500, 99, (50, 100, 150)))["errors"]
    ] == ["POST"]


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changed")
    lines = [text for text in SAMPLE.read_text().splitlines(True) if "/checkout " not in text]
    lines = [text.replace('" 200 ', '" 503 ') if "/health " in text else text for text in lines]
    lines += [text.replace("/health ", "/logout ") for text in lines if "/health " in text][:9]
    return find(write(folder / "log", lines), folder / "out")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("", 0),
        ("--fail-on latency", 0),
        ("--fail-on new", 7),
        ("--fail-on latency,gone", 7),
        ("--fail-on errors --fail-on latency", 7),
        ("--fail-on regression", 7),
    ],
)
def test_the_exit_code(sample, changed, capsys, options, code):
    assert cli.main(["diff", str(sample.out), str(changed.out), *options.split()]) == code
    printed = capsys.readouterr()
    assert all(text in printed.out for text in ("/logout", "/checkout", "GET /health", " UTC"))
    assert printed.err.startswith("error: ") == bool(code)


def test_json_and_mistakes(sample, changed, capsys, tmp_path):
    assert cli.main(["diff", str(changed.out), str(sample.out), "--json", "--fail-on=errors"]) == 0
    changes = json.loads(capsys.readouterr().out)
    assert [(each["template"], each["rose"]) for each in changes["errors"]] == [("/health", False)]
    assert changes["after"]["period"] == sample.stats["period"]
    assert cli.main(["diff", str(sample.out), str(tmp_path)]) == 5
    with pytest.raises(SystemExit, match="2"):
        cli.main(["diff", "a", "b", "--fail-on", "new,slow"])


def test_an_older_release_and_a_log_with_only_urls(sample, capsys, tmp_path):
    old = str(REPOSITORY / "tests/formats/1/services")
    assert cli.main(["diff", old, str(sample.out), "--fail-on", "new,gone,regression"]) == 0
    assert "No route is new or gone" in capsys.readouterr().out
    assert (
        "/cart/add/"
        in find(write(tmp_path / "a", [line("/a")]), tmp_path / "b", previous=old).report
    )
    urls = find(write(tmp_path / "urls", ["/health\n"] * 5), tmp_path / "out")
    assert cli.main(["diff", old, str(urls.out)]) == 0
    assert "Latencies are not compared, as the new run has none." in capsys.readouterr().out


def test_a_new_method_that_fails_is_a_regression():
    get, post = figures(), figures(errors=1000, ms=(900, 900, 900))
    old, new = ({"GET": get}, {"GET": get, "POST": post})
    assert found(run(route() | {"by_method": old}), run(route() | {"by_method": new})) == {"errors"}


def test_a_wrong_clock_does_not_thin_the_traffic():
    period = {"start": "2001-01-01T00:00:00Z", "end": "2026-03-12T23:00:00Z"}
    assert Run.of({"period": period, "days": 2}, [route()]).hours == 48


def test_a_name_that_a_rule_has_covered_is_not_listed_as_gone(tmp_path):
    log = write(tmp_path / "a.log", [line("/hunter/profile")] * 20 + [line("/health")] * 20)
    assert "hunter" in find(log, tmp_path / "out").report
    write(log, [line("/hunter/profile")] * 21)
    rules = write(tmp_path / "rules", ["/{user}/profile\n"])
    mended = find(log, tmp_path / "out", rules=str(rules))
    changes = (mended.out / "changes.json").read_text()
    assert "hunter" not in mended.report + changes
    assert [each["template"] for each in json.loads(changes)["gone"]] == ["/health"]
