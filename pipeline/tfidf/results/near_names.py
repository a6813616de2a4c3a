"""What a user may have meant by a document that is not there."""

import difflib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.best import best_in_runs
from pipeline.core.arrays.strings import flags
from pipeline.errors import UsageError

_SUGGESTIONS = 3
# Only the names that share most trigrams with the typed one are compared closely.
_CANDIDATES = 50
_TRIGRAMS = 12
_LONGEST = 200


class UnknownDocumentError(UsageError, KeyError):
    __str__ = UsageError.__str__  # KeyError would put the message in quotes.


def unknown_document(typed: str, parts: Iterable[pa.Array]) -> UnknownDocumentError:
    wanted = typed[:_LONGEST].strip().lower()
    candidates = [name for docs in parts for name in _candidates(wanted, docs)]

    def nearness(name: str) -> float:
        lowered = name[-_LONGEST:].lower()
        likeness = difflib.SequenceMatcher(None, wanted, lowered).ratio()
        return likeness + (wanted in lowered or wanted.endswith(f"/{lowered}"))

    ranked = sorted(((nearness(name), name) for name in candidates), key=lambda each: -each[0])
    near = [repr(name[:_LONGEST]) for score, name in ranked[:_SUGGESTIONS] if score >= 0.6]
    hint = f"Did you mean {' or '.join(near)}?" if near else f"One is {candidates[0][:_LONGEST]!r}."
    return UnknownDocumentError(f"no document is named {typed[:_LONGEST]!r}. {hint}")


def _candidates(wanted: str, docs: pa.Array) -> list[str]:
    lowered = pc.utf8_lower(docs)
    starts = np.unique(np.linspace(0, max(len(wanted) - 3, 0), _TRIGRAMS, dtype=int))
    shared = np.zeros(len(docs))
    for piece in (wanted, *(wanted[start : start + 3] for start in starts)):
        shared += flags(pc.match_substring(lowered, piece))
    gaps = np.abs(pc.utf8_length(docs).to_numpy() - np.int32(len(wanted)))
    places = best_in_runs(gaps, shared, np.array([0, len(docs)], np.int32), _CANDIDATES)[0]
    return list(docs.take(np.sort(places)).to_pylist())
