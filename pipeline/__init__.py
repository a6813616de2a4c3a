"""TF-IDF for corpora of any size, and routes for access logs, as Luigi tasks."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.loading import load as load
    from pipeline.search.task import Index as Index
    from pipeline.services.tasks.job import Services as Services
    from pipeline.tfidf.tasks.iterations import DocumentFrequencies as DocumentFrequencies
    from pipeline.tfidf.tasks.iterations import DocumentLengths as DocumentLengths
    from pipeline.tfidf.tasks.iterations import Scores as Scores
    from pipeline.tfidf.tasks.iterations import TermCounts as TermCounts
    from pipeline.tfidf.tasks.job import TFIDF as TFIDF

# Each name is imported when it is first used, so a search does not wait for Luigi.
_MODULES = {
    "load": "loading",
    "TFIDF": "tfidf.tasks.job",
    "TermCounts": "tfidf.tasks.iterations",
    "DocumentLengths": "tfidf.tasks.iterations",
    "DocumentFrequencies": "tfidf.tasks.iterations",
    "Scores": "tfidf.tasks.iterations",
    "Index": "search.task",
    "Services": "services.tasks.job",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    return getattr(importlib.import_module(f"pipeline.{_MODULES[name]}"), name)


def _register_tasks() -> None:
    """Luigi finds only tasks that are imported. Our own command needs just those that it names."""
    from pipeline.core.tasks.command_line import adopt_arguments, asks_for_pipeline

    is_command = asks_for_pipeline(sys.argv)
    for name in _MODULES.keys() - {"load"}:
        is_named = any(name in word or word == "--help-all" for word in sys.argv)
        if name == "TFIDF" or is_named or not is_command:
            __getattr__(name)
    if is_command:
        adopt_arguments(sys.argv)


if "luigi" in sys.modules:
    _register_tasks()
