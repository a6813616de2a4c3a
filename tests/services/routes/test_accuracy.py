from statistics import mean

import pytest

from benchmarks.routes.accuracy import GENERATED
from benchmarks.routes.sets import SETS, measure, predict, read_set
from benchmarks.routes.traffic import generate


@pytest.mark.skipif(not SETS.is_dir(), reason="the labelled sets are absent")
def test_labelled_sets():
    scores = [measure(real, predict(real)) for real in map(read_set, SETS.glob("*.tsv"))]
    assert mean(score.accuracy for score in scores) >= 0.93
    assert mean(score.f1 for score in scores) >= 0.90


@pytest.mark.parametrize("name", GENERATED)
def test_generated_traffic(name):
    requests = generate(*GENERATED[name])
    score = measure(requests, predict(requests))
    assert score.accuracy >= 0.99
    assert score.f1 >= 0.97
    assert len(set(predict(requests, "tfidf").values())) < 0.01 * len(requests)
