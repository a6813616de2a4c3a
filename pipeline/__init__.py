"""TF-IDF for corpora of any size, and routes for access logs, as Luigi tasks."""

import sys
from typing import TYPE_CHECKING, Any

from pipeline.tasks.command_line import adopt_if_asked
from pipeline.tasks.iterations import DocumentFrequencies, DocumentLengths, Scores, TermCounts
from pipeline.tasks.tfidf import TFIDF

__all__ = ["TFIDF", "DocumentFrequencies", "DocumentLengths", "Scores", "Services", "TermCounts"]

# Luigi finds only tasks that are imported, but no other run should wait for this one's imports.
if TYPE_CHECKING or any("Services" in word or word == "--help-all" for word in sys.argv):
    from pipeline.tasks.services import Services


def __getattr__(name: str) -> Any:
    if name != "Services":
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    from pipeline.tasks.services import Services

    return Services


adopt_if_asked(sys.argv)
