"""The options of the Services job, and the settings that they stand for."""

from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from typing import Any

from pipeline.core.keys import Settings, digest
from pipeline.core.storage.layout import CHANGES, INCIDENTS, REJECTS, REPORT, SERVICES, STATS
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.urls import locate
from pipeline.core.tasks.options import (
    Choice,
    Encoding,
    Lines,
    Number,
    Path,
    Text,
    given,
    read_text,
)
from pipeline.core.tasks.references import Source
from pipeline.inputs.dates import ORDERS
from pipeline.services.logs.formats import FORMAT_NAMES
from pipeline.services.logs.host_map import HostMap
from pipeline.services.logs.latency import MILLISECONDS
from pipeline.services.logs.notation import users_line
from pipeline.services.logs.reading import LogReading
from pipeline.services.routes.model import Method, Rule
from pipeline.services.routes.rules import parse_rules
from pipeline.services.tasks.catalogue import Catalogue
from pipeline.services.tasks.timing import Length, Moment, Timing, Zone
from pipeline.tfidf.scoring.weighting import Weighting
from pipeline.tfidf.tasks.plan import ScoringPlan

_parse_rules = lru_cache(maxsize=1)(parse_rules)  # An OpenAPI document may take seconds.


class _Names(Lines):
    def convert(self, text: str) -> tuple[str, ...]:
        HostMap.parse(lines := super().convert(text))
        return lines


class _LogFormat(Text):
    def convert(self, text: str) -> str:
        if (name := text.strip().lower()) in FORMAT_NAMES:
            return name
        if "$" not in text and "%" not in text:
            raise ValueError(
                f"a format string in single quotes, or one of {', '.join(FORMAT_NAMES)}"
            )
        users_line(text)
        return text


class LogOptions:
    logs = Source("A file, folder, quoted glob or hdfs:// path, or -; default: the sample")
    application = _Names("One application's hosts, as '*.shop.example=shop'; or a NAME for all")
    rules = Path("Your own routes, which win: a file of templates, or an OpenAPI document")
    catalogue = Path("A YAML file of routes and their names, which you edit and each run adds to")
    method = Choice(
        "evidence (default), or tfidf to judge by the score alone", ("evidence", "tfidf")
    )
    previous = Path("The results that the report compares with; default: those being replaced")
    since = Moment("Leave out earlier requests: an ISO time, or an age such as 24h")
    until = Moment("Leave out requests from this time or age on")
    bucket = Length("The width of a row of series/, such as 5m; default: to suit the period")
    log_format = _LogFormat(
        "The server's nginx log_format or Apache LogFormat string, or one of "
        f"{', '.join(FORMAT_NAMES)}; default: recognised for each line"
    )
    url_column = Text("The column or key that holds the URL")
    latency_column = Text("The column or key that holds the latency")
    time_column = Text("The column or key that holds the time")
    latency_unit = Choice("For latencies whose unit the log does not settle: {}", MILLISECONDS)
    time_zone = Zone("For times that name no zone, such as Europe/Berlin; default UTC")
    date_order = Choice("{}, for dates such as 01/02/2027", ORDERS)
    max_rejected = Number("The share of lines that may fail to parse; default 0.2", 0.0, 1)
    encoding = Encoding("Default utf-8")


@dataclass(frozen=True)
class Detection(Settings):
    max_rejected: float = 0.2
    application: str | None = None
    method: Method = "evidence"
    hosts: tuple[tuple[str, str], ...] = ()


class LogPlan(ScoringPlan):
    job = "services"
    names = (
        STATS,
        REPORT,
        REJECTS,
        SERVICES,
        INCIDENTS,
        CHANGES,
        "scores",
        "assignments",
        "series",
    )
    sample = "access.log"
    # An idf that stays above zero, so that one application's scores mean something too.
    weighting = Weighting(tf="relative", idf="smooth")

    def __init__(self, options: Any, paths: list[str] | None) -> None:
        super().__init__(options, paths)
        named = given(options, *(field.name for field in fields(LogReading)[1:]))
        self.reading = LogReading(options.log_format, **named)
        self.hosts = hosts = HostMap.parse(options.application or ())
        chosen = given(options, "max_rejected", "method")
        self.detection = Detection(application=hosts.rest, hosts=hosts.patterns, **chosen)
        self.timing = Timing(**given(options, "since", "until", "bucket"))
        self.scope = self.window = self.timing.window(options.date)
        self.rules: list[Rule] = []
        if path := options.rules:
            text = read_text("rules", path, "a file of templates, or an OpenAPI document")
            self.rules = _parse_rules(text, path)
        self.hosts_of_rules = {rule.application for rule in self.rules} - {""}
        previous = locate(options.previous) if options.previous else self.out.root
        self.previous = None if previous.url == self.out.root.url else OutputFolder(previous)
        self.catalogue: Catalogue | None = None
        if path := options.catalogue:
            self.catalogue = Catalogue(
                path, self, self.previous or self.out, bool(self.rules), hosts
            )

    @property
    def chosen(self) -> list[Any]:
        return [self.shown_input, self.reading, self.detection, self.timing, self.rules]

    @property
    def settings(self) -> dict[str, Any]:
        # As written, as earlier releases stored them: a finished night must stay finished.
        templates = sorted({rule.untyped or rule.template for rule in self.rules})
        return {
            "logs": self.shown_input,
            **asdict(self.reading),
            **asdict(self.detection),
            **asdict(self.timing),
            "rules": len(templates),
            "rules_key": digest(templates),
            "tf": self.weighting.tf,
            "idf": self.weighting.idf,
        }
