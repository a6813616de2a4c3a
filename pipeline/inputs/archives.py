"""The members of zip and tar archives, each as a file of its own."""

import io
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import IO, Any, BinaryIO, NamedTuple, Self

from pipeline.core.storage.input_file import InputFile, check_unchanged, open_input, readable
from pipeline.core.storage.local import Local
from pipeline.core.storage.location import Entry, Location, Version
from pipeline.errors import InputError
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.lakes import lake_kind
from pipeline.inputs.selection import why_not_input
from pipeline.inputs.spans import Span, spans_between
from pipeline.inputs.streams import BrokenArchiveError, Stream, is_damage

MOST_NESTED = 3
# Text seldom packs to under a twentieth, so an archive past both of these is no corpus.
_MOST_EXPANSION, _ALWAYS_ALLOWED = 200, 1 << 30
_MEMBER_COST = 4096
_HELD_BYTES = 8 << 20
_CHUNK_BYTES = 1 << 20
_ENCRYPTED = 1
_NO_FILE = "a link or a device in an archive"
_UNREADABLE = (zipfile.BadZipFile, OSError, ValueError, NotImplementedError)


class Member(InputFile, frozen=True):
    """A file that is unpacked for a moment: in memory, or else in a temporary file with no name."""

    inner: str | None = None  # its path in the outermost archive
    content: bytes = b""

    @property
    def location(self) -> Location:
        return _Unpacked(self)


class _Unpacked(Local):
    def __init__(self, member: Member) -> None:
        super().__init__(member.address)
        self._member = member

    def stat(self) -> Entry:
        return Entry(self.name, "file", self._member.version)

    def open(self) -> BinaryIO:
        return super().open() if self.url else io.BytesIO(self._member.content)


class Packed(NamedTuple):
    path: str
    size: int
    open: Callable[[], Any]
    fault: str | None = None  # why it cannot be read


class Allowance:
    """How much may still come out of one input file, the archives within it included."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._left = file, max(_ALWAYS_ALLOWED, _MOST_EXPANSION * file.size)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise InputError(
                f"{self._file.path} unpacks to over {_MOST_EXPANSION} times its size, which is the "
                "limit. If you trust it, unpack it yourself. If not, leave it out with --exclude."
            )


def inner_path(file: InputFile) -> str | None:
    return file.inner if isinstance(file, Member) else None


def members(cursor: Cursor, packed: Iterator[Packed], allowance: Allowance) -> Iterator[Member]:
    """Each lasts until the next is asked for. Those that are no input are left out."""
    archive, selection = cursor.span.file, cursor.reading.selection
    try:
        for each in packed:
            allowance.spend(each.size + _MEMBER_COST)
            names = [name for name in readable(each.path).split("/") if name not in ("", ".", "..")]
            name = f"{archive.name}/{(path := '/'.join(names))}"
            if kind := lake_kind(path):
                raise InputError(f"{archive.path} holds a table of {kind}. Unpack it first.")
            reasons = [*map(why_not_input, names), selection.why_not_member(name, path), each.fault]
            if reason := next(filter(None, reasons), None):
                cursor.note_left_out(name, reason)
                continue
            inner = "/".join(filter(None, [inner_path(archive), path]))
            with (
                each.open() as source,
                _held(_chunks(source), name, f"{archive.path}/{path}", inner) as member,
            ):
                yield member
    except Exception as error:
        if not is_damage(error):
            raise
        raise BrokenArchiveError(archive, error) from error


def zip_members(cursor: Cursor) -> Iterator[Packed]:
    """A span of a zip file is a range of its members."""
    span, cursor.counts_rows = cursor.span, True
    with open_input(span.file) as handle, zipfile.ZipFile(handle) as archive:
        _check_expansion(span.file, archive)
        for info in archive.infolist()[span.start : span.end]:
            if not info.is_dir():
                yield Packed(_name(info), info.file_size, partial(archive.open, info), _fault(info))
            cursor.reader.position += info.compress_size
    check_unchanged(span.file)


def _check_expansion(file: InputFile, archive: zipfile.ZipFile) -> None:
    Allowance(file).spend(sum(info.file_size for info in archive.infolist()))


def _name(info: zipfile.ZipInfo) -> str:
    """`zip` writes names in UTF-8 without saying so, and `zipfile` then takes them for DOS's."""
    with suppress(UnicodeError):
        return info.filename.encode("cp437").decode()
    return info.filename


def _fault(info: zipfile.ZipInfo) -> str | None:
    if info.flag_bits & _ENCRYPTED:
        return "encrypted"
    if stat.S_ISLNK(info.external_attr >> 16):
        return _NO_FILE
    known = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
    return None if info.compress_type in known else "packed by a method that only `unzip` reads"


def zip_spans(file: InputFile, split_bytes: int, cost_of: Callable[[str, int], int]) -> list[Span]:
    cuts, load = [], 0
    # The mapper reports any damage.
    with (
        suppress(*_UNREADABLE),
        open_input(file) as handle,
        zipfile.ZipFile(handle) as archive,
    ):
        for number, info in enumerate(archive.infolist()):
            if load >= split_bytes:
                cuts.append(number)
                load = 0
            load += cost_of(info.filename, info.file_size) + _MEMBER_COST
    return spans_between(file, cuts)


def check_zip_size(cursor: Cursor, handle: BinaryIO, most: int, fix: str) -> bool:
    """Rejects a zip-based document that is too large to hold. Its library reports any damage."""
    size = 0
    with suppress(*_UNREADABLE), zipfile.ZipFile(handle) as archive:
        _check_expansion(cursor.span.file, archive)
        size = sum(i.file_size for i in archive.infolist() if "/media/" not in i.filename)
    handle.seek(0)
    if size > most:
        cursor.reject(1, f"it unpacks to over the limit of {most >> 20:,} MiB", fix)
    return size <= most


class _CheckedHeader(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        """`tarfile` would take a damaged or missing header for the end of the archive."""
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from None


def tar_members(cursor: Cursor) -> Iterator[Packed]:
    stream = io.BufferedReader(Stream(cursor.reader), _CHUNK_BYTES)
    # Zeros end an archive, but `cat` may have joined another to it.
    while stream.peek(1):
        with tarfile.open(
            fileobj=stream, mode="r|", bufsize=512, tarinfo=_CheckedHeader
        ) as archive:
            while info := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if not info.isdir():
                    fault = None if info.isfile() else _NO_FILE
                    yield Packed(info.name, info.size, partial(archive.extractfile, info), fault)
        while (ahead := stream.peek(1)) and (zeros := len(ahead) - len(ahead.lstrip(b"\0"))):
            stream.read(zeros)


def decompressed(cursor: Cursor, allowance: Allowance) -> AbstractContextManager[Member]:
    """For a format that cannot be read from start to end."""

    def chunks() -> Iterator[bytes]:
        for chunk in cursor.reader:
            allowance.spend(len(chunk))
            yield chunk

    file = cursor.span.file
    return _held(chunks(), file.name, file.path, inner_path(file), codec="")


def _chunks(source: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(source.read, _CHUNK_BYTES), b"")


@contextmanager
def _held(
    chunks: Iterable[bytes], name: str, path: str, inner: str | None, codec: str | None = None
) -> Iterator[Member]:
    def member(size: int, address: str = "", content: bytes = b"") -> Member:
        version = Version(size, 0, 0, 0)
        return Member(name, path, version, address, codec=codec, inner=inner, content=content)

    source, held, size = iter(chunks), [], 0
    for chunk in source:
        held.append(chunk)
        if (size := size + len(chunk)) > _HELD_BYTES:
            with tempfile.TemporaryFile() as file:
                file.writelines(held)
                file.writelines(source)
                file.flush()
                yield member(file.tell(), f"/proc/self/fd/{file.fileno()}")
            return
    yield member(size, content=b"".join(held))
