"""The four MapReduce iterations, one Luigi task each. Both jobs run them."""

from typing import Any

from pipeline.core.step import Engine
from pipeline.core.tasks.iteration import ManifestTarget, on_engine
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.steps.document_frequencies import Frequencies, sum_frequencies
from pipeline.tfidf.steps.document_lengths import Lengths, sum_lengths
from pipeline.tfidf.steps.scores import Scored, score_corpus
from pipeline.tfidf.tasks.scoring_job import ScoringIteration


class TermCounts(ScoringIteration):
    """Iteration 1, keyed by term and document: n."""

    def requires(self) -> Any:
        return self.owner.before_counts()

    def output(self) -> ManifestTarget[CorpusCounts]:
        return self.manifest("counts", CorpusCounts, self.owner.counted_with)

    @on_engine
    def run(self, engine: Engine) -> CorpusCounts:
        return self.owner.count_terms(engine, self.output())


class DocumentLengths(ScoringIteration):
    """Iteration 2, keyed by document: N, and so D."""

    def requires(self) -> Any:
        return self.owner.iteration(TermCounts)

    def output(self) -> ManifestTarget[Lengths]:
        return self.manifest("lengths", Lengths, lambda: [sum_lengths])

    @on_engine
    def run(self, engine: Engine) -> Lengths:
        plan, parts = self.owner.plan, self.input().read().parts
        return sum_lengths(
            engine, self.owner.workspace, self.output().folder, parts, plan.skip_repeats
        )


class DocumentFrequencies(ScoringIteration):
    """Iteration 3, keyed by term: m, passed back to the term's postings."""

    def requires(self) -> Any:
        return [self.owner.iteration(kind) for kind in (TermCounts, DocumentLengths)]

    def output(self) -> ManifestTarget[Frequencies]:
        return self.manifest("frequencies", Frequencies, lambda: [sum_frequencies])

    @on_engine
    def run(self, engine: Engine) -> Frequencies:
        plan, folder, (counts, lengths) = self.owner.plan, self.output().folder, self.results()
        return sum_frequencies(
            engine, self.owner.workspace, folder, counts, lengths, plan.sizes.block_bytes
        )


class Scores(ScoringIteration):
    """Iteration 4, map only: the scores."""

    def requires(self) -> Any:
        return [self.owner.iteration(k) for k in (TermCounts, DocumentLengths, DocumentFrequencies)]

    def output(self) -> ManifestTarget[Scored]:
        return self.manifest("scores", Scored, lambda: [score_corpus, *self.owner.plan.formulas])

    @on_engine
    def run(self, engine: Engine) -> Scored:
        plan, key = self.owner.plan, self.output().key
        workspace, with_terms = self.owner.workspace, "terms" in plan.names
        return score_corpus(engine, workspace, key, with_terms, *plan.formulas, *self.results())
