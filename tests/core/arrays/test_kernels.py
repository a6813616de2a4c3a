from random import Random

import numpy as np
import pyarrow as pa
import pytest

from pipeline.core.arrays import bits
from pipeline.core.arrays.bits import (
    bytes_between,
    load_word,
    low_bits,
    mix,
    store_word,
    trailing_zeros,
    without_lowest_bit,
)
from pipeline.core.arrays.dtypes import Bytes, Int64s
from pipeline.core.arrays.interner import Interner, stable_hash
from pipeline.core.arrays.kernel import kernel
from pipeline.tfidf.scoring.pruning import Cutoff, find_cutoff


@kernel
def every_instruction(data: Bytes, left: int, right: int, count: int, results: Int64s) -> int:
    results[0] = load_word(data, 3)
    results[1] = bytes_between(data, 1, 100, 200)
    results[2] = trailing_zeros(left)
    results[3] = without_lowest_bit(left)
    results[4] = low_bits(left, count)
    results[5] = mix(left, right)
    store_word(data, 70, right)
    results[6] = load_word(data, 71)
    return 0


def test_each_instruction_does_what_its_python_body_says():
    random = np.random.default_rng(0)
    for count in range(-70, 140, 3):
        data = random.integers(0, 256, 2 * bits.PADDING, np.uint8)
        left, right = random.integers(-(2**63), 2**63, 2).tolist()
        compiled, interpreted = np.zeros((2, 7), np.int64)
        every_instruction(data, left, right, count, compiled)
        every_instruction.__wrapped__(data, left, right, count, interpreted)
        assert compiled.tolist() == interpreted.tolist()


def test_a_kernel_refuses_an_array_of_another_type():
    with pytest.raises(TypeError, match="uint8"):
        every_instruction(np.zeros(99), 0, 0, 0, np.zeros(6, np.int64))


@pytest.mark.parametrize("seed", range(3))
def test_interning_agrees_with_a_dictionary(seed):
    random = Random(seed)
    interner, numbers = Interner(1), {}
    for _ in range(4):
        strings = [
            "x" * random.choice([0, 7, 14, 40])
            + "".join(random.choices("a\0", k=random.randint(0, 12)))
            for _ in range(9000)
        ]
        expected = [numbers.setdefault(string, len(numbers)) for string in strings]
        assert interner.add(pa.array(["skipped", *strings])[1:]).tolist() == expected
    assert interner.strings().to_pylist() == list(numbers)


def test_similar_strings_spread_evenly_over_partitions():
    hashes = stable_hash(pa.array([f"{'x' * (n % 30)}{n}" for n in range(64_000)]))
    assert np.bincount(hashes % 64) == pytest.approx(1000, rel=0.15)


@pytest.mark.parametrize("limit", [1, 1023, 1024, 1025, 9000, 17_408, 29_999, 30_000])
def test_the_cutoff_is_found_among_many_ties(limit):
    random = Random(limit)
    terms = [(random.choice([1] * 20 + [2]), f"{random.random()}") for _ in range(30_000)]
    partitions = [
        pa.table({"count": [n for n, _ in terms[at::3]], "term": [t for _, t in terms[at::3]]})
        for at in range(3)
    ]
    ranked = sorted(terms, key=lambda term: (-term[0], term[1]))
    assert find_cutoff(lambda: partitions, limit) == Cutoff(*ranked[limit - 1])
