"""Running iteration 1 over a corpus, on just the files that no earlier run has counted."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from pipeline.core.keys import digest
from pipeline.core.step import Engine
from pipeline.core.storage.file_list import FileList, with_fingerprints
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.seals import Files, Seal
from pipeline.errors import InputError
from pipeline.inputs.cutting import cut_files
from pipeline.inputs.spans import pack_files
from pipeline.tfidf.documents.rows import document_columns
from pipeline.tfidf.steps.parts import Part
from pipeline.tfidf.steps.reuse import Earlier
from pipeline.tfidf.steps.term_counts import Counted, CountTerms, Split


@dataclass(frozen=True)
class Rejects:
    file: str
    seal: Seal
    lines_before: int = 0


@dataclass(frozen=True)
class CountedPack:
    """The counts of one pack: a large file, or some small ones."""

    key: str
    parts: list[Part]
    inputs: FileList = field(default_factory=lambda: FileList.of([]))
    rejects: list[Rejects] = field(default_factory=list)
    rejected: int = 0
    is_one_split: bool = False
    names: tuple[str, str] = ("", "")  # of its first file and its last

    @property
    def files(self) -> Files:
        return {p.file: p.seal for p in self.parts} | {r.file: r.seal for r in self.rejects}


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
        return {name: seal for counted in self.packs for name, seal in counted.files.items()}


def count_corpus(
    engine: Engine,
    step: CountTerms,
    settings: str,
    source: str,
    files: FileList,
    earlier: list[CorpusCounts],
) -> CorpusCounts:
    same = (counts.packs for counts in earlier if counts.settings == settings)
    reusable = step.workspace.intact([pack for packs in same for pack in packs])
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
    engine: Engine, step: CountTerms, settings: str, files: FileList, earlier: list[CountedPack]
) -> list[CountedPack]:
    packs, finder = {counted.key: counted for counted in earlier}, _Finder(earlier)
    wanted, missing = [], []
    for pack in pack_files(files, step.part_bytes):
        wanted.append(key := digest(settings, [file.key for file in pack]))
        if key not in packs:
            listed = FileList.of(pack)
            missing.append(
                Split(key, 0, listed.size + 1, pack[0].path, listed, finder.earlier(pack))
            )
    receipts = defaultdict(list)
    for receipt in engine.run(step, list(_cut(engine, step, _reachable(engine, missing)))):
        receipts[receipt.pack].append(receipt)
    packs |= {
        each.pack: _join_splits(each.pack, each.files, receipts[each.pack]) for each in missing
    }
    return [packs[key] for key in wanted]


class _Finder:
    """Finds unchanged files in earlier packs, without holding the names of all their files."""

    def __init__(self, earlier: list[CountedPack]) -> None:
        whole = (pack for pack in earlier if pack.is_one_split)
        self._packs = sorted(whole, key=lambda pack: pack.names[1])

    def earlier(self, files: list[InputFile]) -> list[Earlier]:
        start = bisect_left(self._packs, files[0].name, key=lambda pack: pack.names[1])
        later = (self._packs[place] for place in range(start, len(self._packs)))
        unfound, found = {file.key for file in files} if self._packs else set(), []
        for pack in takewhile(lambda pack: pack.names[0] <= files[-1].name, later):
            if same := [file for file in pack.inputs if file.key in unfound]:
                unfound -= {file.key for file in same}
                found.append(Earlier(FileList.of(same), pack.parts, [r.file for r in pack.rejects]))
        return found


def _reachable(engine: Engine, splits: list[Split]) -> list[Split]:
    def marked(split: Split) -> Iterator[tuple[InputFile, bool]]:
        reused = {file.name for earlier in split.earlier for file in earlier.files}
        return ((file, file.name not in reused) for file in split.files)

    unread = FileList.of(file for split in splits for file, is_new in marked(split) if is_new)
    copies = iter(engine.reachable(with_fingerprints(unread)))
    return [
        replace(split, files=FileList.of(next(copies) if new else f for f, new in marked(split)))
        for split in splits
    ]


def _cut(engine: Engine, step: CountTerms, splits: list[Split]) -> Iterator[Split]:
    alone = {s.pack: next(iter(s.files)) for s in splits if s.files.count == 1 and not s.earlier}
    columns, reading = document_columns(step.reading), step.reading
    cut = cut_files(engine, step.workspace, [*alone.values()], reading, columns, step.part_bytes)
    for split in splits:
        if split.pack not in alone:
            yield split
        for number, span in enumerate(
            spans := cut[alone[split.pack]] if split.pack in alone else []
        ):
            size = split.size // len(spans) + 1
            yield replace(split, number=number, size=size, start=span.start, end=span.end)


def _join_splits(key: str, pack: FileList, spans: list[Counted]) -> CountedPack:
    """A span numbers its rows and lines from 1, not knowing how many came before it."""
    parts, rejects = [], []
    rows = lines = 0
    for span in sorted(spans, key=lambda span: span.number):
        parts += [replace(part, rows_before=rows, lines_before=lines) for part in span.parts]
        rejects += [Rejects(name, seal, lines) for name, seal in span.rejects.items()]
        rows += span.rows
        lines += span.lines
    rejected = sum(span.rejected for span in spans)
    first, *others = (file.name for file in pack)
    names = first, max(others, default=first)
    return CountedPack(key, parts, pack, rejects, rejected, len(spans) == 1, names)
