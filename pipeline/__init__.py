"""TF-IDF for corpora of any size, and routes for access logs, as Luigi tasks."""

import importlib
from typing import TYPE_CHECKING, Any

from pipeline.registration import import_tasks, register_with_luigi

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
_TASKS = [f"pipeline.{module}" for name, module in _MODULES.items() if name != "load"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    if name != "load":
        import_tasks(*_TASKS)
    return getattr(importlib.import_module(f"pipeline.{_MODULES[name]}"), name)


register_with_luigi(_TASKS)
