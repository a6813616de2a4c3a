"""Results do not depend on the block size, the split size or the cores.

FAULT_ROUNDS=200 runs the long form.
"""

import bz2
import csv
import io
import json
import os
import re
import unicodedata
import zlib
from collections import Counter
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import Stemmer

from tests.support import reference
from tests.support.jobs import score

ROUNDS = int(os.environ.get("FAULT_ROUNDS", 16))
WORDS = ["the", "The", "running", "runs", "café", "cafe\u0301", "ΟΔΟΣ", "it's", "x", "w1", "猫が"]
GAPS = [*"    ,.=\t\u00a0\ufeff", ", ", '" ', "\n", "\r\n", "\n\n"]
FORMATS = ["lines", "files", "csv", "jsonl", "parquet"]
RULES = [
    {},
    {"preset": "sklearn"},
    {"preset": "spark"},
    {"preset": "bm25"},
    {"preset": "gensim", "token_pattern": r"[\w=]+"},
    {"token_pattern": r"\w+ \w+"},
    {"preset": "sklearn", "token_pattern": r"^\w+|(?<=\s)\w+\s*|\S$"},
    {"tokenizer": f"{__name__}:ends_and_words"},
]


def ends_and_words(text):
    """Its words show where the text that it was given begins and ends."""
    return [text[:3], *text.split(), text[-3:]]


@pytest.fixture(autouse=True)
def forked_workers(monkeypatch):
    monkeypatch.setattr("pipeline.core.engines.embedded._SMALL_STEP_BYTES", 0)


def tiny_sizes(random):
    return {
        "block_size": random.choice([400, 4000, 20_000]),
        "split_size": random.choice([400, 3000]),
        "cores": random.choice([2, 3]),
    }


def rejects_of(result):
    return (result.out / "rejects.jsonl").read_text() if result.stats["rejected"] else ""


def same_at_any_size(corpus, folder, *sizes, **options):
    usual = score(corpus, folder / "usual", cores=1, **options)
    for number, each in enumerate(sizes):
        other = score(corpus, folder / f"other{number}", **each, **options)
        assert other.documents == usual.documents
        assert other.counts == usual.counts
        assert other.scores == pytest.approx(usual.scores, rel=1e-12)
        assert sorted(other.rows("terms")) == sorted(usual.rows("terms"))
        assert rejects_of(other) == rejects_of(usual)
    return usual


def save(folder, kind, texts):
    """The corpus's path, and the text of each document in it."""
    if kind == "files":
        (path := folder / "in").mkdir()
        documents = {f"{number:03}.txt": text for number, text in enumerate(texts)}
        for name, text in documents.items():
            (path / name).write_bytes(text.encode("utf-8-sig"))
        return path, documents
    path = folder / f"a.{kind}"
    if kind == "lines":
        lines = [text.replace("\n", " ") + "\n" for text in texts]
        path.write_bytes("".join(lines).encode("utf-8-sig"))
        return path, {f"a.lines:{n}": line for n, line in enumerate(lines, 1) if line.strip()}
    documents = {f"d{number}": text for number, text in enumerate(texts)}
    records = [{"text": text, "id": name} for name, text in documents.items()]
    if kind == "parquet":
        table = pa.Table.from_pylist(records)
        pq.write_table(table, path, row_group_size=7, data_page_size=1, write_batch_size=3)
    elif kind == "jsonl":
        path.write_text("\n\n\n".join(map(json.dumps, records)))
    else:
        rows = [row for record in records for row in (record.values(), [], ["", ""])]
        csv.writer(saved := io.StringIO()).writerows([["text", "id"], *rows])
        path.write_bytes(saved.getvalue().encode("utf-8-sig"))
    return path, documents


def expected_terms(text, options):
    """None under the default word rule, which has its own tests."""
    preset = options.get("preset")

    def fold(text):
        if preset in ("sklearn", "spark"):
            text = text.lower()
        else:
            text = unicodedata.normalize("NFKC", text).casefold()
        if options["strip_accents"]:
            bare = unicodedata.normalize("NFKD", text).replace("\u0301", "")
            return unicodedata.normalize("NFC", bare)
        return text

    if "tokenizer" in options:
        words = map(fold, ends_and_words(text))
    elif "token_pattern" in options or preset in ("sklearn", "spark"):
        sklearn = r"\S+" if "char_ngrams" in options else r"\b\w\w+\b"
        pattern = options.get("token_pattern", r"(?a)\S+" if preset == "spark" else sklearn)
        words = re.findall(pattern, fold(text.rstrip("\r\n").replace("\r\n", "\n")))
    else:
        return None
    words = [word for word in words if word and not (options["stop_words"] and word == "the")]
    if options["stem"]:
        words = Stemmer.Stemmer("english").stemWords(words)
    if "char_ngrams" in options:
        spaced = [f" {word} " for word in words]
        return [w[at : at + n] for w in spaced for n in (2, 3) for at in range(len(w) - n + 1)]
    return reference.ngrams(words, *map(int, options.get("ngrams", "1-1").split("-")))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_every_word_option_and_format(tmp_path, seed):
    random = Random(seed)
    (stop_words := tmp_path / "stop").write_text("the")
    options = {
        **RULES[seed % len(RULES)],
        **random.choice([{}, {"ngrams": "1-2"}, {"ngrams": "2-4"}, {"char_ngrams": "2-3"}]),
        "strip_accents": random.random() < 0.5,
        "stop_words": random.choice([None, str(stop_words)]),
        "stem": random.choice([None, "english"]),
    }
    texts = [
        "".join(random.choice(WORDS) + random.choice(GAPS) for _ in range(random.choice([3, 150])))
        if random.random() < 0.6
        else random.choice(["", " ", "the", "...", " " * 400, "\ufeffx", '\ufeff"x'])
        for _ in range(14)
    ]
    kind = FORMATS[seed % len(FORMATS)]
    if kind in ("jsonl", "parquet"):
        texts.append("a\0b " * 50)
    corpus, documents = save(tmp_path, kind, [*texts, "one two, three four five six seven eight"])

    result = same_at_any_size(corpus, tmp_path, tiny_sizes(random), **options)

    assert [name for name, _ in result.documents] == list(documents)
    terms = {name: expected_terms(text, options) for name, text in documents.items()}
    if None not in terms.values():
        assert result.counts == Counter((name, term) for name in terms for term in terms[name])


@pytest.mark.parametrize("seed", range(ROUNDS // 2))
def test_documents_of_many_pieces(tmp_path, monkeypatch, seed):
    for module in ("plain", "reader"):
        monkeypatch.setattr(f"pipeline.tfidf.documents.{module}.PIECE_BYTES", 200)
    monkeypatch.setattr("pipeline.tfidf.text.patterns.REACH", 40)
    random = Random(seed)
    options = {"strip_accents": False, "stop_words": None, "stem": None, "ngrams": "1-3"}
    options |= RULES[seed % len(RULES)]
    texts = [
        "".join(random.choice(WORDS) + random.choice(GAPS) for _ in range(random.randint(20, 150)))
        for _ in range(5)
    ]
    corpus, documents = save(tmp_path, FORMATS[seed % len(FORMATS)], texts)

    result = same_at_any_size(corpus, tmp_path, tiny_sizes(random), **options)

    terms = {name: expected_terms(text, options) for name, text in documents.items()}
    if None not in terms.values() and "tokenizer" not in options:
        assert result.counts == Counter((name, term) for name in terms for term in terms[name])


def test_ngrams_of_long_lines_with_a_blank_one_between(tmp_path):
    line = "one two " * 320_000
    (tmp_path / "a.txt").write_text(f"{line}\n\n{line}\n")
    result = score(tmp_path / "a.txt", tmp_path / "out", ngrams="1-2")
    assert result.documents == [("a.txt:1", 1_279_999), ("a.txt:3", 1_279_999)]


def test_a_token_pattern_matches_across_the_pieces_of_a_document(tmp_path):
    text = " ".join(Random(0).choices([f"Word{n}" * 9 for n in range(30)], k=110_000))
    (tmp_path / "a.txt").write_text(text)
    sizes = {"block_size": "1M"}
    result = same_at_any_size(tmp_path / "a.txt", tmp_path, sizes, token_pattern=r"\w+ \w+")
    assert result.counts == Counter(("a.txt:1", t) for t in re.findall(r"\w+ \w+", text.lower()))


def test_unspaced_text_is_not_cut_at_punctuation_to_fit_a_block(tmp_path):
    (tmp_path / "a.txt").write_text("ab," * 500_000)
    result = score(tmp_path / "a.txt", tmp_path / "out", preset="spark", block_size="1M")
    assert result.documents == [("a.txt:1", 1)]


def cut_short(codec, data, random):
    """An archive that breaks off, and all that can be decoded of it."""
    frames = [pa.compress(data[at : at + 700], "zstd", asbytes=True) for at in (0, 700, 1400)]
    if codec == "zst":
        return b"".join(frames)[:-9], data[:1400]
    if codec == "bz2":
        return bz2.compress(data[:1400]) + bz2.compress(data[1400:])[:40], data[:1400]
    whole = zlib.compress(data, wbits=31)
    archive = whole[: random.randrange(len(whole) // 2, len(whole) - 9)]
    return archive, zlib.decompressobj(31).decompress(archive)


@pytest.mark.parametrize("seed", range(ROUNDS // 2 + 1))
def test_a_truncated_archive_keeps_every_good_line(tmp_path, seed):
    random = Random(seed)
    codec, kind = ["gz", "bz2", "zst"][seed % 3], ["txt", "csv", "jsonl"][seed // 3 % 3]
    form = {"txt": "{}\n", "csv": '"{}"\n', "jsonl": '{{"text": "{}"}}\n'}[kind]
    header = "text\n" if kind == "csv" else ""
    texts = [reference.random_text(random, 20) for _ in range(60)]
    archive, decoded = cut_short(
        codec, (header + "".join(map(form.format, texts))).encode(), random
    )
    (path := tmp_path / f"a.{kind}.{codec}").write_bytes(archive)

    result = same_at_any_size(path, tmp_path, tiny_sizes(random), on_bad_record="skip")

    lines = decoded.count(b"\n")
    assert [n for _, n in result.documents] == [
        len(t.split()) for t in texts[: lines - bool(header)]
    ]
    assert result.rejects == [(path.name, lines + 1)]


def test_bad_records_are_listed_alike(tmp_path):
    files = {
        "binary.txt": b"good\n" * 200 + b"\0\xff\n" + b"good\n" * 200,
        "faults.txt": b"good\n" * 2000 + b"\0 then\n\xff",
        "cut.txt.gz": zlib.compress(b"good\n" * 99 + b"\xff\n" + b"good\n" * 99, wbits=31)[:-4],
        "header.csv.gz": zlib.compress(b"id,text\na,b\n", 0, wbits=31)[:20],
        "nothing.csv.gz": zlib.compress(b"id,text\na,b\n", wbits=31)[:10],
        "kinds.csv": b"id,text\n,nameless\nb,too,many\nc,\xff\nd,good\n",
        "kinds.jsonl": b'{"id": "", "text": "a"}\n[]\n\xff\n{"id": "e", "text": "good"}\n',
    }
    (folder := tmp_path / "in").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    cells = pa.array([b"good", b"\xff", b"good"]).view(pa.string())
    pq.write_table(pa.table({"text": cells}), folder / "cell.parquet")
    whole = [("binary.txt", 1), ("cell.parquet", 2)]
    tables = [("header.csv.gz", 1), *(("kinds.csv", n) for n in (2, 3, 4))]
    tables += [*(("kinds.jsonl", n) for n in (1, 2, 3)), ("nothing.csv.gz", 1)]
    for unit, split_size, texts in [
        ("file", 9, [("cut.txt.gz", 1), ("faults.txt", 2001)]),
        (
            "line",
            900,
            [("cut.txt.gz", 100), ("cut.txt.gz", 200), *(("faults.txt", n) for n in (2001, 2002))],
        ),
    ]:
        sizes = {"block_size": 800, "split_size": split_size}
        result = same_at_any_size(folder, tmp_path / unit, sizes, unit=unit, on_bad_record="skip")
        assert result.rejects == whole + texts + tables


def test_a_byte_order_mark_inside_a_table_is_text(tmp_path):
    (tmp_path / "a.csv").write_text('\ufeffid,text\n\ufeffa,x\n\ufeff"b",x\n\ufeff\ufeffc,x\n')
    result = same_at_any_size(tmp_path / "a.csv", tmp_path, {"block_size": 8, "split_size": 2})
    assert [name for name, _ in result.documents] == ["\ufeffa", '\ufeff"b"', "\ufeff\ufeffc"]
