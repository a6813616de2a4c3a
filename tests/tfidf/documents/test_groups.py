"""`--group-by`, against pandas and scikit-learn."""

import datetime
from pathlib import Path
from random import Random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import pipeline
from pipeline.errors import InputError, UsageError
from pipeline.inputs.dates import cut_dates
from tests.support.documents import left_out, save, words
from tests.support.jobs import score


def reviews(seed, rows=400):
    """One product has half of the rows, and a few rows are long."""
    random = Random(seed)
    return pd.DataFrame(
        {
            "product": random.choice(
                ["kettle", f"p{random.randrange(60)}", "é"][: random.randint(1, 3)]
            ),
            "created": f"2027-0{random.randint(1, 2)}-{random.randint(10, 28)}T10:00:00Z",
            "text": " ".join(
                f"w{random.randrange(900)}" for _ in range(random.choice([0, 5, 5, 9, 200]))
            ),
        }
        for _ in range(rows)
    )


@pytest.mark.parametrize("block_size", ["32M", "40k", "4k"])
@pytest.mark.parametrize("seed", range(2))
def test_groups_equal_pandas_given_to_scikit_learn(seed, block_size):
    frame = reviews(seed)
    Path("in").mkdir()
    frame[:150].to_csv("in/a.csv", index=False)
    frame[150:300].to_parquet("in/b.parquet")
    frame[300:].to_json("in/c.jsonl", orient="records", lines=True)
    options = {"preset": "sklearn", "block_size": block_size, "group_by": "product,created:month"}
    result = score("in", "out", **options)

    texts = frame.groupby(frame["product"] + "/" + frame["created"].str[:7])["text"].agg(" ".join)
    expected = (vectorizer := TfidfVectorizer()).fit_transform(texts)
    matrix, docs, terms = pipeline.load("out").to_scipy()
    assert (docs, terms) == ([*texts.index], [*vectorizer.get_feature_names_out()])
    assert abs(matrix - expected).max() < 1e-12
    assert result.stats["tokens"] == sum(len(text.split()) for text in texts)


def test_a_rerun_equals_a_fresh_run():
    save("in", {f"{n}.csv": reviews(n, 30).to_csv(index=False) for n in range(5)})
    score("in", "out", group_by="product")
    Path("in/1.csv").unlink()
    save("in", {"3.csv": reviews(9, 30).to_csv(index=False)})
    assert (
        score("in", "out", group_by="product").contents()
        == score("in", "fresh", group_by="product").contents()
    )


def test_names_and_kept_keys():
    save(
        "in",
        {
            "a.csv": "id,a,b,text\n1,x/y,z,one\n1,x,y/z,two\n1,x%2Fy,z,three\n1,,z,four\n",
            "README": "no",
        },
    )
    result = score("in", "out", group_by="a,b", keep_columns="b")
    assert words(result) == {
        "(none)/z": "four",
        "x%252Fy/z": "three",
        "x%2Fy/z": "one",
        "x/y/z": "two",
    }
    assert [row[2] for row in result.documents] == ["z", "z", "z", "y/z"]
    assert [*left_out(result)] == ["README"]
    for options in ({"keep_columns": "id"}, {"id_column": "id"}):
        with pytest.raises(UsageError, match="--group-by"):
            score("in", "out", group_by="a", **options)


def test_values_that_look_alike_are_one_group_and_a_total_row_is_none():
    rows = "id,k,text\n1,café,one\n2, cafe\u0301 ,two\n3,Café,three\nTotal,,\n4,1,a\n5,1.0,b\n"
    result = score(save("in", {"a.csv": rows}), "out", group_by="k")
    assert words(result) == {"1": "a b", "Café": "three", "café": "one two"}


def test_no_ngram_spans_two_rows():
    save("in", {"a.csv": "k,text\n1,a b\n1,c d\n"})
    assert [term for _, term in score("in", "out", group_by="k", ngrams=2).counts] == ["a b", "c d"]


SPELLINGS = """2027-01-05|2027-01-05T23:30:00-08:00|2027/1/5 10:00|2027.01.05|20270105
5.1.2027|5 Jan 2027|05-JAN-2027|January 5th, 2027|Tue, 05 Jan 2027 10:00:00 GMT
Tue Jan 05 10:00:00 +0000 2027
Tue Jan  5 10:00:00 2027|05/Jan/2027:10:00:00 +0000|1799143200|1799143200000|1799143200.5"""


def test_dates_as_they_are_spelt():
    texts = pa.array(SPELLINGS.replace("\n", "|").split("|"))
    assert cut_dates(texts, "day", None).to_pylist() == ["2027-01-05"] * len(texts)
    others = pa.array(["", "soon", "2027-13-01", "05/01/2027", "05/01/27", "2027", "5 Foo 2027"])
    assert cut_dates(others, "month", None).to_pylist() == ["", *[None] * 6]
    numbers = pa.array(["2678400000", "2027010510", "63072000000", "-157766400000", "1/5/27"])
    assert cut_dates(numbers, "year", "mdy").to_pylist() == [None, None, "1972", "1965", "2027"]
    assert cut_dates(others[3:6], "year", None).to_pylist() == ["2027", None, "2027"]


def test_an_ambiguous_date_needs_its_order_named():
    save("in", {"a.csv": "created,text\n2027-03-01,one\n05/01/2027,two\n"})
    with pytest.raises(InputError, match=r"a\.csv:3: .*'05/01/2027'.*--date-order dmy or mdy"):
        score("in", "out", group_by="created:month")
    for order, month in (("dmy", "2027-01"), ("mdy", "2027-05")):
        assert words(score("in", "out", group_by="created:month", date_order=order))[month] == "two"


def test_a_timestamp_is_cut_in_its_own_zone():
    late = pa.array([datetime.datetime(2026, 12, 31, 23, 30)], pa.timestamp("s", "Europe/Oslo"))
    pq.write_table(pa.table({"at": late, "text": ["word"]}), "a.parquet")
    assert [*words(score("a.parquet", "out", group_by="at:year"))] == ["2027"]
