import bz2
import gzip
import lzma
from random import Random

import lz4.frame
import pytest
from backports import zstd

from pipeline.core.storage.input_file import InputFile
from pipeline.core.storage.urls import locate
from pipeline.errors import InputError
from pipeline.inputs import frames
from pipeline.inputs.spans import Span
from pipeline.inputs.streams import BrokenArchiveError, SpanReader, with_true_codec

TEXT = Random(1).randbytes(90_000).hex("\n", 20).encode()
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
    "lz4": lambda data: lz4.frame.compress(data, content_checksum=True),
}


def stored(path, data):
    path.write_bytes(data)
    return InputFile.at(str(path), path.name, locate(path).stat().version)


def read(file):
    return b"".join(SpanReader(Span(file), 50_000))


def streamed(data, window_log):
    """As from a pipe, where the size is not known, and so does not narrow the window."""
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: window_log})
    return packer.compress(data) + packer.flush()


@pytest.mark.parametrize("ending", PACKERS)
def test_every_frame_is_read_whatever_the_name(tmp_path, ending):
    data = b"".join(map(PACKERS[ending], [TEXT, b"", b"end\n"]))
    for name in (f"a.{ending}", "a.1", "a.gz-20270101", "b.gz"):
        assert read(with_true_codec(stored(tmp_path / name, data))) == TEXT + b"end\n"


@pytest.mark.parametrize("zeros", [4, 200_000])
@pytest.mark.parametrize("ending", PACKERS)
def test_padding_is_passed_over(tmp_path, ending, zeros):
    padded = PACKERS[ending](TEXT) + bytes(zeros)
    assert read(stored(tmp_path / f"a.{ending}", padded * 2)) == TEXT * 2


@pytest.mark.parametrize("ending", PACKERS)
def test_a_later_frame_that_is_cut_or_damaged_is_refused(tmp_path, ending):
    whole = PACKERS[ending](TEXT)
    broken = [whole[:3], whole[:500], whole[:-1], b"x" + whole[1:], b"a line of plain text\n"]
    broken += [whole[:40] + b"damage" + whole[46:], whole[:500] + bytes(len(whole))]
    for rest in broken:
        with pytest.raises(BrokenArchiveError, match="cut short or damaged"):
            read(stored(tmp_path / f"a.{ending}", whole + rest))


def test_a_window_is_refused_only_once_it_takes_too_much_memory(tmp_path, monkeypatch):
    assert read(stored(tmp_path / "a.zst", streamed(TEXT, 31))) == TEXT
    monkeypatch.setattr(frames, "_WINDOW_BITS", 17)
    narrow = streamed(TEXT, 17)
    assert read(stored(tmp_path / "a.zst", narrow + streamed(b"end", 31))) == TEXT + b"end"
    with pytest.raises(InputError, match="its xz window needs"):
        read(stored(tmp_path / "a.xz", lzma.compress(TEXT)))
    for wide in (streamed(TEXT, 18), zstd.compress(TEXT)):
        with pytest.raises(InputError, match=r"a\.zst: its zstd window needs .* Unpack it first"):
            read(stored(tmp_path / "a.zst", narrow + wide))
