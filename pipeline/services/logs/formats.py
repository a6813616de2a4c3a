"""Every log format, as data. A line is read by the first row that fits it.

A `Line` is written as nginx's `log_format` is. Its variables are the names of `names.py`, and
those in `notation.KINDS` have a shape to keep to. Any other is one word that we have no use for.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from pipeline.services.logs.names import HOST, INNER, LATENCY, OTHER, TIME, Name, named


@dataclass(frozen=True)
class Format:
    names: str  # for --log-format. The first is the one that is shown.
    _: KW_ONLY
    own: tuple[Name, ...] = ()  # which come before the usual names
    escapes: Literal["", "json", "percent"] = ""  # to undo in its fields
    is_utc: bool = False  # though its times name no zone
    is_chatty: bool = False  # Whatever else the program prints is among its lines.
    other_loggers: str = ""  # a regex for those whose records only tell of a request again
    other_lines: str = ""  # likewise, for lines in other formats


@dataclass(frozen=True)
class Line(Format):
    layout: str
    sequel: str = ""  # a later line with the same `$key`, which has the status and the latency
    skips_fields: bool = False  # of which one could be the latency


@dataclass(frozen=True)
class Keys(Format):
    """Also the meaning of a table's columns, or a W3C log's `#Fields` and `#Software`."""

    syntax: Literal["json", "json after text", "logfmt", "ltsv"]
    signs: str = ""  # the keys that it is known by, with `|` between alternatives


@dataclass(frozen=True)
class Message(Format):
    """A server's own lines, which are no requests."""

    regex: str
    may_quote_request: bool = False


WRAPPERS = (
    Keys("docker journald vector", "json", own=named(INNER, "log message")),
    Line("cri", "$time_iso8601 std$_ $_ $inner"),
    Line("kubectl", "[pod/$_] $inner"),
    Line("compose", "$_ | $inner"),
    Line("syslog", "<$number>1 $time_iso8601 $_ $_ $_ $_ - $inner"),
    Line("syslog", "<$number>1 $time_iso8601 $_ $_ $_ $_ [$text] $inner"),
    Line("heroku", "<$number>1 $time_iso8601 $_ $_ $_ - $inner"),
    Line("syslog", "<$number>$inner"),
    Line("syslog", "$capital $number $clock $_ $_: $inner"),
    Line("syslog", "$capital $number $clock $_: $inner"),
    Line("syslog", "$time_iso8601 $_ $_: $inner"),
    Line("heroku", "$time_iso8601 $_: $inner"),
    Line("kubectl", "$time_iso8601 $inner"),
    Line("rsyslog", "message repeated $repeats times: [ $inner]", own=named(OTHER, "repeats")),
    Line("caddy", "$time\t$_\thttp.log.access$_\t$_\t$inner", is_utc=True),
)

_REQUEST = '[$stamp] "$request" $status'
_COMBINED = f'$_ - $remote_user {_REQUEST} $_ "$_" "$_"'
_BALANCED = '$time_iso8601 $_ $_ $_ $duration_s $duration_s $duration_s $status $_ $_ $_ "$request"'
_ENVOY = '$_ $_ $duration_ms $_ "$_" "$text" "$_" "$authority" "$_"$text'
_S3 = '$_ $vhost [$time] $_ $_ $_ $dotted $_ "$request" $status $_ $_ $_ $duration_ms $_ "$_" "$_"'
_HAPROXY_TIMERS = '$number $number "$_" "$_" "$_" $_ $_ $_ $_'
_PROXY_MANAGER = '$status - $method $_ $vhost "$uri" [Client $text'
_STARTED = '$method "$uri" for $_ at $stamp'
_COMPLETED = "$status$text in ${duration_ms}ms$text"
_MS, _SECONDS = (named(LATENCY, "duration time-taken", unit) for unit in ("ms", "s"))
_SPECIFIED = named(LATENCY, "time-taken", "s?")
W3C = Keys("w3c json", "json", "cs-uri-stem|cs-uri", own=_SPECIFIED, is_utc=True)
_IIS = "sc-substatus|sc-win32-status|s-sitename|s-port|Microsoft"
_CLOUDFRONT = "x-edge-location|x-host-header"
_LOGRAGE = "controller action status"
_BEFORE_LEVEL = r"[^a-z]*(?:[TZ][^a-z]*)*(?:(?:time|ts)=\S+ )?(?:level=)?"
_LEVELS = "trace|debug|info|notice|warn|warning|error|alert|critical|fatal|dbg|inf|wrn|err"
_UNIX = named(TIME, "number")
PLAIN = Keys("json", "json")

FORMATS = (
    Line("ingress-nginx combined", f"{_COMBINED} $number $duration_s [$_] $text"),
    Line("flask combined", '$_ - - [$date $time_of_day] "$request" $status -', is_chatty=True),
    Line("haproxy combined", f"{_COMBINED} {_HAPROXY_TIMERS} $duration_ms $text"),
    Line("combined tomcat traefik apigateway express", f"$_ - $remote_user {_REQUEST}$extras"),
    Line("combined", f"$host $address $_ $_ {_REQUEST}$extras"),
    Line("gorouter", f'$vhost - {_REQUEST} $text response_time:$duration_s $text'),
    Line("combined", f"$_ $dotted_host $_ {_REQUEST}$extras"),
    Line("alb", f"$_ {_BALANCED}$text"),
    Line("elb", f"{_BALANCED}$text"),
    Line("istio envoy", f'{_REQUEST} $_ $_ $_ "$_" {_ENVOY}'),
    Line("istio envoy", f'{_REQUEST} $_ "$_" "$_" {_ENVOY}'),
    Line("envoy istio", f"{_REQUEST} $_ {_ENVOY}"),
    Line("s3", f"{_S3} $_ $_ $_ $_ $_ $http_host $text"),
    Line("s3", f"{_S3}$text"),
    Line(
        "haproxy",
        '$_ [$time] $_ $_ $_/$_/$_/$_/$duration_ms $status $_ $_ $_ $_ $_ $_ $_"$request"$text',
        is_chatty=True,
    ),
    Line("proxy-manager", f"[$time] $_ $upstream_status {_PROXY_MANAGER}"),
    Line("proxy-manager", f"[$time] {_PROXY_MANAGER}"),
    Line("uvicorn", 'INFO: $_ - "$request" $status$text', is_chatty=True),
    Line("express", "$method $uri $status $_ - $duration_ms ms", is_chatty=True),
    Line("express", "$method $uri $status $duration_ms ms - $_", is_chatty=True),
    Line("express", "$_ $_ $method $uri HTTP/$_ $status $_ - $duration_ms ms", is_chatty=True),
    *(
        Line("rails", f"{key}Started {_STARTED}", f"{key}Completed {_COMPLETED}", is_chatty=True)
        for key in ("I, [$_ #${key}", "${key}")
    ),
    Keys(
        "caddy json",
        "json",
        "request.uri request.host request.remote_ip|request.remote_addr|request.proto|logger",
        own=_SECONDS,
        other_loggers=r"^http\.(log\.error|handlers)",
    ),
    Keys("traefik json", "json", "DownstreamStatus", own=named(LATENCY, "Duration", "ns")),
    Keys(
        "envoy istio json",
        "json",
        "response_code authority|response_flags|upstream_host|upstream_cluster",
        own=_MS,
    ),
    Keys("cloudfront json", "json", _CLOUDFRONT, own=_SECONDS, is_utc=True, escapes="percent"),
    Keys("iis json", "json", _IIS, own=_MS, is_utc=True),
    Keys("tomcat json", "json", "Tomcat", own=_SECONDS, is_utc=True),
    W3C,
    Keys("lograge rails json", "json", _LOGRAGE, own=_MS, is_chatty=True),
    Keys(
        "cloudflare json",
        "json",
        "EdgeResponseStatus",
        own=named(LATENCY, "EdgeTimeToFirstByteMs OriginResponseDurationMs", "ms"),
    ),
    Keys(
        "apigateway json",
        "json",
        "requestId httpMethod",
        own=(
            *named(TIME, "requestTime requestTimeEpoch"),
            *named(LATENCY, "responseLatency", "ms"),
        ),
    ),
    PLAIN,
    Keys(
        "heroku logfmt",
        "logfmt",
        "dyno",
        own=named(LATENCY, "service"),
        other_lines=r"^\S+ app\[|^<\d+>1 \S+ \S+ app ",
    ),
    Keys("lograge rails logfmt", "logfmt", _LOGRAGE, own=_MS, is_chatty=True),
    Keys("splunk logfmt", "logfmt", "uri_path server", own=named(HOST, "site server")),
    Keys("logfmt", "logfmt", "method|http_method|request_method|status|status_code|code"),
    Keys("ltsv", "ltsv", "method|status"),
    Message("nginx", r"^\d{4}/\d\d/\d\d [\d:]{8} \[[a-z]+\] ", may_quote_request=True),
    Message("apache", r"^\[\w{3} \w{3} [ \d]\d [\d:.]+ \d{4}\] \[|^AH\d{5}: ", True),
    Message("caddy", r"^[\d/ :.e+]+\t\w+\t(?:http\.log\.error|http\.handlers)", True),
    Message("rails", r"ActionController::RoutingError \(", True),
    Message("traceback", r'^Traceback \(|^File ".*", line \d|^[\w.]+(?:Error|Exception)(?::|$)'),
    Message("containers", r"^/docker-entrypoint\.sh: |^\d\d-[\w.-]+sh: |^nginx: "),
    Message("klog", r"^[IWEF]\d{4} [\d:.]+ "),
    Message("json", r'^\{.*"(?:log\.)?(?i:level|severity|lvl|levelname)" ?:'),
    Message("levels", rf"(?i)^{_BEFORE_LEVEL}(?:{_LEVELS})\b"),
    Keys("json", "json after text"),
    Line("combined", '$text[$stamp] "$request" $status $size_and_extras'),
    Line("combined", '$text[$stamp]$_"$request" $status $size_and_extras', skips_fields=True),
    Line("combined", '$text[$number] "$request" $status $size_and_extras', own=_UNIX),
)  # fmt: skip

# Any word would fit, so these are only for a file that mostly has nothing else.
LIST = (Line("list", "$uri"), Line("list", "$verb $uri"), Line("list", "$verb $uri HTTP/$_"))
TABLES = ("csv", "parquet", "har")
FORMAT_NAMES = sorted(
    {
        name
        for row in (*FORMATS, *LIST)
        if not isinstance(row, Message)
        for name in row.names.split()
    }
    | {*TABLES}
)
