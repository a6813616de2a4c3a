"""The TFIDF job."""

from dataclasses import replace
from typing import Any

from pipeline.core.keys import key_of
from pipeline.core.step import Engine
from pipeline.core.storage.publishing import Publication
from pipeline.core.tasks.iteration import ManifestTarget
from pipeline.errors import UsageError
from pipeline.inputs.reading import Reading, default_unit
from pipeline.tfidf.publication import publish_corpus
from pipeline.tfidf.steps.corpus_counts import CorpusCounts, count_corpus
from pipeline.tfidf.steps.term_counts import CountTerms
from pipeline.tfidf.tasks.iterations import DocumentLengths, Scores, TermCounts
from pipeline.tfidf.tasks.options import CorpusOptions
from pipeline.tfidf.tasks.plan import CorpusPlan
from pipeline.tfidf.tasks.scoring_job import ScoringIteration, ScoringJob


class TFIDF(CorpusOptions, ScoringJob[CorpusPlan]):
    """Scores every term of every document."""

    plan_type = CorpusPlan
    input_option = "corpus"

    def last_iterations(self) -> list[Any]:
        return [self.iteration(kind) for kind in (DocumentLengths, Scores)]

    def before_counts(self) -> Any:
        return self.upstream()

    def counted_with(self) -> list[object]:
        plan = self.plan
        return [count_corpus, plan.reading, plan.analysis, plan.sizes, *plan.word_rules]

    def count_terms(self, engine: Engine, output: ManifestTarget[CorpusCounts]) -> CorpusCounts:
        plan, files, reading = self.plan, self.files(), self._reading()
        sizes = plan.sizes.block_bytes, plan.sizes.split_for(files)
        step = CountTerms(self.workspace, reading, plan.analysis, *sizes)
        settings = key_of(output.recipe, reading, sizes)
        return count_corpus(engine, step, settings, plan.shown_input, files, output.earlier())

    def published_with(self) -> list[object]:
        return [publish_corpus]

    def publication(self) -> Publication:
        made = (self.iteration(k).output().read() for k in (TermCounts, DocumentLengths, Scores))
        return publish_corpus(self.workspace, self.plan.settings, *made)

    def _reading(self) -> Reading:
        given, files, [source, *others] = self.plan.reading, self.files(), self.plan.sources
        has_columns = given.text_column or given.id_column
        if has_columns and all(given.format_of(file) == "text" for file in files):
            raise UsageError(
                f"{self.plan.shown_input} would be read as plain text, which has no columns. "
                "Name its --format: csv, tsv, jsonl or parquet."
            )
        found = None if others else source.stat()
        unit = default_unit(files, names_one_file=bool(found and found.kind == "file"))
        return replace(given, unit=given.unit or unit)


ScoringIteration.job_type = TFIDF
