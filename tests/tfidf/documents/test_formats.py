"""A file is read rightly, or refused by its real name with advice that works."""

import gzip
import json
import lzma
import os
import sys
from pathlib import Path
from random import Random

import brotlicffi
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from docx.oxml.parser import parse_xml

from pipeline.errors import InputError, UsageError
from pipeline.tfidf.documents import html
from tests.support.documents import (
    PNG,
    left_out,
    pdf,
    record,
    save,
    tarred,
    word,
    words,
    workbook,
    zipped,
)
from tests.support.jobs import Published, command, execute, score

PAGE = "<!doctype html><html><title>Bees</title><p>make honey"
LINES = '{"text": "bees make honey"}\n'


def parquet(**columns):
    pq.write_table(pa.table(columns), saved := pa.BufferOutputStream())
    return saved.getvalue().to_pybytes()


CONTENTS = {
    "html": PAGE,
    "jsonl": LINES,
    "json": '[\n {\n  "text": "bees make honey"\n }\n]',
    "csv": "kind,text\ninsect,bees make honey\n",
    "tsv": "kind\ttext\ninsect\tbees make honey\n",
    "parquet": parquet(text=["bees make honey"]),
    "xlsx": workbook(a=[["text"], ["bees make honey"]]),
    "pdf": pdf("bees make honey"),
    "docx": word("bees make honey"),
    "warc": record("http://a.example/", PAGE),
    "zip": zipped({"a.html": PAGE}),
    "tar": tarred({"a.html": PAGE}),
}


@pytest.mark.parametrize("kind", CONTENTS)
def test_a_format_is_known_by_its_extension_or_its_content(kind):
    data = CONTENTS[kind].encode() if isinstance(CONTENTS[kind], str) else CONTENTS[kind]
    files = {
        f"a.{kind}": data,
        f"b.{kind.upper()}.gz": gzip.compress(data),
        f"c.{kind}.xz": lzma.compress(data),
        "dump_00": data,
        "dump_01": gzip.compress(data),
    }
    for name in files:
        assert [*words(score(save("in", files) / name, "out")).values()] == ["bees make honey"]


def test_a_wrong_extension_yields_to_a_signature():
    files = {
        "a.txt": LINES,
        "b.csv": CONTENTS["xlsx"],
        "c.parquet.gz": CONTENTS["parquet"],
        "d.txt": "<meta charset=utf-8>\n<title>Bees</title>make honey",
    }
    assert [*words(score(save("in", files), "out")).values()] == ["bees make honey"] * 4


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", '<p align="center">bees</p>'),
        ("README", "[bees](hives), and more\nhoney, and wax\n"),
        ("notes", "<bees@example.org> wrote\n"),
        ("notes.txt", "{{ bees }}"),
        ("part-00000", "bees\t3\nhoney\t4\n"),
        ("letter", "Bees, wasps\nHoney, wax\n"),
        ("essay.doc", "bees"),
        ("note.msg", "bees"),
        ("a.md", "<meta name=robots>\na<b, bees>"),
        ("README", '<p align="center">bees</p>'),
        ("es.txt", "bees".ljust(255) + "ajustar el texto"),
    ],
)
def test_prose_is_not_taken_for_a_format(name, text):
    result = score(save("in", {name: text}), "out", unit="file")
    assert "bees" in words(result)[name].split()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("dump.xml", "<pages><page>bees</page></pages>", "is XML.*--format text"),
        ("wiki_00", '<doc id="1">\nbees\n</doc>\n', "is XML.*--format text"),
        ("note", r"{\rtf1\ansi bees}", "is RTF"),
        ("scan.pdf", pdf(), "is a PDF with no text.*OCR"),
        ("cut.pdf", pdf("bees")[:60], "cut.pdf:1: not readable as a PDF"),
        ("cut.docx", word("bees")[:900], "cut.docx:1: not readable as a Word file"),
        ("cut.xlsx", CONTENTS["xlsx"][:900], "cut.xlsx:1: not readable as a workbook"),
        ("cut.warc", CONTENTS["warc"][:-20], "cut short"),
        ("note.docx", r"{\rtf1\ansi bees}", "is RTF"),
        ("Inbox", "From - Tue Jan  5 10:00:00 2027\nSubject: bees\n", "is mail"),
        ("two.json", '{"posts": [{"text": "a"}], "tags": [{"text": "b"}]}', "several lists"),
        ("photo", PNG, "is an image"),
        ("blob", b"\1\2\0\xff" * 9, "is a binary file"),
        ("rows", b"Obj\1\0", "is an Avro table.*Parquet"),
        ("reviews", "Review\tLiked\nwarm soup\t1\nbread, cheese, tea\t1\n", "'Review', 'Liked'"),
        ("a.txt", "bees".encode("utf-16"), "--encoding utf-16,"),
        ("notes", "bees and honey".encode("utf-16-le"), "--encoding utf-16-le"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 10 else "",
)
def test_what_is_not_read_is_refused_by_its_name(name, data, message):
    file = save("in", {name: data}) / name
    with pytest.raises(InputError, match=message) as refusal:
        score(file, "out")
    for option in ("format", "encoding"):
        if f"--{option} " in (advice := str(refusal.value)):
            value = advice.split(f"--{option} ")[1].split()[0].rstrip(".,")
            assert score(file, "out", **{option: value}).stats["tokens"]


def test_an_encoding_that_cannot_apply_is_refused():
    with pytest.raises(InputError, match=r"a\.txt:1: not utf-16.*cp1252"):
        score(save("in", {"a.txt": b"caf\xe9\n"}), "out", encoding="utf-16")


@pytest.mark.parametrize("sizes", [{}, {"split_size": 8, "block_size": 80}])
def test_lines_that_end_in_cr_alone(sizes):
    file = save("in", {"a.txt": "fresh bread\rcold soup\rwarm tea\r"}) / "a.txt"
    assert [*words(score(file, "out", **sizes)).values()] == [
        "fresh bread",
        "cold soup",
        "warm tea",
    ]


PAGES = {
    "<style>td{color:red}</style><table><tr><td>Caf&eacute;<td>soup</table>": "café soup",
    "<ul><li>one<li>two</ul><p>three<br>four<div>five</div>": "one two three four five",
    "<b>W</b>ord<span>s</span> <a>link</a>ed": "words linked",
    "<nav><a>home</a><a>about</a></nav><select><option>x<option>y</select>": "home about x y",
    "<script>no</script><template>no</template><p>yes": "yes",
    "<p hidden>no<p style='display: none'>no<p>yes": "yes",
    "<!-- no --><img alt=no><svg><title>no</title><text>yes</text></svg>": "yes",
    '<html xmlns="http://www.w3.org/1999/xhtml"><script src="a"/><p>yes': "yes",
    "<div>" * 50_000 + "deep": "deep",
    "item<!-- -->s": "items",
    '<html xmlns="http://www.w3.org/1999/xhtml"><div hidden=""/><p>yes': "yes",
    "": "",
}


def test_the_visible_text_of_pages():
    result = score(save("in", {f"{n:02}.html": page for n, page in enumerate(PAGES)}), "out")
    assert [*words(result).values()] == [*PAGES.values()]


def test_the_words_are_those_that_a_browser_shows(browser):
    random, page = Random(0), browser.new_page()
    tags = ["p", "div", "b", "span", "li", "h2", "em", "pre", "code", "script", "section", "i"]

    def tree(depth):
        if not depth or random.random() < 0.2:
            return random.choice(["bee", "hive ", " wax", "&eacute;", "<br>", " "])
        inner = "".join(tree(depth - 1) for _ in range(3))
        return f"<{(tag := random.choice(tags))}>{inner}</{tag}>"

    pages = {f"{n:02}.html": f"<!doctype html><body>start {tree(4)}" for n in range(20)}
    for doc, terms in words(score(save("in", pages), "out")).items():
        page.set_content(pages[doc])
        assert terms.split() == [*dict.fromkeys(page.inner_text("body").split())]


@pytest.mark.parametrize(
    ("opening", "encoding", "text"),
    [
        ("<meta charset=windows-1251>", "cp1251", "пчела"),
        ('<meta http-equiv=Content-Type content="text/html; charset=Shift_JIS">', "cp932", "蜂"),
        ('<?xml version="1.0" encoding="ISO-8859-2"?>', "latin2", "pszczoła"),
        ("<meta charset=iso-8859-1>", "cp1252", "cœur"),
        (f"<!--{' ' * 2000}--><meta charset=koi8-r>", "koi8-r", "мёд"),
        ("", "utf-16", "café"),
        ("", "utf-8", "café"),
    ],
    ids=range(7),
)
def test_a_page_is_read_in_the_character_set_that_it_declares(opening, encoding, text):
    save("in", {"a.html": f"{opening}<p>{text}".encode(encoding)})
    assert words(score("in", "out")) == {"a.html": text}


def test_no_character_set_is_guessed():
    save("in", {"a.html": b"<p>\n\ncaf\xe9", "b.html": "<meta charset=utf-8>thé \ufffd"})
    with pytest.raises(InputError, match=r"a\.html:3: .*declares no character set.*cp1252"):
        score("in", "out")
    assert words(score("in", "out", encoding="cp1252")) == {"a.html": "café", "b.html": "thé"}
    save("in", {"a.html": b"<meta charset=utf-8>\ncaf\xe9"})
    with pytest.raises(InputError, match=r"a\.html:2: not UTF-8 text, which the page says"):
        score("in", "out")


@pytest.mark.parametrize("block_size", ["32M", 80])
def test_titles_are_in_documents(block_size):
    files = {
        "a.html": PAGE,
        "b.pdf": pdf("wax", title="Combs"),
        "c.docx": word("ice", "Snow"),
        "d.txt": "tea",
    }
    result = score(save("in", files), "out", block_size=block_size)
    assert pq.read_table("out/documents").to_pydict() == {
        "doc": [*files],
        "tokens": [3, 1, 1, 1],
        "title": ["Bees", "Combs", "Snow", None],
    }
    assert words(score("in/a.html", "out", format="text", unit="file"))["a.html"].startswith(
        "doctype"
    )
    assert result.stats["left_out"]["count"] == 0


def test_a_word_that_a_pdf_breaks_at_a_line_end_is_whole():
    assert words(score(save("in", {"a.pdf": pdf("the honey-", "comb")}), "out")) == {
        "a.pdf": "the honeycomb"
    }


def test_all_of_a_word_file_is_read_but_its_deletions():
    def edit(document):
        paragraph = document.add_paragraph("split")
        paragraph.add_run("word\ttab")
        space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
        paragraph._p.append(
            parse_xml(f"<w:del {space}><w:r><w:delText>no</w:delText></w:r></w:del>")
        )
        paragraph._p.append(parse_xml(f"<w:ins {space}><w:r><w:t>bed</w:t></w:r></w:ins>"))
        paragraph.add_run("no").font.hidden = True
        box = f"<w:r {space}><w:txbxContent><w:p><w:r><w:t>box</w:t></w:r></w:p></w:txbxContent>"
        paragraph._p.append(parse_xml(f"{box}<w:t>on</w:t></w:r>"))
        cells = document.add_table(1, 2).rows[0].cells
        cells[0].text, cells[1].text = "left", "right"
        document.sections[0].footer.paragraphs[0].text = "foot"

    result = score(save("in", {"a.docx": word("first", edit=edit)}), "out")
    assert words(result) == {"a.docx": "first splitword tabbed box on left right foot"}


def test_a_crawl():
    site, packed = "https://a.example/", gzip.compress(b"<p>packed")
    chunked = b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed)
    records = [
        record("", "software: none", "warcinfo"),
        record(site, "GET / HTTP/1.1\r\n\r\n", "request"),
        record(site, PAGE),
        record(f"{site}ru", "<p>мёд".encode("koi8-r"), content_type="text/html; charset=KOI8-R"),
        record(
            f"{site}z", chunked, headers="Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n"
        ),
        record(f"{site}wet", "plain <b>", "conversion", "text/plain"),
        record(f"{site}br", brotlicffi.compress(b"<p>shrunk"), headers="Content-Encoding: br\r\n"),
        record(f"{site}fr", b"c\x9cur", content_type="text/plain; charset=ISO-8859-1"),
        record(f"{site}pdf", pdf("paper"), content_type="application/pdf"),
        record(site, "<p>again"),
        record(f"{site}gone", "<p>not found", status="404 Not Found"),
        record(f"{site}logo", PNG, content_type="image/png"),
        record(f"{site}bad", b"caf\xe9"),
    ]
    result = score(save("in", {"a.warc.gz": b"".join(map(gzip.compress, records))}), "out")
    pages = {"": "bees make honey", "ru": "мёд", "z": "packed", "wet": "plain b", "pdf": "paper"}
    pages |= {"br": "shrunk", "fr": "cœur"}
    assert words(result) == {site + path: text for path, text in pages.items()}
    assert [*left_out(result)] == [
        f"a.warc.gz/{site}{path}" for path in ("", "bad", "gone", "logo")
    ]


def test_a_page_in_two_crawls():
    save("in", dict.fromkeys(["a.warc", "b.warc"], CONTENTS["warc"]))
    with pytest.raises(InputError, match=r"is repeated.*none"):
        score("in", "out")
    assert [*words(score("in", "out", id_column="none"))] == ["a.warc:1", "b.warc:1"]


def test_a_named_text_format_leaves_out_what_is_plainly_not():
    files = {"a.html": PAGE, "b.png": PNG, "c.docx": CONTENTS["docx"]}
    assert [*left_out(score(save("in", files), "out", format="text"))] == ["b.png", "c.docx"]


def test_a_browsers_pdf_has_its_words_the_right_way_round(browser):
    if not execute("fc-list", ":lang=ar:lang=he", cwd=".").stdout:
        pytest.skip("needs a font with Arabic and Hebrew, such as DejaVu Sans")
    text = "the honey שלום עולם يولد جميع الناس مرحبا"
    (page := browser.new_page()).set_content(f'<p dir=rtl style="font: 20px DejaVu Sans">{text}')
    result = score(save("in", {"a.pdf": page.pdf()}), "out")
    assert sorted(words(result)["a.pdf"].split()) == sorted(text.split())


def test_a_missing_extra_is_named(monkeypatch):
    for module in ("pypdfium2", "docx.opc.package", "warcio.archiveiterator", "python_calamine"):
        monkeypatch.setitem(sys.modules, module, None)
    for kind in ("pdf", "docx", "warc", "xlsx"):
        save(kind, {f"a.{kind}": CONTENTS[kind], "b.html": PAGE})
        with pytest.raises(UsageError, match=r"\[documents\].*--exclude"):
            score(kind, "out")
        assert [*words(score(kind, "out", exclude=f"*.{kind}"))] == ["b.html"]


def test_a_real_folder_is_scored_and_accounted_for():
    files = {
        "README.md": "a kettle timer",
        "docs/care.md": "descale it",
        "docs/guide.info": "text with \0\b[index\0\b] marks",
        "docs/scan.pdf": pdf(),
        "img/logo.png": PNG,
        "main.js": "start(kettle)",
        "package.json": json.dumps({"name": "kettle", "description": "A small timer"}, indent=2),
        "sizes.csv": "litres,watts\n" + "1,2000\n" * 500,
        "tsconfig.json": '{\n // no JSON\n "strict": true\n}',
    }
    save("in", files)
    Path("in/gone").symlink_to("nowhere")
    Path("in/manual").symlink_to("docs")
    os.mkfifo("in/pipe")
    done = command("TFIDF", "--corpus", "in", "--out", "out", cwd=".")
    assert "Left out 9 files" in done.stdout
    assert "1: a PDF with no text, such as a scan" in done.stdout
    assert [*words(Published("out"))] == ["README.md", "docs/care.md", "main.js"]
    assert left_out(Published("out"))["manual"] == "a link to a folder that is read"


@pytest.mark.parametrize(
    "tables",
    [
        {"a.csv": "body\n" + "bees make honey\n" * 9},
        {"a.parquet": parquet(body=["ants", "bees make honey", "zebras"])},
        {"a.json": json.dumps({"data": {"items": [{"body": "ice is cold"}] * 30}})},
        {"a.jsonl": LINES * 9, "b.jsonl": '{"body": "ice is cold"}\n'},
        {f"{n}.json": '{\n"body": "ice is cold"\n}' for n in range(3)},
    ],
)
def test_a_readme_is_not_scored_in_place_of_its_tables(tables):
    with pytest.raises(InputError, match=r"no 'text' column.*'body'.*--text-column.*--exclude"):
        score(save("in", {"README.md": "about the data", **tables}), "out")


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("--include *.md", "a.md in/b.md in/deep/c.md z.zip/e.md"),
        (
            "--include *.md --include *.txt --exclude deep",
            "a.md d.txt in/b.md z.zip/e.md z.zip/f.txt",
        ),
        ("--include in/*.md", "in/b.md"),
        ("--include in/**/*.md --exclude ./in/b.md", "in/deep/c.md"),
        ("--exclude in/ --exclude link --exclude *.zip", "a.md d.txt"),
        ("--include link", "link/b.md link/deep/c.md"),
        ("--include z.zip --exclude f.*", "z.zip/e.md"),
    ],
)
def test_include_and_exclude(options, names):
    files = dict.fromkeys(["a.md", "d.txt", "in/b.md", "in/deep/c.md"], "word")
    save("corpus", files | {"z.zip": zipped({"e.md": "word", "f.txt": "word"})})
    Path("corpus/link").symlink_to("in")
    done = command("TFIDF", "--corpus", "corpus", "--out", "out", *options.split(), cwd=".")
    assert "matched by --" in done.stdout
    assert [*words(Published("out"))] == names.split()


def test_a_rerun_extracts_only_what_changed_and_equals_a_fresh_run(monkeypatch):
    files = {f"{n}.html": f"<title>t{n}</title>w{n}" for n in range(6)}
    files |= {"a.zip": zipped({"a.html": PAGE, "b.png": PNG}), "b.jsonl": LINES, "c.png": PNG}
    score(save("in", files), "out")
    save("in", {"3.html": "<p>new", "0.png": PNG})
    Path("in/b.jsonl").unlink()
    fresh, parsed, parse = score("in", "fresh"), [], html._parse
    monkeypatch.setattr(
        html, "_parse", lambda data, *rest: parsed.append(data) or parse(data, *rest)
    )
    rerun = score("in", "out")
    assert parsed == [b"<p>new"]
    assert rerun.contents() == fresh.contents()
    assert [rerun.stats[key] for key in ("left_out", "columns")] == [fresh.stats["left_out"], {}]


@pytest.mark.parametrize("kind", CONTENTS)
def test_damage_gives_scores_or_one_clear_error(kind):
    random = Random(kind)
    for _ in range(int(os.environ.get("FAULT_ROUNDS", 8))):
        data = bytearray(
            CONTENTS[kind].encode() if isinstance(CONTENTS[kind], str) else CONTENTS[kind]
        )
        at = random.randrange(min(len(data), random.choice([600, 1 << 20])))
        data[at : at + random.choice([1, 1, 9, 1 << 20])] = random.randbytes(1)
        try:
            assert score(save("in", {f"a.{kind}": data}), "out").stats["tokens"]
        except InputError as error:
            assert str(Path("in").resolve()) in str(error)
