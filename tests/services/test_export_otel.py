import http.client
import json
import shutil
import socket
import subprocess
import time
from urllib.parse import urlsplit

import pytest
import yaml

from tests.services.support import SAMPLE, find, line, write

COLLECTOR = shutil.which("otelcol-contrib")
SERVER, CLIENT = 2, 3
needs_collector = pytest.mark.skipif(not COLLECTOR, reason="needs otelcol-contrib")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Routes that would end a string, or name a variable, in OTTL, YAML or the Collector."""
    folder = tmp_path_factory.mktemp("hostile")
    templates = ["/a/${HOME}", "/b/$$/$HOME", '/c/")/\\', "/d/'x':/é😀"]
    urls = [template.replace("{HOME}", "7") for template in templates]
    log = write(folder / "a.json", [json.dumps({"url": url}) + "\n" for url in urls * 3])
    rules = write(folder / "rules", [f"{template}\n" for template in templates])
    return find(log, folder / "out", rules=str(rules)).results, urls


def spellings(url):
    """A request's attributes, under the current conventions and the older ones."""
    parts = urlsplit(url)
    target = parts.path + f"?{parts.query}" * bool(parts.query)
    host, port = parts.hostname, parts.port
    yield {"url.path": parts.path, "url.query": parts.query or None, "server.address": host} | {
        "server.port": port or 443
    }
    yield {"http.target": target, "net.host.name": host, "net.host.port": port}
    yield {"http.target": target, "http.host": parts.netloc or None}
    for name in ("url.full", "http.url"):
        yield {name: f"https://{parts.netloc or 'any.example'}{target}"}


def routes_given(folder, configuration, spans):
    """The `http.route` of each (kind, attributes), after a real Collector."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    traces = {"receivers": ["otlp"], "processors": ["transform/http_route"], "exporters": ["file"]}
    base = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": f"127.0.0.1:{address[1]}"}}}},
        "exporters": {"file": {"path": str(folder / "spans.json")}},
        "service": {"telemetry": {"metrics": {"level": "none"}}, "pipelines": {"traces": traces}},
    }
    files = write(folder / "a.yaml", [json.dumps(base)]), write(folder / "b.yaml", [configuration])
    sent = [
        {"kind": kind, "attributes": [_attribute(*pair) for pair in own.items() if pair[1]]}
        for kind, own in spans
    ]
    words = [COLLECTOR, *(f"--config={file}" for file in files)]
    with (folder / "log").open("w") as log, subprocess.Popen(words, stderr=log) as collector:
        try:
            while "Everything is ready" not in (folder / "log").read_text():
                assert collector.poll() is None, (folder / "log").read_text()
                time.sleep(0.02)
            body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": sent}]}]})
            channel = http.client.HTTPConnection(*address)
            channel.request("POST", "/v1/traces", body, {"Content-Type": "application/json"})
            assert channel.getresponse().status == 200
            channel.close()
        finally:
            collector.terminate()
    assert "\twarn\t" not in (folder / "log").read_text()
    [resource] = json.loads((folder / "spans.json").read_text())["resourceSpans"]
    return [
        {pair["key"]: pair["value"] for pair in span.get("attributes", [])}.get(
            "http.route", {}
        ).get("stringValue")
        for span in resource["scopeSpans"][0]["spans"]
    ]


def _attribute(key, value):
    return {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": value}}


@needs_collector
def test_the_collector_routes_as_the_library_does(tmp_path, sample, mixed, mixed_urls, hostile):
    sample_urls = sorted({text.split()[6] for text in SAMPLE.read_text().splitlines()})
    php = ["", "?x=action=pay", "?action=payment", "?action=new", "?b=1&action=pay&a=2"]
    unseen = [f"http://php.example/index.php{query}" for query in php]
    unseen += ["http://shop.example/orders/1/pay", "http://shop.example/jobs/1:pay"]
    cases = [(sample.results, sample_urls), (mixed.results, [*mixed_urls[:400], *unseen]), hostile]
    for results, urls in cases:
        expected = [s and s["template"] for s in results.route_many(urls) for _ in range(5)]
        spans = [(SERVER, own) for url in urls for own in spellings(url)]
        assert routes_given(tmp_path, results.to_otel(), spans) == expected


@needs_collector
def test_the_collector_names_new_hosts_by_the_runs_patterns(tmp_path, mapped):
    results, urls = mapped
    expected = [s and s["template"] for s in results.route_many(urls) for _ in range(5)]
    spans = [(SERVER, own) for url in urls for own in spellings(url)]
    assert routes_given(tmp_path, results.to_otel(), spans) == expected


@needs_collector
def test_the_collector_changes_only_server_spans_with_no_route(tmp_path):
    urls = ["http://a.example/cart", "http://b.example/help"]
    results = find(write(tmp_path / "a.log", map(line, urls * 3)), tmp_path / "out").results
    cart = {"url.path": "/cart", "server.address": "A.example", "server.port": 8080}
    spans = [
        (SERVER, cart),
        (SERVER, cart | {"http.route": "/own"}),
        (CLIENT, cart),
        (SERVER, cart | {"server.address": "b.example"}),
        (SERVER, {"rpc.system": "grpc"}),
    ]
    assert routes_given(tmp_path, results.to_otel(), spans) == ["/cart", "/own", None, None, None]


def test_a_routes_text_stays_inside_its_strings(hostile):
    results, _ = hostile
    processor = yaml.safe_load(results.to_otel())["processors"]["transform/http_route"]
    statements = "\n".join(processor["trace_statements"][0]["statements"])
    assert "$" not in statements.replace("$$", "")
    for text in ('"/a/$${HOME}"', '"/b/$$$$/$$HOME"', r'"/c/\")/\\"', "\"/d/'x':/é😀\""):
        assert f'set(span.cache["route"], {text}) where' in statements
