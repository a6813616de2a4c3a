"""The default method: walk down the tree, and judge each part static or dynamic on its evidence.

The values of a parameter are merged before the walk goes on, so deeper parts pool their evidence.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.services.routes.classifiers import load_committee, load_forest
from pipeline.services.routes.context_features import Context, Predict, node_features
from pipeline.services.routes.files import holds_file_tree, spans_segments
from pipeline.services.routes.lexicon import FITTED, Lexicon, load_lexicon
from pipeline.services.routes.reasons import FILE_TREE, VARYING_DEPTH, explain
from pipeline.services.routes.shapes import VALUE, Part, Shape
from pipeline.services.routes.siblings import Fork, reconsider
from pipeline.services.routes.tree import Node

# Deeper than any route: what lies below is one path.
_MAX_DEPTH = 24


class Judge(NamedTuple):
    lexicon: Lexicon
    first_look: Predict  # sees a part and the one before it
    verdict: Predict  # sees all the evidence


@cache
def load_judge(folder: Path = FITTED) -> Judge:
    return Judge(
        load_lexicon(folder),
        load_forest(folder / "first_look.npz").chances,
        load_committee(folder).chances,
    )


def grow_tree(shapes: list[Shape], judge: Judge) -> Node:
    context = Context(shapes, judge.lexicon, judge.first_look)
    root = Node(shapes)
    level = [root]
    while level:
        forks = list(_forks(level))
        rows = [row for node, branches in forks for row in node_features(node, branches, context)]
        chances = iter(judge.verdict(np.array(rows, np.float64)).tolist() if rows else ())
        judged = [
            Fork(node, branches, {p: 1.0 if p[1] == VALUE else next(chances) for p in branches})
            for node, branches in forks
        ]
        reconsider(judged, context)
        for fork in judged:
            divide(*fork, judge.lexicon)
        level = [child for node, _ in forks for child in node.children]
    _join_spans(root)
    return root


def _forks(level: list[Node]) -> Iterator[tuple[Node, dict[Part, list[Shape]]]]:
    for node in level:
        if not (branches := node.branches()):
            continue
        if holds_file_tree(node):
            node.add_span(FILE_TREE)
        elif node.depth >= _MAX_DEPTH and all(before == "/" for before, _ in branches):
            node.add_span(VARYING_DEPTH)
        else:
            yield node, branches


def divide(
    node: Node, branches: dict[Part, list[Shape]], chances: Mapping[Part, float], lexicon: Lexicon
) -> None:
    """Give `node` a child for each static part, and one for all the values after a delimiter."""
    values: defaultdict[str, dict[Part, list[Shape]]] = defaultdict(dict)
    for part, shapes in branches.items():
        if chances[part] >= 0.5:
            values[part[0]][part] = shapes
        else:
            node.add(part, shapes)
    for before, merged in values.items():
        pooled = (shape for shapes in merged.values() for shape in shapes)
        node.add((before, VALUE), pooled, partial(explain, node, chances, lexicon))


def _join_spans(root: Node) -> None:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        for child in node.children:
            if child.part == ("/", VALUE) and not node.is_dynamic and spans_segments(child):
                child.children.clear()
                child.spans, child.reason = True, VARYING_DEPTH
        waiting += node.children
