"""Archives are read as folders."""

import gzip
import io
import zipfile
from pathlib import Path

import pytest

from pipeline.errors import InputError
from tests.support.documents import PNG, left_out, pdf, save, tarred, words, zipped
from tests.support.jobs import score

FILES = {
    ".hidden": "no",
    "a.txt": "one\ntwo",
    "in/b.html": "<p>three",
    "in/c.csv": "text\nfour\nfive\n",
    "in/d.pdf": pdf("six"),
    "in/e.png": PNG,
    "in/f.txt.gz": gzip.compress(b"seven"),
    "in/g.txt": "long text " * 40,
}
ARCHIVES = {
    "a.zip": zipped,
    "a.tar": tarred,
    "a.tgz": lambda files: tarred(files, "gz"),
    "a.tar.bz2": lambda files: tarred(files, "bz2"),
    "a.tar.xz": lambda files: tarred(files, "xz"),
}


@pytest.mark.parametrize("sizes", [{}, {"split_size": 100, "block_size": 800}])
@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_equals_its_folder(name, sizes, monkeypatch):
    if sizes:
        monkeypatch.setattr("pipeline.inputs.archives._HELD_BYTES", 8)
    save("unpacked/" + name, FILES)
    expected = score("unpacked", "expected")
    result = score(save("in", {name: ARCHIVES[name](FILES)}) / name, "out", **sizes)
    assert (words(result), result.counts) == (words(expected), expected.counts)
    assert left_out(result) == left_out(expected)


def test_options_reach_the_members():
    save("in", {"a.zip": zipped({"a.dat": "body\none\ntwo\n"})})
    assert [*words(score("in/a.zip", "out", unit="line"))] == [
        f"a.zip/a.dat:{n}" for n in (1, 2, 3)
    ]
    result = score("in", "out", format="csv", text_column="body")
    assert words(result) == {"a.zip/a.dat:1": "one", "a.zip/a.dat:2": "two"}


def test_a_bad_record_is_named_by_its_member_and_line():
    save("in", {"a.tar": tarred({"a.txt": "good", "b.txt": b"good\ncaf\xe9"})})
    with pytest.raises(InputError, match=r"a\.tar/b\.txt:2: not utf-8"):
        score("in", "out")
    assert score("in", "out", on_bad_record="skip").rejects == [("a.tar/b.txt", 2)]


def test_a_name_that_is_there_twice_is_refused_and_joined_archives_are_read_whole():
    save("in", {"a.tar": tarred({"a": "one"}) + tarred({"b": "two"})})
    assert words(score("in", "out")) == {"a.tar/a": "one", "a.tar/b": "two"}
    save("in", {"a.tar": tarred({"a": "one"}) + tarred({"./a": "two"})})
    with pytest.raises(InputError, match=r"'a\.tar/a' is repeated"):
        score("in", "out")


@pytest.mark.parametrize(
    ("name", "size"),
    [("a.tar", 1024), ("a.tar", 1100), ("a.tar", 1540), ("a.tgz", -9), ("a.zip", -30)],
)
def test_an_archive_that_is_cut_short(name, size):
    save("in", {name: ARCHIVES[name]({"a": "one", "b": "two " * 99})[:size]})
    with pytest.raises(InputError, match="cut short or damaged"):
        score("in", "out")


def test_nothing_is_written_by_a_members_name(tmp_path):
    names = ["../up.txt", f"{tmp_path}/root.txt"]
    result = score(save("in", {"a.tar": tarred(dict.fromkeys(names, "word"))}), "out")
    assert [*words(result)] == ["a.tar/up.txt", f"a.tar{tmp_path}/root.txt"]
    assert sorted(path.name for path in Path().iterdir()) == ["in", "out"]


def test_names_in_utf8_that_a_zip_does_not_declare():
    data = zipped({"cafXX.txt": "word"}).replace(b"XX", "é".encode())
    assert [*words(score(save("in", {"a.zip": data}), "out"))] == ["a.zip/café.txt"]


def test_a_glob_opens_only_the_archives_that_it_leads_into():
    inner = zipped({"docs/a.md": "word"})
    save("in", {"a.zip": inner, "docs/b.zip": inner, "old/c.zip": inner, "old/d.zip": "broken"})
    assert [*words(score("in", "out", include="docs/**/*.md"))] == [
        "a.zip/docs/a.md",
        "docs/b.zip/docs/a.md",
    ]


def test_nesting_has_a_limit():
    three = zipped({"b.tgz": tarred({"c.zip": zipped({"d.txt": "word"})}, "gz")})
    assert [*words(score(save("in", {"a.zip": three}), "out"))] == ["a.zip/b.tgz/c.zip/d.txt"]
    with pytest.raises(InputError, match="nested over the limit of 3"):
        score(save("in", {"a.zip": zipped({"z.zip": three})}), "out")


def test_expansion_has_a_limit(monkeypatch):
    monkeypatch.setattr("pipeline.inputs.archives._ALWAYS_ALLOWED", 1 << 20)
    text = "word " * (1 << 20)
    for name, data in {
        "a.zip": zipped({"a": text}),
        "a.tgz": tarred({"a": text}, "gz"),
        "b.zip": zipped({f"{n}.zip": zipped({"a": text[: 1 << 19]}) for n in range(4)}),
        "a.docx": zipped({"word/document.xml": text}),
        "a.pdf.gz": gzip.compress(text.encode()),
    }.items():
        with pytest.raises(InputError, match=f"{name} unpacks to over 200 times its size"):
            score(save("in", {name: data}) / name, "out")


def test_encrypted_members_and_links_are_left_out():
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name in ("plain", "link", "secret"):
            archive.writestr(name, "word")
        archive.getinfo("link").external_attr = 0o120777 << 16
        archive.getinfo("secret").flag_bits |= 1
    result = score(save("in", {"a.zip": saved.getvalue()}), "out")
    assert ([*words(result)], [*left_out(result)]) == (
        ["a.zip/plain"],
        ["a.zip/link", "a.zip/secret"],
    )
