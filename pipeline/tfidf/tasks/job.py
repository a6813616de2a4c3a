"""The TFIDF job."""

from dataclasses import replace
from typing import Any

from pipeline.core.keys import key_of
from pipeline.core.step import Engine
from pipeline.core.storage.publishing import Publication
from pipeline.core.tasks.iteration import ManifestTarget
from pipeline.errors import UsageError
from pipeline.inputs.reading import Reading
from pipeline.tfidf.documents.cutting import peek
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
        kinds = (peek(file, given)[0] for file in files)
        if given.names_columns and not any(kind.is_table or kind.members for kind in kinds):
            raise UsageError(
                f"{self.plan.shown_input} would not be read as a table, and so has no columns. "
                "Name its --format: csv, tsv, json, parquet or excel."
            )
        if given.unit:
            return given
        found = None if others else source.stat()
        is_one_file = (
            found and found.kind == "file" and not peek(next(iter(files)), given)[0].members
        )
        is_from_hadoop = all(file.name.rpartition("/")[2].startswith("part-") for file in files)
        return replace(given, unit="line" if is_one_file or is_from_hadoop else "file")


ScoringIteration.job_type = TFIDF
