"""What a TFIDF run publishes, from what its iterations made."""

from collections.abc import Iterable, Iterator
from typing import Any

from pipeline.core.storage.codec import encode
from pipeline.core.storage.layout import REJECTS, REPORT
from pipeline.core.storage.publishing import Publication
from pipeline.core.storage.workspace import Workspace
from pipeline.errors import UsageError
from pipeline.inputs.cursor import Remark
from pipeline.tfidf.report.page import render
from pipeline.tfidf.report.summary import summarise
from pipeline.tfidf.steps.corpus_counts import CorpusCounts
from pipeline.tfidf.steps.document_lengths import Lengths, describe_repeats
from pipeline.tfidf.steps.remarks import read_remarks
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
    account = counts.account
    units = account.notes.get("unit", []) + ["file"] * any(p.has_whole_files for p in counts.parts)
    stats = {
        "documents": lengths.documents,
        "tokens": lengths.tokens,
        "terms": scored.terms,
        "scores": scored.postings,
        "rejected": lengths.repeats + account.rejected,
        "columns": _columns(account.notes),
        "settings": settings | {"unit": counts.unit},
    }
    files: dict[str, Iterable[bytes]] = {
        REPORT: [render(stats, scored.highlights, lengths.histogram)]
    }
    if stats["rejected"]:
        files[REJECTS] = (encode(reject) + b"\n" for reject in _rejects(workspace, counts, lengths))
    summary = summarise(stats, sorted(units), scored.highlights)
    return Publication(stats, scored.files, files, summary, left_out=account.left_out)


def _columns(notes: dict[str, list[str]]) -> dict[str, list[str]]:
    """The tables' columns, by the use that was made of them."""
    pairs = [note.partition(" ")[::2] for note in notes.get("read", [])]
    uses = {
        "text": "--text-column",
        "id": "--id-column",
        "group": "--group-by",
        "kept": "--keep-columns",
    }
    found = {use: [name for by, name in pairs if by == option] for use, option in uses.items()}
    found["unread"] = [n for n in notes.get("unread", []) if n not in {name for _, name in pairs}]
    return {use: names for use, names in found.items() if names}


def _rejects(workspace: Workspace, counts: CorpusCounts, lengths: Lengths) -> Iterator[Remark]:
    for pack in counts.packs:
        for each in pack.remarks if pack.account.rejected else ():
            remarks = read_remarks(workspace, each.file, each.lines_before)
            yield from (remark for remark in remarks if remark.kind == "bad")
    parts = counts.parts
    for part, name in sorted(lengths.dropped.items()):
        positions = workspace.read_table(name)["position"].to_numpy()
        yield from describe_repeats(workspace, parts[part], positions)
