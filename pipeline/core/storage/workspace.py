"""A run's intermediate files.

Each finished iteration has a manifest, named by a key that covers all that it depends on. So a
file that exists is never stale, and one that is being written has no name yet.
"""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, Generic, Protocol, TypeVar, cast

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.layout import is_part
from pipeline.core.storage.location import Location
from pipeline.core.storage.readers import OWNER, Readers
from pipeline.core.storage.seals import Files, Sealer, checksum, intact_files

Result = TypeVar("Result")

_SCRATCH = "tmp"


class HasFiles(Protocol):
    @property
    def files(self) -> Files: ...


Holder = TypeVar("Holder", bound=HasFiles)


@dataclass(frozen=True)
class Manifest(Generic[Result]):
    files: Files
    result: Result
    stamp: str = ""  # tells one making from the next


@dataclass(frozen=True)
class Workspace:
    root: Location
    readers: Readers = OWNER

    def scratch(self) -> Location:
        """A new name for something that no later run needs."""
        return self.root / _SCRATCH / uuid.uuid4().hex

    @contextmanager
    def create(self, name: str, written: Files, by_page: bool = False) -> Iterator[BinaryIO]:
        """Write a file that appears whole or not at all, and add it to `written`.

        Two attempts at one task write the same bytes, so it does not matter which is last.
        """
        draft = self.scratch()
        with draft.create(self.readers) as file:
            yield cast(BinaryIO, sealer := Sealer(file, by_page))
        if is_part(name.rpartition("/")[2]):
            draft.sync(wait=False)  # so that publishing has little to wait for
        draft.move_to(self.root / name)
        written[name] = sealer.seal()

    def write_table(self, name: str, table: pa.Table, by_page: bool = False) -> Files:
        """Write Parquet or Arrow, as the name's ending says."""
        written: Files = {}
        with self.create(name, written, by_page) as file:
            if name.endswith(".parquet"):
                pq.write_table(table, file, use_dictionary=False)
            else:
                with pa.ipc.new_file(file, table.schema) as writer:
                    writer.write(table)
        return written

    def read_table(self, name: str) -> pa.Table:
        with (self.root / name).open_arrow() as file:
            if name.endswith(".parquet"):
                return pq.ParquetFile(file).read(use_threads=False)
            return pa.ipc.open_file(file).read_all()

    def save(self, name: str, manifest: Manifest[Any]) -> None:
        with self.create(name, {}) as file:
            body = encode(manifest)[1:]
            file.writelines([_opening(body), body])

    def load(self, name: str, kind: Any = msgspec.Raw) -> Manifest[Any] | None:
        """None if the manifest is missing or damaged."""
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            data = (self.root / name).read_bytes()
            if data.startswith(_opening(memoryview(data)[data.index(b",") + 1 :])):
                return decode(data, Manifest[kind])
        return None

    def manifests(self, iteration: str) -> list[str]:
        names = (entry.name for entry in self.root.entries())
        return sorted(n for n in names if n.startswith(f"{iteration}-") and n.endswith(".json"))

    def intact(self, holders: list[Holder]) -> list[Holder]:
        """Those whose files are all still as they were written."""
        wanted = {name: seal for holder in holders for name, seal in holder.files.items()}
        found = intact_files(self.root, wanted)
        return [holder for holder in holders if found >= holder.files.keys()]

    def clear_scratch(self) -> None:
        (self.root / _SCRATCH).remove()

    def keep_only(self, manifests: Iterable[str]) -> None:
        """Delete all but these manifests and the files that they name."""
        kept = set()
        for name in manifests:
            if manifest := self.load(name):
                kept |= {name, *manifest.files}
        folders = {name.partition("/")[0] for name in kept}
        for entry in self.root.entries():
            if entry.name not in folders:
                (self.root / entry.name).remove()
        for name, _ in list(self.root.walk()):
            if name not in kept:
                (self.root / name).remove()


def _opening(body: bytes | memoryview) -> bytes:
    """A manifest's first key is a checksum of the rest."""
    return b'{"checksum":"%s",' % checksum(body).encode()
