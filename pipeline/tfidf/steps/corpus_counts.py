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
from pipeline.inputs.spans import pack_files
from pipeline.tfidf.documents.cutting import cut_files
from pipeline.tfidf.documents.formats import cost_of
from pipeline.tfidf.steps.corpus_checks import check_corpus
from pipeline.tfidf.steps.group_counts import sum_groups
from pipeline.tfidf.steps.parts import Part
from pipeline.tfidf.steps.remarks import Account
from pipeline.tfidf.steps.reuse import Earlier
from pipeline.tfidf.steps.term_counts import Counted, CountTerms, Split


@dataclass(frozen=True)
class Remarks:
    file: str
    seal: Seal
    lines_before: int = 0


@dataclass(frozen=True)
class CountedPack:
    """The counts of one pack: a large file, or some small ones."""

    key: str
    parts: list[Part]
    inputs: FileList = field(default_factory=lambda: FileList.of([]))
    remarks: list[Remarks] = field(default_factory=list)
    account: Account = field(default_factory=Account)
    is_one_split: bool = False
    names: tuple[str, str] = ("", "")  # of its first file and its last

    @property
    def files(self) -> Files:
        return {p.file: p.seal for p in self.parts} | {r.file: r.seal for r in self.remarks}


@dataclass(frozen=True)
class CorpusCounts:
    settings: str  # a key for all but the input
    packs: list[CountedPack]
    unit: str = ""
    groups: list[Part] = field(default_factory=list)  # the packs' counts, added up by group

    def describe(self) -> str:
        return f"{sum(part.documents for part in self.parts if not part.fragment):,} documents"

    @property
    def account(self) -> Account:
        return Account.join(pack.account for pack in self.packs)

    @property
    def parts(self) -> list[Part]:
        return self.groups or [part for counted in self.packs for part in counted.parts]

    @property
    def files(self) -> Files:
        counted = {name: seal for pack in self.packs for name, seal in pack.files.items()}
        return counted | {part.file: part.seal for part in self.groups}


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
    counts = CorpusCounts(settings, packs, step.reading.unit)
    check_corpus(source, files, step.reading, counts.account, counts.parts)
    if not step.reading.group_by:
        return counts
    folder = f"groups-{digest([pack.key for pack in packs])}"
    groups = sum_groups(engine, step.workspace, folder, counts.parts, step.block_bytes)
    return replace(counts, groups=groups)


def _count_packs(
    engine: Engine, step: CountTerms, settings: str, files: FileList, earlier: list[CountedPack]
) -> list[CountedPack]:
    packs, finder = {counted.key: counted for counted in earlier}, _Finder(earlier)
    wanted, missing = [], []
    for pack in pack_files(files, step.part_bytes, cost_of):
        wanted.append(key := digest(settings, [file.key for file in pack]))
        if key not in packs:
            listed, cost = FileList.of(pack), sum(map(cost_of, pack))
            missing.append(
                Split(key, 0, listed.size + 1, cost + 1, pack[0].path, listed, finder.earlier(pack))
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
                found.append(Earlier(FileList.of(same), pack.parts, [r.file for r in pack.remarks]))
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
    cut = cut_files(engine, step.workspace, [*alone.values()], step.reading, step.part_bytes)
    for split in splits:
        if split.pack not in alone:
            yield split
        for number, span in enumerate(
            spans := cut[alone[split.pack]] if split.pack in alone else []
        ):
            size, cost = split.size // len(spans) + 1, split.cost // len(spans) + 1
            yield replace(
                split, number=number, size=size, cost=cost, start=span.start, end=span.end
            )


def _join_splits(key: str, pack: FileList, spans: list[Counted]) -> CountedPack:
    """A span numbers its rows and lines from 1, not knowing how many came before it."""
    parts, remarks = [], []
    rows = lines = 0
    spans = sorted(spans, key=lambda span: span.number)
    for span in spans:
        parts += [replace(part, rows_before=rows, lines_before=lines) for part in span.parts]
        remarks += [Remarks(name, seal, lines) for name, seal in span.remarks.items()]
        rows += span.rows
        lines += span.lines
    account = Account.join(span.account for span in spans)
    first, *others = (file.name for file in pack)
    names = first, max(others, default=first)
    return CountedPack(key, parts, pack, remarks, account, len(spans) == 1, names)
