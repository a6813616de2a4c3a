import csv
import io
import json
from random import Random

import numpy as np
import pyarrow.compute as pc
import pytest
from scipy.sparse import load_npz
from sklearn.feature_extraction.text import TfidfVectorizer

from pipeline.tfidf.results.features import index_type, row_offsets
from tests.support.answers import scored
from tests.support.reference import random_text

ODD_TEXTS = [
    "",
    "!",
    "Ærø ΟΔΟΣ İstanbul Straße 北京 😀a 𝒜𝒜 ﬁn",
    "Zebra zebra_2 it's",
    "unseen words",
]
ODD_IDS = [
    "=1+1",
    "+x",
    "-x",
    "@x",
    " =x",
    "'=x",
    "\tx",
    'a"b',
    "a,b;=c",
    "a\nb",
    "a\\\u2028",
    "-5",
]


def exported(results, export_format, table="scores"):
    file = io.BytesIO()
    results.export(file, export_format, table)
    return file.getvalue()


@pytest.mark.parametrize(
    ("options", "peer_options"),
    [
        ({}, {}),
        (
            {"ngrams": "1-2", "min_documents": 2, "tf": "log"},
            {"ngram_range": (1, 2), "min_df": 2, "sublinear_tf": True},
        ),
        ({"char_ngrams": "2-3"}, {"analyzer": "char_wb", "ngram_range": (2, 3)}),
    ],
    ids=["default", "bigrams", "characters"],
)
def test_matrices_equal_scikit_learns(tmp_path, options, peer_options):
    random = Random(4)
    texts = [random_text(random, 40).replace("ж", "жж") for _ in range(500)] + ODD_TEXTS[1:4]
    texts.insert(9, " ".join(texts * 2))
    unseen = [random_text(random, 40).replace("ж", "жж") + " new" for _ in range(99)] + ODD_TEXTS
    results, _ = scored(
        tmp_path, dict(enumerate(texts)), preset="sklearn", block_size="64k", **options
    )
    peer = TfidfVectorizer(**peer_options)
    expected = peer.fit_transform(texts)
    matrix, docs, terms = results.to_scipy()
    assert terms == list(peer.get_feature_names_out())
    assert docs == [str(number) for number in range(len(texts))]
    assert matrix.has_canonical_format
    assert abs(matrix - expected).max() < 1e-12
    assert abs(results.transform(unseen) - peer.transform(unseen)).max() < 1e-12
    assert results.transform([]).shape == (0, len(terms))
    assert results.transform(["", "?"]).shape == (2, len(terms))
    cosines = (expected @ peer.transform(unseen[:1]).T).toarray().ravel()
    assert [value for _, value in results.search(unseen[0])] == pytest.approx(
        np.sort(cosines)[::-1][:10]
    )


@pytest.mark.parametrize(
    "options",
    [
        {"max_terms": 50},
        {"preset": "bm25", "max_share": 0.2},
        {"preset": "corpus"},
        {"tf": "augmented", "idf": "max", "norm": "l1", "min_documents": 5},
    ],
    ids=str,
)
def test_transforming_the_corpus_gives_its_scores(tmp_path, options):
    random = Random(5)
    texts = [random_text(random, 40) for _ in range(200)]
    results, _ = scored(tmp_path, dict(enumerate(texts)), **options)
    assert abs(results.transform(iter(texts)) - results.to_scipy()[0]).max() < 1e-12


def test_offsets_are_right_past_two_to_the_31():
    offsets = row_offsets(np.full(3, 2**30, np.int32))
    assert offsets.tolist() == [0, 2**30, 2**31, 3 * 2**30]
    assert (index_type(2**31 - 1), index_type(2**31)) == (np.int32, np.int64)


def test_arrow_datasets_hold_the_published_rows(tmp_path):
    results, published = scored(tmp_path, {"a": "x y", "b": "y", "c": "?"})
    for name in ("scores", "terms", "documents"):
        rows = getattr(results, name).to_table().to_pylist()
        assert [tuple(row.values()) for row in rows] == published.rows(name)
    assert results.scores.count_rows(filter=pc.field("term") == "y") == 2


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    texts = {doc: f'=sum(a1) @b "q" a,b w{number}' for number, doc in enumerate(ODD_IDS)}
    return scored(tmp_path_factory.mktemp("odd"), texts | {"empty": " "}, preset="spark")


@pytest.mark.parametrize("table", ["scores", "terms", "documents"])
@pytest.mark.parametrize(("export_format", "dialect"), [("csv", "excel"), ("tsv", "excel-tab")])
def test_text_stays_text_in_a_spreadsheet(odd, table, export_format, dialect):
    results, published = odd
    text = exported(results, export_format, table).decode()
    heading, *rows = csv.reader(io.StringIO(text, newline=""), dialect)
    assert heading == getattr(results, table).schema.names
    for row, expected in zip(rows, published.rows(table), strict=True):
        for cell, value in zip(row, expected, strict=True):
            if isinstance(value, str):
                assert cell == "-5" or not cell.lstrip().startswith(tuple("=+-@"))
                assert cell.removeprefix("'") == value
            else:
                assert float(cell) == value


@pytest.mark.parametrize("table", ["scores", "terms", "documents"])
def test_json_lines_are_exact(odd, table):
    results, published = odd
    lines = exported(results, "jsonl", table).decode().splitlines()
    assert [tuple(json.loads(line).values()) for line in lines] == published.rows(table)


def test_npz_is_the_matrix_with_its_names(tmp_path):
    random = Random(6)
    texts = {f"é{n}": random_text(random, 9000 if n == 50 else 30) for n in range(300)}
    results, _ = scored(tmp_path, texts | {"empty": "?"}, block_size="4k")
    data = exported(results, "npz")
    matrix, docs, terms = results.to_scipy()
    assert np.array_equal(load_npz(io.BytesIO(data)).toarray(), matrix.toarray())
    archive = np.load(io.BytesIO(data), allow_pickle=False)
    assert (json.loads(archive["docs.json"]), json.loads(archive["terms.json"])) == (docs, terms)
