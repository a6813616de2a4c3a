"""The published method: a part is static or dynamic by its TF-IDF score alone."""

import numpy as np
import pyarrow as pa

from pipeline.services.routes.delimiters import part_cutter
from pipeline.services.routes.reasons import explain_score
from pipeline.services.routes.shapes import VALUE, Part, Shape
from pipeline.services.routes.tree import Node


def find_threshold(scores: pa.Table) -> float:
    """The lowest score of a static part.

    It is where the distinct scores, on a log scale, fall best into two groups (Otsu's method),
    and above that of any part seen once.
    """
    all_scores = scores["score"].to_numpy()
    once = all_scores[scores["count"].to_numpy() == 1].max(initial=0)
    levels, parts = np.unique(all_scores[all_scores > 0], return_counts=True)
    if len(levels) < 2:
        return float(levels[0]) if len(levels) and not once else np.inf
    weights = np.sqrt(parts)
    below = np.cumsum(weights)[:-1]
    sums = np.cumsum(weights * np.log(levels))
    above = weights.sum() - below
    spread = below * above * (sums[:-1] / below - (sums[-1] - sums[:-1]) / above) ** 2
    spread[levels[1:] <= once] = -1
    return float(levels[1 + np.argmax(spread)]) if spread.max() >= 0 else np.inf


def tree_by_score(shapes: list[Shape], scores: pa.Table, delimiter: str) -> Node:
    threshold = find_threshold(scores)
    static = set(scores.filter(scores["score"].to_numpy() >= threshold)["term"].to_pylist())
    terms_of = part_cutter(delimiter)
    root = Node(shapes)
    waiting = [root]
    while waiting:
        node = waiting.pop()
        groups: dict[Part, list[Shape]] = {}
        for (before, text), below in node.branches().items():
            is_static = static.issuperset(terms_of(text))
            groups.setdefault((before, text if is_static else VALUE), []).extend(below)
        waiting += [
            node.add(part, below, explain_score(threshold)) for part, below in groups.items()
        ]
    return root
