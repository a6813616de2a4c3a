"""The records that `--on-bad-record skip` leaves out, as JSON Lines."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import BinaryIO

from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.seals import Files
from pipeline.core.storage.workspace import Workspace
from pipeline.inputs.cursor import Reject


class RejectsWriter(ExitStack):
    """Writes no file unless there is a reject."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__()
        self.written: Files = {}
        self.count = 0
        self._creating = workspace.create(name, self.written)
        self._file: BinaryIO | None = None

    def add(self, reject: Reject) -> None:
        self._file = self._file or self.enter_context(self._creating)
        self._file.write(encode(reject) + b"\n")
        self.count += 1

    def extend(self, rejects: Iterable[Reject]) -> None:
        for reject in rejects:
            self.add(reject)


def read_rejects(workspace: Workspace, name: str, lines_before: int = 0) -> Iterator[Reject]:
    with (workspace.root / name).open() as lines:
        for line in lines:
            reject = decode(line, Reject)
            yield replace(reject, line=reject.line + lines_before)
