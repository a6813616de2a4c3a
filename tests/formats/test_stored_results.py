"""Results that a release stored must open, whole, in every later one.

Each numbered folder holds both jobs' results in that format version. Never make them again.
"""

import json
import shutil
from pathlib import Path

import pytest

import pipeline
from pipeline.core.storage.layout import FORMAT

HERE = Path(__file__).parent


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    return shutil.copytree(HERE / str(request.param), tmp_path / "stored")


def test_corpus_results(stored):
    results = pipeline.load(stored / "tfidf")
    matrix, docs, terms = results.to_scipy()
    assert (matrix.shape, matrix.nnz) == ((6, 205), 258)
    assert results.search("the Melting glaciers") == [("glaciers.txt", pytest.approx(1.9504874))]
    assert results.keywords("bread.txt", k=1)[0][0] == "dough"
    assert results.similar("lighthouses.txt", k=1)[0][0] == "telescopes.txt"
    assert [terms[column] for column in results.transform(["the bees"]).indices] == ["bee"]
    assert docs[0] == "beekeeping.txt"


@pytest.mark.parametrize(
    ("settings", "query", "terms"),
    [
        ({"rule": "spark"}, "dough\xa0bee\x1cice", ["bee", "dough", "ice"]),
        # Split at white space, the word would have an n-gram that is spelled "dough".
        ({"rule": "sklearn", "char_ngrams": [5, 5], "stop_words": ["dough"]}, "dough,", []),
        ({"stop_words": ["d'", "dough"]}, "d'ice dough bee", ["bee"]),
    ],
)
def test_a_query_keeps_the_word_rules_of_its_release(tmp_path, settings, query, terms):
    """These settings are as 0.1.0 wrote them, for options that now give other terms."""
    folder = shutil.copytree(HERE / "1" / "tfidf", tmp_path / "stored")
    stats = json.loads((folder / "stats.json").read_text())
    stats["settings"] |= {"stem": None, **settings}
    (folder / "stats.json").write_text(json.dumps(stats))
    results = pipeline.load(folder)
    known = results.to_scipy()[2]
    assert [known[column] for column in results.transform([query]).indices] == terms


def test_services_results(stored):
    results = pipeline.load(stored / "services")
    service = results.route("/cart/add/77")
    assert (service["template"], service["requests"]) == ("/cart/add/{item_id}", 144)
    assert (results.stats["requests"], results.stats["services"]) == (2000, 22)
