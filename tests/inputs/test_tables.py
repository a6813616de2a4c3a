import csv
import gzip
import io
import json
from collections import Counter
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.core.storage.urls import locate
from pipeline.errors import InputError, UsageError
from pipeline.inputs.columns import Column
from pipeline.inputs.cursor import Cursor
from pipeline.inputs.listing import list_input
from pipeline.inputs.parquet_table import read_parquet
from pipeline.inputs.reading import Reading
from pipeline.inputs.spans import Span
from pipeline.inputs.streams import read_head
from tests.support import reference
from tests.support.jobs import score, shared

DOCUMENTS = [("007", 3), ("9007199254740993", 2), ("x", 0)]
CLEAN = 'id,text\n007,"null, NaN\ncafé"\n9007199254740993,"say ""hi"""\nx,\n'
SEMICOLONS = 'id;text\n007;"null, NaN\ncafé"\n9007199254740993;"say ""hi"""\nx;\n'
JSONL = (
    '{"id": "007", "text": "null, NaN\\ncaf\\u00e9"}\n'
    '{"id": 9007199254740993, "text": "say \\"hi\\""}\n{"id": "x", "text": null}\n'
)
SAVED = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "unended.csv": CLEAN.rstrip(),
    "semicolons.csv": SEMICOLONS,
    "hint.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": SEMICOLONS.replace(";", "\t"),
    "title.csv": "Notes for March\n" + CLEAN,
    "padded-title.csv": "Notes,\n,\n" + CLEAN,
    "indented-title.csv": ",Notes\n" + CLEAN,
    "wide-title.csv": "Exported,1 March,by hand\n\n" + CLEAN,
    "capitals.csv": CLEAN.replace("id,text", '\ufeff"ID", Text '),
    "empty-rows.csv": CLEAN.replace("\nx", '\n\n,\n"",""\n  \nx') + "\n\n",
    "clean.jsonl": JSONL,
    "windows.ndjson": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "capitals.jsonl": JSONL.replace('"text": "say', '"Text": "say').replace(
        '"id": "007"', '"ID": "007"'
    ),
}


def write(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / name


@pytest.mark.parametrize("name", SAVED)
def test_files_as_they_are_really_saved(tmp_path, name):
    result = score(write(tmp_path, name, SAVED[name]), tmp_path / "out")
    assert result.documents == DOCUMENTS
    assert [term for _, term in result.counts] == ["null", "nan", "café", "say", "hi"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(tmp_path, encoding):
    file = write(tmp_path, "a.csv", CLEAN.encode(encoding))
    with pytest.raises(InputError, match=r"a\.csv:\d: not utf-8.*--encoding"):
        score(file, tmp_path / "out")
    assert score(file, tmp_path / "out", encoding=encoding).documents == DOCUMENTS


def test_without_ids_a_document_is_its_data_row(tmp_path):
    file = write(tmp_path, "a.csv", 'Body\n"one\ntwo"\n\nthree, four, five\n')
    assert score(file, tmp_path / "out", text_column="body").documents == [
        ("a.csv:1", 2),
        ("a.csv:2", 3),
    ]


def test_a_table_with_another_extension_needs_its_format_named(tmp_path):
    file = write(tmp_path, "export.txt", CLEAN)
    with pytest.raises(UsageError, match="--format"):
        score(file, tmp_path / "out", id_column="id")
    assert score(file, tmp_path / "out", format="csv").documents == DOCUMENTS


def test_a_title_above_an_index_with_no_name(tmp_path):
    file = write(tmp_path, "a.csv", "Notes\n,text\na,one two\n")
    assert score(file, tmp_path / "out").documents == [("a.csv:1", 2)]


def test_json_numbers_stay_as_typed(tmp_path):
    ids = ["1", "1.50", "123456789012345678901234567890"]
    file = write(tmp_path, "a.jsonl", "".join(f'{{"id": {n}, "text": "a \\ud83d"}}\n' for n in ids))
    assert score(file, tmp_path / "out").documents == [(n, 1) for n in ids]


def test_quotes_can_be_plain_text(tmp_path):
    file = write(tmp_path, "a.tsv", 'id\ttext\na\t"one\nb\ttwo"\n')
    assert score(file, tmp_path / "out", quotes=False).documents == [("a", 1), ("b", 1)]


BROKEN = {
    "cells.csv": ('id,text\na,"one\ntwo"\nb,x,y\nc,three\n', 4, "3 cells"),
    "stray.csv": ('id,text\na,one\nb,"open\nx,"next" y\nc,three\n', 3, "stray quote"),
    "unclosed.csv": ('id,text\na,one\nc,three\nb,"open\nx,y\n', 4, "never closed"),
    "nameless.csv": ("id,text\na,one\n,two\nc,three\n", 3, "id is empty"),
    "twice.csv": ("id,text\na,one\n\na,again\nc,three\n", 4, "'a' is repeated.*twice.csv:2"),
    "bytes.csv": (b"id,text\na,one\nb,caf\xe9\nc,three\n", 3, "--encoding"),
    "cut.jsonl": ('{"id":"a","text":"x"}\n\n{"id":"b","te\n{"id":"c","text":"y"}', 3, "not JSON"),
    "list.jsonl": ('{"id":"a","text":"x"}\n["b"]\n{"id":"c","text":"y"}', 2, "not a JSON object"),
    "key.jsonl": ('{"id":"a","text":"x"}\n{"body":"b"}\n{"id":"c","text":"y"}', 2, "'body'"),
    "nested.jsonl": (
        '{"id":"a","text":"x"}\n{"text":{"b":1}}\n{"id":"c","text":"y"}',
        2,
        "not a string",
    ),
}


@pytest.mark.parametrize("split_size", ["32M", 9])
@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_record_stops_the_job_or_is_listed(tmp_path, name, split_size):
    text, line, cause = BROKEN[name]
    file = write(tmp_path, name, text)
    with pytest.raises(InputError, match=f"{name}:{line}: .*{cause}"):
        score(file, tmp_path / "out", split_size=split_size)
    result = score(file, tmp_path / "out", on_bad_record="skip", split_size=split_size)
    assert [doc for doc, _ in result.documents] == ["a", "c"]
    assert "again" not in [row[0] for row in result.rows("terms")]
    assert (result.rejects, result.stats["rejected"], result.stats["documents"]) == (
        [(name, line)],
        1,
        2,
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "title;body\nx;y\n", "no 'text' column.*'title', 'body'.*--text-column"),
        ("a.csv", "word,kind\nfirst,noun\ntext,noun\n", "no 'text' column.*'word', 'kind'"),
        ("a.csv", "Text,TEXT\nx,y\n", "more than one column"),
        ("a.csv", "id,text\n", "no documents"),
        ("a.parquet", "PAR1 and no more", "not readable as Parquet"),
    ],
)
def test_a_table_that_cannot_be_used(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        score(write(tmp_path, name, text), tmp_path / "out")


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("seed", range(3))
def test_any_cut_of_a_table_gives_its_rows(tmp_path, seed, kind, with_ids):
    random = Random(seed)
    gaps = [" ", " ", ",", '"', "\n", "\r\n", '"\n"', "\n1,"]
    texts = [
        "".join(
            word + random.choice(gaps)
            for word in reference.random_text(random, random.choice([4, 300])).split()
        )
        for _ in range(30)
    ]
    names = [f"doc {n}" if with_ids else f"a.{kind}:{n + 1}" for n in range(len(texts))]
    records = [
        {"id" if with_ids else "note": name, "text": text}
        for name, text in zip(names, texts, strict=True)
    ]
    file = tmp_path / f"a.{kind}"
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(records), file, row_group_size=random.randint(1, 30))
    elif kind == "jsonl":
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        csv.writer(saved := io.StringIO()).writerows(
            [records[0].keys(), *(r.values() for r in records)]
        )
        file.write_bytes(saved.getvalue().encode())

    result = score(
        file,
        tmp_path / "out",
        block_size=random.choice(["4k", "1M"]),
        split_size=random.randint(200, 900),
    )

    words = [text.replace('"', " ").replace(",", " ").split() for text in texts]
    assert result.counts == Counter(
        (n, w) for n, each in zip(names, words, strict=True) for w in each
    )
    assert [doc for doc, _ in result.documents] == names
    assert len(list((tmp_path / "out" / "scores").iterdir())) > 1


@pytest.mark.parametrize(
    ("name", "documents"), [("banking77_train.csv", 10_003), ("cranfield/docs.jsonl", 1400)]
)
def test_real_tables(tmp_path, name, documents):
    assert score(shared(f"text/{name}"), tmp_path / "out").stats["documents"] == documents


@pytest.mark.parametrize(
    "options",
    [
        {"use_dictionary": False},
        {"use_dictionary": False, "data_page_version": "2.0", "write_page_checksum": True},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
        {"use_dictionary": True},
    ],
)
def test_parquet_sorted_by_length_comes_in_batches_of_bounded_size(tmp_path, monkeypatch, options):
    monkeypatch.setattr("pipeline.inputs.parquet_batches._WORST_BATCH_BYTES", 2 << 20)
    texts = ["short"] * 100_000 + ["long " * 4000] * 1000
    pq.write_table(pa.table({"text": texts}), path := tmp_path / "a.parquet", **options)
    cursor = Cursor(
        Span(next(iter(list_input([locate(path)], [locate("out")]).files))),
        0,
        Reading(),
        512 << 10,
        print,
    )
    batches = [rows.columns[0] for rows in read_parquet(cursor, [Column(("text",), "")])]
    assert pa.chunked_array(batches).to_pylist() == texts
    assert max(batch.nbytes for batch in batches) < 3 << 20
    assert len(batches) < 100


def test_the_head_of_a_truncated_archive_is_all_that_decodes(tmp_path):
    path = write(tmp_path, "a.csv.gz", gzip.compress(CLEAN.encode())[:-4])
    assert (
        read_head(next(iter(list_input([locate(path)], [locate("out")]).files))) == CLEAN.encode()
    )


def test_a_categorical_column_leaves_the_types_of_the_others(tmp_path):
    ids = pa.array([0, 1], pa.timestamp("s", "+01:00"))
    table = pa.table({"text": pa.array(["a b", None]).dictionary_encode(), "id": ids})
    pq.write_table(table, path := tmp_path / "a.parquet")
    names = pq.read_table(path)["id"].cast(pa.string()).to_pylist()
    assert score(path, tmp_path / "out").documents == list(zip(names, [2, 0], strict=True))
