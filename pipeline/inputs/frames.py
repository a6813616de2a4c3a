"""Decompressing a file's frames, one after another.

The libraries' own `open` will not do. Those of xz and bz2 take a damaged frame for the end of the
file, that of gzip drops what comes before a cut, and none of them bounds its memory.
"""

import bz2
import lzma
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from backports import zstd
from isal import igzip_lib
from lz4.frame import LZ4FrameDecompressor

from pipeline.core.storage.input_file import InputFile
from pipeline.errors import InputError

_READ_BYTES, _PIECE_BYTES = 1 << 17, 1 << 18
# A decoder keeps a window of its output in memory: 128 MiB for `zstd --long`, and 64 for `xz -9`.
_WINDOW_BITS = 28
_DECODERS: dict[str | None, Callable[[], Any]] = {
    "gzip": partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_GZIP),
    "bz2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
    "zstd": partial(
        zstd.ZstdDecompressor, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
    "lz4": LZ4FrameDecompressor,
}


def decompressed(handle: BinaryIO, file: InputFile) -> Iterator[bytes]:
    """Raises EOFError if the file is cut short, and the library's own error if it is damaged."""
    if (data := handle.read(_READ_BYTES)).startswith(b"\0"):  # as a crash leaves a new file
        raise EOFError("it begins with zeros")
    while data := data or handle.read(_READ_BYTES):
        if not (data := data.lstrip(b"\0")):  # Tapes and preallocation pad with zeros.
            continue
        data += handle.read(_READ_BYTES if len(data) < 4096 else 0)  # so that it has a whole header
        decoder = _DECODERS[file.compression]()
        room = 1 << _WINDOW_BITS if _has_wide_window(data, file.compression) else math.inf
        while not decoder.eof:
            if decoder.needs_input and not (data := data or handle.read(_READ_BYTES)):
                raise EOFError("it ends inside a frame")
            piece, data = decoder.decompress(data, _PIECE_BYTES), b""
            if (room := room - len(piece)) < 0:  # A window takes memory only as it fills.
                raise InputError(
                    f"{file.path}: its {file.compression} window needs more than the limit of "
                    f"{1 << _WINDOW_BITS >> 20} MiB of memory. Unpack it first."
                )
            yield piece
        data = decoder.unused_data


def _has_wide_window(header: bytes, codec: str | None) -> bool:
    if codec == "zstd":  # RFC 8878, 3.1.1.1. The window of a single segment is all of it.
        flags, window = header[4:6].ljust(2)
        return bool(flags & 0x20) or 10 + (window >> 3) > _WINDOW_BITS
    if codec == "xz":
        try:
            lzma.LZMADecompressor(memlimit=(1 << _WINDOW_BITS) + (1 << 20)).decompress(header, 1)
        except lzma.LZMAError:
            return True
    return False
