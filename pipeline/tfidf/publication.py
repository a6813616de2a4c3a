"""What a TFIDF run publishes, from what its iterations made."""

from collections.abc import Iterable, Iterator
from typing import Any

from pipeline.core.storage.codec import encode
from pipeline.core.storage.layout import REJECTS, REPORT
from pipeline.core.storage.publishing import Publication
from pipeline.core.storage.workspace import Workspace
from pipeline.errors import UsageError
from pipeline.inputs.cursor import Reject
from pipeline.tfidf.report.page import render
from pipeline.tfidf.report.summary import summarise
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.steps.document_lengths import Lengths, describe_repeats
from pipeline.tfidf.steps.rejects import read_rejects
from pipeline.tfidf.steps.scores import Scored


def publish_corpus(
    workspace: Workspace,
    settings: dict[str, Any],
    counts: CorpusCounts,
    lengths: Lengths,
    scored: Scored,
) -> Publication:
    if not scored.terms:
        raise UsageError("pruning leaves no terms. Lower --min-documents, or raise --max-share.")
    stats = {
        "documents": lengths.documents,
        "tokens": lengths.tokens,
        "terms": scored.terms,
        "scores": scored.postings,
        "rejected": lengths.repeats + counts.rejected,
        "settings": settings | {"unit": counts.unit},
    }
    files: dict[str, Iterable[bytes]] = {
        REPORT: [render(stats, scored.highlights, lengths.histogram)]
    }
    if stats["rejected"]:
        files[REJECTS] = (encode(reject) + b"\n" for reject in _rejects(workspace, counts, lengths))
    return Publication(
        stats, scored.files, files, summarise(stats, counts.formats, scored.highlights)
    )


def _rejects(workspace: Workspace, counts: CorpusCounts, lengths: Lengths) -> Iterator[Reject]:
    for pack in counts.packs:
        for rejects in pack.rejects:
            yield from read_rejects(workspace, rejects.file, rejects.lines_before)
    parts = counts.parts
    for part, name in sorted(lengths.dropped.items()):
        positions = workspace.read_table(name)["position"].to_numpy()
        yield from describe_repeats(workspace, parts[part], positions)
