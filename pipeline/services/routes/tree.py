"""The route tree: shapes with one prefix share a node, and so do all values of a parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pipeline.services.routes.part_features import ROOT
from pipeline.services.routes.shapes import VALUE, Part, Shape, by_part

# Why a part is dynamic: the words, or what gives them from one route's shapes and the part's kind.
Reason = str | Callable[[list[Shape], str], str]


@dataclass(slots=True, eq=False)
class Node:
    shapes: list[Shape]
    parent: Node | None = None
    part: Part = ("", ROOT)  # its text is VALUE if it is dynamic
    reason: Reason = ""
    depth: int = 0
    children: list[Node] = field(default_factory=list)
    spans: bool = False  # a parameter that takes all the rest of the URL

    @property
    def is_dynamic(self) -> bool:
        return self.part[1] == VALUE

    def path(self) -> list[Node]:
        """From the root's child down to this node."""
        nodes, node = [], self
        while node.parent:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]

    def ending(self) -> list[Shape]:
        return [shape for shape in self.shapes if self.spans or len(shape.parts) == self.depth]

    def branches(self) -> dict[Part, list[Shape]]:
        """The shapes that go on, by their next part."""
        return by_part(self.shapes, self.depth)

    def add(self, part: Part, shapes: Iterable[Shape], reason: Reason = "") -> Node:
        self.children.append(Node(list(shapes), self, part, reason, self.depth + 1))
        return self.children[-1]

    def add_span(self, reason: str) -> None:
        """Give all that goes on from here to one parameter."""
        self.children.clear()
        below = (shape for shape in self.shapes if len(shape.parts) > self.depth)
        self.add(("/", VALUE), below, reason).spans = True
