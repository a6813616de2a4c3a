"""What the readers had to say of their files: kept as JSON Lines for a rerun, and summed up."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import BinaryIO

import msgspec

from pipeline.core.storage.codec import encode
from pipeline.core.storage.file_list import LeftOut
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Workspace
from pipeline.inputs.cursor import Remark

_DECODER = msgspec.json.Decoder(Remark)
_MOST_UNREAD = 100


@dataclass
class Account:
    rejected: int = 0
    left_out: LeftOut = field(default_factory=LeftOut)
    notes: dict[str, list[str]] = field(default_factory=dict)  # by kind, in order, once each
    # By the kind of file that was left out: how many, their bytes, and the first one's advice.
    unscored: dict[str, tuple[int, int, str]] = field(default_factory=dict)

    @staticmethod
    def of(remark: Remark) -> "Account":
        if remark.kind == "bad":
            return Account(rejected=1)
        if remark.kind in ("unit", "read", "unread"):
            return Account(notes={remark.kind: [remark.reason]})
        account = Account(unscored={remark.kind: (1, remark.size, remark.advice)})
        account.left_out.add(remark.file, remark.reason)
        return account

    @staticmethod
    def join(accounts: Iterable["Account"]) -> "Account":
        whole = Account()
        for each in accounts:
            whole.include(each)
        return whole

    def include(self, other: "Account") -> None:
        self.rejected += other.rejected
        self.left_out.include(other.left_out)
        for kind, notes in other.notes.items():
            most = _MOST_UNREAD if kind == "unread" else None
            self.notes[kind] = sorted({*self.notes.get(kind, []), *notes})[:most]
        for kind, (count, size, advice) in other.unscored.items():
            before = self.unscored.get(kind, (0, 0, ""))
            self.unscored[kind] = before[0] + count, before[1] + size, before[2] or advice


class RemarksWriter(ExitStack):
    """Writes no file unless there is a remark."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__()
        self.written: Files = {}
        self.account = Account()
        self._creating = workspace.create(name, self.written)
        self._file: BinaryIO | None = None

    def add(self, remark: Remark) -> None:
        self._file = self._file or self.enter_context(self._creating)
        self._file.write(encode(remark) + b"\n")
        if remark.reason not in self.account.notes.get(remark.kind, ()):
            self.account.include(Account.of(remark))


def read_remarks(workspace: Workspace, name: str, lines_before: int = 0) -> Iterator[Remark]:
    with (workspace.root / name).open() as lines:
        for remark in map(_DECODER.decode, lines):
            yield msgspec.structs.replace(remark, line=remark.line + lines_before)
