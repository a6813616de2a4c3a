import csv
import json
import math
import sys
from collections import Counter, defaultdict
from random import Random

import numpy as np
import pyarrow as pa
import pytest

import pipeline
from pipeline.cli import main
from pipeline.core.arrays.best import best_in_runs
from pipeline.core.arrays.lookup import find_terms
from pipeline.errors import UsageError
from pipeline.search import invert_scores as index_step
from tests.support.answers import scored
from tests.support.jobs import score, shared
from tests.support.reference import WORDS, random_text

WEIGHTINGS = [
    {},
    {"preset": "bm25"},
    {"preset": "gensim"},
    {"preset": "spark"},
    {"tf": "binary", "idf": "unary"},
    {"idf": "max"},
    {"idf": "max", "norm": "l2"},
    {"idf": "probabilistic", "norm": "l1", "tf": "augmented", "min_documents": 3},
]


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(index_step, "PARTITION_BYTES", 30_000)
    monkeypatch.setattr(index_step, "SHARD_DOCUMENTS", 500)


def random_corpus(random, size):
    """With twins, empty documents, and one that is longer than a block."""
    texts = [random_text(random, 30) for _ in range(size)]
    for _ in range(size // 5):
        texts[random.randrange(size)] = random.choice([*texts[:10], "..."])
    texts[size // 2] = " ".join([*WORDS, *(f"rare{number}" for number in range(9_000))])
    return {f"d{number}": text for number, text in enumerate(texts)}


def vectors_of(published):
    vectors = {doc: {} for doc, _ in published.documents}
    for (doc, term), value in published.scores.items():
        vectors[doc][term] = value
    return vectors


def dot_products(vectors, weights):
    return {
        doc: math.fsum(vector[term] * weights[term] for term in matched)
        for doc, vector in vectors.items()
        if (matched := [term for term in weights if term in vector])
    }


def assert_best(hits, expected, k):
    """`expected` is in corpus order, which settles ties."""
    best = sorted(expected.values(), reverse=True)[:k]
    assert [value for _, value in hits] == pytest.approx(best, abs=1e-12)
    assert [value for _, value in hits] == pytest.approx([expected[d] for d, _ in hits], abs=1e-12)
    places = {doc: place for place, doc in enumerate(expected)}
    assert hits == sorted(dict(hits).items(), key=lambda hit: (-hit[1], places[hit[0]]))


@pytest.mark.parametrize("options", WEIGHTINGS, ids=str)
def test_rankings_equal_brute_force(tmp_path, small_shards, options):
    random = Random(str(options))
    results, published = scored(tmp_path, random_corpus(random, 1200), block_size="16k", **options)
    vectors = vectors_of(published)
    queries = [random_text(random, random.choice([2, 6, 40])) + " absent" for _ in range(60)]
    queries += ["", "absent", "rare77 w0"]
    settings, (_, _, terms) = results.stats["settings"], results.to_scipy()
    whole = results.search_many(queries, k=10**12)
    for query, hits in zip(queries, whole, strict=True):
        weights = Counter(word for word in query.split() if word in terms)
        if settings["norm"] != "none" and settings["idf"] == "max":
            length = math.hypot(*weights.values())
            weights = {term: n / length for term, n in weights.items()}
        elif settings["norm"] != "none":
            row = results.transform([query])
            weights = {terms[at]: value for at, value in zip(row.indices, row.data, strict=True)}
        assert_best(hits, dot_products(vectors, weights), 10**12)
    for k in (1, 3, 10, 100):
        assert results.search_many(queries, k) == [hits[:k] for hits in whole]
    assert [results.search(query) for query in queries] == [hits[:10] for hits in whole]


def test_a_batch_for_many_threads_equals_its_queries_one_by_one(tmp_path):
    random = Random(1)
    results, _ = scored(tmp_path, random_corpus(random, 4000), preset="bm25")
    queries = [random_text(random, 5) for _ in range(1500)]
    answers = results.search_many(iter(queries), 5)
    assert len(answers) == len(queries)
    for number in range(0, len(queries), 17):
        assert answers[number] == results.search(queries[number], 4000)[:5]


@pytest.mark.parametrize("options", [{}, {"preset": "sklearn"}, {"idf": "max"}], ids=str)
def test_similar_and_keywords_equal_brute_force(tmp_path, small_shards, options):
    texts = random_corpus(Random(2), 700)
    results, published = scored(tmp_path, texts, block_size="16k", **options)
    vectors = vectors_of(published)
    units = {}
    for doc, vector in vectors.items():
        length = math.hypot(*vector.values()) or 1
        units[doc] = {term: value / length for term, value in vector.items()}
    empty = next(doc for doc, text in texts.items() if text == "...")
    for doc in ["d0", "d1", "d350", "d699", empty]:
        others = {name: unit for name, unit in units.items() if name != doc}
        hits = results.similar(doc, 7)
        expected = dot_products(others, units[doc])
        assert [value for _, value in hits] == pytest.approx(sorted(expected.values())[::-1][:7])
        for other, cosine in hits:
            rows = results.explain_similar(doc, other)
            assert cosine == pytest.approx(expected[other])
            assert cosine == pytest.approx(sum(row["score"] * row["weight"] for row in rows))
    best = {d: sorted(v.items(), key=lambda t: (-t[1], t[0]))[:4] for d, v in vectors.items()}
    assert {doc: results.keywords(doc, 4) for doc in texts} == best
    assert list(results.all_keywords(4)) == [(doc, terms) for doc, terms in best.items() if terms]


@pytest.mark.parametrize("preset", ["classic", "gensim"])
def test_a_word_in_every_document_is_still_a_hit(tmp_path, preset):
    results, _ = scored(tmp_path, {"c": "the cat", "a": "the dog", "b": "the end"}, preset=preset)
    assert results.search("The", 2) == [("c", 0), ("a", 0)]
    assert [doc for doc, _ in results.search("the dog")] == ["a", "c", "b"]
    assert results.search("bird") == results.search("\udcff") == results.search_many([]) == []


def test_a_query_is_analysed_as_the_corpus_was(tmp_path):
    texts = {"run": "Running of the CAFÉS", "other": "cafe running", "none": "the sea"}
    options = {"stem": "english", "stop_words": "english", "strip_accents": True, "ngrams": "2"}
    results, _ = scored(tmp_path, texts, **options)
    assert [doc for doc, _ in results.search("runs a café")] == ["run"]


@pytest.mark.parametrize(
    ("query", "doc"), [("北京", "zh"), ("猫", "ja"), ("コーヒー", "ja"), ("ข้าว", "th")]
)
def test_a_word_is_found_in_text_without_spaces(tmp_path, query, doc):
    texts = {
        "scattered": "南京在江北",
        "zh": "我住在北京",
        "ja": "猫とコーヒーが好きです",
        "th": "ฉันชอบกินข้าวผัด",
    }
    assert scored(tmp_path, texts)[0].search(query)[0][0] == doc


def test_a_tokenizer_runs_only_if_the_caller_names_it(tmp_path, monkeypatch):
    (tmp_path / "strangers.py").write_text("from shlex import split")
    monkeypatch.syspath_prepend(tmp_path)
    results, _ = scored(tmp_path, {"a": "x 'y z'", "b": "x"}, tokenizer="shlex:split")
    stats = {key: value for key, value in results.stats.items() if "checksum" not in key}
    stats["settings"]["tokenizer"] = "strangers:split"
    (tmp_path / "out/stats.json").write_text(json.dumps(stats))

    results = pipeline.load(tmp_path / "out")
    assert results.keywords("a")[0][0] == "y z"
    assert results.similar("a") == [("b", 0)]
    for ask in (
        results.search,
        lambda x: results.transform([x]),
        lambda x: results.explain(x, "a"),
    ):
        with pytest.raises(UsageError, match="name it: with --tokenizer"):
            ask("x")
    assert "strangers" not in sys.modules
    assert pipeline.load(tmp_path / "out", tokenizer="shlex:split").search("'y z'")[0][0] == "a"
    assert main(["search", str(tmp_path / "out"), "x", "--tokenizer", "shlex:split"]) == 0


def test_explain_gives_the_figures_behind_a_hit(tmp_path):
    results, _ = scored(tmp_path, {"a": "cat cat dog sun", "b": "dog", "c": "sun"})
    cat, dog = results.explain("dog dog cat bird", "a")
    assert cat == {
        "term": "cat", "n": 2, "N": 4, "m": 1, "D": 3,
        "score": pytest.approx(math.log(3) / 2), "weight": 1,
    }  # fmt: skip
    assert (dog["m"], dog["weight"]) == (2, 2)
    hits = dict(results.search("dog dog cat bird"))
    assert hits["a"] == pytest.approx(cat["score"] + 2 * dog["score"])
    assert results.explain("cat", "b") == results.explain("", "b") == []


def test_bad_arguments_are_refused(tmp_path):
    results, _ = scored(tmp_path, {"7": "cat", "8": "cat dog"})
    assert results.similar(7) == results.similar("7", 10**30) == [("8", 0)]
    with pytest.raises(UsageError, match="k cannot be 0"):
        results.search("cat", 0)
    with pytest.raises(TypeError, match="not one text"):
        results.search_many("cat")
    with pytest.raises(TypeError, match="text 1 is NoneType"):
        results.transform(["cat", None])
    with pytest.raises(KeyError, match=r"^no document is named '9'"):
        results.keywords("9")


def test_best_in_runs_equals_a_sort():
    rng = np.random.default_rng(3)
    offsets = np.sort(rng.integers(0, 2000, 200)).astype(np.int32)
    keys, values = rng.permutation(2000).astype(np.int32), rng.integers(-3, 3, 2000) / 2
    for k in (1, 2, 7, 10**20):
        places, kept = best_in_runs(keys, values, offsets, k)
        for run in range(len(offsets) - 1):
            ordered = sorted(range(*offsets[run : run + 2]), key=lambda i: (-values[i], keys[i]))
            assert places[kept[run] : kept[run + 1]].tolist() == ordered[:k]


def test_terms_that_share_a_hash_are_told_apart():
    known, asked = pa.array(["a", "b", "c"]), pa.array(["c", "x", "b", "a"])
    found = find_terms(known, np.array([1, 5, 5]), asked, np.array([5, 5, 5, 1]))
    assert [each.tolist() for each in found] == [[0, 2, 3], [2, 1, 0]]


def test_the_textbook_cosines(tmp_path):
    example = json.loads(shared("text/iir_examples.json").read_text())["novels_lnc"]
    texts = {
        name: "".join(f"{term} " * n for term, n in zip(example["terms"], counts, strict=True))
        for name, counts in example["counts"].items()
    }
    results, _ = scored(tmp_path, texts, tf="log", idf="unary", norm="l2", log_base="10")
    for pair, cosine in example["recomputed"].items():
        one, other = pair.split("-")
        assert dict(results.similar(one))[other] == pytest.approx(cosine, rel=1e-12)


def test_the_textbook_lnc_ltc_score(tmp_path):
    example = json.loads(shared("text/iir_examples.json").read_text())["lnc.ltc"]
    others = ["auto"] * 4 + ["best"] * 50 + ["car"] * 9
    texts = dict(enumerate([example["document"], *others, *["other"] * (999 - len(others))]))
    results, _ = scored(tmp_path, texts, tf="log", idf="unary", norm="l2", log_base="10")
    hits = results.search(example["query"], 1, query_idf="plain")
    assert hits == [("0", pytest.approx(example["recomputed_score"], rel=1e-12))]


def test_darcy_finds_pride_and_prejudice(tmp_path):
    score(shared("text/austen"), tmp_path)
    hits = pipeline.load(tmp_path).search("Darcy")
    assert hits == [("pride_and_prejudice.txt", pytest.approx(0.00547, abs=2e-5))]


def test_cranfield_ndcg(tmp_path):
    folder = shared("text/cranfield")
    score(folder / "docs.jsonl", tmp_path, preset="bm25", stop_words="english", stem="english")
    queries = [json.loads(line) for line in (folder / "queries.jsonl").read_text().splitlines()]
    relevant = defaultdict(set)
    for row in csv.DictReader((folder / "qrels.tsv").read_text().splitlines(), delimiter="\t"):
        if row["relevant"] == "1":
            relevant[row["query_id"]].add(row["doc_id"])
    gains = 1 / np.log2(np.arange(2, 12))
    answers = pipeline.load(tmp_path).search_many(query["text"] for query in queries)
    ndcg = np.mean(
        [
            gains[[doc in relevant[query["id"]] for doc, _ in hits]].sum()
            / gains[: len(relevant[query["id"]])].sum()
            for query, hits in zip(queries, answers, strict=True)
        ]
    )
    print(f"nDCG@10: {ndcg:.4f}")
    assert ndcg >= 0.385
