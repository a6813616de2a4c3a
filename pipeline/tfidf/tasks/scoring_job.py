"""What a job gives the four iterations, and how an iteration finds its job."""

import heapq
from dataclasses import replace
from typing import Any, TypeVar

from pipeline.core.step import Engine
from pipeline.core.storage import standard_input
from pipeline.core.storage.file_list import FileList, Input
from pipeline.core.storage.readers import EVERYONE, OWNER
from pipeline.core.tasks.iteration import Iteration, ManifestTarget
from pipeline.core.tasks.job import Job
from pipeline.inputs.listing import list_input
from pipeline.inputs.streams import with_true_codec
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.tasks.options import CorpusOptions
from pipeline.tfidf.tasks.plan import ScoringPlan

JobPlan = TypeVar("JobPlan", bound=ScoringPlan)


class ScoringJob(Job[JobPlan], is_base=True):
    """The jobs differ in iteration 1, since each has its own documents and terms."""

    def list_input(self) -> Input:
        plan = self.plan
        found = list_input(plan.named, [plan.out.root, plan.workspace.root.parent], plan.selection)
        if plan.piped:
            piped = with_true_codec(standard_input.copy_to(plan.piped))
            files = heapq.merge(found.files, [piped], key=lambda file: file.name)
            return Input(FileList.of(files), OWNER, found.left_out)
        return replace(found, readers=EVERYONE) if plan.is_sample else found

    def before_counts(self) -> Any:
        """The tasks that iteration 1 requires."""
        raise NotImplementedError

    def counted_with(self) -> list[object]:
        raise NotImplementedError

    def count_terms(self, engine: Engine, output: ManifestTarget[CorpusCounts]) -> CorpusCounts:
        raise NotImplementedError


class ScoringIteration(CorpusOptions, Iteration[ScoringJob[ScoringPlan]], is_base=True):
    """Run by its name, it takes TFIDF's options, and is a part of that job."""

    job_type: type  # TFIDF sets it, since that imports the iterations.

    def job_of_options(self) -> Any:
        return self.clone(self.job_type, force=self.force or None, quiet=self.quiet or None)
