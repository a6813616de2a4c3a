"""A run's intermediate files.

Each finished iteration has a manifest, named by a key that covers all that it depends on. So a
file that exists is never stale, and one that is being written has no name yet.
"""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, Generic, Protocol, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.storage.codec import decode, encode
from pipeline.core.storage.location import Location

Result = TypeVar("Result")

# File names in the workspace, and their sizes.
Files = dict[str, int]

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

    def scratch(self) -> Location:
        """A new name for something that no later run needs."""
        return self.root / _SCRATCH / uuid.uuid4().hex

    @contextmanager
    def create(self, name: str, written: Files) -> Iterator[BinaryIO]:
        """Write a file that appears whole or not at all, and add it to `written`.

        Two attempts at one task write the same bytes, so it does not matter which is last.
        """
        draft = self.scratch()
        with draft.create() as file:
            yield file
            size = file.tell()
        draft.move_to(self.root / name)
        written[name] = size

    def write_table(self, name: str, table: pa.Table) -> Files:
        """Write Parquet or Arrow, as the name's ending says."""
        written: Files = {}
        with self.create(name, written) as file:
            if name.endswith(".parquet"):
                pq.write_table(table, file, use_dictionary=False, store_schema=False)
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
            file.write(encode(manifest))

    def load(self, name: str, kind: Any = msgspec.Raw) -> Manifest[Any] | None:
        """None if the manifest is missing or cut short."""
        try:
            return decode((self.root / name).read_bytes(), Manifest[kind])
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None

    def manifests(self, iteration: str) -> list[str]:
        names = (entry.name for entry in self.root.entries())
        return sorted(n for n in names if n.startswith(f"{iteration}-") and n.endswith(".json"))

    def whole(self, holders: list[Holder]) -> list[Holder]:
        """Those whose files are all still whole."""
        wanted = {name: size for holder in holders for name, size in holder.files.items()}
        found = whole_files(self.root, wanted)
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


def whole_files(root: Location, files: Files) -> set[str]:
    """Those of `files` that are below `root` at their right size."""
    found = {
        f"{folder}/{entry.name}".removeprefix("/"): entry.version.size
        for folder in {name.rpartition("/")[0] for name in files}
        for entry in (root / folder if folder else root).entries()
    }
    return {name for name, size in files.items() if found.get(name) == size}


def is_whole(root: Location, files: Files) -> bool:
    return len(whole_files(root, files)) == len(files)
