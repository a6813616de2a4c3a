"""Map only: each log file's distinct URLs and their outcomes, kept for later runs to reuse."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import pyarrow as pa

from pipeline.core.arrays.batches import in_batches
from pipeline.core.keys import digest
from pipeline.core.step import Engine, Progress, Step
from pipeline.core.storage.file_list import FileList, LeftOut, with_fingerprints
from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.seals import Files
from pipeline.inputs.cutting import CutAt, cut_file
from pipeline.inputs.spans import Span, cost_of, pack_files
from pipeline.services.logs import traffic
from pipeline.services.logs.files import LogReader, LogReading
from pipeline.services.logs.rejects import Account
from pipeline.services.logs.rotation import ends_of, is_same_log, without_twins

_CHUNK_BYTES = 8 << 20
# What a W3C or CSV line means depends on the lines before it.
_CUT_AT: dict[str | None, CutAt] = {"parquet": "rows", "w3c": None, "csv": None, None: None}


@dataclass(frozen=True)
class Log:
    """One input file, or one span of it, as it was read."""

    file: InputFile
    start: int
    fingerprint: str
    account: Account
    files: Files


@dataclass(frozen=True)
class Logs:
    logs: list[Log]
    left_out: LeftOut = field(default_factory=LeftOut)

    @property
    def files(self) -> Files:
        return {name: seal for log in self.logs for name, seal in log.files.items()}

    @property
    def account(self) -> Account:
        return Account.join(log.account for log in self.logs)

    def describe(self) -> str:
        return f"{self.account.lines:,} lines in {len(self.logs):,} files"


@dataclass(frozen=True)
class ParseLogs(Step[list[Span], Log]):
    reading: LogReading
    settings: str
    block_bytes: int

    def map(self, spans: list[Span]) -> Iterator[Progress | Log]:
        for done, span in enumerate(spans):
            reader = LogReader(span, self.reading, min(self.block_bytes, _CHUNK_BYTES))
            name = f"traffic/{digest(self.settings, span.file.key, span.start, span.end)}.arrow"
            written: Files = {}
            with (
                self.workspace.create(name, written) as file,
                pa.ipc.new_file(file, traffic.SCHEMA) as writer,
            ):
                for requests in in_batches(reader, self.block_bytes // 2):
                    writer.write(traffic.from_requests(requests))
                    yield Progress((done + reader.share) / len(spans))
            mark = "" if span.start else ends_of(span.file)
            yield Log(span.file, span.start, mark, reader.account, written)

    def size_of(self, spans: list[Span]) -> int:
        return sum(
            cost_of(span.file)
            if span.file.compression
            else (span.end or span.file.size) - span.start
            for span in spans
        )


def read_logs(
    engine: Engine, step: ParseLogs, listed: FileList, earlier: list[Logs], split_bytes: int
) -> Logs:
    files, left_out = without_twins(list(listed))
    logs = _reuse(files, step.workspace.intact([log for each in earlier for log in each.logs]))
    unread = {file.key: file for file in files if file.key not in logs}
    items = []
    for pack in pack_files(
        engine.reachable(with_fingerprints(FileList.of(unread.values()))), split_bytes
    ):
        if len(pack) == 1:
            items += [[span] for span in _cut(pack[0], step.reading, split_bytes)]
        else:
            items.append([Span(file) for file in pack])
    spans = defaultdict(list)
    for span in sorted(engine.run(step, items), key=lambda span: span.start):
        spans[span.file.key].append(span)
    for key, own in spans.items():
        whole = Logs(own)
        logs[key] = Log(unread[key], 0, own[0].fingerprint, whole.account, whole.files)
    return Logs([logs[file.key] for file in files], left_out)


def _reuse(files: list[InputFile], earlier: list[Log]) -> dict[str, Log]:
    by_inode = defaultdict(list)
    for log in earlier:
        by_inode[log.file.version.inode, log.file.version.modified].append(log)
    return {
        file.key: replace(log, file=file)
        for file in files
        for log in by_inode[file.version.inode, file.version.modified]
        if is_same_log(file, log.file, log.fingerprint)
    }


def _cut(file: InputFile, reading: LogReading, split_bytes: int) -> list[Span]:
    log_format = reading.format_of(file) if cost_of(file) > split_bytes else None
    return cut_file(file, _CUT_AT.get(log_format, "lines"), reading.encoding, split_bytes)
