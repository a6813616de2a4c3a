import json
import random
import re
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from pipeline.errors import InputError
from pipeline.services.logs import notes
from pipeline.services.logs.notation import users_line
from pipeline.services.logs.reading import LogReading
from pipeline.services.logs.recognise import recognise
from tests.services.logs.helpers import read
from tests.services.logs.test_samples import SAMPLES
from tests.services.support import find, write

REAL_LOGS = Path(__file__).parents[4] / "shared/data/logs"
TIME = "[12/Mar/2026:10:00:00 +0000]"
COMMON = f'203.0.113.9 - - {TIME} "GET /a/1 HTTP/1.1" 200 512'
COMBINED = f'{COMMON} "https://ref.example/" "Agent/1.0 (x; 0.250)"'
BALANCED = 'lb 203.0.113.9:1 10.0.0.1:80 0.001 0.020 0.004 502 200 1 2 "PUT {} HTTP/1.1" "A b" - -'
STAMP = "2026-03-12T10:00:00.000001Z"


@pytest.fixture
def requests_in(tmp_path):
    """Each as (application, method, url, status, milliseconds)."""

    def requests_in(text, **options):
        found, _ = read(tmp_path, text, **options)
        return [(r.application, r.method, r.url, r.status, r.ms) for r in found]

    return requests_in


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
        (f'{COMBINED} "203.0.113.1, 10.0.0.1" "0.123"', plain(123)),
        (f'{COMBINED} "0.123" 0.100', plain()),
        (f"{COMBINED} 431 0.123", plain()),
        (f"{COMBINED} 1773309600.787", plain()),
        (f"{COMBINED} 0.123 1773309600.787", plain(123)),
        (f"{COMBINED} 0.123456", plain()),
        (f'{COMBINED} urt="-, 0.200"', plain(200)),
        (COMBINED.replace(TIME, "[Thu, 12 Mar 2026 10:00:00 GMT]"), plain()),
        (f'{COMBINED} "30s"', plain()),
        (f'{COMBINED} "5s" 0.250', plain(250)),
        (f'{COMBINED} "1" 0.250', plain(250)),
        (COMBINED.replace(" 200 ", ' "200" '), plain()),
        (COMBINED.replace("- - ", "- a [b "), plain()),
        (f"{COMBINED} 1m2.5s", plain()),
        (f"{COMBINED} latency=1m2.5s", plain(62_500)),
        (f"{COMBINED} 250µs", plain(0.25)),
        (f"{COMBINED} rt=1773309600.787", plain()),
        (f"{COMBINED} rt=250", plain()),
        (f'{COMBINED} urt="0.100" uct="0.001" rt=0.123 host="Shop"', plain(123, "shop")),
        (f'{COMBINED} urt="0.100, 0.050"', plain(150)),
        (f"{COMBINED} 431 0.123 [shop-80] [] 10.0.0.1:80 512 0.120 200 9f3c", plain(123)),
        (f'{COMBINED} 17 "shop@docker" "http://10.0.0.1:80" 12ms', plain(12)),
        (f"{COMBINED} 45000", plain()),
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
def test_a_line(requests_in, line, expected):
    assert requests_in(line) == [expected]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"request": "GET /a/1 HTTP/1.1", "status": "200", "request_time": "0.020"}, plain(20)),
        ({"uri": "/b", "request_uri": "/a/1", "request_method": "GET", "status": 200}, plain()),
        ({"uri": "/a/1", "args": "x=1", "method": "GET", "status": 200}, plain(url="/a/1?x=1")),
        (
            {
                "request": {"method": "GET", "host": "S:443", "uri": "/a/1", "proto": "2"},
                "headers": {"h": {"url": ["/x"]}},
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
            {"path": "/a/1", "verb": "GET", "response_code": 200, "duration": 7, "authority": "s"},
            plain(7, "s"),
        ),
        ({"path": "/a/1", "method": "GET", "code": 200, "host": "203.0.113.9"}, plain()),
        ({"ts": 1, "request": {"uri": "/a"}, "duration": 9}, ("default", None, "/a", None, None)),
        ({"msg": "done", "path": "/a", "duration_ms": 3}, ("default", None, "/a", None, 3)),
        (
            {"path": "/a/1", "method": "GET", "code": 200, "host": "10.0.0.1", "ip": "203.0.113.9"},
            plain(application="10.0.0.1"),
        ),
        ({"url": '/é"\\/\n😀', "verb": "GET", "code": 200, "host": None}, plain(url='/é"\\/%0A😀')),
        ({"agent": '","url":"/x', "url": "/a/1", "method": "GET", "status": 200}, plain()),
    ],
)  # fmt: skip
def test_a_json_record(requests_in, record, expected):
    for separators in [(",", ":"), (", ", ": ")]:
        assert requests_in(json.dumps(record, separators=separators)) == [expected]


def test_json_escapes_are_undone_as_python_undoes_them(requests_in):
    chance = random.Random(4)
    urls = ["/" + "".join(chance.choices('a/\\"&é€😀u0', k=8)) for _ in range(300)]
    lines = (json.dumps({"url": url}).replace("/", "\\/").replace("&", "\\u0026") for url in urls)
    assert [request[2] for request in requests_in("\n".join(lines))] == urls


def test_a_w3c_directive_holds_until_the_next_across_blocks(tmp_path):
    found, account = read(
        tmp_path,
        "#Fields: s-port cs-method cs-uri-stem cs-uri-query sc-status time-taken\n"
        "80 GET /a/1 - 200 15\n80 GET /a/1 x=1 200 0\n80 GET /a/\n"
        "#Fields: x-edge-location cs(Host) cs-uri-stem x-host-header time-taken\n"
        "FRA\td1.cloudfront.net\t/b\tshop.example\t2\n",
        chunk_bytes=50,
    )
    assert [(each.url, each.ms) for each in found] == [("/a/1", 15), ("/a/1?x=1", 0), ("/b", 2000)]
    assert [odd.line for odd in account.samples] == [4]


def test_odd_lines_are_told_apart(tmp_path):
    lines = [COMBINED, "", "# note", "junk", COMBINED[: COMBINED.index("/a/1") + 2]]
    lines += [f'::1 - - {TIME} "{request}" 400 0' for request in ("-", "", r"\x16\x03\x01")]
    _, account = read(tmp_path, "\n".join(lines))
    assert (account.accepted, account.lines, account.unparsed, account.without_url) == (1, 8, 2, 3)
    assert [odd.line for odd in account.samples] == [4, 5, 6, 7, 8]


def test_a_log_that_changes_its_format_loses_nothing(tmp_path):
    lines = [f"{COMBINED}\n"] * 2000 + [
        s["log"] for s in SAMPLES if s["format"] in ("alb", "caddy")
    ]
    found, account = read(tmp_path, "".join(lines))
    assert (len(found), account.unparsed) == (len(lines), 0)


def test_a_number_with_no_unit_is_noted_and_the_advice_works(tmp_path):
    [request], account = read(tmp_path, f"{COMBINED} 45")
    assert (request.ms, account.notes) == (None, {notes.BARE: 1})
    [request], account = read(tmp_path, f"{COMBINED} 45", latency_unit="ms")
    assert (request.ms, account.notes) == (45, {})


def test_a_source_with_several_numbers_has_no_latency_where_one_is_blank(tmp_path):
    text = f"{COMBINED} 0.002 -\n{COMBINED} 0.900 0.899\n" * 5
    for unit in (None, "s"):
        found, account = read(tmp_path, text, latency_unit=unit)
        assert {request.ms for request in found} == {None}
        assert account.notes == {notes.RIVALS: 10}


def test_the_users_unit_is_only_for_what_the_log_leaves_open(requests_in):
    records = [{"duration": 5}, {"request_time": 5.5}, {"duration_us": 5}, {"duration": "5s"}]
    text = "\n".join(json.dumps({"url": "/a", **record}) for record in records)
    assert [request[4] for request in requests_in(text)] == [None, 5500, 0.005, 5000]
    assert [r[4] for r in requests_in(text, latency_unit="ms")] == [5, 5.5, 0.005, 5000]


@pytest.mark.parametrize(
    "line",
    [
        COMBINED.replace(" 200 ", " 0.255 200 "),
        COMBINED.replace(' "GET', ' 200 "GET').replace(" 200 512", " 512"),
        f'{TIME} 203.0.113.9 TLSv1.2 ECDHE "GET /a/1 HTTP/1.1" 512',
    ],
)
def test_another_number_is_not_taken_for_the_status(tmp_path, line):
    assert read(tmp_path, line)[1].unparsed == 1


@pytest.mark.parametrize(
    ("layout", "line", "ms"),
    [
        ("rt=$request_time us=$upstream_status", "rt=0.250 us=200", 250),
        ("${request_time}ms", "0.250ms", None),
        ("$request_time ms", "250.000 ms", 250),
        ("$request_time $request_time", "0.250 0.250", 250),
        ("$http_user_agent $request_time $http_via", "A (NT 10.0; x) 0.250 -", 250),
    ],
)
def test_what_stands_beside_a_latency(tmp_path, layout, line, ms):
    [request], account = read(tmp_path, f"/a {line}", format=f"$uri {layout}")
    assert (request.ms, bool(account.notes)) == (ms, ms is None)


@pytest.mark.parametrize(
    "directive",
    [
        "main '$uri ' # the path\n  '$status'; # no more",
        'log_format main "$uri $status";',
        'LogFormat "%U \\\n%>s" short',
        'CustomLog logs/a.log "%U %>s" env=!quiet',
    ],
)
def test_a_directive_as_it_is_pasted(tmp_path, directive):
    assert read(tmp_path, "/a 200", format=directive)[0][0][:3] == ("/a", None, 200)


def test_the_final_status_and_the_named_host_win(tmp_path):
    assert read(tmp_path, "/a 200 500", format="%U %s %>s")[0][0].status == 500
    [request], _ = read(tmp_path, "/a - 10.0.0.5", format="$uri $http_host $host")
    assert request.application == "10.0.0.5"


@pytest.mark.parametrize("first", [[], [0] * 3000, [250] * 300 + [2.5]])
def test_a_whole_request_time_is_not_seconds_by_itself(requests_in, first):
    text = "".join(json.dumps({"url": "/a", "request_time": n}) + "\n" for n in [*first, 250])
    assert requests_in(text)[-1][4] is None


def test_a_whole_request_time_among_fractions_is_seconds(requests_in):
    text = "".join(json.dumps({"url": "/a", "request_time": n}) + "\n" for n in [0.2, 0.3, 60])
    assert requests_in(text)[-1][4] == 60_000


def test_a_servers_own_keys_win_wherever_its_lines_begin(tmp_path):
    caddy = next(sample for sample in SAMPLES if "http.log.error" in sample["log"])
    found, _ = read(
        tmp_path, '{"url": "/a", "method": "GET", "status": 200}\n' * 2000 + caddy["log"]
    )
    assert (len(found), found[-1].ms) == (2001, caddy["ms"])


def test_a_containers_other_output_is_passed_over_wherever_it_is(tmp_path):
    lines = ["Applying migration 0001... OK"] * 2000 + [COMBINED, "PROPFIND /dav/a 207"]
    _, account = read(tmp_path, "".join(json.dumps({"log": line}) + "\n" for line in lines))
    assert (account.accepted, account.messages, account.unparsed) == (1, 2000, 1)


def test_only_a_record_with_nothing_of_a_request_is_a_message(tmp_path):
    records = [{"uri": "/a"}, {"path": "/b", "http_code": 500}, {"path": "/c", "code": "ENOENT"}]
    text = "\n".join(json.dumps({"level": "info", **record}) for record in records)
    assert [request.url for request in read(tmp_path, text)[0]] == ["/a", "/b"]


def test_a_line_that_rsyslog_folded_counts_as_often_as_it_came(tmp_path):
    log = write(
        tmp_path / "a.log", [f"Mar 12 10:00:00 h web: message repeated 50 times: [ {COMBINED}]"]
    )
    assert [(s["application"], s["requests"]) for s in find(log, tmp_path / "out").services] == [
        ("default", 50)
    ]


def test_seconds_with_a_comma_are_never_thousands(tmp_path):
    assert read(tmp_path, "url;duration_s\n/a;1,250\n")[0][0].ms == 1250
    found, _ = read(tmp_path, "url;duration_ms\n/a;0,5\n" + "/b;1,250\n" * 900, chunk_bytes=999)
    assert {request.ms for request in found} == {0.5, 1.25}


def test_thousands_are_read_under_any_key(tmp_path):
    assert read(tmp_path, "url;request_time\n/a;1,250 ms\n")[0][0].ms == 1250
    assert read(tmp_path, "url;duration_us\n/a;1,234,567\n")[0][0].ms == 1230


def test_the_users_unit_overrides_a_custom_and_says_so(tmp_path):
    [request], account = read(tmp_path, '{"url": "/a", "request_time": 1234.5}', latency_unit="us")
    assert (request.ms, account.notes) == (1.23, {notes.OVERRIDDEN: 1})


def test_a_users_variable_may_have_any_name(tmp_path):
    [request], _ = read(tmp_path, "a - /a b", format="$stamp $address $uri ${number}")
    assert request.url == "/a"
    layout = "$date $clock $uri"
    [request], _ = read(tmp_path, "2026-03-12 10:00:00 /a", format=layout, time_column="clock")
    assert request.time == "2026-03-12T10:00:00Z"


def test_any_key_can_be_named(tmp_path):
    text = '{"url": "/a", "duration": 1, "took_ms": 7, "time": "x", "at": 1773309600123}'
    [request], _ = read(tmp_path, text, latency_column="took_ms", time_column="at")
    assert (request.ms, request.time) == (7, "2026-03-12T10:00:00Z")


WHEN = "12/Mar/2026:11:00:00 +0100"


@pytest.mark.parametrize(
    ("layout", "line"),
    [
        (
            '$host [$time_local] "$request" $status $request_time',
            f'a.test [{WHEN}] "GET /a?b HTTP/1.1" 502 0.250',
        ),
        (
            "$time_local $host $request $status $request_time",
            f"{WHEN} a.test GET /a?b HTTP/1.1 502 0.250",
        ),
        (
            "$msec|$request_method|$scheme://$host$uri$is_args$args|$http_user_agent|$status|$request_time|$x",
            "1773309600.250|GET|https://a.test/a?b|A (b; c)|502|0.250|d e",
        ),
        (
            "$time_iso8601\t$host\t$request_method\t$uri\t$args\t$none\t$status\t$request_time",
            "2026-03-12T11:00:00+01:00\ta.test\tGET\t/a\tb\t\t502\t0.250",
        ),
        (
            "$http_user_agent $status ${request_time}s $upstream_addr $host $msec $request",
            "A 1 (b) 502 0.250s 0.1, 0.1 : 0.04 a.test 1773309600.1 GET /a?b HTTP/2.0",
        ),
        (
            "log_format main '$host \"$request\" '\n  '$status $msec $request_time';",
            'a.test "GET /a?b HTTP/1.1" 502 1773309600.000 0.250',
        ),
        (
            'log_format j escape=json \'{"a":"$host","b":"$request","c":$status,\'\n'
            '\'"d":$request_time,"e":$msec}\';',
            r'{"a":"a.test","b":"GET \/a?b HTTP/1.1","c":502,"d":0.250,"e":1773309600.000}',
        ),
        (
            '%v:%p %h %l %u %t "%r" %>s %O "%{User-Agent}i" %D',
            f'a.test:443 ::1 - Jo Doe [{WHEN}] "GET /a?b HTTP/1.1" 502 1 "A \\"b\\"" 250000',
        ),
        (
            'LogFormat "%{Host}i %t \\"%r\\" %>s %{ms}T" timed',
            f'a.test [{WHEN}] "GET /a?b HTTP/1.1" 502 250',
        ),
        (
            "%{%d/%m/%Y %T}t.%{msec_frac}t %{%z}t %V %m %U%q %s 100%% %{us}T",
            "12/03/2026 11:00:00.123 +0100 a.test GET /a?b 502 100% 250000",
        ),
        ("%{sec}t %v %r %>s %D", "1773309600 a.test GET /a?b HTTP/1.1 502 250000"),
    ],
)
@pytest.mark.parametrize("wrapper", ["{}", "Mar 12 11:00:00 web nginx[7]: {}", None])
def test_a_format_string(tmp_path, layout, line, wrapper):
    text = wrapper.format(line) if wrapper else json.dumps({"log": line + "\n"})
    assert read(tmp_path, text, format=layout)[0] == [
        ("/a?b", "GET", 502, 250, "a.test", "2026-03-12T10:00:00Z")
    ]


@pytest.mark.parametrize(
    ("layout", "cause"), [("$status %b", "has the request"), ("$uri $host$status", "between")]
)
def test_a_format_string_that_cannot_work_is_refused(layout, cause):
    with pytest.raises(ValueError, match=cause):
        users_line(layout)


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-12T10:00:00Z", "2026-03-12 10:00:00,999", "2026-03-12T05:00:00.1-05:00",
        "2026/03/12 10:00", "2026-03-12:10:00:00 UTC", "2026-03-12 15:30:00 +0530 IST",
        "2026-03-13T00:00:00+14",
        "2026-03-12 15:30:00 GMT+5:30",
        "[12/Mar/2026:10:00:00 +0000]", "Thu, 12 Mar 2026 10:00:00 GMT",
        "Thu Mar 12 10:00:00 2026", "12.03.2026 10:00:00", "March 12, 2026 10:00:00 AM",
        "1773309600", "1773309600.999", "1773309600999", "1773309600999999999",
    ],
)  # fmt: skip
def test_a_time(tmp_path, time):
    [request], _ = read(tmp_path, json.dumps({"url": "/a", "time": time}))
    assert request.time == "2026-03-12T10:00:00Z"


@pytest.mark.parametrize(
    "time",
    [
        "03/12/2026 10:00",
        "10:00:00",
        "250.5",
        "2026-03-12T99:99:99Z",
        "2026-03-12",
        "Mar 12 10:00:00",
    ],
)
def test_a_time_that_is_not_settled_is_left_out(tmp_path, time):
    [request], account = read(tmp_path, json.dumps({"url": "/a", "time": time}))
    assert (request.time, account.notes) == (None, {notes.UNREAD_TIME: 1})


def test_a_zone_and_an_order_can_be_named(tmp_path):
    text = "url,time\n/a,03/12/2026 11:00\n/b,07/12/2026 12:00 PM\n/c,03/12/2026 10:00Z\n"
    assert read(tmp_path, text, date_order="mdy")[1].notes == {notes.NO_ZONE: 2}
    found, account = read(tmp_path, text, date_order="mdy", time_zone="Europe/Berlin")
    assert [request.time[5:16] for request in found] == [
        "03-12T10:00",
        "07-12T10:00",
        "03-12T10:00",
    ]
    assert account.notes == {}


@pytest.mark.parametrize("chunk_bytes", [700, 1 << 20])
def test_interleaved_rails_requests_keep_their_own_outcomes(tmp_path, chunk_bytes):
    lines = []
    for n in range(200):
        lines.append((n, f'[r{n}] Started GET "/a/{n}" for ::1 at 2026-03-12 10:00:00 +0000\n'))
        lines.append((n + n % 4 + 0.5, f"[r{n}] Completed {200 + n} OK in {n}ms (Views: 1.0ms)\n"))
    found, _ = read(tmp_path, "".join(text for _, text in sorted(lines)), chunk_bytes=chunk_bytes)
    assert sorted((r.status, r.ms, r.url) for r in found) == [
        (200 + n, n, f"/a/{n}") for n in range(200)
    ]


def test_rails_requests_that_overlap_with_no_tags_get_no_outcome(tmp_path):
    started = 'Started GET "/{}" for ::1 at 2026-03-12 10:00:00 +0000\n'.format
    ended = "Completed 500 Error in 1ms\n"
    alone = (started("a") + ended) * 50
    found, account = read(tmp_path, alone + started("b") + started("c") + ended * 2 + alone)
    assert Counter((r.url, r.status) for r in found) == {
        ("/a", 500): 100,
        ("/b", None): 1,
        ("/c", None): 1,
    }
    assert account.notes == {notes.NO_SEQUEL: 2}


@pytest.mark.parametrize("head", ["URL\n/a", "Top pages\n\nHits;Request URI\n1;/a", '"url","n"\n'])
def test_a_header_marks_a_table(head):
    assert recognise(head.encode(), LogReading()) == "csv"


def test_a_table(tmp_path):
    found, account = read(
        tmp_path,
        'URL,Status Code,request_time,Hits\nGET /a/1,200.0,"0,25","1,200"\n'
        " https://s.example/b ,,-,1\n,,,\nno url,200,1,1\n",
    )
    assert found == [
        ("/a/1", "GET", 200, 250, "default", None),
        ("/b", None, None, None, "s.example", None),
    ]
    assert [odd.line for odd in account.samples] == [5]


@pytest.mark.parametrize(
    "cell", ["1250", "1,250", "1 250", "1,250.0", "1.250,0", "1250,0", "1,25 s"]
)
def test_a_number_as_a_spreadsheet_writes_it(tmp_path, cell):
    found, _ = read(tmp_path, f"url;duration_ms\n/a;{cell}\n/b;12\n")
    assert [request.ms for request in found] == [1250, 12]


@pytest.mark.parametrize("option", ["url_column", "latency_column", "time_column"])
def test_a_table_without_the_named_column_lists_its_own(tmp_path, option):
    with pytest.raises(InputError, match=rf"t\.csv .* when, url.*--{option.replace('_', '-')}"):
        read(tmp_path, "when,url\nnow,/a\n", "t.csv", **{option: "other"})


@pytest.mark.parametrize("log_format", [None, "list", "%h %u %t %r %>s %D"])
def test_damaged_lines_are_each_accounted_for(tmp_path, log_format):
    chance = random.Random(1)
    samples = [line for sample in SAMPLES for line in sample["log"].encode().splitlines()]
    lines = []
    for _ in range(4000):
        line = bytearray(chance.choice(samples))
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(line) + 1)
            line[at : at + chance.choice([0, 1, 9])] = chance.choices(
                b'"\\ \t{}[]:=/.0\xff\xc3', k=2
            )
        lines.append(bytes(line) if line.strip()[:1] not in b"#" else b"x")
    _, account = read(tmp_path, b"\n".join(lines), format=log_format, chunk_bytes=1 << 16)
    assert account.lines == 4000
    assert 3950 < account.records + account.messages <= 4000  # A wrapper may hold a blank line.


@pytest.mark.skipif(not REAL_LOGS.exists(), reason="needs the real logs")
def test_a_real_log_is_read_as_a_regex_reads_it(tmp_path):
    text = (REAL_LOGS / "blog_apache_combined.log").read_text()
    expected = [
        (url, method, int(status), f"{datetime.strptime(time, '%d/%b/%Y:%X %z'):%FT%XZ}")
        for time, method, url, status in re.findall(r'\[(.*?)\] "(\w+) (\S+) HTTP/\S+" (\d+)', text)
    ]
    assert [(*request[:3], request.time) for request in read(tmp_path, text)[0]] == expected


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
def test_real_samples(tmp_path, name, application, milliseconds):
    (first, *_), account = read(tmp_path, (REAL_LOGS / f"{name}.log").read_bytes())
    assert (first.application, first.ms, account.unparsed) == (application, milliseconds, 0)
    assert first.time
