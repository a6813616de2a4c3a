import json
import random
import re
from pathlib import Path

import pyarrow as pa
import pytest

from pipeline.errors import InputError
from pipeline.services.logs import outcomes
from pipeline.services.logs.lines import LineParser
from pipeline.services.logs.recognise import LINE_FORMATS, recognise
from pipeline.services.logs.tables import TableParser

REAL_LOGS = Path(__file__).parents[4] / "shared/data/logs"
TIME = "[12/Mar/2026:10:00:00 +0000]"
COMMON = f'203.0.113.9 - - {TIME} "GET /a/1 HTTP/1.1" 200 512'
COMBINED = f'{COMMON} "https://ref.example/" "Agent/1.0 (x; 0.250)"'
BALANCED = 'lb 203.0.113.9:1 10.0.0.1:80 0.001 0.020 0.004 502 200 1 2 "PUT {} HTTP/1.1" "A b" - -'
STAMP = "2026-03-12T10:00:00.000001Z"


def requests_of(parsed):
    """Each request as (application, method, url, status, milliseconds)."""
    rows = []
    for row in parsed.requests.to_pylist():
        figures = outcomes.describe(*(pa.array([n]).to_numpy() for n in (row["outcome"], 1)))
        method, status = (next(iter(figures[key]), None) for key in ("methods", "statuses"))
        rows.append(
            (row["application"], method, row["url"], status and int(status), figures["p50_ms"])
        )
    return rows


def read(text, **options):
    block = text if isinstance(text, bytes) else text.encode()
    return LineParser(recognise(block), **options).parse(block)


def plain(milliseconds=None, application="default", url="/a/1"):
    return application, "GET", url, 200, milliseconds


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (COMMON, plain()),
        (COMBINED, plain()),
        (f"\ufeff{COMBINED} \r\n", plain()),
        (f"\0\0\0{COMBINED}", plain()),
        (f"{COMBINED} 0.123", plain(123)),
        (f"{COMMON} 1.500", plain(1500)),
        (f'{COMBINED} "203.0.113.1, 10.0.0.1" "0.123" 0.100', plain(123)),
        (f'{COMBINED} urt="0.100" uct="0.001" rt=0.123 host="Shop"', plain(123, "shop")),
        (f'{COMBINED} urt="0.100, 0.050"', plain(150)),
        (f"{COMBINED} 431 0.123 [shop-80] [] 10.0.0.1:80 512 0.120 200 9f3c", plain(123)),
        (f'{COMBINED} 17 "shop@docker" "http://10.0.0.1:80" 12ms', plain(12)),
        (f"{COMBINED} 45000", plain(45)),
        (f"{COMBINED} 431 9120", plain()),
        (f'{COMBINED} "2.75"', plain()),
        (f'{COMMON} "7" "0.123"', plain()),
        (f'{COMMON} "-" "a \\" 0.123 \\\\"', plain()),
        (f"Shop.Example:443 {COMBINED}", plain(application="shop.example")),
        (f"shop.example:8080 {COMBINED}", plain(application="shop.example:8080")),
        (f"198.51.100.7 {COMBINED}", plain()),
        (f"198.51.100.7, {COMBINED}", plain()),
        (f"Mar 12 10:00:00 web nginx[7]: {COMBINED}", plain()),
        (f'pc.isp.example - Jo Doe {TIME} "GET /a/1 HTTP/1.1" 200 1', plain()),
        (f'::1 - "" {TIME} "GET /a/1" 200 -', plain()),
        (COMMON.replace("/a/1", "/a b"), plain(url="/a b")),
        (COMMON.replace("/a/1", '/a\\"b'), plain(url='/a\\"b')),
        (COMMON.replace("/a/1", "/é\x1b/"), plain(url="/é%1B/")),
        (COMMON.encode().replace(b"/a/1", b"/\xc3\xa9\xe9"), plain(url="/é%E9")),
        (COMMON.replace("GET", "SECRET"), ("default", "OTHER", "/a/1", 200, None)),
        (f"h2 {STAMP} {BALANCED.format('https://A:443/a')} x", ("a", "PUT", "/a", 502, 25)),
        (f"{STAMP} {BALANCED.format('http://a:80/a')}", ("a", "PUT", "/a", 502, 25)),
        (
            f"{STAMP} {BALANCED.format('http://a.example/a').replace('0.020', '-1')}",
            ("a.example", "PUT", "/a", 502, None),
        ),
        (
            f'[{STAMP}] "GET /a/1 HTTP/2" 200 - 0 9 31 30 "10.0.0.2" "A b" "id" "shop" "-"',
            plain(31, "shop"),
        ),
        ("/a/1", ("default", None, "/a/1", None, None)),
        ('"/a/1"', ("default", None, "/a/1", None, None)),
        ("post\t/a/1", ("default", "POST", "/a/1", None, None)),
        ("HTTP://me:pw@Shop.Example.:80?q=1", ("shop.example", None, "/?q=1", None, None)),
        ("http://[::1]:8080/a", ("[::1]:8080", None, "/a", None, None)),
        ("shop.example/a", ("shop.example", None, "/a", None, None)),
        ("index.php/a", ("default", None, "index.php/a", None, None)),
        ("shop.invoice.7.pay", ("default", None, "shop.invoice.7.pay", None, None)),
    ],
)  # fmt: skip
def test_a_line(line, expected):
    assert requests_of(read(line)) == [expected]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"request": "GET /a/1 HTTP/1.1", "status": "200", "request_time": "0.020"}, plain(20)),
        ({"uri": "/b", "request_uri": "/a/1", "request_method": "GET", "status": 200}, plain()),
        ({"uri": "/a/1", "args": "x=1", "method": "GET", "status": 200}, plain(url="/a/1?x=1")),
        (
            {
                "request": {"method": "GET", "host": "S:443", "uri": "/a/1", "h": {"url": ["/x"]}},
                "duration": 2,
                "status": 200,
            },
            plain(2000, "s"),
        ),
        (
            {"RequestPath": "/a/1", "method": "GET", "DownstreamStatus": 200, "Duration": 3e6},
            plain(3),
        ),
        (
            {"path": "/a/1", "method": "GET", "response_code": 200, "duration": 7, "host": "s"},
            plain(7, "s"),
        ),
        ({"path": "/a/1", "method": "GET", "code": 200, "host": "203.0.113.9"}, plain()),
        (
            {"path": "/a/1", "method": "GET", "code": 200, "host": "10.0.0.1", "ip": "203.0.113.9"},
            plain(application="10.0.0.1"),
        ),
        ({"url": '/é"\\/😀\n', "verb": "GET", "code": 200, "host": None}, plain(url='/é"\\/😀%0A')),
        ({"agent": '","url":"/x', "url": "/a/1", "method": "GET", "status": 200}, plain()),
    ],
)  # fmt: skip
def test_a_json_record(record, expected):
    for separators in [(",", ":"), (", ", ": ")]:
        assert requests_of(read(json.dumps(record, separators=separators))) == [expected]


def test_the_escapes_of_go_and_php():
    assert requests_of(read(r'{"url":"\/a?x=1\u0026y=2"}'))[0][2] == "/a?x=1&y=2"


def test_a_w3c_directive_holds_until_the_next_across_blocks():
    parser = LineParser("w3c")
    first = parser.parse(
        b"#Software: IIS\n#Fields: s-ip cs-method cs-uri-stem cs-uri-query sc-status time-taken\n"
        b"10.0.0.1 GET /a/1 - 200 15\n"
    )
    second = parser.parse(
        b"10.0.0.1 GET /a/1 x=1 200 0\n10.0.0.1 GET /a/\n"
        b"#Fields: x-edge-location cs(Host) cs-uri-stem x-host-header time-taken\n"
        b"FRA\td1.cloudfront.net\t/b\tshop.example\t2\n"
    )
    assert requests_of(first) == [plain(15)]
    assert requests_of(second) == [
        plain(0, url="/a/1?x=1"),
        ("shop.example", None, "/b", None, 2000),
    ]
    assert second.unparsed.nonzero()[0].tolist() == [1]


def test_odd_lines_are_told_apart():
    cut_short = COMBINED[: COMBINED.index("/a/1") + 2]
    lines = [COMBINED, "", "# note", "junk", cut_short, cut_short + COMBINED]
    lines += [f'::1 - - {TIME} "{request}" 400 0' for request in ("-", "", r"\x16\x03\x01")]
    parsed = read("\n".join(lines))
    assert (len(parsed.requests), len(parsed.kept)) == (1, 9)
    assert parsed.unparsed.nonzero()[0].tolist() == [3, 4, 5]
    assert parsed.without_url.nonzero()[0].tolist() == [6, 7, 8]


def test_a_guessed_latency_unit_is_reported_and_can_be_named():
    assert read(f"{COMBINED} 45").assumed_units == {"us"}
    named = read(f"{COMBINED} 45", latency_unit="ms")
    assert (requests_of(named), named.assumed_units) == ([plain(45)], set())


@pytest.mark.parametrize("head", ["URL\n/a", "Top pages\n\nHits;Request URI\n1;/a", '"url","n"\n'])
def test_a_header_marks_a_table(head):
    assert recognise(head.encode()) == "csv"


def test_prose_has_no_format():
    assert recognise(b"It was a dark night.\nThe rain fell in torrents.\n") is None


def test_a_table():
    rows = pa.record_batch(
        {
            "URL": ["GET /a/1", " https://s.example/b ", "", "no url"],
            "Status Code": ["200.0", "", "", "200"],
            "request_time": ["0,25", "-", "", "1"],
            "Hits": ["1,200", "1", "", "1"],
        }
    )
    parsed = TableParser("t.csv", rows.schema, None, None).parse(rows)
    assert requests_of(parsed) == [plain(250), ("s.example", None, "/b", None, None)]
    assert parsed.requests["requests"].to_pylist() == [1200, 1]
    assert parsed.unparsed.tolist() == [False, False, False, True]


def test_a_table_without_urls_lists_its_columns():
    with pytest.raises(InputError, match=r"t\.csv .* when, link.*--url-column"):
        TableParser("t.csv", pa.schema({"when": pa.string(), "link": pa.string()}), None, None)


@pytest.mark.parametrize("log_format", LINE_FORMATS)
def test_damaged_lines_are_each_read_or_rejected(log_format):
    chance = random.Random(1)
    samples = [
        f'{COMBINED} rt="0.1" 12ms',
        f"h2 {STAMP} {BALANCED.format('https://a.example/a')}",
        '{"request":{"uri":"/a\\u00e9","host":"s"},"duration":1e-3,"x":[[[[{"a":null}]]]]}',
        "GET http://a.example/a?b 200 1.5",
    ]
    lines = [b"#Fields: cs-method cs-uri-stem sc-status time-taken"]
    for _ in range(4000):
        line = bytearray(chance.choice(samples).encode())
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(line) + 1)
            line[at : at + chance.choice([0, 1, 9])] = chance.choices(
                b'"\\ \t{}[]:=/.0\xff\xc3', k=2
            )
        lines.append(b"x" * (line.strip() == b"") + bytes(line))
    parsed = LineParser(log_format).parse(b"\n".join(lines))
    parsed.requests.validate(full=True)
    assert len(parsed.requests) + parsed.unparsed.sum() + parsed.without_url.sum() == 4000


@pytest.mark.skipif(not REAL_LOGS.exists(), reason="needs the real logs")
def test_a_real_log_is_read_as_a_regex_reads_it():
    text = (REAL_LOGS / "blog_apache_combined.log").read_text()
    found = re.findall(r'\] "(\w+) (\S+) HTTP/[\d.]+" (\d+)', text)
    requests = read(text).requests
    assert requests["url"].to_pylist() == [url for _, url, _ in found]
    statuses = outcomes.statuses_of(requests["outcome"].to_numpy())
    assert statuses.tolist() == [int(status) for _, _, status in found]


@pytest.mark.skipif(not REAL_LOGS.exists(), reason="needs the real logs")
@pytest.mark.parametrize(
    ("name", "application", "milliseconds"),
    [
        ("alb", "www.example.com", 103),
        ("elb", "www.example.com", 2.47),
        ("amazon_cloudfront_web", "example.com", 1),
        ("iis_w3c", "default", 283),
        ("caddy_json", "example.com", 1.34),
        ("nginx_json", "www.piwik.org", None),
        ("traefik_json", "localhost", 10_000),
    ],
)
def test_real_samples(name, application, milliseconds):
    parsed = read((REAL_LOGS / f"{name}.log").read_bytes())
    first = requests_of(parsed)[0]
    assert (first[0], first[4], parsed.unparsed.any()) == (application, milliseconds, False)
