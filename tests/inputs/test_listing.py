"""Every input file is read, in one version, or is counted as left out."""

import gzip
import os
import subprocess
from pathlib import Path
from random import Random

import pytest

from pipeline.core.storage.urls import locate
from pipeline.errors import InputError
from pipeline.inputs.listing import list_input
from pipeline.inputs.streams import SpanReader
from tests.services.support import SAMPLE, find
from tests.support.jobs import Published, command, score

LOG = SAMPLE.read_bytes()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fill(*names):
    for file in (Path("in", name) for name in names):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("some words")


def test_a_users_files_are_read_whatever_they_are_named():
    names = ["_headers", "_index.md", "part-1.md", "report.html", "scores/a", "stats.json"]
    fill(*names)
    results = score("in", "out", format="text")
    assert [doc for doc, _ in results.documents] == names
    assert results.stats["left_out"] == {"count": 0, "reasons": {}, "files": []}


def test_what_is_left_out_is_counted_with_its_reason():
    fill("a", ".git/x", "b-luigi-tmp-961043158", "sub/_SUCCESS", "sub/c")
    Path("in/sub/up").symlink_to("..")
    score("in/a", "in/other")
    done = command("TFIDF", "--corpus", "in", "--out", "in/out", cwd=".")
    assert "Left out 10 files: see left_out in stats.json" in done.stdout
    first = Published("in/out")
    assert [doc for doc, _ in first.documents] == ["a", "sub/c"]
    reasons = {each["file"]: each["reason"] for each in first.stats["left_out"]["files"]}
    assert reasons[".git"] == "hidden"
    assert reasons["b-luigi-tmp-961043158"] == "still being written"
    assert reasons["sub/up"] == "a link to a folder above it"
    assert reasons["other/report.html"] == "a result of this pipeline"
    assert score("in", "in/out", force=True).stats == first.stats
    fill("sub/.new")
    assert score("in", "in/out").stats["left_out"]["count"] == 11
    Path("in/sub/up").unlink()
    assert score("in/**/*", "glob").stats["left_out"]["reasons"]["hidden"] == 2


def test_a_folder_with_nothing_to_read_says_what_it_left_out():
    fill(".a", ".b")
    with pytest.raises(InputError, match="2 left out: hidden"):
        score("in", "out")


def test_mounts_whose_folders_have_the_same_inodes():
    for mount in ("in", "in/inner"):
        Path(mount).mkdir()
        if subprocess.run(["mount", "-ttmpfs", "tmpfs", mount], capture_output=True).returncode:
            pytest.skip("needs the right to mount a small file system")
    try:
        fill("a", "inner/b")
        assert [doc for doc, _ in score("in", "out").documents] == ["a", "inner/b"]
    finally:
        subprocess.run(["umount", "--lazy", "in"], check=True)


@pytest.mark.parametrize("pattern", ["in", "in/**/a*", "in/*"])
def test_files_come_once_each_in_order_of_name(pattern):
    random = Random(0)
    paths = ("/".join(random.choices(["a", "a.", "a0", "b"], k=3)) for _ in range(30))
    fill(*(names := sorted({f"{path[: random.choice([1, 9])]}x" for path in paths})))
    listed = [file.name for file in list_input([locate(pattern)], [locate("out")]).files]
    wanted = [n for n in names if "**" not in pattern or any(p[0] == "a" for p in n.split("/"))]
    assert listed == wanted


def appended(file):
    with file.open("ab") as opened:
        opened.write(LOG[:5000])


def rewritten_with_its_time(file):
    before = file.stat()
    file.write_bytes(LOG[::-1].replace(b"\n", b" ")[:-1] + b"\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "written again, longer": lambda file: file.write_bytes(LOG[LOG.index(b"\n") + 1 :] * 2),
    "the same head, and longer": lambda file: file.write_bytes(LOG[:50_000] + LOG),
    "one byte, and longer": lambda file: file.write_bytes(LOG[:6000] + b"~" + LOG[6001:] + LOG),
    "cut short": lambda file: file.write_bytes(LOG[:5000]),
    "the same size and time": rewritten_with_its_time,
}


@pytest.mark.parametrize("run", [score, find], ids=["TFIDF", "Services"])
@pytest.mark.parametrize("change", [*CHANGES, "appended"])
@pytest.mark.parametrize("spans_before", [0, 3])
def test_a_file_may_grow_while_it_is_read_but_not_change(monkeypatch, run, change, spans_before):
    (file := Path("a.log")).write_bytes(LOG)
    expected = run(file, "expected").contents()
    read, spans = SpanReader.__iter__, []

    def changing(reader):
        if reader.span.end:
            spans.append(reader.span)
            if len(spans) == spans_before + 1:
                CHANGES.get(change, appended)(file)
        return read(reader)

    monkeypatch.setattr(SpanReader, "__iter__", changing)
    if change == "appended":
        assert run(file, "out", split_size="40k").contents()[1] == expected[1]
    else:
        with pytest.raises(InputError, match="changed while it was being read"):
            run(file, "out", split_size="40k")


@pytest.mark.parametrize(
    ("plain", "archive", "left_out"),
    [
        (LOG[: len(LOG) // 5], gzip.compress(LOG), "access.log"),
        (LOG[:100], gzip.compress(LOG), "access.log"),
        (LOG, gzip.compress(LOG), "access.log.gz"),
        (LOG, gzip.compress(LOG)[:9000], "access.log.gz"),
        (LOG, b"not an archive at all", "access.log.gz"),
    ],
    ids=["a fifth", "a line", "both whole", "half archived", "damaged"],
)
def test_of_a_log_and_its_archive_the_longer_is_read(plain, archive, left_out):
    Path("in").mkdir()
    Path("in/access.log").write_bytes(plain)
    Path("in/access.log.gz").write_bytes(archive)
    Path("in/latest").symlink_to("access.log")
    stats = find("in", "out").stats
    assert stats["requests"] == 2000
    assert [each["file"] for each in stats["left_out"]["files"]] == [left_out, "latest"]


def test_a_damaged_archive_of_other_requests_is_reported():
    Path("in").mkdir()
    Path("in/access.log").write_bytes(LOG)
    Path("in/access.log.gz").write_bytes(gzip.compress(LOG[LOG.index(b"\n") + 1 :])[:9000])
    with pytest.raises(InputError, match="cut short or damaged"):
        find("in", "out")
