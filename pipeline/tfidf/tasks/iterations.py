"""The four MapReduce iterations, one Luigi task each. Both jobs run them."""

from typing import Any

from pipeline.core.step import Engine
from pipeline.core.tasks.base import Iteration, PlannedTask
from pipeline.tfidf.scoring.pruning import Sieve
from pipeline.tfidf.scoring.scorer import Scorer
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.steps.cutoff import with_cutoff
from pipeline.tfidf.steps.document_frequencies import Frequencies, sum_frequencies
from pipeline.tfidf.steps.document_lengths import Lengths, sum_lengths
from pipeline.tfidf.steps.parts import Source, whole_documents
from pipeline.tfidf.steps.scores import Score, Scored, score_corpus, scores_folder
from pipeline.tfidf.tasks.plan import CorpusTask


class TermCounts(CorpusTask, Iteration[CorpusCounts]):
    """Iteration 1, keyed by term and document: n."""

    label, result_type = "Term counts", CorpusCounts

    def needs(self) -> list[Iteration[Any]]:
        return [self.other(task) for task in self.plan.before_counts()]

    def folder(self) -> str:
        return f"counts-{self.plan.counts_key}"

    def compute(self, engine: Engine) -> CorpusCounts:
        return self.plan.count_terms(engine)

    def describe(self, counts: CorpusCounts) -> str:
        return f"{sum(part.documents for part in counts.parts if not part.fragment):,} documents"


class DocumentLengths(CorpusTask, Iteration[Lengths]):
    """Iteration 2, keyed by document: N, and so D."""

    label, result_type = "Document lengths", Lengths

    def needs(self) -> list[Iteration[Any]]:
        return [self.other(TermCounts)]

    def folder(self) -> str:
        return f"lengths-{self.plan.counts_key}"

    def compute(self, engine: Engine) -> Lengths:
        plan, parts = self.plan, self.other(TermCounts).result().parts
        return sum_lengths(engine, plan.workspace, self.folder(), parts, plan.skip_repeats)

    def describe(self, lengths: Lengths) -> str:
        return f"{lengths.documents:,} documents, {lengths.tokens:,} tokens"


class DocumentFrequencies(CorpusTask, Iteration[Frequencies]):
    """Iteration 3, keyed by term: m, passed back to the term's postings."""

    label, result_type = "Document frequencies", Frequencies

    def needs(self) -> list[Iteration[Any]]:
        return [self.other(TermCounts), self.other(DocumentLengths)]

    def folder(self) -> str:
        return f"frequencies-{self.plan.counts_key}"

    def compute(self, engine: Engine) -> Frequencies:
        plan = self.plan
        return sum_frequencies(
            engine, plan.workspace, self.folder(), _units(self), plan.block_bytes
        )

    def describe(self, frequencies: Frequencies) -> str:
        return f"{frequencies.terms:,} terms"


class Scores(CorpusTask, Iteration[Scored]):
    """Iteration 4, map only: the scores."""

    label, result_type = "Scores", Scored

    def needs(self) -> list[Iteration[Any]]:
        return [*self.other(DocumentFrequencies).needs(), self.other(DocumentFrequencies)]

    def folder(self) -> str:
        return scores_folder(self.plan.scores_key)

    def is_done(self) -> bool:
        """Publishing moves these files out of the workspace."""
        is_published = not (self.is_handed_plan or self.plan.force) and self.plan.out.holds(
            self.plan.key
        )
        return is_published or super().is_done()

    def compute(self, engine: Engine) -> Scored:
        plan, third = self.plan, self.other(DocumentFrequencies)
        lengths, frequencies = self.other(DocumentLengths).result(), third.result()
        scorer = Scorer(plan.weighting, lengths.documents, lengths.tokens)
        sieve = Sieve(plan.pruning, lengths.documents)
        sieve = with_cutoff(engine, plan.workspace, sieve, frequencies.vocabulary)
        step = Score(
            plan.workspace, plan.scores_key, third.folder(), scorer, sieve, frequencies.largest_m
        )
        return score_corpus(engine, step, _units(self), frequencies)

    def describe(self, scored: Scored) -> str:
        return f"{scored.postings:,} scores of {scored.terms:,} terms"


def _units(task: PlannedTask) -> list[list[Source]]:
    dropped = task.other(DocumentLengths).result().dropped
    return whole_documents(task.other(TermCounts).result().parts, dropped)
