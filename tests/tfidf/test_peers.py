"""The presets against the libraries that they are named for, and a published table."""

import csv
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import bm25s
import pytest
from gensim.corpora import Dictionary
from gensim.models import TfidfModel
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from tests.support.jobs import REPOSITORY, score, shared

AWKWARD = [
    "İstanbul ΟΔΟΣ.ΑΘΗΝΑΣ ΟΔΟΣ' straße ǅ x² ½ ﬁle",
    "cafe\u0301 naïve don't a_b __ 12 x किताबें 東京大学",
    "“quoted” a\u00a0b\u2028cd \U0001d400\U0001d401",
]


@pytest.fixture(scope="module")
def texts():
    files = sorted((REPOSITORY / "data" / "corpus").iterdir())
    return [line for file in files for line in file.read_text().splitlines() if line]


def run(texts, tmp_path, **options):
    records = (json.dumps({"id": number, "text": text}) for number, text in enumerate(texts))
    (tmp_path / "corpus.jsonl").write_text("\n".join(records))
    return score(tmp_path / "corpus.jsonl", tmp_path / "out", **options)


def scored(texts, tmp_path, **options):
    return run(texts, tmp_path, **options).scores


def by_sklearn(texts, **options):
    vectorizer = TfidfVectorizer(**options)
    matrix = vectorizer.fit_transform(texts).todok()
    terms = vectorizer.get_feature_names_out()
    expected = {(str(row), terms[column]): value for (row, column), value in matrix.items()}
    return pytest.approx(expected, rel=0, abs=1e-9)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"ngrams": "1-3"}, {"ngram_range": (1, 3)}),
        ({"min_documents": 2, "max_share": 0.5}, {"min_df": 2, "max_df": 0.5}),
        ({"tf": "log", "norm": "l1"}, {"sublinear_tf": True, "norm": "l1"}),
        ({"token_pattern": r"(?u)\b\w+\b"}, {"token_pattern": r"(?u)\b\w+\b"}),
        ({"token_pattern": r"[^,.]+"}, {"token_pattern": r"[^,.]+"}),
        ({"token_pattern": r"(\w+)ing"}, {"token_pattern": r"(\w+)ing"}),
        ({"char_ngrams": "3-5"}, {"analyzer": "char_wb", "ngram_range": (3, 5)}),
    ],
)
def test_sklearn(texts, tmp_path, ours, theirs):
    texts = texts + AWKWARD
    assert scored(texts, tmp_path, preset="sklearn", **ours) == by_sklearn(texts, **theirs)


ODD = "aAb1_.,'-éİΣς猫𝐀\u0301\0    \t\n\r\v\f\x1c\x1f\x85\xa0\u2003\u2028\u3000\u200b\ufeff"


@settings(max_examples=30, deadline=None, database=None)
@given(
    st.lists(st.text(ODD, max_size=30) | st.text(), min_size=10, max_size=30),
    st.tuples(st.integers(1, 7), st.integers(1, 7)).map(sorted),
)
@example(["a cat, a hat.", "don't stop"], [3, 3])
def test_sklearns_character_ngrams(texts, sizes):
    texts = [*texts, "a"]
    theirs = {"analyzer": "char_wb", "ngram_range": tuple(sizes)}
    analyse = TfidfVectorizer(**theirs).build_analyzer()
    with tempfile.TemporaryDirectory() as folder:
        ours = run(texts, Path(folder), preset="sklearn", char_ngrams="{}-{}".format(*sizes))
        assert ours.counts == Counter(
            (str(number), term) for number, text in enumerate(texts) for term in analyse(text)
        )
        assert ours.scores == by_sklearn(texts, **theirs)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stop_words": "english"}, "cats the, x"),
        ({"stem": "english"}, "the cat the, x"),
        ({"token_pattern": r"\b\w\w+\b"}, "the cats the"),
    ],
)
def test_word_options_apply_before_sklearns_character_ngrams(tmp_path, options, words):
    ours = scored(["The cats the, x"], tmp_path, preset="sklearn", char_ngrams="3", **options)
    assert ours == by_sklearn([words], analyzer="char_wb", ngram_range=(3, 3))


def test_sparks_terms(tmp_path):
    """Spark's Tokenizer lowers the text, and splits it at Java's \\s."""
    texts = ["10\xa0KM  away,\tÉ\x1cb\vc\u3000d\x85e\r\n\xa0\fİ", "\u2003"]
    first = ["10\xa0km", "away,", "é\x1cb", "c\u3000d\x85e", "\xa0", "i\u0307"]
    expected = {("0", term): 1 for term in first} | {("1", "\u2003"): 1}
    assert run(texts, tmp_path, preset="spark").counts == expected


def test_sklearn_with_a_stop_word_file_and_bigrams(texts, tmp_path):
    (tmp_path / "stop.txt").write_text("\ufeff# Ours\r\nThe\r\nof\r\n\r\nand\r\n")
    ours = scored(texts, tmp_path, preset="sklearn", ngrams="1-2", stop_words=tmp_path / "stop.txt")
    assert ours == by_sklearn(texts, ngram_range=(1, 2), stop_words=["the", "of", "and"])


def test_sklearn_in_fourteen_languages(tmp_path):
    with shared("text/udhr.jsonl").open() as lines:
        texts = [json.loads(line)["text"] for line in lines]
    assert scored(texts, tmp_path, preset="sklearn") == by_sklearn(texts)


@pytest.fixture(scope="module")
def tokens(texts):
    return [re.findall("[a-z]+", text.lower()) for text in texts]


def test_gensim(tokens, tmp_path):
    dictionary = Dictionary(tokens)
    model = TfidfModel(dictionary=dictionary)
    expected = {
        (str(number), dictionary[term]): value
        for number, words in enumerate(tokens)
        for term, value in model[dictionary.doc2bow(words)]
    }
    assert scored(map(" ".join, tokens), tmp_path, preset="gensim") == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize(("k1", "b"), [(1.5, 0.75), (0.9, 0.4)])
def test_bm25s(tokens, tmp_path, k1, b):
    index = bm25s.BM25(k1=k1, b=b, dtype="float64")
    index.index(tokens, show_progress=False)
    expected = {
        (str(number), word): index.get_scores([word])[number]
        for number, words in enumerate(tokens)
        for word in words
    }
    ours = scored(map(" ".join, tokens), tmp_path, preset="bm25", bm25_k1=k1, bm25_b=b)
    assert ours == pytest.approx(expected, abs=1e-9)


def test_the_published_top_ten_of_jane_austen(tmp_path):
    with shared("text/austen_expected.tsv").open() as lines:
        published = list(csv.DictReader(lines, delimiter="\t"))[:10]
    rows = score(shared("text/austen"), tmp_path / "out").rows("scores")
    top = sorted(rows, key=lambda row: -row[3])[:10]
    assert [(doc, term, n, f"{value:.5f}") for doc, term, n, value in top] == [
        (f"{row['book']}.txt", row["word"], int(row["n"]), row["tf_idf"]) for row in published
    ]
