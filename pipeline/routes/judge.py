"""The default method: walk down the tree, and judge each part static or dynamic on its evidence.

The values of a parameter are merged before the walk goes on, so deeper parts pool their evidence.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from pipeline.routes.context_features import Context, Predict, node_features
from pipeline.routes.files import WELL_KNOWN, holds_file_tree, is_asset, spans_segments
from pipeline.routes.forest import packaged_forest
from pipeline.routes.lexicon import Lexicon, packaged_lexicon
from pipeline.routes.reasons import FILE_TREE, VARYING_DEPTH, explain
from pipeline.routes.shapes import VALUE, Part, Shape
from pipeline.routes.tree import Node

# Deeper than any route: what lies below is one path.
_MAX_DEPTH = 24


class Judge(NamedTuple):
    lexicon: Lexicon
    first_look: Predict  # sees a part and the one before it
    verdict: Predict  # sees all the evidence


@cache
def packaged_judge() -> Judge:
    return Judge(packaged_lexicon(), packaged_forest("first_look"), packaged_forest("verdict"))


def grow_tree(shapes: list[Shape], judge: Judge) -> Node:
    context = Context(shapes, judge.lexicon, judge.first_look)
    root = Node(shapes)
    level = [root]
    while level:
        forks = list(_forks(level))
        rows = [row for node, branches in forks for row in node_features(node, branches, context)]
        chances = iter(judge.verdict(np.array(rows, np.float64)).tolist() if rows else ())
        for node, branches in forks:
            judged = {part: 1.0 if part[1] == VALUE else next(chances) for part in branches}
            _apply_rules(node, branches, judged)
            divide(node, branches, judged, judge.lexicon)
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


def _apply_rules(node: Node, branches: dict[Part, list[Shape]], chances: dict[Part, float]) -> None:
    """What is plain without the model: loose files are values, but `robots.txt` is not."""
    files = []
    for part, shapes in branches.items():
        is_file = all(shape.suffix and len(shape.parts) == node.depth + 1 for shape in shapes)
        if not part[1] or (is_file and node.depth == 0 and part[1] in WELL_KNOWN):
            chances[part] = 0.0
        elif is_file and all(map(is_asset, shapes)):
            files.append(part)
    if len(files) >= (3 if node.depth == 0 else 5):
        chances.update(dict.fromkeys(files, 1.0))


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
        node.add((before, VALUE), pooled, explain(node, merged, chances, lexicon))


def _join_spans(root: Node) -> None:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        for child in node.children:
            if child.part == ("/", VALUE) and not node.is_dynamic and spans_segments(child):
                child.children.clear()
                child.spans, child.reason = True, VARYING_DEPTH
        waiting += node.children
