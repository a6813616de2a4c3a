"""Map only: each log file's requests, kept for later runs to reuse."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from pipeline.core.arrays.batches import in_batches
from pipeline.core.keys import digest
from pipeline.core.step import Engine, Progress, Step
from pipeline.core.storage.file_list import FileList, LeftOut, with_fingerprints
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.seals import Files
from pipeline.inputs.cutting import cut_file
from pipeline.inputs.spans import Span, cost_of, pack_files
from pipeline.inputs.streams import with_true_codec
from pipeline.services.logs import notes
from pipeline.services.logs.files import LogReader, way_to_cut
from pipeline.services.logs.reading import LogReading
from pipeline.services.logs.rejects import Account
from pipeline.services.logs.rotation import ends_of, is_same_log, without_twins
from pipeline.services.traffic.requests import SCHEMA, Cut, Requests
from pipeline.services.traffic.window import Period, Window

_CHUNK_BYTES = 8 << 20

# With more files than this, small ones are read, and kept for the next run, in packs.
_MOST_KEPT_APART = 2048
# Then only so many files have their odd lines listed.
_MOST_ODD_FILES = 100


@dataclass(frozen=True)
class ToRead:
    """One span of a file, or a pack of small files."""

    key: str
    size: int
    path: str  # of its first file, for a cluster's error messages
    files: FileList
    start: int = 0
    end: int | None = None


@dataclass(frozen=True)
class Log:
    """One input file, one span of it or one pack, as it was read."""

    key: str
    start: int
    account: Account
    odd: list[tuple[InputFile, Account]]  # files with lines that gave no request
    files: Files
    periods: dict[str, Period]  # of each of those
    alone: InputFile | None = None  # known under a new name by its inode and fingerprint
    fingerprint: str = ""


@dataclass(frozen=True)
class Logs:
    logs: list[Log]
    left_out: LeftOut = field(default_factory=LeftOut)
    most_listed: int | None = None  # of the files with odd lines

    @property
    def files(self) -> Files:
        return {name: seal for log in self.logs for name, seal in log.files.items()}

    @property
    def account(self) -> Account:
        return Account.join(log.account for log in self.logs)

    @property
    def odd(self) -> list[tuple[InputFile, Account]]:
        return [each for log in self.logs for each in log.odd]

    @property
    def period(self) -> Period:
        return sum((period for log in self.logs for period in log.periods.values()), Period())

    def cuts(self, window: Window) -> list[Cut]:
        """A file that is all in the window is the same cut wherever that moves to."""
        return [
            Cut(name, log.files[name], Window() if inside == period else window)
            for log in self.logs
            for name, period in log.periods.items()
            if (inside := period.within(window)) or inside.untimed
        ]

    def stats(self, window: Window) -> dict[str, Any]:
        account, period = self.account, self.period
        said = [note.format(notes.counted(count)) for note, count in sorted(account.notes.items())]
        if period and period.untimed:
            left = "series/" if window == Window() else "the window"
            said.append(notes.UNTIMED.format(notes.counted(period.untimed), left))
        return {
            "rejected": account.unparsed + account.without_url,
            "server_messages": account.messages,
            "log_formats": sorted(account.formats),
            "notes": said,
        }

    def describe(self) -> str:
        return f"{self.account.lines:,} lines"


@dataclass(frozen=True)
class ParseLogs(Step[ToRead, Log]):
    reading: LogReading
    settings: str
    block_bytes: int

    def map(self, item: ToRead) -> Iterator[Progress | Log]:
        name = f"traffic/{digest(self.settings, item.key, item.start, item.end)}.arrow"
        written: Files = {}
        accounts, share, period = list[tuple[InputFile, Account]](), 0.0, Period()

        def requests() -> Iterator[pa.Table]:
            nonlocal share
            for done, file in enumerate(item.files):
                span = Span(file, item.start, item.end)
                reader = LogReader(span, self.reading, min(self.block_bytes, _CHUNK_BYTES))
                accounts.append((file, reader.account))
                for table in reader:
                    share = (done + reader.share) / item.files.count
                    yield table

        with (
            self.workspace.create(name, written) as out,
            pa.ipc.new_file(out, SCHEMA) as writer,
        ):
            for batch in in_batches(requests(), self.block_bytes // 2):
                if len(batch):
                    writer.write((kept := Requests.of(batch)).stored())
                    period += kept.period
                yield Progress(share)
        account = Account.join(own for _, own in accounts)
        if len(accounts) == 1:
            mark = "" if item.start else ends_of(accounts[0][0])
            yield Log(item.key, item.start, account, [], written, {name: period}, None, mark)
            return
        odd = [each for each in accounts if each[1].samples]
        worst = sorted(odd[_MOST_ODD_FILES:], key=lambda each: each[1].badness)[-1:]
        odd = odd[:_MOST_ODD_FILES] + worst
        yield Log(item.key, 0, replace(account, samples=[]), odd, written, {name: period})

    def size_of(self, item: ToRead) -> int:
        return item.size


def read_logs(
    engine: Engine, step: ParseLogs, listed: FileList, earlier: list[Logs], split_bytes: int
) -> Logs:
    files, left_out = without_twins(FileList.of(map(with_true_codec, listed)))
    is_few = files.count <= _MOST_KEPT_APART
    grouped = ([file] for file in files) if is_few else pack_files(files, split_bytes)
    packs = {digest([file.key for file in pack]): FileList.of(pack) for pack in grouped}
    logs = _reuse(packs, step.workspace.intact([log for each in earlier for log in each.logs]))
    unread = {key: pack for key, pack in packs.items() if key not in logs}
    copies = iter(engine.reachable(with_fingerprints(FileList.of(chain(*unread.values())))))
    items = []
    for key, pack in unread.items():
        reachable = FileList.of(own := list(islice(copies, pack.count)))
        spans = _cut(own[0], step.reading, split_bytes) if len(own) == 1 else [Span(own[0])]
        size = sum(map(cost_of, own)) // len(spans)
        items += [ToRead(key, size, own[0].path, reachable, s.start, s.end) for s in spans]
    read = defaultdict(list)
    for log in sorted(engine.run(step, items), key=lambda log: log.start):
        read[log.key].append(log)
    for key, own_spans in read.items():
        whole = Logs(own_spans)
        periods = {name: period for log in own_spans for name, period in log.periods.items()}
        logs[key] = replace(own_spans[0], account=whole.account, files=whole.files, periods=periods)
    named = [_named(logs[key], key, pack) for key, pack in packs.items()]
    return Logs(named, left_out, None if is_few else _MOST_ODD_FILES)


def _named(log: Log, key: str, pack: FileList) -> Log:
    if pack.count > 1:
        return log
    [file] = pack
    odd = [(file, log.account)] if log.account.samples else []
    return replace(log, key=key, alone=file, odd=odd)


def _reuse(packs: dict[str, FileList], earlier: list[Log]) -> dict[str, Log]:
    by_inode = defaultdict(list)
    for log in earlier:
        if log.alone:
            by_inode[log.alone.version.inode, log.alone.version.modified].append((log, log.alone))
    renamed = {
        key: log
        for key, pack in packs.items()
        for file in (pack if pack.count == 1 else ())
        for log, before in by_inode[file.version.inode, file.version.modified]
        if is_same_log(file, before, log.fingerprint)
    }
    return renamed | {log.key: log for log in earlier if log.key in packs}


def _cut(file: InputFile, reading: LogReading, split_bytes: int) -> list[Span]:
    cut_at = way_to_cut(file, reading) if cost_of(file) > split_bytes else None
    return cut_file(file, cut_at, reading.encoding, split_bytes)
