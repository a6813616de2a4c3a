"""Services arranged by the parts that their templates share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from pipeline.services.service import Service

_DEEPEST = 24


@dataclass
class Branch:
    label: str
    requests: int = 0
    service: Service | None = None
    children: dict[str, "Branch"] = field(default_factory=dict)


def grow(application: str, delimiter: str, services: Iterable[Service]) -> Branch:
    root = Branch(application)
    before_delimiter = re.compile(rf"(?<=.)(?=[/?{re.escape(delimiter)}])(?![^{{]*\}})")
    for service in services:
        branch = root
        root.requests += service["requests"]
        for part in before_delimiter.split(service["template"], _DEEPEST):
            branch = branch.children.setdefault(part, Branch(part))
            branch.requests += service["requests"]
        branch.service = service
    _tidy(root)
    return root


def _tidy(branch: Branch) -> None:
    """Join each chain of only children into one branch, and put the busiest first."""
    for child in branch.children.values():
        while len(child.children) == 1 and child.service is None:
            (only,) = child.children.values()
            child.label += only.label
            child.service, child.children = only.service, only.children
        _tidy(child)
    branch.children = dict(sorted(branch.children.items(), key=lambda item: -item[1].requests))
