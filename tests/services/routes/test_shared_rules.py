"""Declared routes are held once, and act as if each application had its own copy."""

import tracemalloc
from itertools import product
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from pipeline.services.routes.application import Routes
from pipeline.services.routes.matcher import Matcher
from pipeline.services.routes.model import Route, Rule
from pipeline.services.routes.naming import distinct_names
from pipeline.services.routes.summary import summarise
from pipeline.services.routes.templates import declared_routes
from pipeline.services.traffic.router import Router
from pipeline.services.traffic.tallies import Tallies
from tests.services.routes.helpers import table
from tests.services.support import find, line, write

PATHS = ["/run.php", "/{name}.php", "/v1/orders/{id}", "/v2/orders/{id}", "/v3/orders/{key}"]
QUERIES = ["", "?do=pay", "?do={what}", "?action=view", "?action=view&do=pay"]
TEMPLATES = [Rule(path + query) for path, query in product(PATHS, QUERIES)]


def random_routes(random):
    rules = tuple(random.sample(TEMPLATES, random.randrange(6)))
    learnt = declared_routes(random.sample(TEMPLATES, random.randrange(6)), "/", False)
    return Routes(rules, "/", random.random() < 0.3, learnt)


@pytest.mark.parametrize("seed", range(30))
def test_shared_rules_match_and_are_named_as_in_one_list(seed):
    random = Random(seed)
    routes = {name: random_routes(random) for name in "abc"}
    for own in routes.values():
        plain = [*own.declared.routes, *own.learnt]
        names = distinct_names([r.name for r in plain], [r.template for r in plain])
        assert [route.name for route in own] == names

    paths = ["/run.php", "/x.php", "/v1/orders/7", "/v3/orders/7", "/none"]
    queries = ["", "?do=pay", "?do=other", "?action=view", "?do=pay&action=view", "?action=edit"]
    rows = [(name, path + query) for name, path, query in product("abcz", paths, queries)]
    columns = [pa.array(column) for column in zip(*rows, strict=True)]
    places, urls = Matcher(
        {name: [route.regex for route in own.learnt] for name, own in routes.items()},
        {name: own.declared.regexes for name, own in routes.items()},
    ).assign(*columns)
    copies = Matcher({name: [route.regex for route in own] for name, own in routes.items()})
    expected_places, expected_urls = copies.assign(*columns)
    assert (places.tolist(), urls) == (expected_places.tolist(), expected_urls)


def test_memory_does_not_grow_with_rules_times_hosts():
    def peak(size):
        rules = tuple(Rule(f"/area{number}/{{id}}") for number in range(size))
        own = [Route("/health", "Health", "^/health/?$")]
        hosts, urls = zip(*((f"h{n}.test", f"/area{n}/7") for n in range(size)), strict=True)
        tracemalloc.start()
        try:
            router = Router({f"h{n}.test": Routes(rules, "/", False, own) for n in range(size)})
            numbers, _ = router.route(pa.array(hosts).dictionary_encode(), pa.array(urls))
            services = router.services(Tallies(numbers, 0 * numbers, np.ones_like(numbers)))
            assert {service["template"] for _, service in services} == {r.template for r in rules}
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)  # loads the kernels
    assert peak(800) < 6 * peak(200)


def test_a_rule_takes_a_url_that_the_sample_left_out(tmp_path):
    urls = [f"/orders/{number}" for number in range(100_000, 112_000)]
    sampled = set(summarise(table(urls, served=1))["url"].to_pylist())
    rare = next(url for url in urls if url not in sampled)
    rules = write(tmp_path / "rules.txt", [f"{rare}\n", "/unused/{id}\n"])
    lines = [*(f"big.test {line(url)}" for url in urls), f"small.test {line('/unused/1')}"]
    found = find(write(tmp_path / "access.log", lines), tmp_path / "out", rules=str(rules))
    assert [(s["application"], s["template"], s["requests"]) for s in found.services] == [
        ("big.test", rare, 1),
        ("big.test", "/orders/{order_id}", len(urls) - 1),
        ("small.test", "/unused/{id}", 1),
    ]
    assert found.results.route(rare, "big.test")["declared"]
