"""Making the spellings of one word equal."""

import re
from collections.abc import Callable
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.groups import reduce_runs
from pipeline.core.arrays.strings import non_ascii, offsets_of, rewrite
from pipeline.tfidf.text.characters import (
    FOLDED,
    INVISIBLE,
    code_points,
    folding_kind,
    kinds,
    lowering_kind,
)

# Latin, Greek and Cyrillic accents, and the optional vowel points of Hebrew and Arabic. The marks
# of other scripts, such as Thai and Devanagari, spell the word.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u064b-\u0652\u0670]"
)


def lower(strings: pa.Array) -> pa.Array:
    """Exactly `str.lower`, which scikit-learn uses."""
    return _apply(str.lower, lowering_kind, strings)


def fold(strings: pa.Array) -> pa.Array:
    """Compatibility normalisation and case folding, with one apostrophe and one dotted i."""
    return _apply(_fold, folding_kind, strings)


def _apply(
    function: Callable[[str], str], kind_of: Callable[[str], int], strings: pa.Array
) -> pa.Array:
    """Arrow lowers ASCII. Python sees only the strings with a character that it might change."""
    lowered = pc.ascii_lower(strings)
    chosen = non_ascii(lowered)
    candidates = lowered.filter(pa.array(chosen))
    points = code_points(candidates)
    offsets = offsets_of(pc.utf8_length(candidates).to_numpy())
    chosen[chosen] = reduce_runs(np.maximum, kinds(kind_of, points).take(points), offsets) == FOLDED
    return rewrite(lowered, chosen, function)


def _fold(text: str) -> str:
    folded = normalize("NFKC", INVISIBLE.sub("", text)).casefold()
    return normalize("NFKC", folded.replace("i\u0307", "i")).replace("\u2019", "'")


def strip_accents(strings: pa.Array) -> pa.Array:
    return rewrite(strings, non_ascii(strings), _strip_accents)


def _strip_accents(text: str) -> str:
    return normalize("NFC", _ACCENTS.sub("", normalize("NFKD", text)))
