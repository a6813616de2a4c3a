"""Logs that were once misread, through the whole job.

Each in `24/` has 16 orders, 4 of them failed, and 8 health checks. Each in `40/` has 40 requests.
"""

from pathlib import Path

import pytest

from pipeline.errors import InputError
from tests.services.support import find

CASES = Path(__file__).with_name("cases")
SHOP, BOTH, NONE = {"shop.example.com"}, {"shop.example.com", "blog.example.com"}, {"default"}
START = "$remote_addr - $remote_user [$time_local]"
END = '$status $body_bytes_sent "$http_referer" "$http_user_agent"'
LAYOUTS = {
    "24/field-before-status.log": (
        f'{START} "$request" to: $upstream_addr {END} "$http_x_forwarded_for" "$host" '
        "upstream_response_time $upstream_response_time msec $msec request_time $request_time"
    ),
    "24/host-before-request.log": f'{START} "$host" "$request" {END} "$http_x_forwarded_for"',
    "24/pipe-custom.log": "$time_iso8601 $request_method $status $request_time ms $a kB $b% $uri",
}
BEFORE = f'{START} [$request_time] [PORT $server_port] "$request" {END} "$http_x_forwarded_for"'
CONNECT = f'{START} "$request" {END} $upstream_connect_time $upstream_response_time $request_time'


def totals(found):
    """Requests, errors, the hosts, and the latencies."""
    return (
        *(sum(service[key] for service in found.services) for key in ("requests", "errors")),
        {service["application"] for service in found.services},
        {service[key] for service in found.services for key in ("p50_ms", "p99_ms")},
    )


@pytest.mark.parametrize(
    ("name", "hosts", "ms"),
    [
        *((f"24/{name}.log", NONE, None) for name in ("docker-json", "flask-dev", "uvicorn")),
        *((f"24/{name}.log", NONE, 250) for name in ("haproxy", "ltsv", "morgan-tiny", "rails")),
        *((f"24/{name}", SHOP, 250) for name in ("capture.har", "heroku-router.log")),
        ("24/key-value.log", SHOP, 250),
        ("24/latency-before-request.log", NONE, None),
        ("24/msec-first.log", NONE, 250),
        ("24/proxy-manager.log", SHOP, None),
        ("24/s3.log", {"my-bucket"}, 250),
        *(
            (f"40/{name}", NONE, None)
            for name in ("access.log.lz4", "long.log.zst", "padded.log.gz")
        ),
        *((f"40/{name}.json", NONE, None) for name in ("apigateway", "app-response-code")),
        *((f"40/{name}.json", SHOP, 250) for name in ("caddy-stderr", "echo")),
        *(
            (f"40/{name}.log", SHOP, 250)
            for name in ("cloudfront-encoded", "envoy-cri", "gorouter", "istio")
        ),
        *((f"40/{name}.log", NONE, 250) for name in ("kubectl-timestamps", "morgan", "tomcat-w3c")),
        ("40/vhost-syslog.log", BOTH, None),
        ("other/hive-logs", BOTH, None),
    ],
)
def test_a_log_is_read_by_default(tmp_path, name, hosts, ms):
    found = find(CASES / name, tmp_path)
    assert totals(found) == (*((24, 4) if name[:2] == "24" else (40, 10)), hosts, {ms})
    assert found.stats["rejected"] == 0


@pytest.mark.parametrize(
    ("name", "hosts", "ms"), [*zip(LAYOUTS, [SHOP, BOTH, NONE], [250, None, 250], strict=True)]
)
def test_a_layout_of_the_users_own_needs_its_string(tmp_path, name, hosts, ms):
    with pytest.raises(InputError, match=r"Line 1, .* --log-format '\$remote_addr"):
        find(CASES / name, tmp_path)
    assert totals(find(CASES / name, tmp_path, log_format=LAYOUTS[name])) == (24, 4, hosts, {ms})


@pytest.mark.parametrize(
    ("name", "option", "value", "latencies"),
    [
        ("40/apigateway.json", "latency_unit", "ms", {250}),
        ("40/app-response-code.json", "latency_unit", "s", {250}),
        ("other/guess-whole", "latency_unit", "ms", {8.5}),
        ("other/guess-split", "latency_unit", "ms", {8.5}),
        ("other/connect-first.log", "log_format", CONNECT, {902}),
        ("24/latency-before-request.log", "log_format", BEFORE, {250}),
    ],
)
def test_a_latency_in_doubt_is_left_out_until_its_option_is_given(
    tmp_path, name, option, value, latencies
):
    found = find(CASES / name, tmp_path)
    assert totals(found)[3] == {None}
    assert f"--{option.replace('_', '-')}" in " ".join(found.stats["notes"])
    settled = find(CASES / name, tmp_path, **{option: value})
    assert (totals(settled)[3], settled.stats["notes"]) == (latencies, [])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("other/cloudfront-v2", (43, 10, SHOP, {250, 12_500})),
        ("other/envoy-status-0.json", (200, 100, {"a.example.com"}, {10, 15_000})),
        ("other/host-second.log", (12, 0, BOTH, {None})),
        ("other/journald.json", (30, 8, NONE, {120})),
        ("other/with-error-lines.log", (20, 7, NONE, {120})),
        ("other/rotated-xz", (2040, 510, NONE, {None})),
        ("40/client-struct.parquet", (40, 0, NONE, {None})),
        ("40/gclb.parquet", (40, 0, NONE, {None})),
    ],
)
def test_the_others(tmp_path, name, expected):
    found = find(CASES / name, tmp_path)
    assert (totals(found), found.stats["rejected"]) == (expected, 0)


def test_cloudfront_encodes_a_url_twice(tmp_path):
    found = find(CASES / "40/cloudfront-encoded.log", tmp_path)
    assert {row[1].split("/")[1] for row in found.rows("assignments")} == {"caf%C3%A9"}
