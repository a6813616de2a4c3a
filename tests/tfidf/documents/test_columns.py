"""Tables as people have them: several columns, nested records, workbooks and lakes."""

import datetime
import decimal
import io
import json
import uuid
from pathlib import Path
from random import Random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.errors import InputError, UsageError
from tests.support.documents import left_out, save, words, workbook, zipped
from tests.support.jobs import BIN, Published, command, execute, program, score

FLAT = [
    {"id": "a", "title": "Refund rules", "body": "Gift cards"},
    {"id": "b", "title": None, "body": "Two days"},
]
NESTED = [
    {
        "id": "a",
        "page": {"Body": "bees hum"},
        "tags": ["x", "y"],
        "notes": [{"say": "hi"}, {"say": "ho"}],
    },
    {"id": "b", "page": None, "tags": [], "notes": [{"say": "ha"}]},
]


def table(kind, records):
    path = Path(f"a.{kind}")
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif kind == "xlsx":
        path.write_bytes(workbook(a=[[*records[0]], *([*each.values()] for each in records)]))
    elif kind == "csv":
        pd.DataFrame(records, dtype=object).to_csv(path, index=False)
    else:
        lines = "".join(json.dumps(each) + "\n" for each in records)
        path.write_text(json.dumps(records, indent=1) if kind == "json" else lines)
    return path


@pytest.mark.parametrize("block_size", ["32M", 64])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "json", "parquet", "xlsx"])
def test_no_ngram_spans_two_columns(kind, block_size):
    result = score(
        table(kind, FLAT), "out", text_column="title,body", ngrams=2, block_size=block_size
    )
    assert words(result) == {"a": "refund rules gift cards", "b": "two days"}
    assert result.stats["columns"] == {"text": ["body", "title"], "id": ["id"]}
    with pytest.raises(InputError, match=r"'titel'.*--text-column"):
        score(table(kind, FLAT), "out", text_column="titel,body")


@pytest.mark.parametrize("kind", ["jsonl", "json", "parquet"])
def test_records_and_lists(kind):
    result = score(table(kind, NESTED), "out", text_column=["page.body", "tags", "notes.say"])
    assert words(result) == {"a": "bees hum x y hi ho", "b": "ha"}
    with pytest.raises(InputError, match=r"'page'.*'page\.Body'"):
        score(table(kind, NESTED), "out", text_column="page")


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json", "parquet", "xlsx"])
def test_the_summary_names_the_columns_and_the_text_left_unread(kind):
    file = table(kind, [{"_id": 7, "title": "Refund rules", "text": "cards", "stars": 3}])
    said = command("TFIDF", "--corpus", file, "--out", "out", cwd=".").stdout
    assert "Columns: text from text; id from _id\nText that was not read: title." in said
    assert words(Published("out")) == {"7": "cards"}


def test_an_option_that_is_given_twice_is_never_dropped():
    file = table("csv", FLAT)
    save(".", {"b.csv": "id,title,body\nc,ice,snow\n"})
    twice = [
        "--corpus",
        file,
        "--corpus",
        "b.csv",
        "--text-column",
        "title",
        "--text-column",
        "body",
    ]
    assert command("TFIDF", *twice, "--out", "out", "--out", "out", cwd=".").returncode == 0
    assert words(Published("out")) == {
        "a": "refund rules gift cards",
        "b": "two days",
        "c": "ice snow",
    }
    for done in (
        command("TFIDF", "--stem", "english", "--stem", "french", cwd="."),
        command("TFIDF", "--text-column", "a", "--TFIDF-text-column", "b", cwd="."),
        execute(BIN / "tfidf", "search", "out", "ice", "-k", "1", "-k", "2", cwd="."),
    ):
        assert (done.returncode, done.stderr.count("\n"), "given twice" in done.stderr) == (
            2,
            1,
            True,
        )


def test_a_name_with_a_comma_stands_in_quotes():
    file = table("csv", [{"Why,\nthen?": "because"}])
    for name in ('"Why,\nthen?"', ["Why,\nthen?"]):
        assert words(score(file, "out", text_column=name)) == {"a.csv:1": "because"}


@pytest.mark.parametrize(
    ("ids", "names"),
    [
        (pa.array([uuid.UUID(int=1 << 127).bytes], pa.uuid()), [str(uuid.UUID(int=1 << 127))]),
        (pa.array([12345678901.0, 0.5]), ["12345678901", "0.5"]),
    ],
)
def test_ids_are_as_their_owner_sees_them(ids, names):
    pq.write_table(pa.table({"docid": ids, "text": ["word"] * len(ids)}), "a.parquet")
    assert [*words(score("a.parquet", "out"))] == names


def test_each_record_has_the_first_id_that_it_can():
    records = [{"_id": "a"}, {"_id": {"$oid": "b"}}, {"_id": "no", "id": "c"}, {"note": "no id"}]
    file = table("jsonl", [{**each, "text": "word"} for each in records])
    assert [*words(score(file, "out"))] == ["a", "b", "c", "a.jsonl:4"]


def test_rows_that_share_an_id_can_be_numbered():
    file = table("csv", [{"doc_id": 1, "text": "word"}] * 2)
    with pytest.raises(InputError, match=r"repeated.*--id-column.*none"):
        score(file, "out")
    assert [*words(score(file, "out", id_column="none"))] == ["a.csv:1", "a.csv:2"]


def test_words_that_spill_into_nameless_columns():
    save(".", {"a.csv": ",text,,\n0,see you,,\n1,win, call today,\n"})
    with pytest.raises(InputError, match=r"a\.csv:3: the row has words in a column with no name"):
        score("a.csv", "out")
    save(".", {"a.csv": ',text,,\n0,see you,,\n1,"win, call today",,\n'})
    assert score("a.csv", "out").stats["tokens"] == 5


@pytest.mark.parametrize("seed", range(4))
def test_any_layout_of_json_in_any_chunks(seed):
    random = Random(seed)
    texts = ["".join(random.choices('ab é"]}[,\n\\', k=random.randint(1, 99))) for _ in range(40)]
    records = [{"text": text, "id": number * 1.5, "ok": True} for number, text in enumerate(texts)]
    expected = score(table("jsonl", records), "expected").contents()
    for layout in (
        json.dumps(records, ensure_ascii=False),
        json.dumps(records, indent=2),
        "".join(json.dumps(each, indent=1) + "\n" for each in records),
        "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n",
        json.dumps({"count": 40, "links": [], "results": records}),
    ):
        Path("a.json").write_text(layout)
        result = score("a.json", "out", block_size=random.randint(800, 2000), split_size=500)
        assert [sorted(each) for each in result.contents()] == [sorted(each) for each in expected]


FRAME = pd.DataFrame({"id": [7, 8], "body": ["bees hum", "ice melts"]})
WHOLE_TABLES = [
    *(FRAME.to_json(orient=each) for each in ("columns", "index", "split", "table")),
    json.dumps(FRAME.to_dict("list")),
    json.dumps({"data": FRAME.to_dict("records"), "includes": {"quoted": [{"body": "no"}]}}),
    json.dumps({"count": 2, "data": {"items": FRAME.to_dict("records")}}),
]


@pytest.mark.parametrize("text", WHOLE_TABLES, ids=range(7))
def test_one_object_that_is_a_whole_table(text):
    file = save(".", {"a.json": text}) / "a.json"
    with pytest.raises(InputError, match=r"Its columns are ('index', )?'id', 'body'\."):
        score(file, "out")
    assert words(score(file, "out", text_column="body")) == {"7": "bees hum", "8": "ice melts"}


def test_one_object_that_is_one_record():
    records = {
        "a": {"post": {"title": "no", "body": "bees"}},
        "b": {"text": ["ice", "snow"], "tags": [1, 2]},
    }
    records["menu"] = {"theme": {"nav": [{"text": "home"}, {"text": "guide"}]}}
    save("in", {f"{name}.json": json.dumps(each) for name, each in records.items()})
    assert words(score("in", "out")) == {"b.json:1": "ice snow"}
    assert words(score("in", "out", text_column="post.body")) == {"a.json:1": "bees"}
    with pytest.raises(InputError, match="give --text-column text"):
        score("in/menu.json", "out")
    assert score("in/menu.json", "out", text_column="text").stats["documents"] == 2


@pytest.mark.parametrize("kind", ["json", "jsonl"])
def test_text_that_comes_late_or_is_null(kind):
    file = table(kind, [{"event": "ping"}] * 200 + [{"text": "late"}])
    with pytest.raises(InputError, match=r":\d: there is no 'text' column"):
        score(file, "out")
    assert score(file, "out", on_bad_record="skip").stats["rejected"] == 200
    file = table(kind, [{"a": None}, {"a": []}, {"a": {"b": "word"}}])
    assert [*words(score(file, "out", text_column="a.b")).values()] == ["", "", "word"]
    with pytest.raises(InputError, match=r"'a\.c'"):
        score(file, "out", text_column="a.c")


def test_files_may_have_their_text_under_different_names():
    save("in", {"a.csv": "text\nbees hum\n", "b.csv": "body\nice melts\n"})
    assert score("in", "out", text_column="text,body").stats["tokens"] == 4


def test_what_pandas_writes_with_its_index():
    frame = pd.DataFrame({"type": ["text", "text", "image"], "body": ["hi there", "ho", "ha"]})
    frame.to_csv("a.csv")
    with pytest.raises(InputError, match="'type', 'body'"):
        score("a.csv", "out")
    frame.set_index("type", append=True).swaplevel().to_excel("a.xlsx", startrow=1, startcol=1)
    result = score("a.xlsx", "out", text_column="body", group_by="type")
    assert words(result) == {"image": "ha", "text": "hi there ho"}


def test_large_numbers_and_bytes_are_kept_whole():
    save("in", {"a.csv": f"text,n,big\nword,{2**62},{2**64}\n"})
    for name, number in (("b", pa.array([2**63], pa.uint64())), ("c", pa.array([-1]))):
        columns = {"text": ["word"], "n": [1], "big": number, "hash": [b"\xff"]}
        pq.write_table(pa.table(columns), f"in/{name}.parquet")
    assert score("in/a.csv", "out", keep_columns="n,big").documents[0][2:] == (2**62, str(2**64))
    result = score("in/*.parquet", "out", keep_columns="big,hash")
    assert [row[2] for row in result.documents] == [str(2**63), "-1"]
    pipeline.load("out").export(saved := io.BytesIO(), "csv", "documents")
    assert saved.getvalue().endswith(b",-1,ff\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'[\n{"text": "a"},\n{"text": "b" "c"}]', "3: not JSON"),
        (b'[\n{"text": "a"},\n{"text": "b"}\n', "4: the array is never closed"),
        (b'[\n{"text": "a"},\n{"text": "caf\xe9"}]', "3: not utf-8"),
        (b'[\n{"text": "a"},\n7]', "3: not a JSON object"),
    ],
)
def test_a_broken_array(text, message):
    with pytest.raises(InputError, match=f"a.json:{message}"):
        score(save(".", {"a.json": text}) / "a.json", "out")


def test_a_workbook():
    sheets = {
        "cover": [["Our survey"]],
        "june": [
            [],
            [None, "Answers"],
            [],
            [None, "ID", "Text"],
            [None, 1, "warm"],
            [],
            [None, 2, 404],
        ],
        "july": [["text", "id"], ["cold", "007"], ["lost", None]],
        "hidden": [["text"], ["secret"]],
        "empty": [],
    }
    file = save(".", {"a.xlsx": workbook(**sheets)}) / "a.xlsx"
    result = score(file, "out", on_bad_record="skip")
    assert words(result) == {"1": "warm", "2": "404", "007": "cold"}
    assert ([*left_out(result)], result.rejects) == (
        ["a.xlsx/cover", "a.xlsx/hidden"],
        [("a.xlsx", 3)],
    )
    del sheets["july"]
    sheets["june"][-1][1] = None
    with pytest.raises(InputError, match=r"a\.xlsx:7: the id is empty"):
        score(save(".", {"a.xlsx": workbook(**sheets)}) / "a.xlsx", "out")


@pytest.mark.parametrize("sizes", [{}, {"block_size": 64, "split_size": 50}])
def test_kept_columns_have_the_types_of_their_source(sizes):
    kept = {
        "id": pa.array([7, 8], pa.int16()),
        "when": pa.array([0, None], pa.timestamp("ms", "Europe/Oslo")),
        "day": pa.array([datetime.date(2027, 1, 2)] * 2),
        "price": pa.array([decimal.Decimal("1.50"), None]),
        "code": pa.array(["12", "13"]),
        "tags": pa.array([["a"], []]),
        "key": pa.array([bytes(16)] * 2, pa.uuid()),
        "author": pa.array([{"name": "x"}, None]),
    }
    kind = pa.array(["a", "b"])
    source = pa.table({**kept, "kind": kind.dictionary_encode(), "text": ["one two three", "four"]})
    pq.write_table(source, "a.parquet", row_group_size=1)
    score("a.parquet", "out", keep_columns=[*kept, "kind"], **sizes)
    expected = pq.read_table("a.parquet", columns=[*kept]).append_column("kind", kind)
    assert pq.read_table("out/documents").drop_columns(["doc", "tokens"]) == expected
    pipeline.load("out").export(saved := io.BytesIO(), "jsonl", "documents")
    assert [json.loads(line)["when"] for line in saved.getvalue().splitlines()][1] is None


@pytest.mark.parametrize("sizes", [{}, {"block_size": 200, "split_size": 50}])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "json", "xlsx"])
def test_a_kept_column_with_no_type_gets_one_that_fits_all_of_it(kind, sizes):
    columns = {
        "n": [None, 1, 2, 3],
        "x": [1, 2, 3, 0.5],
        "zip": ["1", "2", "3", "007"],
        "mixed": [1, 2, 3, "n/a"],
    }
    records = [
        {"text": "word"} | {k: cells[row] for k, cells in columns.items()} for row in range(4)
    ]
    score(table(kind, records), "out", keep_columns=[*columns], **sizes)
    expected = pa.table(columns | {"mixed": ["1", "2", "3", "n/a"]})
    assert pq.read_table("out/documents").drop_columns(["doc", "tokens"]) == expected


def test_kept_text_stays_text_in_an_export():
    score(
        table("jsonl", [{"text": "a", '=x,"': "=1+1"}, {"text": "b"}]), "out", keep_columns=['=x,"']
    )
    pipeline.load("out").export(saved := io.BytesIO(), "csv", "documents")
    assert saved.getvalue() == b"""doc,tokens,"'=x,\"\"\"\na.jsonl:1,1,'=1+1\na.jsonl:2,1,\n"""
    with pytest.raises(UsageError, match="its own 'doc' column"):
        score("a.jsonl", "out", keep_columns="doc")


def test_hive_partitions_are_columns():
    rows = pa.table(
        {"year": [2026, 2027, None], "shop": ["a/b", "c", "c"], "text": ["x", "y", "z"]}
    )
    pq.write_to_dataset(rows, "in", partition_cols=["year", "shop"])
    assert words(score("in", "out", group_by="year,shop")) == {
        "(none)/c": "z",
        "2026/a/b": "x",
        "2027/c": "y",
    }
    score("in", "out", keep_columns="year,shop")
    assert pq.read_table("out/documents").select(["year", "shop"]) == rows.select(["year", "shop"])


def delta(steps):
    """In a process of its own, since its threads would outlive it."""
    opening = "import json, os, pyarrow as pa\nfrom deltalake import DeltaTable, write_deltalake\n"
    rows = 'DeltaTable("in").to_pyarrow_table().to_pylist()'
    closing = f"print(json.dumps({rows}, default=str), flush=True); os._exit(0)"
    return json.loads(program(f"{opening}{steps}\n{closing}", cwd="."))


def test_a_delta_table_is_its_current_version():
    rows = delta("""
def rows(*ids, **more):
    shops, texts = [f"s {n % 2}" for n in ids], [f"w{n}" for n in ids]
    return pa.table({"id": ids, "shop": shops, "text": texts, **more})
write_deltalake("in", rows(0, 1), partition_by="shop")
write_deltalake("in", rows(2, 3, 4, 5), mode="overwrite")
DeltaTable("in").delete("id = 3")
DeltaTable("in").create_checkpoint()
DeltaTable("in").update({"text": "'new'"}, predicate="id = 2")
write_deltalake("in", rows(6, stars=[5]), mode="append", schema_mode="merge")""")
    Path("in/_delta_log", f"{0:020}.json").unlink()
    assert words(score("in", "out", keep_columns="shop,stars")) == {
        str(r["id"]): r["text"] for r in rows
    }
    kept = {(int(doc), shop, stars) for doc, _, shop, stars in Published("out").documents}
    assert kept == {(row["id"], row["shop"], row["stars"]) for row in rows}
    for part in (next(Path("in").glob("shop=*1")), "in/shop=*1/*.parquet"):
        assert words(score(part, "out")) == {"5": "w5"}

    commit = Path("in/_delta_log", f"{5:020}.json")
    added = {"path": "a.parquet", "partitionValues": {}, "deletionVector": {"pathOrInlineDv": "x"}}
    for action, message in [
        ({"add": added}, "with deletionVectors"),
        ({"protocol": {"readerFeatures": ["future"]}}, "with future"),
        ({"add": {"path": "a.parquet", "partitionValues": {}}}, "has lost its file"),
    ]:
        commit.write_text(json.dumps(action))
        with pytest.raises(InputError, match=message):
            score("in", "out")
    commit.rename(commit.with_stem(f"{6:020}"))
    with pytest.raises(InputError, match="incomplete"):
        score("in", "out")


def test_a_delta_tables_types_and_its_emptying():
    delta("""
columns = {"id": ["10", "11"], "ok": [True, False], "at": pa.array([0, None], pa.timestamp("us"))}
write_deltalake("in", pa.table(columns | {"text": ["a", "b"]}), partition_by=["id", "ok"])""")
    assert score("in", "out", id_column="id", keep_columns="id,ok,at").documents == [
        ("10", 1, "10", True, datetime.datetime(1970, 1, 1)),
        ("11", 1, "11", False, None),
    ]
    delta('DeltaTable("in").delete()')
    for corpus in ("in", "in/id=10"):
        with pytest.raises(InputError, match="holds no input files"):
            score(corpus, "out")


@pytest.mark.parametrize(
    ("sign", "kind"),
    [("metadata/00001-a.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")],
)
def test_other_tables_with_a_history_are_refused(sign, kind):
    files = {sign: "{}", "data/a.csv": "text\nold row\n"}
    save("in", files)
    for corpus in (".", "in", "in/data", save("packed", {"a.zip": zipped(files)})):
        with pytest.raises(InputError, match=kind):
            score(corpus, "out")
