import http.client
import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from openapi_spec_validator import validate

from pipeline.errors import UsageError
from tests.services.support import SAMPLE, find, line, write
from tests.support.jobs import BIN, REPOSITORY

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
SAMPLE_URLS = [text.split()[6] for text in SAMPLE.read_text().splitlines()]


def tfidf(*arguments, **keywords):
    words = [BIN / "tfidf", *arguments]
    return subprocess.run(words, capture_output=True, text=True, check=True, **keywords).stdout


@contextmanager
def nginx_with(folder, maps, server="return 200 $service;"):
    """A real nginx that answers each request with its $service."""
    write(folder / "services.conf", [maps])
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    settings = f"""daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; keepalive_requests 100000; include services.conf;
          {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
          server {{ listen unix:{folder}/s; {server} }} }}"""
    path = write(folder / "nginx.conf", [settings])
    with (
        subprocess.Popen([NGINX, "-p", folder, "-c", path, "-e", "stderr"]) as process,
        socket.socket(socket.AF_UNIX) as channel,
    ):
        try:
            while channel.connect_ex(f"{folder}/s"):
                assert process.poll() is None, "nginx refused the file"
                time.sleep(0.02)

            def ask(url):
                host = urlsplit(url).netloc
                target = url.removeprefix(f"http://{host}")
                channel.sendall(f"GET {target} HTTP/1.1\r\nHost: {host or 'any'}\r\n\r\n".encode())
                response = http.client.HTTPResponse(channel)
                response.begin()
                return response.read().decode()

            yield ask
        finally:
            process.terminate()


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_nginx_routes_as_the_library_does(tmp_path_factory, sample, mixed, mixed_urls):
    unseen = ["http://shop.example/orders/1/pay", "http://php.example/index.php?x=action=pay"]
    for found, urls in [(sample, SAMPLE_URLS), (mixed, [*mixed_urls, *unseen])]:
        services = found.results.route_many(urls)
        expected = [s["template"].replace("$", "%24") if s else "{unmatched}" for s in services]
        with nginx_with(tmp_path_factory.mktemp("n"), found.results.to_nginx()) as ask:
            assert list(map(ask, urls)) == expected


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_nginx_routes_a_rewritten_request_as_it_was_sent(tmp_path_factory, mixed):
    server = "rewrite ^ /app?action=view&page=a? last; location /app { return 200 $service; }"
    with nginx_with(tmp_path_factory.mktemp("n"), mixed.results.to_nginx(), server) as ask:
        assert ask("http://php.example/index.php?id=1&action=pay") == "/index.php?action=pay"
        assert ask("http://shop.example/orders/7") == "/orders/{order_id}"


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_nginx_routes_raw_utf8_that_its_log_escapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("n")
    rules = write(folder / "rules", [template := r"/caf\xC3\xA9/{id}"])
    log = write(folder / "log", [line(r"/caf\xC3\xA9/1")])
    found = find(log, folder / "out", rules=str(rules))
    with nginx_with(folder, found.results.to_nginx()) as ask:
        assert {ask("/café/à")} == found.templates == {template}


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_the_manual_s_rate_limit_keeps_a_location_s_captures(tmp_path_factory, sample):
    manual = (REPOSITORY / "docs" / "exports.md").read_text()
    zone, server = re.search(r"(?s)(limit_req_zone [^\n]*;)\s*server \{(.*?)\n\}", manual).groups()
    # The limit comes after `return`, and before `try_files`.
    server = re.sub("proxy_pass .*;", "try_files /none /echo?$1;", server)
    server += 'location /echo { return 200 "$args $service"; }'
    with nginx_with(tmp_path_factory.mktemp("n"), sample.results.to_nginx() + zone, server) as ask:
        assert ask("/cart/add/77") == "add/77 " + sample.results.route("/cart/add/77")["template"]


def test_an_export_given_back_as_rules_gives_the_same_services(sample, mixed, tmp_path):
    for found in (sample, mixed):
        rules = write(tmp_path / "openapi.json", [json.dumps(found.results.to_openapi())])
        again = find(found.stats["settings"]["logs"], tmp_path / "out", rules=str(rules))
        assert again.labels == found.labels
        assert all(s["declared"] or s["catch_all"] for s in again.services)
        assert again.results.coverage(rules) == {"shadow": [], "dead": []}


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_nginx_names_new_hosts_by_the_runs_patterns(tmp_path, mapped):
    results, urls = mapped
    expected = [s["template"] if s else "{unmatched}" for s in results.route_many(urls)]
    assert expected.count("/cart") == 3
    with nginx_with(tmp_path, results.to_nginx()) as ask:
        assert list(map(ask, urls)) == expected


def test_openapi_passes_the_validator(sample, mixed, tmp_path):
    listed = find(write(tmp_path / "urls", ["shop.cart.view\n"] * 3), tmp_path / "out")
    for found in (mixed, listed):
        validate(found.results.to_openapi())
    document = json.loads(tfidf("export", sample.out, "openapi"))
    validate(document)
    assert set(document["paths"]) == sample.templates - {"{unmatched}"}
    assert list(document["paths"]["/checkout"]) == ["post"]


def test_openapi_lists_the_values_that_choose_a_route(mixed):
    paths = mixed.results.to_openapi("PHP.example")["paths"]
    (parameter,) = paths["/index.php"]["get"]["parameters"]
    assert (parameter["name"], parameter["schema"]["enum"]) == ("action", ["cancel", "pay", "view"])


def test_openapi_lists_no_response_for_an_unanswered_request(tmp_path):
    lines = [json.dumps({"url": "/cart", "status": status}) + "\n" for status in (0, 200, 200)]
    found = find(write(tmp_path / "a.json", lines), tmp_path / "out")
    assert found.services[0]["statuses"] == {"0": 1, "200": 2}
    assert list(found.results.to_openapi()["paths"]["/cart"]["get"]["responses"]) == ["200"]


def test_routing_agrees_with_the_assignments(mixed):
    for application, url, template, _ in mixed.rows("assignments")[::7]:
        service = mixed.results.route(url, application)
        assert (service["template"] if service else "{unmatched}") == template


def test_new_urls_are_routed(sample, mixed):
    urls = ["POST /cart/add/1?x=y", "", "/no/such/route", "https://any.example/cart", "two words"]
    names = [service and service["regex"] for service in sample.results.route_many(urls)]
    assert [bool(name) for name in names] == [True, False, False, True, False]
    assert sample.results.route_many([]) == []
    assert mixed.results.route("https://SHOP.example/orders/5")["application"] == "shop.example"
    with pytest.raises(UsageError, match=r"No application is named x.*dots\.example"):
        mixed.results.route("/", "x")


def test_the_route_command(sample):
    printed = tfidf("route", sample.out, input="/cart\r\n\n/nowhere/1").splitlines()
    assert [text.split("\t")[:2] for text in printed] == [
        ["/cart", "/cart"],
        ["/nowhere/1", "{unmatched}"],
    ]
    answers = json.loads(tfidf("route", sample.out, "/cart", "/health", "--json"))
    assert [answer["template"] for answer in answers] == ["/cart", "/health"]
