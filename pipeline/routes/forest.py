"""Gradient-boosted decision trees, stored as plain arrays."""

import io
from functools import cache
from typing import NamedTuple

import numpy as np

from pipeline.arrays.kernel import Floats, Int32s, kernel
from pipeline.routes.lexicon import read_packaged


class Forest(NamedTuple):
    roots: Int32s
    feature: Int32s  # -1 at a leaf
    value: Floats  # a node's threshold, or a leaf's log odds
    right: Int32s  # the left child comes right after its parent

    def __call__(self, rows: Floats) -> Floats:
        """The chance that each row is a value."""
        odds = np.zeros(len(rows))
        _sum_trees(rows, len(rows), rows.shape[1], len(self.roots), *self, odds)
        # Rounded, so that a last bit of `exp` that differs between machines decides nothing.
        return np.round(1 / (1 + np.exp(-odds)), 6)


@cache
def packaged_forest(name: str) -> Forest:
    stored = np.load(io.BytesIO(read_packaged(f"{name}.npz")))
    return Forest(
        stored["roots"], stored["feature"], stored["value"].astype(float), stored["right"]
    )


@kernel
def _sum_trees(
    rows: Floats,
    count: int,
    width: int,
    trees: int,
    roots: Int32s,
    feature: Int32s,
    value: Floats,
    right: Int32s,
    odds: Floats,
) -> int:
    for first in range(0, count, 32):  # a few rows at a time, so that each tree stays in cache
        for tree in range(trees):
            for row in range(first, min(first + 32, count)):
                node = roots[tree]
                while feature[node] >= 0:
                    goes_left = rows[row * width + feature[node]] <= value[node]
                    node = node + 1 if goes_left else right[node]
                odds[row] += value[node]
    return 0
