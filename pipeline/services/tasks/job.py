"""The Services job: from log files, through the four iterations, to services."""

from dataclasses import dataclass
from typing import Any

from pipeline.core.step import Engine
from pipeline.core.storage.codec import decode
from pipeline.core.storage.layout import CHANGES, SERVICES
from pipeline.core.storage.publishing import Publication
from pipeline.core.storage.snapshot import Snapshot
from pipeline.core.tasks.iteration import ManifestTarget
from pipeline.errors import StorageError, UsageError
from pipeline.services.publication import publish_services
from pipeline.services.results.comparison import Run
from pipeline.services.steps.part_counts import count_parts
from pipeline.services.tasks.iterations import (
    AssignUrls,
    DistinctUrls,
    LearnRoutes,
    MeasureRoutes,
    ReadLogs,
)
from pipeline.services.tasks.plan import LogOptions, LogPlan
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.tasks.iterations import Scores
from pipeline.tfidf.tasks.scoring_job import ScoringJob


class Services(LogOptions, ScoringJob[LogPlan]):
    """Finds the routes behind the URLs of an access log.

    It gives the four iterations URL parts as terms, and applications as documents.
    """

    plan_type = LogPlan
    input_option = "logs"

    def last_iterations(self) -> list[Any]:
        # Publishing moves the scores away, so they may be missing even where the routes are not.
        return [self.iteration(kind) for kind in (DistinctUrls, Scores, AssignUrls, MeasureRoutes)]

    def before_counts(self) -> Any:
        return self.iteration(DistinctUrls)

    def counted_with(self) -> list[object]:
        return [count_parts]

    def count_terms(self, engine: Engine, output: ManifestTarget[CorpusCounts]) -> CorpusCounts:
        plan, urls = self.plan, self.iteration(DistinctUrls).output().read()
        return count_parts(engine, self.workspace, output.key, urls, plan.sizes.block_bytes)

    def published_with(self) -> list[object]:
        """The report also depends on a run that `--previous` names."""
        if (previous := self.plan.previous) is None:
            return [publish_services]
        if not (stats := previous.stats()) or stats["job"] != self.plan.job:
            raise UsageError(
                f"--previous {previous.root} holds no results of Services. "
                "Name the --out folder of an earlier run."
            )
        return [publish_services, stats["run"]]

    def publication(self) -> Publication:
        kinds: list[Any] = [ReadLogs, DistinctUrls, Scores, LearnRoutes, AssignUrls, MeasureRoutes]
        made = (self.iteration(kind).output().read() for kind in kinds)
        plan = self.plan
        edition = plan.catalogue.edition if plan.catalogue else None
        return publish_services(
            self.workspace, plan.settings, edition, self._baseline, plan.window, *made
        )

    def _baseline(self, new: Run) -> Run | None:
        """The run to compare with, if there is one."""
        if self.plan.previous:
            return Snapshot.read(self.plan.previous.root, _run_in)
        try:
            return Snapshot.read(self.plan.out.root, lambda old: self._baseline_in(old, new))
        except StorageError:  # Missing or damaged results are simply replaced.
            return None

    def _baseline_in(self, replaced: Snapshot, new: Run) -> Run | None:
        """The sample is no site's past, and a rerun keeps the baseline that it had."""
        if replaced.stats["sample"]:
            return None
        [listed] = self.listing().files.values()
        is_same_input = replaced.stats.get("input", {}).get("checksum") == listed.checksum
        if not is_same_input and (old := _run_in(replaced)) != new:
            return old
        if CHANGES not in replaced.seals:
            return None
        return decode(replaced.open(CHANGES).read(), _Changes).baseline


@dataclass(frozen=True)
class _Changes:
    baseline: Run


def _run_in(results: Snapshot) -> Run:
    return Run.of(results.stats, decode(results.open(SERVICES).read(), list[dict[str, Any]]))
