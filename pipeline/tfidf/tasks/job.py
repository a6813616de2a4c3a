"""The TFIDF job."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from pipeline.core.storage.codec import encode
from pipeline.core.storage.layout import REJECTS, REPORT
from pipeline.core.tasks.base import Iteration
from pipeline.core.tasks.job import Job, Publication
from pipeline.errors import UsageError
from pipeline.inputs.cursor import Reject
from pipeline.tfidf.report.summary import summarise
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.steps.document_lengths import Lengths, describe_repeats
from pipeline.tfidf.steps.rejects import read_rejects
from pipeline.tfidf.tasks.iterations import DocumentLengths, Scores, TermCounts
from pipeline.tfidf.tasks.plan import CorpusPlan, CorpusTask


class TFIDF(CorpusTask, Job):
    """Scores every term of every document."""

    def last_iterations(self) -> list[Iteration[Any]]:
        return [self.other(Scores)]

    def publication(self) -> Publication:
        from pipeline.tfidf.report.page import render  # A run with nothing to do needs no Jinja.

        plan, scores = cast(CorpusPlan, self.plan), self.other(Scores)
        counts, lengths = self.other(TermCounts).result(), self.other(DocumentLengths).result()
        scored = scores.result()
        if not scored.terms:
            raise UsageError(
                "pruning leaves no terms. Lower --min-documents, or raise --max-share."
            )
        stats = {
            "documents": lengths.documents,
            "tokens": lengths.tokens,
            "terms": scored.terms,
            "scores": scored.postings,
            "rejected": lengths.repeats + sum(pack.rejected for pack in counts.packs),
            "settings": plan.settings,
        }
        report = render(stats, scored.highlights, lengths.histogram)
        files: dict[str, Iterable[bytes]] = {REPORT: [report]}
        if stats["rejected"]:
            files[REJECTS] = (encode(reject) + b"\n" for reject in self._rejects(counts, lengths))
        staged = plan.workspace.root / scores.folder()
        folders = {name: staged / name for name in ("scores", "terms", "documents")}
        formats = {plan.reading.format_of(file) for file in plan.files}
        return Publication(stats, folders, files, summarise(stats, formats, scored.highlights))

    def _rejects(self, counts: CorpusCounts, lengths: Lengths) -> Iterator[Reject]:
        workspace, parts = self.plan.workspace, counts.parts
        for pack in counts.packs:
            for rejects in pack.rejects:
                yield from read_rejects(workspace, rejects.file, rejects.lines_before)
        for part, name in sorted(lengths.dropped.items()):
            positions = workspace.read_table(name)["position"].to_numpy()
            yield from describe_repeats(workspace, parts[part], positions)
