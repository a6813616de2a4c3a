"""The Services job's own iterations. The four of TF-IDF run between the second and the third."""

from typing import Any

from pipeline.core.step import Engine
from pipeline.core.tasks.iteration import Iteration, ManifestTarget, on_engine
from pipeline.services.logs import rejects
from pipeline.services.routes.lexicon import FITTED, LEXICON
from pipeline.services.routes.model import Rule
from pipeline.services.steps.assign_urls import Assign, Assigned, assign_urls
from pipeline.services.steps.distinct_urls import Urls, group_urls
from pipeline.services.steps.learn_routes import Learn, Learnt, learn
from pipeline.services.steps.measure_routes import Measured, measure_routes
from pipeline.services.steps.read_logs import Logs, ParseLogs, read_logs
from pipeline.services.tasks.plan import LogPlan
from pipeline.services.traffic.window import Buckets, nothing_within
from pipeline.tfidf.tasks.iterations import Scores
from pipeline.tfidf.tasks.scoring_job import ScoringJob


class ReadLogs(Iteration[ScoringJob[LogPlan]]):
    """Map only: the requests of each file that no earlier run has read."""

    def requires(self) -> Any:
        return self.owner.upstream()

    def output(self) -> ManifestTarget[Logs]:
        def made_with() -> list[object]:
            plan = self.owner.plan
            return [read_logs, plan.reading, plan.sizes, plan.detection.max_rejected]

        return self.manifest("logs", Logs, made_with)

    @on_engine
    def run(self, engine: Engine) -> Logs:
        plan, files, output = self.owner.plan, self.owner.files(), self.output()
        step = ParseLogs(self.owner.workspace, plan.reading, output.recipe, plan.sizes.block_bytes)
        logs = read_logs(engine, step, files, output.earlier(), plan.sizes.split_for(files))
        accounts = {file.path: account for file, account in logs.odd}
        rejects.check(logs.account, accounts, plan.detection.max_rejected, plan.shown_input)
        return logs


class DistinctUrls(Iteration[ScoringJob[LogPlan]]):
    """Keyed by path: each URL once, and each application's delimiter."""

    def requires(self) -> Any:
        return self.owner.iteration(ReadLogs)

    def output(self) -> ManifestTarget[Urls]:
        def made_with() -> list[object]:
            plan = self.owner.plan
            declared = [sorted(plan.hosts_of_rules), plan.catalogue and plan.catalogue.key]
            return [group_urls, FITTED / LEXICON, plan.hosts, *declared]

        return self.manifest("urls", Urls, made_with)

    @on_engine
    def run(self, engine: Engine) -> Urls:
        plan, output, logs = self.owner.plan, self.output(), self.input().read()
        urls = group_urls(
            engine,
            self.owner.workspace,
            output.folder,
            logs.cuts(plan.window),
            plan.hosts,
            plan.hosts_of_rules | (plan.catalogue.applications() if plan.catalogue else set()),
            output.earlier(),
            plan.sizes.block_bytes,
        )
        if not urls.distinct:
            raise nothing_within(plan.window, logs.period)
        return urls


class LearnRoutes(Iteration[ScoringJob[LogPlan]]):
    """Map only: which parts are static, and so the routes."""

    def requires(self) -> Any:
        return [self.owner.iteration(kind) for kind in (DistinctUrls, Scores)]

    def output(self) -> ManifestTarget[Learnt]:
        def made_with() -> list[object]:
            plan = self.owner.plan
            catalogue = plan.catalogue and plan.catalogue.key
            return [learn, FITTED, plan.detection.method, plan.rules, catalogue]

        return self.manifest("routes", Learnt, made_with)

    @on_engine
    def run(self, engine: Engine) -> Learnt:
        plan, folder, (urls, scored) = self.owner.plan, self.output().folder, self.results()
        scores = [name for name in scored.files if "/scores/" in name]
        workspace, method = self.owner.workspace, plan.detection.method

        def learn_with(entries: list[Rule] | None) -> Learnt:
            step = Learn(workspace, folder, urls.delimiters, scores, method, plan.rules, entries)
            return learn(engine, step, urls.samples)

        return plan.catalogue.extend(workspace, learn_with) if plan.catalogue else learn_with(None)


class AssignUrls(Iteration[ScoringJob[LogPlan]]):
    """Map only: each URL's route."""

    def requires(self) -> Any:
        return [self.owner.iteration(kind) for kind in (DistinctUrls, LearnRoutes)]

    def output(self) -> ManifestTarget[Assigned]:
        return self.manifest("assigned", Assigned, lambda: [assign_urls])

    @on_engine
    def run(self, engine: Engine) -> Assigned:
        urls, routes = self.results()
        step = Assign(self.owner.workspace, self.output().key, list(routes.files))
        return assign_urls(engine, step, urls.partitions)


class MeasureRoutes(Iteration[ScoringJob[LogPlan]]):
    """Keyed by route and time: each route's figures, its series and its incidents."""

    def requires(self) -> Any:
        return [self.owner.iteration(kind) for kind in (ReadLogs, LearnRoutes)]

    def output(self) -> ManifestTarget[Measured]:
        return self.manifest(
            "measured", Measured, lambda: [measure_routes, self.owner.plan.timing.bucket]
        )

    @on_engine
    def run(self, engine: Engine) -> Measured:
        plan, (logs, routes) = self.owner.plan, self.results()
        return measure_routes(
            engine,
            self.owner.workspace,
            self.output().key,
            logs.cuts(plan.window),
            routes,
            plan.hosts,
            Buckets.over(logs.period.within(plan.window), plan.timing.bucket),
            plan.sizes.block_bytes,
        )
