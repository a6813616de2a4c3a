"""Running iteration 1 over a corpus, on just the files that no earlier run has counted."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from pipeline.core.keys import digest
from pipeline.core.step import Engine
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.workspace import Files
from pipeline.errors import InputError
from pipeline.inputs.cutting import cut_files
from pipeline.inputs.spans import Span, pack_files
from pipeline.tfidf.documents.rows import document_columns
from pipeline.tfidf.steps.parts import Part
from pipeline.tfidf.steps.reuse import Earlier
from pipeline.tfidf.steps.term_counts import Counted, CountTerms, Split


@dataclass(frozen=True)
class Rejects:
    file: str
    size: int
    lines_before: int = 0


@dataclass(frozen=True)
class CountedPack:
    """The counts of one pack: a large file, or some small ones."""

    key: str
    parts: list[Part]
    inputs: list[str] = field(default_factory=list)  # each file's key
    rejects: list[Rejects] = field(default_factory=list)
    rejected: int = 0
    is_one_split: bool = False

    @property
    def files(self) -> Files:
        return {p.file: p.size for p in self.parts} | {r.file: r.size for r in self.rejects}


@dataclass(frozen=True)
class CorpusCounts:
    settings: str  # a key for all but the input
    packs: list[CountedPack]
    unit: str = ""
    formats: list[str] = field(default_factory=list)

    def describe(self) -> str:
        return f"{sum(part.documents for part in self.parts if not part.fragment):,} documents"

    @property
    def rejected(self) -> int:
        return sum(pack.rejected for pack in self.packs)

    @property
    def parts(self) -> list[Part]:
        return [part for counted in self.packs for part in counted.parts]

    @property
    def files(self) -> Files:
        return {name: size for counted in self.packs for name, size in counted.files.items()}


def count_corpus(
    engine: Engine,
    step: CountTerms,
    settings: str,
    source: str,
    files: list[InputFile],
    earlier: list[CorpusCounts],
) -> CorpusCounts:
    same = (counts.packs for counts in earlier if counts.settings == settings)
    reusable = step.workspace.whole([pack for packs in same for pack in packs])
    packs = _count_packs(engine, step, settings, files, reusable)
    formats = sorted({step.reading.format_of(file) for file in files})
    counts = CorpusCounts(settings, packs, step.reading.unit, formats)
    if not counts.parts and counts.rejected:
        raise InputError(
            f"{source} has no good records: {counts.rejected:,} were skipped. "
            "Run without --on-bad-record skip to see why."
        )
    if not counts.parts:
        raise InputError(f"{source} is empty: it has no documents. Name one that has text.")
    if not any(part.terms for part in counts.parts):
        raise InputError(
            f"{source} has no words: every document is empty. "
            "Check the text column, the token pattern and the stop words."
        )
    return counts


def _count_packs(
    engine: Engine,
    step: CountTerms,
    settings: str,
    files: list[InputFile],
    earlier: list[CountedPack],
) -> list[CountedPack]:
    wanted = {
        digest(settings, [file.key for file in pack]): pack
        for pack in pack_files(files, step.part_bytes)
    }
    packs = {counted.key: counted for counted in earlier}
    packed = {key: counted for counted in earlier if counted.is_one_split for key in counted.inputs}
    missing = {key: pack for key, pack in wanted.items() if key not in packs}
    unread = [file for pack in missing.values() for file in pack if file.key not in packed]
    reachable = {file.key: file for file in engine.reachable(unread)}
    alone = [reachable[p[0].key] for p in missing.values() if len(p) == 1 and p[0].key in reachable]
    columns = document_columns(step.reading)
    cut = cut_files(engine, step.workspace, alone, step.reading, columns, step.part_bytes)

    splits = []
    for key, pack in missing.items():
        pack = [reachable.get(file.key, file) for file in pack]
        size = max(sum(file.size for file in pack), 1)
        if spans := cut.get(pack[0]):
            splits += [
                Split(key, n, size // len(spans) + 1, [span]) for n, span in enumerate(spans)
            ]
        else:
            splits.append(
                Split(key, 0, size, [Span(file) for file in pack], _earlier(pack, packed))
            )
    receipts = defaultdict(list)
    for receipt in engine.run(step, splits):
        receipts[receipt.pack].append(receipt)
    packs |= {key: _join_splits(key, pack, receipts[key]) for key, pack in missing.items()}
    return [packs[key] for key in wanted]


def _earlier(pack: list[InputFile], packed: dict[str, CountedPack]) -> list[Earlier]:
    found: dict[str, Earlier] = {}
    for file in pack:
        if counted := packed.get(file.key):
            if counted.key not in found:
                found[counted.key] = Earlier(
                    [], counted.parts, [each.file for each in counted.rejects]
                )
            found[counted.key].files.append(file.name)
    return list(found.values())


def _join_splits(key: str, pack: list[InputFile], spans: list[Counted]) -> CountedPack:
    """A span numbers its rows and lines from 1, not knowing how many came before it."""
    parts, rejects = [], []
    rows = lines = 0
    for span in sorted(spans, key=lambda span: span.number):
        parts += [replace(part, rows_before=rows, lines_before=lines) for part in span.parts]
        rejects += [Rejects(name, size, lines) for name, size in span.rejects.items()]
        rows += span.rows
        lines += span.lines
    rejected = sum(span.rejected for span in spans)
    return CountedPack(key, parts, [file.key for file in pack], rejects, rejected, len(spans) == 1)
