"""TF-IDF for corpora of any size, and routes for access logs, as Luigi tasks."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.results.loading import load as load
    from pipeline.tasks.index import Index as Index
    from pipeline.tasks.iterations import DocumentFrequencies as DocumentFrequencies
    from pipeline.tasks.iterations import DocumentLengths as DocumentLengths
    from pipeline.tasks.iterations import Scores as Scores
    from pipeline.tasks.iterations import TermCounts as TermCounts
    from pipeline.tasks.services import Services as Services
    from pipeline.tasks.tfidf import TFIDF as TFIDF

# Each name is imported when it is first used, so a search does not wait for Luigi.
_MODULES = {
    "load": "results.loading",
    "TFIDF": "tasks.tfidf",
    "TermCounts": "tasks.iterations",
    "DocumentLengths": "tasks.iterations",
    "DocumentFrequencies": "tasks.iterations",
    "Scores": "tasks.iterations",
    "Index": "tasks.index",
    "Services": "tasks.services",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"pipeline.{_MODULES[name]}"), name)


def _register_tasks() -> None:
    """Luigi finds only tasks that are imported, but no run should wait for another's imports."""
    from pipeline.tasks.command_line import adopt_if_asked

    for name in _MODULES:
        is_named = any(name in word or word == "--help-all" for word in sys.argv)
        if name == "TFIDF" or is_named:
            __getattr__(name)
    adopt_if_asked(sys.argv)


if "luigi" in sys.modules:
    _register_tasks()
