"""The options of the Services job, and the plan of a run."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

from pipeline.core.keys import digest
from pipeline.core.storage.codec import decode
from pipeline.core.storage.layout import FORMAT, SERVICES
from pipeline.core.storage.output import OutputFolder
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.storage.urls import locate
from pipeline.core.tasks.options import Option, Options
from pipeline.core.tasks.plan import REVISION, Plan
from pipeline.errors import UsageError
from pipeline.services.logs.files import LogReading
from pipeline.services.logs.names import MILLISECONDS
from pipeline.services.logs.recognise import FORMATS
from pipeline.services.routes.model import Method
from pipeline.services.routes.rules import parse_rules
from pipeline.services.service import Service
from pipeline.tfidf.scoring.weighting import Weighting
from pipeline.tfidf.tasks.options import read_encoding

_MOST_REJECTED = 0.2


class LogOptions:
    logs = Option("A file, folder or quoted glob, local or hdfs://; default: the sample")
    application = Option("Take all hosts as one application, with this name")
    rules = Option("Your own routes, which win: a file of templates, or an OpenAPI document")
    method = Option("evidence (default), or tfidf to judge parts by their score alone")
    previous = Option("The results that the report compares with; default: those being replaced")
    log_format = Option(f"{', '.join(FORMATS)}; default: recognised for each file")
    url_column = Option("The column, JSON key or W3C field that holds the URL")
    latency_unit = Option(f"For latencies logged with no unit: {', '.join(MILLISECONDS)}")
    max_rejected = Option(f"The share of lines that may fail to parse; default {_MOST_REJECTED}")
    encoding = Option("Default utf-8")


class LogPlan(Plan):
    job = "services"
    input_option = "logs"
    sample = "access.log"
    # An idf that stays above zero, so that one application's scores mean something too.
    weighting = Weighting(tf="relative", idf="smooth")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.reading = LogReading(
            options.choice("log_format", FORMATS),
            read_encoding(options),
            options.text("url_column"),
            options.choice("latency_unit", MILLISECONDS),
        )
        share = options.number("max_rejected", float, 0.0, 1.0)
        self.max_rejected = _MOST_REJECTED if share is None else share
        self.application = options.text("application")
        if self.application and not self.application.isprintable():
            raise options.refusal("application", "a name of printable characters")
        is_published_method = options.choice("method", ("evidence", "tfidf")) == "tfidf"
        self.method: Method = "tfidf" if is_published_method else "evidence"
        self.rules = _read_rules(options)
        previous = options.path("previous")
        self._previous = OutputFolder(locate(previous)) if previous else self.out

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "logs": self.shown_input,
            **asdict(self.reading),
            "max_rejected": self.max_rejected,
            "application": self.application,
            "method": self.method,
            "rules": len(self.rules),
            "tf": self.weighting.tf,
            "idf": self.weighting.idf,
        }

    @property
    def settings_key(self) -> str:
        return digest(self.settings, self.rules)

    @property
    def reading_key(self) -> str:
        return digest(FORMAT, REVISION, self.reading, self.block_bytes)

    @property
    def logs_key(self) -> str:
        return digest(self.reading_key, self.input_key, self.max_rejected)

    @property
    def counts_key(self) -> str:
        return digest(self.logs_key, self.application)

    @property
    def routes_key(self) -> str:
        return digest(self.scores_key, self.method, self.rules)

    @cached_property
    def key(self) -> str:
        """The report also depends on a run that `--previous` names."""
        compared = None
        if self._previous.root.url != self.out.root.url:
            stats = self._previous.stats()
            if not stats or stats["job"] != self.job:
                raise UsageError(
                    f"--previous {self._previous.root} holds no results of Services. "
                    "Name the --out folder of an earlier run."
                )
            compared = stats["run"]
        return digest(self.settings_key, self.routes_key, compared)

    def previous_services(self) -> list[Service] | None:
        """None if there is no earlier run to compare with. The sample is no site's past."""
        stats = self._previous.stats()
        is_replaced = self._previous.root.url == self.out.root.url
        if is_replaced and not (stats and self.out.holds(stats["run"]) and not stats["sample"]):
            return None
        return Snapshot.read(
            self._previous.root, lambda run: decode(run.open(SERVICES).read(), list[Service])
        )


def _read_rules(options: Options) -> list[str]:
    if (path := options.path("rules")) is None:
        return []
    text = options.file_text("rules", "a file of templates, or an OpenAPI document")
    return parse_rules(text, path)
