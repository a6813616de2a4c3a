"""TF-IDF for corpora of any size, and routes for access logs, as Luigi tasks."""

import sys

from pipeline.tasks.command_line import adopt_if_asked
from pipeline.tasks.iterations import DocumentFrequencies, DocumentLengths, Scores, TermCounts
from pipeline.tasks.tfidf import TFIDF

__all__ = ["TFIDF", "DocumentFrequencies", "DocumentLengths", "Scores", "TermCounts"]

adopt_if_asked(sys.argv)
