"""Each stored file's size and checksum, taken as it is written and checked before it is used."""

import io
import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from xxhash import xxh3_64, xxh3_64_hexdigest

from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Location

PAGE_BYTES = 1 << 20
_DIGITS = 16
_THREADS = 4


class Seal(NamedTuple):
    size: int
    checksum: str  # of the whole, or of each page in turn for a file that is read only in places

    def fits_page(self, number: int, data: Any) -> bool:
        return self.checksum[number * _DIGITS : (number + 1) * _DIGITS] == checksum(data)


# By each file's name in its folder.
Files = dict[str, Seal]


def checksum(data: Any) -> str:
    return xxh3_64_hexdigest(data)


class Sealer(io.RawIOBase):
    """Passes bytes on to `file`, if there is one."""

    def __init__(self, file: BinaryIO | None, by_page: bool = False) -> None:
        self._file, self._by_page = file, by_page
        self._hashes, self._size = [xxh3_64()], 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        while self._by_page and len(rest) > (room := len(self._hashes) * PAGE_BYTES - self._size):
            self._hashes[-1].update(rest[:room])
            self._hashes.append(xxh3_64())
            rest, self._size = rest[room:], self._size + room
        self._hashes[-1].update(rest)
        self._size += len(rest)
        if self._file:
            self._file.write(whole)
        return len(whole)

    def seal(self) -> Seal:
        return Seal(self._size, "".join(each.hexdigest() for each in self._hashes))


def fits(file: BinaryIO, seal: Seal) -> bool:
    sealer, page = Sealer(None, by_page=len(seal.checksum) > _DIGITS), bytearray(PAGE_BYTES // 4)
    while size := file.readinto(page):  # type: ignore[attr-defined]
        sealer.write(memoryview(page)[:size])
    return sealer.seal() == seal


def of_right_size(root: Location, files: Files, unchanged_since: float = math.inf) -> Files:
    found = {
        f"{folder}/{entry.name}".removeprefix("/"): entry.version.size
        for folder in {name.rpartition("/")[0] for name in files}
        for entry in (root / folder if folder else root).entries()
        if entry.version.changed <= unchanged_since
    }
    return {name: seal for name, seal in files.items() if found.get(name) == seal.size}


def intact_files(root: Location, files: Files) -> set[str]:
    """HDFS checks its own blocks as they are read, and holds more than one machine could check."""
    sized = of_right_size(root, files)
    if not isinstance(root, Local):
        return set(sized)

    def check(names: Iterable[str]) -> list[str]:
        return [name for name in names if _is_intact(root / name, sized[name])]

    if sum(seal.size for seal in sized.values()) < 32 * PAGE_BYTES:
        return set(check(sized))
    with ThreadPoolExecutor(_THREADS) as threads:
        return set().union(*threads.map(check, (list(sized)[n::_THREADS] for n in range(_THREADS))))


def are_intact(root: Location, files: Files) -> bool:
    return len(intact_files(root, files)) == len(files)


def _is_intact(location: Location, seal: Seal) -> bool:
    """Results of the first release have no checksums."""
    with suppress(FileNotFoundError), location.open() as file:
        return not seal.checksum or fits(file, seal)
    return False
