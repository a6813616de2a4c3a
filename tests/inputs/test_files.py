import gzip
import lzma
import os
import resource
import shutil

import pyarrow as pa
import pytest

from pipeline.errors import InputError
from tests.support.jobs import command, score


@pytest.fixture
def tree(tmp_path):
    names = ["a.txt", "b [1].md", "_index.md", "in/c.txt", "in/deep/d.txt"]
    for name in [*names, "_SUCCESS", ".hidden", ".git/config", "in/.c.txt.crc", "_temporary/x"]:
        (file := tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text("one\ntwo")
    return tmp_path / "corpus"


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("", ["_index.md", "a.txt", "b [1].md", "in/c.txt", "in/deep/d.txt"]),
        ("*.txt", ["a.txt"]),
        ("**/*.txt", ["a.txt", "in/c.txt", "in/deep/d.txt"]),
        ("in/*", ["c.txt", "deep/d.txt"]),
        ("*/deep/?.txt", ["in/deep/d.txt"]),
        ("b [1].md", ["b [1].md:1", "b [1].md:2"]),
    ],
)
def test_folders_and_globs(tree, tmp_path, path, names):
    (tree / "in" / "deep" / "loop").symlink_to(tree / "in" / "deep")
    assert [doc for doc, _ in score(tree / path, tmp_path / "out").documents] == names


def test_hadoop_output_is_read_by_line(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ["part-00000", "part-00001", "_SUCCESS", "_meta.json"]:
        (tmp_path / "in" / name).write_text("word\n")
    assert score(tmp_path / "in", tmp_path / "out").documents == [
        ("part-00000:1", 1),
        ("part-00001:1", 1),
    ]


def test_only_lf_and_crlf_end_a_line(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffa\rb\x0cc\u2028d\x85e\r\n\u00a0\r\nf".encode())
    assert score(tmp_path / "a.txt", tmp_path / "out").documents == [("a.txt:1", 5), ("a.txt:3", 1)]


def test_an_empty_file_is_an_empty_document_and_any_name_will_do(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "100%.txt").write_text("")
    (tmp_path / "in" / os.fsdecode(b"caf\xe9.txt")).write_text("word")
    assert score(tmp_path / "in", tmp_path / "out").documents == [
        ("100%.txt", 0),
        ("caf\\xe9.txt", 1),
    ]


@pytest.mark.parametrize("unit", ["line", "file"])
@pytest.mark.parametrize(
    ("extension", "codec"),
    [("gz", "gzip"), ("bz2", "bz2"), ("zst", "zstd"), ("lz4", "lz4"), ("xz", None)],
)
def test_archives_whole_and_cut_short(tmp_path, extension, codec, unit):
    file = tmp_path / f"a.txt.{extension}"
    with pa.output_stream(file, compression=codec) if codec else lzma.open(file, "w") as stream:
        stream.write("".join(f"w{n}\n" for n in range(2000)).encode())
    file.write_bytes(file.read_bytes() * 2)  # as `cat` joins them
    assert score(file, tmp_path / "out", unit=unit).stats["tokens"] == 4000
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=rf"a\.txt\.{extension}:\d+: .*cut short"):
        score(file, tmp_path / "out", unit=unit)


@pytest.mark.parametrize("sizes", [{}, {"block_size": 400, "split_size": 100}])
@pytest.mark.parametrize("unit", ["line", "file"])
def test_undecodable_bytes_are_found_by_line(tmp_path, unit, sizes):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_bytes(b"fine words\n" * 90 + b"caf\xe9\n" + b"more\n")
    (tmp_path / "in" / "b.txt").write_text("good")
    (tmp_path / "in" / "c.txt").write_bytes(b"\xff\0\0\1")
    with pytest.raises(InputError, match=r"a\.txt:91: not utf-8.*--encoding"):
        score(tmp_path / "in", tmp_path / "out", unit=unit, **sizes)
    result = score(tmp_path / "in", tmp_path / "out", unit=unit, on_bad_record="skip", **sizes)
    assert result.rejects == [("a.txt", 91), ("c.txt", 1)]
    assert result.stats["documents"] == (92 if unit == "line" else 1)


def test_the_job_never_reads_its_own_output(tree):
    first = score(tree, tree / "results").contents()
    assert score(tree, tree / "results", force=True).contents() == first
    shutil.rmtree(tree / "results" / "_pipeline")
    assert score(tree, tree, work_dir=tree).contents() == first
    assert score(tree, tree, force=True).contents() == first


@pytest.mark.parametrize(
    ("name", "opening", "filler", "limit"),
    [
        ("a.jsonl.gz", b'{"text": "', b"word ", "64 MiB"),
        ("a.csv.gz", b'text\n"', b"word\n", "64 MiB"),
        ("a.txt.gz", b"", b"x", "16 MiB"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, name, opening, filler, limit):

    four_gigabytes = gzip.compress(filler * ((16 << 20) // len(filler))) * 256
    (tmp_path / name).write_bytes(gzip.compress(opening) + four_gigabytes)
    cap = (2 << 30, 2 << 30)
    done = command(
        "TFIDF",
        "--corpus",
        name,
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, cap),
    )
    assert done.returncode == 3
    assert limit in done.stderr
