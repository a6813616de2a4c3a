"""Evidence from a part's own text, and from the text before it."""

import math
import re
from functools import lru_cache
from itertools import pairwise

from pipeline.services.routes.lexicon import KEYWORDS, PLACEHOLDERS, UNSEEN, VERBS, Lexicon, key_of
from pipeline.services.routes.shapes import VALUE
from pipeline.services.routes.values import VERSION, extension_of, word_list, words_of

ROOT = "\r"  # the text before a URL's first part
_RUNS = re.compile(r"[a-z]+|[A-Z]+|\d+")
_DIGITS = re.compile(r"\d+")
_HEX = re.compile(r"[0-9a-fA-F]+")
_LONGEST_WORD = 24

TEXT_FEATURES = word_list(
    """length digits longest_number is_number number is_version is_hex ends_in_digit
    starts_with_digit capitals starts_with_capital runs hyphens underscores dots escapes other_marks
    words word_length vendors leads_to_parameter follows_parameter rarest_word commonest_word
    first_word last_word last_word_leads rarest_in_prose mean_in_prose route_bias unknown_share
    spelling placeholder leading_placeholder personal_name plural verb keyword"""
)
PARENT_FEATURES = word_list(
    """after_root after_value after_version parent_length parent_digits parent_vendors parent_leads
    parent_word_vendors parent_word_leads parent_plural parent_verb parent_by parent_in_prose
    pair_vendors repeats_parent"""
)


@lru_cache(maxsize=1 << 15)
def text_features(text: str, lexicon: Lexicon) -> tuple[float, ...]:
    text = text[:200]
    words = [piece for word in words_of(text) for piece in _uncompound(word, lexicon)] or [""]
    numbers = _DIGITS.findall(text)
    segment = lexicon.segments.get("".join(words), UNSEEN)
    in_routes = [lexicon.words.get(word, UNSEEN)[0] for word in words]
    in_prose = [lexicon.prose.get(word, 0) for word in words]
    letters = sum(map(len, words)) or 1
    is_number = bool(numbers) and numbers[0] == text
    unknown = [word for word, count in zip(words, in_prose, strict=True) if not count]
    return (
        len(text),
        sum(map(len, numbers)),
        max(map(len, numbers), default=0),
        is_number,
        min(int(text), 100) if is_number else -1,
        bool(VERSION.fullmatch(text)),
        bool(_HEX.fullmatch(text)),
        text[-1:].isdigit(),
        text[:1].isdigit(),
        sum(map(str.isupper, text)) / letters,
        text[:1].isupper(),
        len(_RUNS.findall(text)) / (len(text) or 1),
        text.count("-"),
        text.count("_"),
        text.count("."),
        text.count("%"),
        sum(map(text.count, ":,@+=~ |")) + bool(extension_of(text)),
        len(words),
        letters / len(words),
        segment[0],
        _leads(segment),
        (segment[3] + 0.3) / (segment[0] + 1),
        min(in_routes),
        max(in_routes),
        in_routes[0],
        in_routes[-1],
        _leads(lexicon.words.get(words[-1], UNSEEN)),
        min(in_prose),
        sum(map(math.log1p, in_prose)) / len(words),
        min((a + 0.2) / (b + 5) for a, b in zip(in_routes, in_prose, strict=True)),
        sum(map(len, unknown)) / letters,
        _spelling(unknown, lexicon),
        sum(word in PLACEHOLDERS for word in words),
        words[0] in PLACEHOLDERS,
        sum(word in lexicon.names for word in words) / len(words),
        _is_plural(words[-1]),
        2 * (words[0] in VERBS) + (words[-1] in VERBS),
        text.lower().lstrip("@_~$") in KEYWORDS,
    )


@lru_cache(maxsize=1 << 12)
def _parent_features(parent: str, lexicon: Lexicon) -> tuple[float, ...]:
    words = words_of(parent) or ("",)
    segment = lexicon.segments.get("".join(words), UNSEEN)
    word = lexicon.words.get(words[-1], UNSEEN)
    return (
        parent == ROOT,
        parent == VALUE,
        bool(VERSION.fullmatch(parent)),
        len(parent),
        sum(map(str.isdigit, parent)),
        segment[0],
        _leads(segment),
        word[0],
        _leads(word),
        _is_plural(words[-1]),
        words[0] in VERBS,
        "by" in words or words[-1] in ("id", "name", "slug", "key", "code"),
        lexicon.prose.get(words[-1], 0),
    )


def pair_features(parent: str, text: str, lexicon: Lexicon) -> tuple[float, ...]:
    """TEXT_FEATURES, then PARENT_FEATURES."""
    parent_key, key = key_of(parent), key_of(text)
    return (
        *text_features(text, lexicon),
        *_parent_features(parent, lexicon),
        lexicon.pairs.get(f"{parent_key} {key}", 0),
        len(parent_key) > 2 and parent_key.removesuffix("s") in key,
    )


def _leads(counts: list[int]) -> float:
    """How often a parameter comes next, drawn towards even odds where there is little to go by."""
    return (counts[1] + 0.5) / (counts[1] + counts[2] + 1)


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is"))


def _uncompound(word: str, lexicon: Lexicon) -> tuple[str, ...]:
    """`flairlist` is two words that are known, rather than one that is not."""
    if word in lexicon.prose or word in lexicon.names or not 6 <= len(word) <= _LONGEST_WORD:
        return (word,)
    known = lexicon.prose.get
    count, cut = max(
        (min(known(word[:cut], 0), known(word[cut:], 0)), cut) for cut in range(3, len(word) - 2)
    )
    return (word[:cut], word[cut:]) if count >= 5 else (word,)


def _spelling(words: list[str], lexicon: Lexicon) -> float:
    """Mean log probability of each letter after the one before: low for random strings."""
    text = f" {' '.join(words)} "
    if len(text) == 2:
        return 0
    return sum(lexicon.letters.get(a + b, -9) for a, b in pairwise(text)) / (len(text) - 1)
