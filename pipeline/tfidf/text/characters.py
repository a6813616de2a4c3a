"""What each word rule makes of each character. Characters are looked up when first seen."""

import re
import sys
import unicodedata
from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.core.arrays.dtypes import Bytes, Int32s
from pipeline.core.arrays.strings import joined

UNKNOWN, SEPARATOR, LETTER, MARK, APOSTROPHE = range(5)
# Scripts that put no spaces between words. They must stay the highest kinds.
IDEOGRAPH, KANA, CONSONANT, LEADING_VOWEL = range(5, 9)
PLAIN, FOLDED = 1, 2

APOSTROPHES = "'\u2019\uff07"
# The soft hyphen, joiners, direction marks and variation selectors shape a word, not spell it.
INVISIBLE = re.compile("[\u00ad\u200c-\u200f\u2060\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# In Thai and Lao, these vowels are letters that cannot stand without their consonant.
_VOWELS_BEFORE = "เแโใไເແໂໃໄ"
_VOWELS_AFTER = "ะาำๅະາຳ"
_HALF_WIDTH_VOICING = "\uff9e\uff9f"
_UNSPACED = {
    ("CJK", "IDEOGRAPHIC"): IDEOGRAPH,
    ("HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA"): KANA,
    ("THAI", "LAO ", "KHMER", "MYANMAR"): CONSONANT,
}


def unicode_kind(character: str) -> int:
    category = unicodedata.category(character)
    if category in ("Mn", "Mc") or character in _VOWELS_AFTER + _HALF_WIDTH_VOICING:
        return MARK
    if category == "Cf" and INVISIBLE.match(character):
        return MARK
    if character in APOSTROPHES:
        return APOSTROPHE
    if character in _VOWELS_BEFORE:
        return LEADING_VOWEL
    if category.startswith("L") or category == "Nl":
        name = unicodedata.name(character, "")
        return next((kind for names, kind in _UNSPACED.items() if name.startswith(names)), LETTER)
    return sklearn_kind(character)


def sklearn_kind(character: str) -> int:
    return LETTER if character.isalnum() or character == "_" else SEPARATOR


def spaces_kind(character: str) -> int:
    return SEPARATOR if character.isspace() else LETTER


def ascii_spaces_kind(character: str) -> int:
    """Java's white space, at which Spark's `Tokenizer` splits."""
    return SEPARATOR if character in " \t\n\v\f\r" else LETTER


SPACE_RULES = {"spaces": spaces_kind, "spark": spaces_kind, "ascii_spaces": ascii_spaces_kind}


def folding_kind(character: str) -> int:
    """PLAIN where neither case folding nor normalisation can change it, whatever is beside it."""
    composes = unicode_kind(character) in (MARK, APOSTROPHE) or "\u1100" <= character <= "\u11ff"
    stable = unicodedata.normalize("NFKC", character).casefold() == character
    return PLAIN if character.isascii() or (stable and not composes) else FOLDED


def lowering_kind(character: str) -> int:
    return PLAIN if character.lower() == character else FOLDED


def code_points(strings: pa.Array) -> Int32s:
    text = str(joined(strings)[0], "utf-8")
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def kinds(kind_of: Callable[[str], int], points: Int32s) -> Bytes:
    """A table by code point, filled in for ASCII and for `points`."""
    table = _table(kind_of)
    for point in pc.unique(points[table.take(points) == UNKNOWN]).to_pylist():
        table[point] = kind_of(chr(point))
    return table


@cache
def _table(kind_of: Callable[[str], int]) -> Bytes:
    table = np.zeros(sys.maxunicode + 1, np.uint8)
    table[:128] = [kind_of(chr(point)) for point in range(128)]
    return table
