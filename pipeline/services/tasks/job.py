"""The Services job: a chain from log files, through the four iterations, to services."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, TypeVar

import msgspec

from pipeline.core.step import Engine
from pipeline.core.storage.codec import encode
from pipeline.core.storage.layout import REJECTS, REPORT, SERVICES
from pipeline.core.tasks.base import Iteration, ManifestTarget
from pipeline.core.tasks.job import Job, Publication
from pipeline.core.tasks.options import Options
from pipeline.core.tasks.plan import Plan
from pipeline.errors import UsageError
from pipeline.services.logs import rejects
from pipeline.services.logs.rotation import without_twins
from pipeline.services.report import page as report
from pipeline.services.steps.assign_urls import (
    Assigned,
    assign_urls,
    assigned_folder,
    read_services,
)
from pipeline.services.steps.distinct_urls import Urls, group_urls
from pipeline.services.steps.learn_routes import Learn, Learnt, learn
from pipeline.services.steps.part_counts import count_parts
from pipeline.services.steps.read_logs import Logs, ParseLogs, read_logs
from pipeline.services.tasks.plan import LogOptions, LogPlan
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.tasks.iterations import Scores

Result = TypeVar("Result")


class LogIteration(Iteration[Result]):
    plan: LogPlan

    def make_plan(self, options: Options) -> Plan:
        raise UsageError(f"{self.task_family} is a part of the Services job. Run Services.")


class ReadLogs(LogIteration[Logs]):
    """Map only: the URLs of each file that no earlier run has read."""

    label, result_type = "Logs", Logs

    def needs(self) -> list[Iteration[Any]]:
        return []

    def folder(self) -> str:
        return f"logs-{self.plan.logs_key}"

    def compute(self, engine: Engine) -> Logs:
        plan = self.plan
        earlier = plan.reusable("logs", Logs, plan.reading_key, "logs")
        step = ParseLogs(plan.workspace, plan.reading, plan.reading_key, plan.block_bytes)
        logs = read_logs(engine, step, without_twins(plan.files), earlier, plan.split_bytes)
        accounts = {log.file.path: log.account for log in logs.logs}
        rejects.check(accounts, plan.max_rejected, plan.shown_input)
        return logs

    def describe(self, logs: Logs) -> str:
        return f"{logs.account.lines:,} lines in {len(logs.logs):,} files"


class DistinctUrls(LogIteration[Urls]):
    """Keyed by path: each URL once, and each application's delimiter."""

    label, result_type = "Distinct URLs", Urls

    def needs(self) -> list[Iteration[Any]]:
        return [self.other(ReadLogs)]

    def folder(self) -> str:
        return _urls_folder(self.plan)

    def compute(self, engine: Engine) -> Urls:
        plan, files = self.plan, self.other(ReadLogs).result().files
        earlier = plan.earlier("urls", Urls)
        return group_urls(
            engine,
            plan.workspace,
            self.folder(),
            files,
            plan.application,
            earlier,
            plan.block_bytes,
        )

    def describe(self, urls: Urls) -> str:
        return f"{sum(urls.distinct.values()):,} URLs of {len(urls.distinct):,} applications"


class LearnRoutes(LogIteration[Learnt]):
    """Map only: which parts are static, and so the routes."""

    label, result_type = "Routes", Learnt

    def needs(self) -> list[Iteration[Any]]:
        return [self.other(DistinctUrls), self.other(Scores)]

    def folder(self) -> str:
        return f"routes-{self.plan.routes_key}"

    def compute(self, engine: Engine) -> Learnt:
        plan, urls = self.plan, self.other(DistinctUrls).result()
        scores = [name for name in self.other(Scores).result().files if "/scores/" in name]
        step = Learn(
            plan.workspace, self.folder(), urls.delimiters, scores, plan.method, plan.rules
        )
        return learn(engine, step, urls.samples)

    def describe(self, learnt: Learnt) -> str:
        return f"{learnt.routes:,} routes"


class AssignUrls(LogIteration[Assigned]):
    """Keyed by route: each URL's service, and each service's figures."""

    label, result_type = "Assignments", Assigned

    def needs(self) -> list[Iteration[Any]]:
        return [self.other(DistinctUrls), self.other(LearnRoutes)]

    def folder(self) -> str:
        return assigned_folder(self.plan.routes_key)

    def compute(self, engine: Engine) -> Assigned:
        plan = self.plan
        urls, routes = self.other(DistinctUrls).result(), self.other(LearnRoutes).result()
        return assign_urls(engine, plan.workspace, plan.routes_key, urls.partitions, routes.files)

    def describe(self, assigned: Assigned) -> str:
        return f"{assigned.urls:,} URLs"


class ServicesPlan(LogPlan):
    """Gives the four iterations URL parts as terms, and applications as documents."""

    def before_counts(self) -> list[type]:
        return [DistinctUrls]

    def count_terms(self, engine: Engine) -> CorpusCounts:
        urls: Urls = ManifestTarget(self, f"{_urls_folder(self)}.json", Urls).read()
        return count_parts(engine, self.workspace, self.counts_key, urls, self.block_bytes)


def _urls_folder(plan: Plan) -> str:
    return f"urls-{plan.counts_key}"


class Services(LogOptions, Job):
    """Finds the routes behind the URLs of an access log."""

    plan: LogPlan

    def make_plan(self, options: Options) -> Plan:
        return ServicesPlan(options)

    def last_iterations(self) -> list[Iteration[Any]]:
        # Publishing moves the scores away, so they may be missing even where the routes are not.
        return [self.other(Scores), self.other(ReadLogs), self.other(AssignUrls)]

    def publication(self) -> Publication:
        plan, assigned = self.plan, self.other(AssignUrls).result()
        logs, urls = self.other(ReadLogs).result(), self.other(DistinctUrls).result()
        services, account = read_services(plan.workspace, assigned), logs.account
        stats = {
            "requests": sum(service["requests"] for service in services),
            "rejected": account.unparsed + account.without_url,
            "distinct_urls": assigned.urls,
            "services": len(services),
            "applications": len(urls.delimiters),
            "delimiters": urls.delimiters,
            "log_formats": sorted({log.account.format or "" for log in logs.logs} - {""}),
            "assumed_latency_units": account.assumed_units,
            "settings": plan.settings,
        }
        files: dict[str, Iterable[bytes]] = {
            SERVICES: [msgspec.json.format(encode(services)) + b"\n"],
            REPORT: [report.render(services, stats, plan.previous_services()).encode()],
        }
        if stats["rejected"]:
            files[REJECTS] = (
                encode({"file": log.file.name, **asdict(odd)}) + b"\n"
                for log in logs.logs
                for odd in log.account.samples
            )
        folders = {
            "scores": plan.workspace.root / self.other(Scores).folder() / "scores",
            "assignments": plan.workspace.root / self.other(AssignUrls).folder() / "assignments",
        }
        return Publication(stats, folders, files, report.summarise(services, stats))
