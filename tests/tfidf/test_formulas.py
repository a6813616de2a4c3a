import itertools
import math
from random import Random

import pytest

from pipeline.errors import UsageError
from tests.support import reference
from tests.support.jobs import score

TF = ["binary", "raw", "relative", "log", "augmented"]
IDF = ["unary", "plain", "smooth", "max", "probabilistic"]


@pytest.fixture
def three(tmp_path):
    (tmp_path / "a.txt").write_text("cat cat dog\n\n \t\ndog bird\n?!\n")
    return tmp_path / "a.txt"


def test_three_documents_by_hand(three, tmp_path):
    result = score(three, tmp_path / "out")
    assert result.documents == [("a.txt:1", 3), ("a.txt:4", 2), ("a.txt:5", 0)]
    assert result.scores == pytest.approx(
        {
            ("a.txt:1", "cat"): 2 / 3 * math.log(3),
            ("a.txt:1", "dog"): 1 / 3 * math.log(1.5),
            ("a.txt:4", "dog"): 1 / 2 * math.log(1.5),
            ("a.txt:4", "bird"): 1 / 2 * math.log(3),
        }
    )
    assert ("cat", 1, 2, pytest.approx(math.log(3))) in result.rows("terms")
    assert [result.stats[key] for key in ("format", "documents", "tokens", "terms")] == [1, 3, 5, 3]


@pytest.mark.parametrize(
    ("preset", "cat"),
    [
        ("corpus", 2 / 5 * math.log(3)),
        ("spark", 2 * math.log(4 / 2)),
    ],
)
def test_presets_by_hand(three, tmp_path, preset, cat):
    if preset == "spark":
        three.write_text("Cat cat dog,\ndog bird\n?!\n")
    assert score(three, tmp_path / "out", preset=preset).scores["a.txt:1", "cat"] == pytest.approx(
        cat
    )


def test_zero_scores_stay_zero_under_a_norm(tmp_path):
    (tmp_path / "a.txt").write_text("same words\nsame words\n")
    assert set(score(tmp_path / "a.txt", tmp_path / "out", norm="l2").scores.values()) == {0}


def test_pruning_everything_is_refused(three, tmp_path):
    with pytest.raises(UsageError, match="--min-documents"):
        score(three, tmp_path / "out", min_documents=9)


@pytest.mark.parametrize(
    ("seed", "formulas"),
    list(enumerate(itertools.product(TF, IDF)))
    + [(25 + n, (TF[n % 5], IDF[n // 3])) for n in range(15)],
)
def test_any_settings_and_block_size_agree_with_the_reference(tmp_path, seed, formulas):
    random = Random(seed)
    texts = [
        reference.random_text(random, random.choice([3, 40, 400]))
        for _ in range(random.randint(3, 14))
    ]
    weighting = {
        "tf": formulas[0],
        "idf": formulas[1],
        "norm": random.choice(["none", "l1", "l2"]),
        "log_base": random.choice(["e", "2", "10"]),
    }
    if seed >= 25:
        weighting |= {
            "min_documents": random.choice([1, 2]),
            "max_share": random.choice([1, 0.8]),
            "max_terms": random.choice([None, 1, 7, 150]),
        }
    low = random.choice([1, 1, 2])
    high = low + random.choice([0, 0, 2])
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    if random.random() < 0.5:
        names = [f"all.txt:{line + 1}" for line in range(len(texts))]
        (corpus := corpus / "all.txt").write_text("\n".join(texts))
    else:
        names = [f"{number:02}.txt" for number in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            (corpus / name).write_text(text)
    terms = {n: reference.ngrams(t.split(), low, high) for n, t in zip(names, texts, strict=True)}
    sizes = {
        "block_size": random.choice([2000 * high**2, 20_000, "32M"]),
        "split_size": random.choice([500, "32M"]),
    }

    result = score(
        corpus, tmp_path / "out", ngrams=f"{low}-{high}", cores=1 + seed % 2, **weighting, **sizes
    )

    assert result.scores == pytest.approx(reference.tfidf(terms, **weighting), abs=1e-12)
    assert result.documents == [(name, len(terms[name])) for name in names]
    assert {row[0] for row in result.rows("terms")} == {term for _, term in result.scores}
