"""Real servers proxy requests of known delays and statuses, and the job recovers them."""

import math
import os
import shutil
import socket
import subprocess
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
import pytest

from tests.services.support import find, write

HOST = "shop.example.com"
# Five and a half hours east of UTC, in a form that needs no zone database.
EASTERN_ZONE = "IST-5:30"
# A server's clock may be coarse, and percentiles have three significant digits.
CLOCK_SLACK_MS, ROUNDING = 5, 1.01
# The backend hangs up instead, so the proxy answers and writes an error line of its own.
BAD_GATEWAY = 502

NGINX_TIMED = (
    '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
    '"$http_referer" "$http_user_agent" $request_time'
)
NGINX_CUSTOM = (
    '$time_iso8601|$host|$status|$upstream_connect_time|$request_time|"$http_user_agent"|'
    "$request_method $request_uri"
)
APACHE_TIMED = r"%v:%p %h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\" %D"


class Request(NamedTuple):
    method: str
    template: str
    url: str
    status: int
    delay_ms: int


def requests_to(method, template, statuses, delay_ms):
    urls = [template.format(order_id=10_007 + 379 * index) for index in range(len(statuses))]
    return [
        Request(method, template, url, status, delay_ms)
        for url, status in zip(urls, statuses, strict=True)
    ]


REQUESTS = [
    *requests_to("GET", "/orders/{order_id}", [200] * 17 + [404] + [500] * 4 + [502] * 2, 40),
    *requests_to("DELETE", "/orders/{order_id}", [200] * 6, 40),
    *requests_to("POST", "/orders/{order_id}/pay", [201] * 11 + [503] * 5, 200),
    *requests_to("GET", "/health", [200] * 8, 10),
]
PLAN = {(request.method, request.url): request for request in REQUESTS}


class Backend(BaseHTTPRequestHandler):
    def answer(self):
        request = PLAN[self.command, self.path]
        time.sleep(request.delay_ms / 1000)
        if request.status != BAD_GATEWAY:
            self.send_response(request.status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


class BackendServer(ThreadingHTTPServer):
    request_queue_size = len(REQUESTS)


@dataclass
class Served:
    """A server's folder of logs, and what its client saw."""

    folder: Path
    began: float
    ended: float
    client_ms: dict[str, list[float]]


def installed(name):
    return (
        shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"needs {name}")
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def timed(port, request):
    head = (
        f"{request.method} {request.url} HTTP/1.1\r\nHost: {HOST}\r\nUser-Agent: agent (x; y)\r\n"
    )
    began = time.perf_counter()
    with socket.create_connection(("127.0.0.1", port), timeout=30) as channel:
        channel.sendall(f"{head}Content-Length: 0\r\nConnection: close\r\n\r\n".encode())
        # Reading until the server closes keeps its own timing inside the client's.
        with channel.makefile("rb") as stream:
            response = stream.read()
    assert int(response.split()[1]) == request.status
    return (time.perf_counter() - began) * 1000


def wait_until(condition, server, output):
    deadline = time.monotonic() + 30
    while not condition():
        assert server.poll() is None and time.monotonic() < deadline, output.read_text()
        time.sleep(0.02)


def serve(command, folder, port, zone, logged):
    """Run a server until `logged` counts every request. What it prints is in `output.log`."""

    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    output = folder / "output.log"
    # No proxy settings are inherited, and Caddy keeps its state under HOME.
    environment = {"TZ": zone, "HOME": str(folder), "PATH": os.defpath}
    with (
        output.open("a") as stream,
        subprocess.Popen(command, stdout=stream, stderr=stream, env=environment) as server,
    ):
        try:
            wait_until(listening, server, output)
            began = time.time()
            with ThreadPoolExecutor(8) as pool:
                measured = list(pool.map(lambda request: timed(port, request), REQUESTS))
            wait_until(lambda: logged() >= len(REQUESTS), server, output)
            ended = time.time()
        finally:
            server.terminate()
    client_ms = defaultdict(list)
    for request, milliseconds in zip(REQUESTS, measured, strict=True):
        client_ms[request.template].append(milliseconds)
    return Served(folder, began, ended, client_ms)


def counter(path, mark):
    return lambda: path.read_text().count(mark)


@pytest.fixture(scope="module")
def backend():
    with BackendServer(("127.0.0.1", 0), Backend) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def nginx(tmp_path_factory, backend):
    program, folder, port = installed("nginx"), tmp_path_factory.mktemp("nginx"), free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    settings = f"""daemon off; master_process off; pid nginx.pid; events {{}}
        error_log mixed.log notice; error_log logs/error.log;
        http {{ {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
          log_format timed '{NGINX_TIMED}'; access_log mixed.log timed;
          log_format custom '{NGINX_CUSTOM}'; access_log logs/access.log custom;
          server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://{backend}; }} }} }}"""
    (folder / "logs").mkdir()
    path = write(folder / "nginx.conf", [settings])
    command = [program, "-p", folder, "-c", path, "-e", "stderr"]
    return serve(command, folder, port, EASTERN_ZONE, counter(folder / "logs/access.log", "\n"))


@pytest.fixture(scope="module")
def apache(tmp_path_factory, backend):
    program, folder, port = installed("apache2"), tmp_path_factory.mktemp("apache"), free_port()
    modules = [
        f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"
        for name in ("mpm_event", "authz_core", "proxy", "proxy_http")
    ]
    settings = f"""ServerName {HOST}
        Listen 127.0.0.1:{port}
        User #65534
        Group #65534
        PidFile apache.pid
        ErrorLog error.log
        CustomLog access.log "{APACHE_TIMED}"
        ProxyPass / http://{backend}/
        """
    path = write(folder / "apache.conf", [*modules, settings])
    command = [program, "-X", "-d", folder, "-f", path]
    return serve(command, folder, port, EASTERN_ZONE, counter(folder / "access.log", "\n"))


@pytest.fixture(scope="module")
def haproxy(tmp_path_factory, backend):
    program, folder, port = installed("haproxy"), tmp_path_factory.mktemp("haproxy"), free_port()
    # One thread, as a line is dropped when two write at once.
    settings = f"""global
          nbthread 1
          maxconn 100
        listen shop
          bind 127.0.0.1:{port}
          mode http
          log stdout format rfc3164 local0
          option httplog
          timeout connect 30s
          timeout client 30s
          timeout server 30s
          server web {backend}\n"""
    command = [program, "-db", "-f", write(folder / "haproxy.cfg", [settings])]
    # Its times carry no zone, so only UTC can be recovered.
    return serve(command, folder, port, "UTC0", counter(folder / "output.log", 'HTTP/1.1"'))


@pytest.fixture(scope="module")
def caddy(tmp_path_factory, backend):
    program, folder, port = installed("caddy"), tmp_path_factory.mktemp("caddy"), free_port()
    settings = f"""{{
          admin off
          auto_https off
        }}
        http://:{port} {{
          bind 127.0.0.1
          log
          reverse_proxy {backend}
        }}\n"""
    command = [program, "run", "--config", write(folder / "Caddyfile", [settings])]
    logged = counter(folder / "output.log", "handled request")
    return serve(command, folder, port, EASTERN_ZONE, logged)


def series(found):
    return pq.read_table(found.out / "series").to_pylist()


def assert_traffic(found, application):
    expected = defaultdict(Counter)
    for request in REQUESTS:
        expected[application, request.template][str(request.status)] += 1
    assert {(s["application"], s["template"]): s["statuses"] for s in found.services} == expected

    requests, errors = Counter(), Counter()
    for row in series(found):
        requests[row["application"], row["method"], row["template"]] += row["requests"]
        errors[row["method"], row["template"]] += row["errors"]
    assert requests == Counter((application, r.method, r.template) for r in REQUESTS)
    assert errors == Counter((r.method, r.template) for r in REQUESTS if r.status >= 500)


def assert_times(found, served):
    # Most formats round down to the second.
    first, last = math.floor(served.began - CLOCK_SLACK_MS / 1000), math.ceil(served.ended)
    start, end = (datetime.fromisoformat(found.stats["period"][edge]) for edge in ("start", "end"))
    assert first <= start.timestamp() <= end.timestamp() <= last
    width = found.stats["bucket_seconds"]
    assert all(first - width < row["start"].timestamp() <= last for row in series(found))


def assert_latencies(found, served):
    delays = {request.template: request.delay_ms for request in REQUESTS}

    def assert_within(figures, name, client_ms):
        least = delays[figures["template"]] - CLOCK_SLACK_MS
        assert least <= figures[name] <= client_ms * ROUNDING + CLOCK_SLACK_MS

    for percent in (50, 95, 99):
        for service in found.services:
            ranked = sorted(served.client_ms[service["template"]])
            rank = math.ceil(len(ranked) * percent / 100)
            assert_within(service, f"p{percent}_ms", ranked[rank - 1])
        for row in series(found):
            assert_within(row, f"p{percent}_ms", max(served.client_ms[row["template"]]))


def assert_recovered(found, served, application):
    assert_traffic(found, application)
    assert_times(found, served)
    assert_latencies(found, served)


def test_nginx_combined_with_request_time_and_its_error_lines(nginx, tmp_path):
    log = nginx.folder / "mixed.log"
    assert all(mark in log.read_text() for mark in ("[notice]", "[error]", "+0530"))
    assert_recovered(find(log, tmp_path / "out"), nginx, "default")


def test_nginx_by_its_log_format_beside_its_error_log(nginx, tmp_path):
    logs = nginx.folder / "logs"
    assert "[error]" in (logs / "error.log").read_text()
    assert_recovered(find(logs, tmp_path / "out", log_format=NGINX_CUSTOM), nginx, HOST)


def test_apache_by_its_log_format(apache, tmp_path):
    found = find(apache.folder / "access.log", tmp_path / "out", log_format=APACHE_TIMED)
    assert_recovered(found, apache, HOST)


def test_apache_gives_no_latency_without_its_log_format(apache, tmp_path):
    found = find(apache.folder / "access.log", tmp_path / "out")
    assert_traffic(found, HOST)
    assert_times(found, apache)
    assert {figures["p50_ms"] for figures in [*found.services, *series(found)]} == {None}


def test_haproxy_httplog(haproxy, tmp_path):
    assert_recovered(find(haproxy.folder / "output.log", tmp_path / "out"), haproxy, "default")


def test_caddy_json_among_its_messages_and_error_lines(caddy, tmp_path):
    log = caddy.folder / "output.log"
    assert all(mark in log.read_text() for mark in ("admin endpoint disabled", "http.log.error"))
    assert_recovered(find(log, tmp_path / "out"), caddy, HOST)
