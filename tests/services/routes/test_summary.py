import random

import numpy as np
import pyarrow as pa
import pytest

from pipeline.services.routes.summary import summarise
from tests.services.routes.helpers import table

RARE = ["/health", "/users/me", "/users/zzyzx/frobnicate", "/orders/77777/refund", "/zork/5"]


@pytest.fixture(scope="module")
def rows():
    rng = random.Random(0)
    names = ["".join(rng.choices("abcdefghiklmnoprstu", k=8)) for _ in range(30_000)]
    urls = [f"/users/{name}{tail}" for name in names for tail in ("", "/gizmos")]
    urls += [f"/{word}/{number}" for word in ("orders", "blorp") for number in range(30_000)]
    large = table(urls + RARE, missing=[f"/{name}.php" for name in names], application="large")
    return pa.concat_tables([large, table(RARE, application="small")])


def test_rare_routes_survive_in_a_small_sample(rows):
    summary = summarise(rows).to_pylist()
    assert len(summary) < 10_000
    for application in ("large", "small"):
        assert set(RARE) <= {row["url"] for row in summary if row["application"] == application}


@pytest.mark.parametrize("parts", [2, 7, 40])
def test_merged_samples_equal_the_sample_of_all(rows, parts):
    pieces = np.array_split(np.random.default_rng(parts).permutation(len(rows)), parts)
    merged = summarise(rows.take(pieces[0]))
    for piece in pieces[1:]:
        merged = summarise(pa.concat_tables([summarise(rows.take(piece)), merged]))
    assert merged.equals(summarise(rows))


def test_no_rows():
    assert len(summarise(table([]))) == 0
