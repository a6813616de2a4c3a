"""Boosted trees and small neural networks, stored as plain arrays. Each tells values from words."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipeline.core.arrays.dtypes import Floats, Int32s
from pipeline.core.arrays.kernel import kernel

NETWORKS = 3
_FOREST_SHARE = 0.4
# In log odds. A value taken for a word leaks, and splits every route below it.
_CAUTION = 0.3


class Forest(NamedTuple):
    roots: Int32s
    feature: Int32s  # -1 at a leaf
    value: Floats  # a node's threshold, or a leaf's log odds
    right: Int32s  # the left child comes right after its parent

    def log_odds(self, rows: Floats) -> Floats:
        odds = np.zeros(len(rows))
        _sum_trees(rows, len(rows), rows.shape[1], len(self.roots), *self, odds)
        return odds

    def chances(self, rows: Floats) -> Floats:
        return _chances(self.log_odds(rows))


class Network(NamedTuple):
    """Three layers of weights. The last row of each is its bias."""

    first: Floats
    second: Floats
    last: Floats

    def log_odds(self, signals: Floats) -> Floats:
        for layer in (self.first, self.second):
            signals = np.maximum(signals @ layer[:-1] + layer[-1], 0)
        odds: Floats = signals @ self.last[:-1, 0] + self.last[-1, 0]
        return odds


class Committee(NamedTuple):
    """Trees and networks go wrong in different places, so together they beat either."""

    forest: Forest
    networks: list[Network]

    def chances(self, rows: Floats) -> Floats:
        signals = squashed(rows)
        smooth = sum(network.log_odds(signals) for network in self.networks) / len(self.networks)
        odds = _FOREST_SHARE * self.forest.log_odds(rows) + (1 - _FOREST_SHARE) * smooth
        return _chances(odds + _CAUTION)


def squashed(rows: Floats) -> Floats:
    """Counts on a log scale, as the networks take them."""
    signals: Floats = np.sign(rows) * np.log1p(np.abs(rows))
    return signals


def _chances(log_odds: Floats) -> Floats:
    # Rounded, so that a last bit that differs between machines decides nothing.
    chances: Floats = np.round(1 / (1 + np.exp(-log_odds.clip(-30, 30))), 6)
    return chances


def load_forest(file: Path) -> Forest:
    return Forest(**_arrays(file))


def load_committee(folder: Path) -> Committee:
    networks = [Network(**_arrays(folder / f"network{n}.npz")) for n in range(NETWORKS)]
    return Committee(load_forest(folder / "forest.npz"), networks)


def _arrays(file: Path) -> dict[str, Any]:
    with np.load(file) as archive:
        stored = dict(archive)
    return {name: a.astype(float) if a.dtype.kind == "f" else a for name, a in stored.items()}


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
